package agentcli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

const (
	maxLine   = 64 << 20
	maxStderr = 64 << 10
	// grace is the time that a program gets to leave once it has answered; it
	// may be saving a renewed login.
	grace = 2 * time.Second
)

// An invocation is one run's arguments, environment and input.
type invocation struct {
	args, env []string
	stdin     []byte
}

// A turn is what a program's output has told so far.
type turn struct {
	text      strings.Builder
	usage     provider.Usage
	truncated bool
	done      bool   // the terminal event came
	checked   bool   // the program showed that it has no tools
	trouble   string // the last error that did not end the run
}

// run returns a finished turn, and leaves no process of the program's group.
func (c *Client) run(ctx context.Context, inv invocation, scratch string) (*turn, error) {
	path, err := c.find()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd := exec.CommandContext(ctx, path, inv.args...)
	cmd.Dir, cmd.Env = filepath.Join(scratch, "empty"), append([]string{}, inv.env...) // nil would inherit
	if err := os.Mkdir(cmd.Dir, 0o700); err != nil {
		return nil, err
	}
	var stderr head
	output, sink := io.Pipe()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(inv.stdin), sink, &stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return killGroup(cmd.Process) }, grace
	ownGroup(cmd)
	if err := cmd.Start(); err != nil {
		return nil, wire.Errorf(provider.Unavailable, "cannot start %s: %v", c.program.name, err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the events decide, not the exit status
		_ = killGroup(cmd.Process)
		_ = sink.Close()
	}()

	stalled := wire.Errorf(provider.Timeout, "%s made no progress for %v", c.program.name, c.cfg.IdleTimeout)
	timer := time.AfterFunc(c.cfg.IdleTimeout, func() { stop(stalled) })
	defer timer.Stop()
	t, err := follow(output, c.program.read, func() { timer.Reset(c.cfg.IdleTimeout) })
	if err != nil || t.truncated {
		stop(nil)
	}
	timer.Reset(grace)
	_, _ = io.Copy(io.Discard, output)
	<-exited

	switch {
	case err != nil:
		return nil, err
	case t.done:
		return t, nil
	case errors.Is(context.Cause(ctx), stalled):
		return nil, stalled
	}
	said := cmp.Or(t.trouble, strings.TrimSpace(string(stderr.data)), "it gave no reason")
	failure := categorize(0, said)
	failure.Message = c.program.name + " ended without an answer (" + cmd.ProcessState.String() + "): " + failure.Message
	return nil, failure
}

// follow reads events until the turn is done or the output ends.
func follow(output io.Reader, read func(*turn, []byte) (bool, error), progress func()) (*turn, error) {
	t := new(turn)
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxLine)
	for !t.done && lines.Scan() {
		moved, err := read(t, lines.Bytes())
		if err != nil {
			return t, err
		}
		if moved {
			progress()
		}
	}
	if err := lines.Err(); err != nil {
		return t, wire.Errorf(provider.Unavailable, "cannot read the program's output: %v", err)
	}
	return t, nil
}

// head keeps the start of what is written to it.
type head struct{ data []byte }

func (h *head) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), maxStderr-len(h.data))]...)
	return len(p), nil
}

// find returns the program's absolute path. It skips relative PATH entries,
// through which a project could supply the program.
func (c *Client) find() (string, error) {
	candidates := []string{c.cfg.Program}
	if filepath.Base(c.cfg.Program) == c.cfg.Program {
		candidates = nil
		for _, dir := range filepath.SplitList(lookup(c.cfg.Env, "PATH")) {
			if filepath.IsAbs(dir) {
				candidates = append(candidates, filepath.Join(dir, c.cfg.Program))
			}
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	failure := wire.Errorf(provider.Unavailable, "cannot find the program %q; install it with `npm install -g %s`, and set Program or give Env a PATH", c.cfg.Program, c.program.npm)
	failure.Err = exec.ErrNotFound
	return "", failure
}

// lookup returns a variable's last value in env.
func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// without returns a copy of env that lacks the named variables.
func without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, strings.ToUpper(key))
	})
}
