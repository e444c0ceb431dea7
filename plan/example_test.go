package plan_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jinn/jinn/plan"
	"github.com/jinn/jinn/tools"
)

func Example() {
	dir, err := os.MkdirTemp("", "plan")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	work, state := filepath.Join(dir, "work"), filepath.Join(dir, "state")
	if err := os.Mkdir(work, 0o700); err != nil {
		panic(err)
	}
	d, err := tools.NewDispatcher(tools.Config{Workspace: work, StateDir: state, Tools: []tools.Tool{plan.Tool(state)}})
	if err != nil {
		panic(err)
	}
	defer d.Close()

	tree := plan.Tree{Root: "check", Nodes: []plan.Node{
		{
			ID: "check", Commands: []plan.Op{{Shell: "test -f VERSION"}},
			Edges: []plan.Edge{{When: plan.Condition{Kind: plan.ExitCode, Op: "ne", Value: 0}, To: "create"}},
		},
		{ID: "create", Mutates: true, Commands: []plan.Op{{Shell: "echo 0.1.0 | tee VERSION"}}},
	}}
	result, err := d.Call(context.Background(), tools.Request{Tool: plan.ToolName, Args: plan.Args{Plan: tree}})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Text)
	// Output:
	// plan stopped: leaf; path: check → create
	// [check #1: exit 1, expected_nonzero]
	// [create #1: exit 0, success]
	// 0.1.0
}
