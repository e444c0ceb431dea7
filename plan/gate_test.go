package plan_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jinn/jinn/plan"
	"github.com/jinn/jinn/tools"
)

func TestReadOnlyGate(t *testing.T) {
	for _, op := range []plan.Op{
		sh("touch f"), write("f"), use("run_shell", tools.RunShellArgs{Command: "touch f", Force: true}), nest(forced(write("f"))),
	} {
		r := newRig(t, tools.Config{})
		p := forced(op, say("never reached"))
		p.Nodes[0].Mutates = false
		o := r.run(p, plan.MutationBlocked)
		same(t, "code", errors.Is(o.err, tools.ErrBlocked), true)
		same(t, "operations", len(o.Transcript[0].Ops), 1)
		same(t, "written while read-only", r.has("f"), false)
		r.run(tree(mutating(node("a", op))), plan.Leaf)
		same(t, "written by a mutating node", r.has("f"), true)
	}
}

func TestDangerNeedsEveryForce(t *testing.T) {
	r := newRig(t, tools.Config{})
	remove := use("run_shell", tools.RunShellArgs{Command: "rm f", Force: true})
	// Each bit of set is the force field of one plan or node.
	for levels := 1; levels <= 2; levels++ {
		all := 1<<(2*levels) - 1
		for set := range all + 1 {
			r.put("f", "x")
			op, p := remove, plan.Tree{}
			for level := range levels {
				p = forced(op)
				p.Force, p.Nodes[0].Force = set>>(2*level)&1 != 0, set>>(2*level)&2 != 0
				op = nest(p)
			}
			want := plan.MutationBlocked
			if set == all {
				want = plan.Leaf
			}
			r.run(p, want)
			same(t, fmt.Sprintf("removed with forces %b of %b", set, all), !r.has("f"), set == all)
		}
	}
}

func TestForceCannotOverruleTheHost(t *testing.T) {
	p := forced(nest(forced(sh("rm f"))))
	for _, decision := range []tools.Decision{tools.Deny, tools.Ask} {
		r := newRig(t, tools.Config{Approver: func(context.Context, tools.Call) tools.Decision { return decision }})
		r.put("f", "x")
		r.run(p, plan.MutationBlocked)
		same(t, "kept", r.has("f"), true)
	}
	r := newRig(t, tools.Config{})
	r.put("f", "x")
	same(t, "a model's plan", r.call(tools.Restrict(t.Context(), tools.Policy{Untrusted: true}), p).StoppedReason, plan.MutationBlocked)
	same(t, "kept", r.has("f"), true)
}

func TestNetworkToolsAreRefused(t *testing.T) {
	r := newRig(t, tools.Config{Tools: []tools.Tool{
		tools.Func("fetch", "Pretend to fetch.", func(context.Context, struct{}) (string, error) {
			t.Error("the network tool ran")
			return "", nil
		}, tools.ReadOnly(), tools.Network()),
		tools.Func("relay", "Call fetch.", func(ctx context.Context, _ struct{}) (tools.Result, error) {
			return tools.Invoke(ctx, tools.Request{Tool: "fetch"})
		}, tools.Composite()),
	}})
	fetch := plan.Op{Tool: "fetch"}
	for i, p := range []plan.Tree{
		tree(node("a", fetch)), tree(mutating(node("a", fetch))), forced(write("f"), fetch),
		tree(node("a", nest(tree(node("b", fetch))))), forced(write("f"), nest(forced(fetch))), forced(plan.Op{Tool: "relay"}),
	} {
		if o := r.call(t.Context(), p); !errors.Is(o.err, tools.ErrBlocked) || r.has("f") {
			t.Errorf("plan %d: error %v, wrote %t", i, o.err, r.has("f"))
		}
	}
}

func TestValidationComesFirst(t *testing.T) {
	r := newRig(t, tools.Config{})
	ok := node("b", say(""))
	late := func(nodes ...plan.Node) plan.Tree {
		return tree(append([]plan.Node{then(mutating(node("a", write("f"))), "b")}, nodes...)...)
	}
	edge := func(c plan.Condition) plan.Tree { return late(when(ok, c, "b")) }
	rootless, negative := late(ok), late(ok)
	rootless.Root, negative.MaxDepth = "z", -1
	deep, wide := late(ok), late(ok)
	for range 40 {
		deep = forced(nest(deep))
	}
	for i := range 1000 {
		wide.Nodes = append(wide.Nodes, node(fmt.Sprint(i), sh("true")))
	}
	for code, plans := range map[tools.Code]map[string]plan.Tree{
		tools.ErrUnknownTool:   {"unknown tool": late(node("b", plan.Op{Tool: "nope"}))},
		tools.ErrLimitExceeded: {"deep": deep, "wide": wide},
		tools.ErrInvalidArgs: {
			"no root": rootless, "negative depth": negative, "no target": late(), "repeated id": late(ok, ok),
			"empty id":         late(ok, node("", say(""))),
			"no commands":      late(node("b")),
			"empty op":         late(node("b", plan.Op{})),
			"shell and tool":   late(node("b", plan.Op{Shell: "true", Tool: "list_dir"})),
			"bad args":         late(node("b", use("read_file", struct{}{}))),
			"bad nested plan":  late(node("b", nest(rootless))),
			"match to mutates": late(when(ok, plan.Condition{Kind: plan.Match, Regex: "x"}, "a")),
			"unknown kind":     edge(plan.Condition{Kind: "maybe"}),
			"unknown op":       edge(plan.Condition{Kind: plan.ExitCode, Op: "near"}),
			"text exit code":   edge(plan.Condition{Kind: plan.ExitCode, Value: "x"}),
			"no file":          edge(plan.Condition{Kind: plan.FileExists}),
			"ordered file":     edge(plan.Condition{Kind: plan.FileExists, Path: "f", Op: "lt"}),
			"ordered text":     edge(plan.Condition{Kind: plan.JSONPath, Path: "f", Op: "lt", Value: "x"}),
			"NaN":              edge(plan.Condition{Kind: plan.Numeric, Value: "NaN"}),
			"bad extract":      edge(plan.Condition{Kind: plan.Numeric, Value: 1, Extract: "("}),
			"bad regex":        edge(plan.Condition{Kind: plan.Match, Regex: "("}),
		},
	} {
		for name, p := range plans {
			if o := r.call(t.Context(), p); !errors.Is(o.err, code) || o.Transcript != nil || r.has("f") {
				t.Errorf("%s: error %.200v, path %q; want %s and nothing run", name, o.err, o.path(), code)
			}
		}
	}
}
