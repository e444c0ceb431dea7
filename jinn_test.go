package jinn_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/plan"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

func newRuntime(t *testing.T, opts ...jinn.Option) (rt *jinn.Runtime, dir string) {
	t.Helper()
	dir = t.TempDir()
	rt, err := jinn.New(append([]jinn.Option{jinn.WithWorkspace(dir), jinn.WithStateDir(t.TempDir())}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() })
	return rt, dir
}

func TestNewRefusesBadOptions(t *testing.T) {
	dir := t.TempDir()
	noop := func(context.Context, struct{}) (string, error) { return "", nil }
	for name, opts := range map[string][]jinn.Option{
		"no workspace":      {jinn.WithWorkspace("")},
		"missing workspace": {jinn.WithWorkspace(filepath.Join(dir, "absent"))},
		"state is the work": {jinn.WithStateDir(dir)},
		"nil provider":      {jinn.WithProvider(nil)},
		"zero tool":         {jinn.WithTools(tools.Tool{})},
		"bad tool name":     {jinn.WithTools(tools.Func("a b", "", noop))},
		"taken tool name":   {jinn.WithTools(tools.Func("read_file", "", noop))},
		"scalar arguments":  {jinn.WithTools(tools.Func("t", "", func(context.Context, int) (string, error) { return "", nil }))},
		"negative limit":    {jinn.WithLimits(jinn.Limits{Tools: tools.Limits{FileBytes: -1}})},
	} {
		_, err := jinn.New(append([]jinn.Option{jinn.WithWorkspace(dir), jinn.WithStateDir(t.TempDir())}, opts...)...)
		if e, ok := errors.AsType[*tools.Error](err); !ok || !errors.Is(err, tools.ErrInvalidConfig) || e.Suggestion == "" {
			t.Errorf("%s: got %v, want invalid_config with a next step", name, err)
		}
	}
}

func TestNewWritesNothingAndStateIsPrivate(t *testing.T) {
	config := t.TempDir()
	t.Setenv("JINN_CONFIG_DIR", config)
	rt, _ := newRuntime(t, jinn.WithStateDir(""), jinn.WithProvider(providertest.New(
		providertest.Call("write_file", tools.WriteFileArgs{Path: "f", Content: "x"}), providertest.Say("Done."))))
	if entries, _ := os.ReadDir(config); len(entries) > 0 {
		t.Fatalf("New wrote %v", entries)
	}
	s, err := rt.NewSession(t.Context())
	if err == nil {
		_, err = s.Resume(t.Context(), session.Request{Text: "Write f."})
	}
	if err != nil {
		t.Fatal(err)
	}
	err = filepath.Walk(filepath.Join(config, "jinn"), func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestASessionNeedsAProviderButCallsDoNot(t *testing.T) {
	rt, _ := newRuntime(t)
	run, err := rt.RunPlan(t.Context(), plan.Tree{Root: "a", Nodes: []plan.Node{{ID: "a", Commands: []plan.Op{{Shell: "echo hi"}}}}})
	if err != nil || run.StoppedReason != plan.Leaf || !strings.Contains(run.Transcript[0].Ops[0].Result, "hi") {
		t.Errorf("got %+v, %v", run, err)
	}
	s, err := rt.NewSession(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if out, err := s.Resume(t.Context(), session.Request{Text: "Hello"}); !errors.Is(err, session.ErrNoProvider) || out.OK || !out.Failed || out.SessionID != s.ID() {
		t.Errorf("got %+v, %v", out, err)
	}
}

func TestClassifierIsPluggable(t *testing.T) {
	rt, _ := newRuntime(t, jinn.WithClassifier(classify.Func(func(string) classify.Verdict {
		return classify.Verdict{Risk: classify.Dangerous, Reason: "no shell here"}
	})))
	res, err := rt.Call(t.Context(), jinn.ToolRequest{Tool: "run_shell", Args: tools.RunShellArgs{Command: "ls"}})
	if !errors.Is(err, tools.ErrBlocked) || res.Risk != classify.Dangerous || !strings.Contains(res.Error, "no shell here") {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestAClosedRuntimeRefusesWork(t *testing.T) {
	rt, _ := newRuntime(t, jinn.WithProvider(providertest.New()))
	s, err := rt.NewSession(t.Context())
	if err := errors.Join(err, rt.Close(), rt.Close()); err != nil {
		t.Fatal(err)
	}
	_, callErr := rt.Call(t.Context(), jinn.ToolRequest{Tool: "list_dir"})
	_, runErr := s.Resume(t.Context(), session.Request{Text: "Hello"})
	if !errors.Is(callErr, tools.ErrClosed) || !errors.Is(runErr, tools.ErrClosed) {
		t.Errorf("got %v and %v", callErr, runErr)
	}
}

// The README's snippet is the body of Example, so it compiles and runs.
func TestREADMEShowsTheExample(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	example, err2 := os.ReadFile("example_test.go")
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	squeeze := func(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }
	snippet := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindSubmatch(readme)
	if snippet == nil || !strings.Contains(squeeze(example), squeeze(snippet[1])) {
		t.Error("the README's Go snippet is not part of example_test.go")
	}
}

func TestOneGateRefusesAlikeOnEveryPath(t *testing.T) {
	forbidden := tools.RunShellArgs{Command: "rm data", Force: true}
	forced := func(op plan.Op) plan.Tree {
		return plan.Tree{Root: "a", Force: true, Nodes: []plan.Node{{ID: "a", Mutates: true, Force: true, Commands: []plan.Op{op}}}}
	}
	flat := forced(plan.Op{Shell: forbidden.Command})
	inner, _ := json.Marshal(plan.Args{Plan: flat})
	nested := forced(plan.Op{Tool: plan.ToolName, Args: inner})
	model := providertest.New(providertest.Call("run_shell", forbidden), providertest.Call(plan.ToolName, plan.Args{Plan: nested}), providertest.Say("I may not."))
	var asked atomic.Int32
	rt, dir := newRuntime(t, jinn.WithProvider(model), jinn.WithApprover(func(_ context.Context, call tools.Call) tools.Decision {
		if call.Tool == "run_shell" && strings.Contains(string(call.Args), "rm data") {
			asked.Add(1)
		}
		return tools.Deny
	}))
	if err := os.WriteFile(filepath.Join(dir, "data"), nil, 0o644); err != nil {
		t.Fatal(err)
	}

	direct, callErr := rt.Call(t.Context(), jinn.ToolRequest{Tool: "run_shell", Args: forbidden})
	_, planErr := rt.RunPlan(t.Context(), flat)
	_, nestedErr := rt.RunPlan(t.Context(), nested)
	for _, err := range []error{callErr, planErr, nestedErr} {
		if !errors.Is(err, tools.ErrBlocked) || !strings.Contains(err.Error(), direct.Error) {
			t.Errorf("got %v, want %s", err, direct.Error)
		}
	}
	s, err := rt.NewSession(t.Context())
	if err == nil {
		_, err = s.Resume(t.Context(), session.Request{Text: "Remove it."})
	}
	if err != nil {
		t.Fatal(err)
	}
	history := model.Requests()[2].Messages
	for _, result := range []string{history[2].Text, history[4].Text} {
		if !strings.Contains(result, "[blocked]") || !strings.Contains(result, direct.Error) {
			t.Errorf("the model was told %q", result)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "data")); err != nil || asked.Load() != 5 {
		t.Errorf("the approver was asked %d times; the file: %v", asked.Load(), err)
	}
}
