package plan_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jinn/jinn/plan"
	"github.com/jinn/jinn/tools"
)

// A rig is a real dispatcher on a workspace of its own.
type rig struct {
	t          *testing.T
	d          *tools.Dispatcher
	dir, state string
}

type textArgs struct {
	Text string `json:"text"`
}

func newRig(t *testing.T, c tools.Config) *rig {
	t.Helper()
	c.Workspace, c.StateDir = t.TempDir(), t.TempDir()
	c.Tools = append(c.Tools, plan.Tool(c.StateDir),
		tools.Func("say", "Repeat the text.", func(_ context.Context, a textArgs) (string, error) { return a.Text, nil }, tools.ReadOnly()))
	d, err := tools.NewDispatcher(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return &rig{t, d, c.Workspace, c.StateDir}
}

func (r *rig) put(name, content string) {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) has(name string) bool {
	_, err := os.Stat(filepath.Join(r.dir, name))
	return err == nil
}

type outcome struct {
	plan.Run
	text string
	err  error
}

func (o outcome) path() string { return strings.Join(o.PathTaken, " ") }

func (r *rig) call(ctx context.Context, tree plan.Tree) outcome {
	r.t.Helper()
	result, err := r.d.Call(ctx, tools.Request{Tool: plan.ToolName, Args: plan.Args{Plan: tree}})
	o := outcome{text: result.Text, err: err}
	if result.Meta.PlanRun != nil {
		if err := json.Unmarshal(result.Meta.PlanRun, &o.Run); err != nil {
			r.t.Fatal(err)
		}
	}
	return o
}

// run walks a tree, which must stop for the given reason.
func (r *rig) run(tree plan.Tree, want plan.StopReason) outcome {
	r.t.Helper()
	o := r.call(r.t.Context(), tree)
	if o.StoppedReason != want || (o.err == nil) != (want == plan.Leaf || want == plan.NoEdgeMatch) {
		r.t.Fatalf("stopped with %q and error %v, want %q\n%s", o.StoppedReason, o.err, want, o.text)
	}
	return o
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func tree(nodes ...plan.Node) plan.Tree { return plan.Tree{Root: nodes[0].ID, Nodes: nodes} }

func node(id string, ops ...plan.Op) plan.Node { return plan.Node{ID: id, Commands: ops} }

func mutating(n plan.Node) plan.Node { n.Mutates = true; return n }

func parallel(n plan.Node) plan.Node { n.Parallel = true; return n }

func when(n plan.Node, c plan.Condition, to string) plan.Node {
	n.Edges = append(n.Edges, plan.Edge{When: c, To: to})
	return n
}

func then(n plan.Node, to string) plan.Node { return when(n, plan.Condition{Kind: plan.Always}, to) }

// forced is a one-node plan with every gate open.
func forced(ops ...plan.Op) plan.Tree {
	return plan.Tree{Root: "f", Force: true, Nodes: []plan.Node{{ID: "f", Mutates: true, Force: true, Commands: ops}}}
}

func sh(command string) plan.Op { return plan.Op{Shell: command} }

func use(tool string, args any) plan.Op {
	raw, err := json.Marshal(args)
	if err != nil {
		panic(err)
	}
	return plan.Op{Tool: tool, Args: raw}
}

func say(text string) plan.Op { return use("say", textArgs{text}) }

func write(path string) plan.Op {
	return use("write_file", map[string]string{"path": path, "content": "x"})
}

func nest(t plan.Tree) plan.Op { return use(plan.ToolName, plan.Args{Plan: t}) }
