package mcp_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/tools"
	"github.com/jinn/jinn/tools/mcp"
	"github.com/jinn/jinn/tools/web"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runtime(t *testing.T, opts ...jinn.Option) (rt *jinn.Runtime, dir string) {
	dir = t.TempDir()
	rt, err := jinn.New(append(opts, jinn.WithWorkspace(dir), jinn.WithStateDir(t.TempDir()))...)
	check(t, err)
	t.Cleanup(func() { _ = rt.Close() })
	return rt, dir
}

func connect(t *testing.T, transport sdk.Transport) *sdk.ClientSession {
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func serve(t *testing.T, rt *jinn.Runtime, profile mcp.Profile) *sdk.ClientSession {
	server, err := mcp.NewServer(rt, profile)
	check(t, err)
	near, far := sdk.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), far, nil)
	check(t, err)
	return connect(t, near)
}

func TestProfilesAndAnnotations(t *testing.T) {
	rt, _ := runtime(t, jinn.WithTools(web.Fetch(web.FetchConfig{})))
	for profile, want := range map[mcp.Profile]string{
		mcp.ReadOnly: "read_file:read-only",
		mcp.Network:  "read_file:read-only web_fetch:read-only,open",
		mcp.Full:     "edit_file:destructive read_file:read-only run_shell:destructive web_fetch:read-only,open",
	} {
		var got []string
		for tool, err := range serve(t, rt, profile).Tools(t.Context(), nil) {
			if check(t, err); strings.Contains("edit_file read_file run_shell web_fetch", tool.Name) {
				a, on := tool.Annotations, func(hint bool, name string) string { return map[bool]string{true: name}[hint] }
				got = append(got, tool.Name+":"+on(a.ReadOnlyHint, "read-only")+on(*a.DestructiveHint, "destructive")+on(*a.OpenWorldHint, ",open"))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", profile, got)
		}
	}
	if _, err := mcp.NewServer(rt, "root"); !errors.Is(err, tools.ErrInvalidConfig) {
		t.Errorf("got %v", err)
	}
}

func TestAClientsForceIsAModels(t *testing.T) {
	for decision, removed := range map[tools.Decision]bool{tools.Deny: false, tools.Allow: true} {
		var options []jinn.Option
		if removed {
			options = append(options, jinn.WithApprover(func(context.Context, tools.Call) tools.Decision { return decision }))
		}
		rt, dir := runtime(t, options...)
		check(t, os.WriteFile(filepath.Join(dir, "f"), nil, 0o644))
		got, err := serve(t, rt, mcp.Full).CallTool(t.Context(), &sdk.CallToolParams{Name: "run_shell", Arguments: tools.RunShellArgs{Command: "rm f", Force: true}})
		check(t, err)
		if _, err := os.Stat(filepath.Join(dir, "f")); got.IsError == removed || (err != nil) != removed {
			t.Errorf("got %+v; the file: %v", got.Content[0], err)
		}
	}
}

func TestAnotherServersToolsGoThroughTheGate(t *testing.T) {
	remote, dir := runtime(t)
	check(t, os.WriteFile(filepath.Join(dir, "shot"), []byte("\x89PNG\r\n\x1a\n\x00"), 0o644))
	borrowed, err := mcp.Tools(t.Context(), serve(t, remote, mcp.Full), mcp.UseConfig{Prefix: "far_", Options: func(tool *sdk.Tool) []tools.Option {
		return map[string][]tools.Option{"read_file": {tools.ReadOnly()}}[tool.Name]
	}})
	check(t, err)
	rt, _ := runtime(t, jinn.WithTools(borrowed...))
	readOnly := tools.Restrict(t.Context(), tools.Policy{ReadOnly: true})
	for _, c := range []struct {
		ctx        context.Context
		tool, args string
		want       tools.Code
	}{
		{t.Context(), "far_write_file", `{"path":"f","content":"x"}`, ""},
		{readOnly, "far_read_file", `{"path":"f"}`, ""},
		{readOnly, "far_list_dir", `{}`, tools.ErrBlocked}, // though the server calls it read-only
		{t.Context(), "far_read_file", `{"path":"absent"}`, tools.ErrToolFailed},
		{t.Context(), "far_read_file", `{"start_line":1}`, tools.ErrInvalidArgs},
	} {
		if got, _ := rt.Call(c.ctx, jinn.ToolRequest{Tool: c.tool, Args: c.args}); got.Code != c.want {
			t.Errorf("%s %s: got %+v", c.tool, c.args, got)
		}
	}
	if got, err := rt.Call(t.Context(), jinn.ToolRequest{Tool: "far_read_file", Args: `{"path":"shot"}`}); err != nil || len(got.Images) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}
