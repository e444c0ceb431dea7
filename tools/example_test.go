package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jinn/jinn/tools"
)

// scratch returns a Dispatcher on an empty workspace, and how to remove both.
func scratch(extra ...tools.Tool) (*tools.Dispatcher, func()) {
	dir, err := os.MkdirTemp("", "jinn-example-")
	if err != nil {
		panic(err)
	}
	work := filepath.Join(dir, "work")
	if err := os.Mkdir(work, 0o755); err != nil {
		panic(err)
	}
	d, err := tools.NewDispatcher(tools.Config{Workspace: work, StateDir: filepath.Join(dir, "state"), Tools: extra})
	if err != nil {
		panic(err)
	}
	return d, func() { _, _ = d.Close(), os.RemoveAll(dir) }
}

func ExampleDispatcher_Call() {
	d, cleanup := scratch()
	defer cleanup()
	ctx := context.Background()

	written, _ := d.Call(ctx, tools.Request{Tool: "write_file", Args: tools.WriteFileArgs{Path: "notes.txt", Content: "draft\n"}})
	fmt.Println(written.Text)

	edit := tools.EditFileArgs{Path: "notes.txt", OldText: "draft", NewText: "final", IfChecksum: written.Meta.SHA256}
	edited, _ := d.Call(ctx, tools.Request{Tool: "edit_file", Args: edit})
	fmt.Println(edited.Text)

	// The checksum is now out of date.
	_, err := d.Call(ctx, tools.Request{Tool: "edit_file", Args: edit})
	fmt.Println(errors.Is(err, tools.ErrStaleFile))
	// Output:
	// created notes.txt
	// updated notes.txt
	// true
}

func ExampleFunc() {
	type addArgs struct {
		A int `json:"a"`
		B int `json:"b,omitempty"`
	}
	add := tools.Func("add", "Add two numbers.", func(_ context.Context, args addArgs) (int, error) {
		return args.A + args.B, nil
	}, tools.ReadOnly())
	d, cleanup := scratch(add)
	defer cleanup()

	for _, args := range []string{`{"a": 2, "b": "3"}`, `{"a": 2, "c": 3}`} {
		result, err := d.Call(context.Background(), tools.Request{Tool: "add", Args: args})
		fmt.Printf("%q %v\n", result.Text, err)
	}
	// Output:
	// "5" <nil>
	// "" unknown argument "c" (valid arguments: a, b)
}

func ExampleRaw() {
	schema := json.RawMessage(`{"type": "object", "required": ["id"]}`)
	echo := tools.Raw("echo", "Repeat the arguments.", schema, func(_ context.Context, args json.RawMessage) (tools.Result, error) {
		return tools.Result{Text: string(args)}, nil
	}, tools.ReadOnly())
	d, cleanup := scratch(echo)
	defer cleanup()

	result, err := d.Call(context.Background(), tools.Request{Tool: "echo", Args: `{"id": 7}`})
	fmt.Println(result.Text, err)
	// Output: {"id":7} <nil>
}

func ExampleRestrict() {
	d, cleanup := scratch()
	defer cleanup()

	ctx := tools.Restrict(context.Background(), tools.Policy{ReadOnly: true})
	result, _ := d.Call(ctx, tools.Request{Tool: "write_file", Args: tools.WriteFileArgs{Path: "a.txt", Content: "a"}})
	fmt.Println(result.OK, result.Code)
	// Output: false blocked
}

func ExampleInvoke() {
	stamp := tools.Func("stamp", "Write the version file.", func(ctx context.Context, _ struct{}) (tools.Result, error) {
		return tools.Invoke(ctx, tools.Request{Tool: "write_file", Args: tools.WriteFileArgs{Path: "VERSION", Content: "1.0.0\n"}})
	}, tools.Composite())
	d, cleanup := scratch(stamp)
	defer cleanup()

	result, err := d.Call(context.Background(), tools.Request{Tool: "stamp"})
	fmt.Println(result.Text, err)
	// Output: created VERSION <nil>
}

func ExampleRoutine() {
	type markArgs struct {
		Path string `json:"path"`
	}
	mark := tools.Routine(tools.RoutineSpec[markArgs]{
		Name: "mark", Description: "Create a marker file.", Program: "touch",
		Args:    func(a markArgs) ([]tools.Arg, error) { return []tools.Arg{tools.PathArg(a.Path)}, nil },
		Outputs: func(a markArgs) []string { return []string{a.Path} },
	})
	d, cleanup := scratch(mark)
	defer cleanup()
	ctx := context.Background()

	result, err := d.Call(ctx, tools.Request{Tool: "mark", Args: markArgs{Path: "done"}})
	if err == nil && result.Meta.Running {
		result, err = d.Call(ctx, tools.Request{Tool: "job", Args: tools.JobArgs{Action: "wait", ID: result.Meta.JobID}})
	}
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Meta.Evidence[0].Summary)
	// Output: mark verified; wrote done
}
