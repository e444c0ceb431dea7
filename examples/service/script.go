package main

import (
	"context"
	"slices"
	"strings"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/tools"
)

// script plays the model's part on the sample workspace, whatever it is asked.
// It decides from the history alone, so it carries on after a restart.
type script struct{}

func (script) Info() provider.Info { return provider.Info{Name: "scripted", Model: "script"} }

func (script) Complete(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	return providertest.Loop(next).Complete(ctx, req)
}

func next(req *provider.Request) (*provider.Response, error) {
	seen := func(text string) bool {
		return slices.ContainsFunc(req.Messages, func(m provider.Message) bool { return m.Role == provider.RoleTool && strings.Contains(m.Text, text) })
	}
	step := providertest.Say("mean.sh divided by the number of lines, header included. It now divides by the number of samples, and the test passes.")
	switch last := req.Messages[len(req.Messages)-1]; {
	case len(req.Messages) > 1 && last.Role == provider.RoleUser && !strings.HasPrefix(last.Text, "[runtime]"):
		step = providertest.Call("write_file", tools.WriteFileArgs{Path: "NOTES.md", Content: last.Text + "\n"})
	case !seen("FAIL") && !seen("1 passed"), seen("updated mean.sh") && !seen("1 passed"):
		step = providertest.Call("run_shell", tools.RunShellArgs{Command: "sh test.sh"})
	case !seen("1 passed") && !seen("sum += "):
		step = providertest.Call("read_file", tools.ReadFileArgs{Path: "mean.sh"})
	case !seen("1 passed"):
		step = providertest.Call("edit_file", tools.EditFileArgs{Path: "mean.sh", OldText: "sum / NR", NewText: "sum / (NR - 1)"})
	case !seen("tidied") && !seen("denied by the user"):
		step = providertest.Call("run_shell", tools.RunShellArgs{Command: "rm -rf scratch && echo tidied && sh test.sh", Force: true})
	}
	return step(req)
}
