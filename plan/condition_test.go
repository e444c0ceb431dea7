package plan_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/jinn/jinn/plan"
	"github.com/jinn/jinn/tools"
)

const yes, no, unknown = "holds", "fails", "has no subject"

// check tries a condition, given as JSON, both plain and negated.
func (r *rig) check(op plan.Op, condition, want string) {
	r.t.Helper()
	var c plan.Condition
	if err := json.Unmarshal([]byte(condition), &c); err != nil {
		r.t.Fatal(err)
	}
	for negate, takenIf := range map[bool]string{false: yes, true: no} {
		c.Negate = negate
		o := r.call(r.t.Context(), tree(when(node("a", say("not the last"), op), c, "b"), node("b", say(""))))
		if o.err != nil || (o.path() == "a b") != (want == takenIf) {
			r.t.Errorf("%s %s, but negate=%t gave path %q, error %v", condition, want, negate, o.path(), o.err)
		}
	}
}

func TestOperators(t *testing.T) {
	r := newRig(t, tools.Config{})
	// Each subject is 2, and is compared with 1, 2 and 3.
	for fields, op := range map[string]plan.Op{
		`"kind":"exitCode"`:                     sh("exit 2"),
		`"kind":"numeric","extract":"n=(\\d+)"`: say("m=9 n=2"),
		`"kind":"jsonPath","path":"a.b"`:        say(`{"a":{"b":2}}`),
	} {
		for operator, wants := range map[string][3]string{
			"": {no, yes, no}, "eq": {no, yes, no}, "ne": {yes, no, yes}, "lt": {no, no, yes},
			"lte": {no, yes, yes}, "gt": {yes, no, no}, "gte": {yes, yes, no},
		} {
			for i, want := range wants {
				r.check(op, fmt.Sprintf(`{%s,"op":%q,"value":%d}`, fields, operator, i+1), want)
			}
		}
	}
}

func TestConditions(t *testing.T) {
	r := newRig(t, tools.Config{})
	r.put("sub/here", "")
	doc := say("\ufeff" + `{"v":"1.10","ok":true,"null":null,"list":[{"n":4}],"a.b":1,"*":2,"@this":3}` + "\n[a hint]")
	missing := use("read_file", map[string]string{"path": "gone"})
	for _, c := range []struct {
		op              plan.Op
		condition, want string
	}{
		{doc, `{"kind":"always"}`, yes},
		{doc, `{"kind":"exitCode"}`, yes},
		{missing, `{"kind":"exitCode","value":1}`, yes},
		{doc, `{"kind":"fileExists","path":"sub/here"}`, yes},
		{doc, `{"kind":"fileExists","path":"sub"}`, yes},
		{doc, `{"kind":"fileExists","path":"gone"}`, no},
		{doc, `{"kind":"fileExists","path":"sub/here/below"}`, no},
		{doc, `{"kind":"fileExists","path":"sub","value":false}`, no},
		{doc, `{"kind":"fileExists","path":"sub","op":"ne","value":true}`, no},
		{doc, `{"kind":"jsonPath","path":"v","value":"1.10"}`, yes},
		{doc, `{"kind":"jsonPath","path":"v","value":"1.1"}`, no},
		{doc, `{"kind":"jsonPath","path":"$.ok","value":true}`, yes},
		{doc, `{"kind":"jsonPath","path":"list.0.n","value":4}`, yes},
		{doc, `{"kind":"jsonPath","path":"list[0].n","value":4}`, yes},
		{say("[5]"), `{"kind":"jsonPath","path":"$[0]","value":5}`, yes},
		{doc, `{"kind":"jsonPath","path":"list.#","value":1}`, yes},
		{doc, `{"kind":"jsonPath","path":"a\\.b","value":1}`, yes},
		{doc, `{"kind":"jsonPath","path":"*","value":2}`, yes},
		{doc, `{"kind":"jsonPath","path":"@this","value":3}`, yes},
		{doc, `{"kind":"jsonPath","path":"ok"}`, yes},
		{doc, `{"kind":"jsonPath","path":"null"}`, no},
		{doc, `{"kind":"jsonPath","path":"gone","value":1}`, unknown},
		{doc, `{"kind":"jsonPath","path":"ok","op":"lt","value":1}`, unknown},
		{say("text"), `{"kind":"jsonPath","path":"a"}`, unknown},
		{sh(`echo '{"n":1}'`), `{"kind":"jsonPath","path":"n","value":1}`, yes},
		{sh("echo ' -1.5'"), `{"kind":"numeric","op":"lt","value":"-1"}`, yes},
		{say("n 7\r\n"), `{"kind":"numeric","extract":"(\\d+)$","value":7}`, yes},
		{say("none"), `{"kind":"numeric","extract":"(\\d+)","value":0}`, unknown},
		{say("NaN"), `{"kind":"numeric","op":"lt","value":1}`, unknown},
		{sh("echo oops >&2"), `{"kind":"match","regex":"^oops$","stream":"stdout"}`, yes},
		{sh("echo fine"), `{"kind":"match","regex":"exit","stream":"stderr"}`, no},
		{say("a\r\nok\r\n"), `{"kind":"match","regex":"^ok$"}`, yes},
		{say("a\rok\r"), `{"kind":"match","regex":"^ok$"}`, yes},
		{say("ok"), `{"kind":"match","regex":"ok","op":"ne"}`, no},
		{missing, `{"kind":"match","regex":"gone"}`, yes},
	} {
		r.check(c.op, c.condition, c.want)
	}
}

func TestFirstMatchWins(t *testing.T) {
	a := then(then(when(node("a", say("")), plan.Condition{Kind: plan.ExitCode, Value: 1}, "b"), "c"), "b")
	o := newRig(t, tools.Config{}).run(tree(a, node("b", say("")), node("c", say(""))), plan.Leaf)
	same(t, "path", o.path(), "a c")
	same(t, "evaluated, matched, depth", [3]int{o.EdgesEvaluated, o.EdgesMatched, o.DepthReached}, [3]int{2, 1, 1})
}
