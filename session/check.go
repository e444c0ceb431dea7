package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jinn/jinn/tools"
)

// checkTimeout is how many seconds a check's command may take.
const checkTimeout = 1800

// A Check is a condition that the runtime tests itself, each time the model
// claims to be done. It may run more than once.
type Check struct {
	Requirement
}

// A Requirement is the part of a Check that the log keeps.
type Requirement struct {
	// Kind is command_passes or file_exists.
	Kind string `json:"kind"`
	// Target is the command or the path.
	Target string `json:"target"`
}

const (
	commandPasses = "command_passes"
	fileExists    = "file_exists"
)

// CommandPasses requires that a shell command exits with status 0. It runs in
// the workspace, with the host's authority, for up to 30 minutes.
func CommandPasses(command string) Check {
	return Check{Requirement: Requirement{Kind: commandPasses, Target: command}}
}

// FileExists requires that a path in the workspace exists.
func FileExists(path string) Check {
	return Check{Requirement: Requirement{Kind: fileExists, Target: path}}
}

func (c Check) valid() bool { return c.Kind != "" && strings.TrimSpace(c.Target) != "" }

// String states the requirement in words.
func (q Requirement) String() string {
	if q.Kind == commandPasses {
		return fmt.Sprintf("the command `%s` passes", q.Target)
	}
	return fmt.Sprintf("the file %s exists", q.Target)
}

// test returns why q does not hold, or nil.
func (r *run) test(ctx context.Context, q Requirement) error {
	ctx = tools.Approved(tools.Supervise(ctx, nil))
	switch q.Kind {
	case commandPasses:
		res, err := r.tools.Call(ctx, tools.Request{Tool: "run_shell", Args: tools.RunShellArgs{Command: q.Target, Timeout: checkTimeout, Force: true}})
		if err == nil && *res.Meta.ExitCode != 0 {
			err = errors.New(clip(res.Text, 4<<10))
		}
		return err
	case fileExists:
		_, err := r.tools.Call(ctx, tools.Request{Tool: "stat_file", Args: tools.StatFileArgs{Path: q.Target}})
		return err
	}
	return fmt.Errorf("unknown kind of check %q", q.Kind)
}

// failedChecks runs the host's checks and describes those that fail.
func (r *run) failedChecks(ctx context.Context) ([]string, error) {
	var failed []string
	for _, q := range r.state.Task.Checks {
		if err := r.commit(ctx); err != nil { // a runner that lost its lease must start nothing
			return nil, err
		}
		e := &CheckRan{Check: q, Passed: true}
		if err := r.test(ctx, q); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			e.Passed, e.Detail = false, err.Error()
			failed = append(failed, fmt.Sprintf("Required: %s. It does not:\n%s", q, e.Detail))
		}
		r.record(e)
	}
	return failed, nil
}
