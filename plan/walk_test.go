package plan_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/plan"
	"github.com/jinn/jinn/tools"
)

func TestParallelRunsAtOnceAndKeepsOrder(t *testing.T) {
	// Each call waits for the one after it, so in sequence none could end.
	done := map[string]chan struct{}{"a": make(chan struct{}), "b": make(chan struct{}), "c": make(chan struct{})}
	next := map[string]string{"a": "b", "b": "c"}
	r := newRig(t, tools.Config{Tools: []tools.Tool{tools.Func("wait", "Wait.", func(_ context.Context, a textArgs) (string, error) {
		defer close(done[a.Text])
		if after, ok := done[next[a.Text]]; ok {
			select {
			case <-after:
			case <-time.After(20 * time.Second):
				return "alone", nil
			}
		}
		return a.Text, nil
	}, tools.ReadOnly())}})
	n := parallel(node("p", use("wait", textArgs{"a"}), use("wait", textArgs{"b"}), use("wait", textArgs{"c"})))
	ops := r.run(tree(when(n, plan.Condition{Kind: plan.Match, Regex: "^c$"}, "end"), node("end", say(""))), plan.Leaf).Transcript[0].Ops
	same(t, "results", ops[0].Result+ops[1].Result+ops[2].Result, "abc")
}

func TestParallelStartsNothingIfOneIsBlocked(t *testing.T) {
	r := newRig(t, tools.Config{})
	r.put("kept", "x")
	ops := r.run(tree(parallel(mutating(node("a", write("f"), sh("rm kept"), write("g"))))), plan.MutationBlocked).Transcript[0].Ops
	same(t, "f, kept, g", [3]bool{r.has("f"), r.has("kept"), r.has("g")}, [3]bool{false, true, false})
	same(t, "code", ops[1].Code, tools.ErrBlocked)
	same(t, "risk", ops[1].Risk, classify.Dangerous)
	same(t, "others ok", ops[0].OK || ops[2].OK, false)
}

func TestOrdinaryFailuresGoOn(t *testing.T) {
	n := when(node("a", sh("exit 3"), sh("test -f gone")), plan.Condition{Kind: plan.ExitCode}, "a")
	ops := newRig(t, tools.Config{}).run(tree(n), plan.NoEdgeMatch).Transcript[0].Ops
	same(t, "ok", [2]bool{ops[0].OK, ops[1].OK}, [2]bool{false, true})
	same(t, "exit codes", [2]int{ops[0].ExitCode, ops[1].ExitCode}, [2]int{3, 1})
	same(t, "class", ops[1].Classification, classify.ExpectedNonzero)
}

func TestDepthIsShared(t *testing.T) {
	r := newRig(t, tools.Config{})
	loop := tree(then(node("loop", say("")), "loop"))
	o := r.run(loop, plan.MaxDepth)
	same(t, "nodes, depth", [2]int{len(o.PathTaken), o.DepthReached}, [2]int{8, 8})
	for own, want := range map[int]int{0: 3, 100: 3, 2: 2} {
		loop.MaxDepth = own
		p := tree(then(node("a", say("")), "b"), node("b", nest(loop)))
		p.MaxDepth = 5
		child := r.run(p, plan.MaxDepth).Transcript[1].Ops[0].Nested
		same(t, "nested nodes, first depth", [2]int{len(child.PathTaken), child.Transcript[0].Depth}, [2]int{want, 2})
	}
}

func TestBudgetIsShared(t *testing.T) {
	var calls atomic.Int64
	r := newRig(t, tools.Config{Tools: []tools.Tool{tools.Func("tick", "Count.", func(context.Context, struct{}) (int64, error) {
		return calls.Add(1), nil
	}, tools.ReadOnly())}})
	ticks := func(n int) plan.Tree { return tree(node("t", slices.Repeat([]plan.Op{{Tool: "tick"}}, n)...)) }
	r.run(ticks(256), plan.Leaf)
	same(t, "at the limit", calls.Swap(0), 256)
	r.run(ticks(257), plan.ResourceLimit)
	same(t, "past the limit", calls.Swap(0), 256)
	both := node("a", nest(ticks(200)), nest(ticks(200)))
	for _, n := range []plan.Node{both, parallel(both)} {
		r.run(tree(n), plan.ResourceLimit)
		// The two nested calls count too.
		same(t, "nested", calls.Swap(0), 254)
	}
}

func TestCwd(t *testing.T) {
	r := newRig(t, tools.Config{})
	r.put("sub/deep/here", "")
	child := forced(sh("touch nested"))
	child.Cwd = "deep"
	p := tree(when(node("a", say("")), plan.Condition{Kind: plan.FileExists, Path: "deep/here"}, "b"),
		mutating(node("b", sh("touch shell"), use("run_shell", tools.RunShellArgs{Command: "touch own", Cwd: "deep"}), nest(child), write("tool"))))
	p.Cwd = "sub"
	r.run(p, plan.Leaf)
	for _, name := range []string{"sub/shell", "sub/deep/own", "sub/deep/nested", "tool"} {
		same(t, name, r.has(name), true)
	}
}

func TestErrorsAreNotAnswers(t *testing.T) {
	r := newRig(t, tools.Config{})
	fix := mutating(node("fix", write("f")))
	for cwd, code := range map[string]tools.Code{"gone": tools.ErrFileNotFound, "..": tools.ErrOutsideWorkspace} {
		p := tree(when(node("a", sh("test -f f")), plan.Condition{Kind: plan.ExitCode, Value: 1}, "fix"), fix)
		p.Cwd = cwd
		same(t, cwd, errors.Is(r.run(p, plan.Failed).err, code), true)
	}
	r.run(tree(when(node("a", say("")), plan.Condition{Kind: plan.FileExists, Path: "../x", Negate: true}, "fix"), fix), plan.Failed)
	same(t, "written", r.has("f"), false)
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := newRig(t, tools.Config{Tools: []tools.Tool{tools.Func("quit", "Cancel.", func(context.Context, struct{}) (string, error) {
		cancel()
		return "", nil
	})}})
	o := r.call(ctx, forced(write("before"), nest(forced(plan.Op{Tool: "quit"}, write("after"))), write("after")))
	same(t, "reason", o.StoppedReason, plan.Aborted)
	same(t, "error", errors.Is(o.err, tools.ErrCanceled) && errors.Is(o.err, context.Canceled), true)
	same(t, "before, after", [2]bool{r.has("before"), r.has("after")}, [2]bool{true, false})
	same(t, "has an undo id", o.Transcript[0].Ops[0].UndoID != "", true)
}

func TestStats(t *testing.T) {
	p := tree(then(node("a", say(""), nest(tree(node("c", say(""))))), "b"), node("b", say("")))
	r := newRig(t, tools.Config{})
	r.run(p, plan.Leaf)
	r.run(tree(node("a", write("f"))), plan.MutationBlocked)
	data, err := os.ReadFile(filepath.Join(r.state, "stats", "run_plan.jsonl"))
	lines := slices.Collect(strings.Lines(string(data)))
	if err != nil || len(lines) != 2 {
		t.Fatalf("got %q, %v", data, err)
	}
	var row struct{ Timestamp time.Time }
	if err := json.Unmarshal([]byte(lines[0]), &row); err != nil || row.Timestamp.IsZero() {
		t.Errorf("no time in %s: %v", lines[0], err)
	}
	same(t, "row", strings.Replace(lines[0], row.Timestamp.Format(time.RFC3339Nano), "T", 1),
		`{"version":1,"timestamp":"T","requests_saved":3,"stopped_reason":"leaf","nodes":2,"ops":4,"edges_evaluated":1,"edges_matched":1}`+"\n")
	same(t, "second row", strings.Contains(lines[1], "mutation_blocked"), true)

	r = newRig(t, tools.Config{})
	if err := os.WriteFile(filepath.Join(r.state, "stats"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	r.run(p, plan.Leaf) // with nowhere to put the row
}

func TestSummary(t *testing.T) {
	r := newRig(t, tools.Config{})
	o := r.run(tree(then(node("a", sh("echo hi"), sh("exit 3")), "b"), node("b", say("bye"))), plan.Leaf)
	same(t, "summary", o.text, "plan stopped: leaf; path: a → b\n[a #1: exit 0, success]\nhi\n[a #2: exit 3, error]\n[b #1: ok]\nbye")

	o = r.run(tree(node("a", sh("seq 5000"), use("run_shell", tools.RunShellArgs{Command: "sleep 30", Timeout: 0.05}))), plan.Leaf)
	for _, note := range []string{"Full output: ", "raise timeout"} {
		same(t, note, strings.Contains(o.text, note), true)
	}

	flood := slices.Repeat([]plan.Op{say(strings.Repeat("€", 10_000))}, 20)
	o = r.run(tree(node("a", append(flood, say("the end"))...)), plan.Leaf)
	if len(o.text) > 26<<10 || !strings.HasSuffix(o.text, "the end") || strings.ToValidUTF8(o.text, "") != o.text {
		t.Errorf("a summary of %d bytes ends in %q", len(o.text), o.text[len(o.text)-20:])
	}
	same(t, "transcript bytes", len(o.Transcript[0].Ops[0].Result), 30_000)
}
