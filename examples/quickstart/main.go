// Command quickstart shows the main job. It copies container/list from the
// installed Go source, breaks one line, and runs a session that finds the
// failure, fixes it, and passes the package's own tests.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

const (
	test = "go test ./..."
	// The bug: removing an element makes the list longer.
	right = "\te.list = nil\n\tl.len--\n"
	wrong = "\te.list = nil\n\tl.len++\n"
)

func main() {
	var chain demo.Chain
	flag.Var(&chain, "provider", "use a real model; "+demo.ProviderUsage)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, chain)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "quickstart:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, chain demo.Chain) error {
	temp, err := os.MkdirTemp("", "jinn-quickstart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	workspace := filepath.Join(temp, "list")
	if err := copyAndBreak(ctx, workspace); err != nil {
		return err
	}
	fmt.Fprintln(out, "Copied Go's container/list to a temp folder and broke one line.")
	if len(chain) == 0 {
		chain = demo.Chain{script()}
		fmt.Fprintln(out, "The model is scripted; the tools, the session and the checks are real. Pass -provider for a real model.")
	}
	fmt.Fprintln(out)

	rt, err := jinn.New(append(chain.Options(),
		jinn.WithWorkspace(workspace), jinn.WithStateDir(filepath.Join(temp, "state")), jinn.WithObserver(demo.Progress(out)))...)
	if err != nil {
		return err
	}
	var result session.Result
	s, err := rt.NewSession(ctx)
	if err == nil {
		result, err = s.Resume(ctx, session.Request{
			Text:    "The tests of this package fail. Find the bug and fix it.",
			Require: []session.Check{session.CommandPasses(test)},
		})
	}
	if err := errors.Join(err, rt.Close()); err != nil { // Close lets the observer catch up
		return err
	}
	fmt.Fprintf(out, "\n%s\n\nok: %t, verified: %t, steps: %d\n", demo.Printable(result.Text), result.OK, result.Verified, result.Steps)
	return nil
}

func copyAndBreak(ctx context.Context, dir string) error {
	goroot, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("cannot find the Go source; is go on the PATH? %w", err)
	}
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src", "container", "list"))); err != nil {
		return err
	}
	file := filepath.Join(dir, "list.go")
	source, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if strings.Count(string(source), right) != 1 {
		return errors.New("this Go's container/list lacks the line that the example breaks")
	}
	return errors.Join(
		os.WriteFile(file, []byte(strings.Replace(string(source), right, wrong, 1)), 0o644),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/list\n\ngo 1.24\n"), 0o644),
	)
}

// script plays the model's part.
func script() *providertest.Script {
	return providertest.New(
		providertest.Call("run_shell", tools.RunShellArgs{Command: test}),
		providertest.Call("search_files", tools.SearchFilesArgs{Pattern: `l\.len(\+\+|--)`}),
		providertest.Call("read_file", tools.ReadFileArgs{Path: "list.go", StartLine: 107, EndLine: 116}),
		providertest.Call("edit_file", tools.EditFileArgs{Path: "list.go", OldText: wrong, NewText: right}),
		providertest.Call("run_shell", tools.RunShellArgs{Command: test}),
		providertest.Say("List.remove added one to the length instead of taking one away. I fixed that, and the tests pass."),
	)
}
