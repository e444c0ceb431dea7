package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
)

type orderArgs struct {
	Item  string   `json:"item" jsonschema:"What to order"`
	Count int      `json:"count,omitempty"`
	Rush  bool     `json:"rush,omitempty"`
	Size  string   `json:"size,omitempty" enum:"small,large"`
	Tags  []string `json:"tags,omitempty"`
	To    *struct {
		City string `json:"city"`
	} `json:"to,omitempty"`
}

func with(more ...tools.Tool) func(*tools.Config) {
	return func(c *tools.Config) { c.Tools = more }
}

func echoTool(opts ...tools.Option) tools.Tool {
	return tools.Func("order", "Order.", func(_ context.Context, a orderArgs) (orderArgs, error) { return a, nil }, opts...)
}

func TestArgumentsAsModelsSendThem(t *testing.T) {
	b := newBox(t, nil, with(echoTool()))
	for sent, want := range map[string]string{
		`{"item":"a","count":"5","rush":"True"}`:     `{"item":"a","count":5,"rush":true}`,
		`{"item":7,"count":2.0,"size":"LARGE"}`:      `{"item":"7","count":2,"size":"large"}`,
		`{"item":"<a>","count":null,"size":""}`:      `{"item":"<a>"}`,
		`{"item":"","tags":"[\"x\",\"y\"]"}`:         `{"item":"","tags":["x","y"]}`,
		`{"item":"a","tags":"x"}`:                    `{"item":"a","tags":["x"]}`,
		`{"item":"a","to":"{\"city\":\"Oslo\"}"}`:    `{"item":"a","to":{"city":"Oslo"}}`,
		`"{\"item\":\"twice encoded\"}"`:             `{"item":"twice encoded"}`,
		`{"item":"{\"stays\":\"text\"}","count":""}`: `{"item":"{\"stays\":\"text\"}"}`,
	} {
		if got := b.ok("order", sent).Text; got != want {
			t.Errorf("%s gave %s, want %s", sent, got, want)
		}
	}
	for sent, want := range map[string]string{
		`{"item":"a","cuont":1}`:       "item, count, rush",
		`{"count":1}`:                  `missing argument "item"`,
		`{"item":"a","count":1.5}`:     "count must be of type integer",
		`{"item":"a","count":1e30}`:    "count",
		`{"item":"a","size":"medium"}`: "small, large",
		`{"item":"a","item":"b"}`:      "two values",
		`{"item":["a"]}`:               "item must be of type string",
		`{"item":"a","to":{"zip":1}}`:  `"to.zip"`,
		`{"item":"a"`:                  "not valid JSON",
		`[1]`:                          "args must be of type object",
		"{\"item\":\"\xff\"}":          "UTF-8",
	} {
		r := b.fails(tools.ErrInvalidArgs, "order", sent)
		wantText(t, r.Error+" "+r.Suggestion, want)
	}
	b.fails(tools.ErrInvalidArgs, "order", orderArgs{Item: "caf\xe9"})
	b.ok("order", orderArgs{Item: `\ufffd and ` + "\ufffd"})
	b.ok("order", map[string]string{"item": "a map"})
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"item":1,"count":"5","tags":"[1]","to":"{\"city\":true}"}`)
	b := newBox(f, nil, with(echoTool()))
	f.Fuzz(func(t *testing.T, sent string) {
		first, err := b.Inspect(t.Context(), tools.Request{Tool: "order", Args: sent})
		if err != nil {
			if !errors.Is(err, tools.ErrInvalidArgs) {
				t.Fatal(err)
			}
			return
		}
		again, err := b.Inspect(t.Context(), tools.Request{Tool: "order", Args: first.Args})
		if err != nil || string(again.Args) != string(first.Args) {
			t.Fatalf("%s became %s, %v", first.Args, again.Args, err)
		}
	})
}

func TestEnvelope(t *testing.T) {
	b := newBox(t, files{"empty": ""})
	for want, result := range map[string]tools.Result{
		`{"ok":true,"result":""}`: b.ok("read_file", `{"path":"empty"}`),
		`{"ok":false,"error":"file not found: foo.txt","suggestion":"verify the path exists with list_dir on the parent, or check for typos","error_code":"file_not_found"}`: b.fails(tools.ErrFileNotFound, "read_file", `{"path":"foo.txt"}`),
	} {
		if got, _ := json.Marshal(result); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	wantText(t, b.fails(tools.ErrUnknownTool, "cat", nil).Suggestion, "read_file")
	b.fails(tools.ErrInvalidRequest, "", nil)
}

func TestDefinitions(t *testing.T) {
	b := newBox(t, nil, with(echoTool()))
	for _, def := range b.Definitions() {
		var schema struct{ Type string }
		if err := json.Unmarshal(def.Schema, &schema); err != nil || schema.Type != "object" || def.Description == "" || strings.Contains(string(def.Schema), `"null"`) {
			t.Errorf("%s: schema %s, %v", def.Name, def.Schema, err)
		}
	}
	wantText(t, b.ok("list_tools", `{"name":"order"}`).Text, `"What to order"`, `"enum":["small","large"]`, `"required":["item"]`, `"read_only":false`)
}

func TestAFailingToolIsContained(t *testing.T) {
	boom := errors.New("boom")
	b := newBox(t, nil, with(
		tools.Func("panics", "", func(context.Context, struct{}) (string, error) { panic("oops") }),
		tools.Func("fails", "", func(context.Context, struct{}) (string, error) { return "", boom }),
	))
	wantText(t, b.fails(tools.ErrToolFailed, "panics", nil).Error, "oops")
	if _, err := b.Call(t.Context(), tools.Request{Tool: "fails"}); !errors.Is(err, boom) || !errors.Is(err, tools.ErrToolFailed) {
		t.Errorf("got %v", err)
	}
}

func TestForceAndTheApprover(t *testing.T) {
	answer := func(d tools.Decision) tools.Approver {
		return func(context.Context, tools.Call) tools.Decision { return d }
	}
	for i, c := range []struct {
		policy   tools.Policy
		approver tools.Approver
		force    bool
		want     tools.Code
	}{
		{want: tools.ErrBlocked},
		{force: true},
		{force: true, approver: answer(tools.Deny), want: tools.ErrBlocked},
		{approver: answer(tools.Allow), want: tools.ErrBlocked},
		{policy: tools.Policy{Untrusted: true}, force: true, want: tools.ErrBlocked},
		{policy: tools.Policy{Untrusted: true}, force: true, approver: answer(tools.Allow)},
		{policy: tools.Policy{Untrusted: true}, force: true, approver: answer(tools.Ask), want: tools.ErrApprovalRequired},
		{policy: tools.Policy{ReadOnly: true}, force: true, approver: answer(tools.Allow), want: tools.ErrBlocked},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			b := newBox(t, files{"f": "x"}, func(config *tools.Config) { config.Approver = c.approver })
			ctx := tools.Restrict(tools.Restrict(t.Context(), c.policy), tools.Policy{}) // the second lifts nothing
			r, _ := b.Call(ctx, tools.Request{Tool: "run_shell", Args: tools.RunShellArgs{Command: "rm f", Force: c.force}})
			if removed := len(b.tree()) == 0; r.Code != c.want || r.Risk != "dangerous" || removed != (c.want == "") {
				t.Errorf("got %+v, removed: %t", r, removed)
			}
		})
	}
}

func TestACustomToolMutatesUnlessItSaysOtherwise(t *testing.T) {
	ctx := tools.Restrict(t.Context(), tools.Policy{ReadOnly: true})
	req := tools.Request{Tool: "order", Args: orderArgs{}}
	if _, err := newBox(t, nil, with(echoTool())).Call(ctx, req); !errors.Is(err, tools.ErrBlocked) {
		t.Errorf("got %v, want blocked", err)
	}
	if _, err := newBox(t, nil, with(echoTool(tools.ReadOnly()))).Call(ctx, req); err != nil {
		t.Error(err)
	}
}

func TestPathsAreConfined(t *testing.T) {
	outside := t.TempDir()
	b := newBox(t, files{"sub/f": "inside\n", ".env": "KEY=1\n", ".env.example": "KEY=\n", ".git/config": "x"}, func(c *tools.Config) {
		c.StateDir = filepath.Join(c.Workspace, "state")
	})
	b.check(os.WriteFile(filepath.Join(outside, "note"), []byte("private"), 0o644))
	for link, target := range map[string]string{"out": outside, "dangling": filepath.Join(outside, "new"), "innocent": ".env", "abs": b.path("sub"), "loop": "loop"} {
		b.check(os.Symlink(target, b.path(link)))
	}
	for path, code := range map[string]tools.Code{
		"../x": tools.ErrOutsideWorkspace, "out/note": tools.ErrOutsideWorkspace, "dangling": tools.ErrOutsideWorkspace,
		"out/../x": tools.ErrOutsideWorkspace, filepath.Join(outside, "note"): tools.ErrOutsideWorkspace, "~/x": tools.ErrOutsideWorkspace,
		".env": tools.ErrSensitivePath, ".ENV": tools.ErrSensitivePath, "innocent": tools.ErrSensitivePath, "sub/../.git/config": tools.ErrSensitivePath,
		"state/sessions.db": tools.ErrSensitivePath, "": tools.ErrInvalidArgs, "a\x00b": tools.ErrInvalidArgs, "loop": tools.ErrIO,
	} {
		b.fails(code, "read_file", tools.ReadFileArgs{Path: path})
		b.fails(code, "stat_file", tools.StatFileArgs{Path: path})
		b.fails(code, "write_file", tools.WriteFileArgs{Path: path, Content: "x"})
	}
	for _, path := range []string{"./sub//f", "abs/f", b.path("sub/f"), "sub/../sub/f"} {
		wantText(t, b.ok("read_file", tools.ReadFileArgs{Path: path}).Text, "inside")
	}
	if got := b.ok("search_files", `{"pattern":"KEY|private"}`).Text; strings.TrimSpace(strings.Split(got, "\n[")[0]) != ".env.example:1:KEY=" {
		t.Errorf("search gave %q", got)
	}
}

func TestListDir(t *testing.T) {
	b := newBox(t, files{"a.go": "", "sub/b.go": "", "sub/c.txt": ""})
	wantText(t, b.ok("list_dir", nil).Text, `"entries":["a.go","sub/"]`)
	wantText(t, b.ok("list_dir", `{"depth":2,"pattern":"*.go"}`).Text, `"entries":["a.go","sub/b.go"]`)
	wantText(t, b.ok("list_dir", `{"depth":2,"max_entries":1,"offset":1}`).Text, `["sub/"]`, `"total_count":4`, "1 of 4 entries")
	b.fails(tools.ErrFileNotFound, "list_dir", `{"path":"absent"}`)
}

func TestWriteThenEdit(t *testing.T) {
	b := newBox(t, nil)
	b.ok("write_file", tools.WriteFileArgs{Path: "new/f", Content: "one\n"})
	wantText(t, b.ok("edit_file", tools.EditFileArgs{Path: "new/f", OldText: "one", NewText: "two"}).Meta.Diff, "-one\n+two\n")
	b.wantTree(files{"new/f": "two\n"})
}

func TestRawToolChecksAForeignSchema(t *testing.T) {
	const schema = `{"type":"object","properties":{"n":{"type":"integer","minimum":1}},"required":["n"]}`
	d, err := tools.NewDispatcher(tools.Config{Workspace: t.TempDir(), StateDir: t.TempDir(), Tools: []tools.Tool{
		tools.Raw("echo", "Echo.", json.RawMessage(schema), func(_ context.Context, args json.RawMessage) (tools.Result, error) {
			return tools.Result{Text: string(args)}, nil
		}),
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for args, want := range map[string]string{`{"z":null, "n":9007199254740993}`: `{"n":9007199254740993,"z":null}`, `{"n":0}`: "", `{}`: "", `[]`: ""} {
		if res, _ := d.Call(t.Context(), tools.Request{Tool: "echo", Args: args}); res.Text != want || (res.Code == tools.ErrInvalidArgs) != (want == "") {
			t.Errorf("%s gave %+v, want %q", args, res, want)
		}
	}
}
