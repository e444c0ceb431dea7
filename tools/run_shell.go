package tools

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fault"
)

// RunShellArgs are the arguments of run_shell.
type RunShellArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"Seconds, default 120"`
	Cwd     string  `json:"cwd,omitempty"`
	Force   bool    `json:"force,omitempty" jsonschema:"Ask to run a command that was blocked as dangerous"`
	DryRun  bool    `json:"dry_run,omitempty" jsonschema:"Only rate the risk"`
}

func (d *Dispatcher) runShell() Tool {
	t := Func("run_shell", "Run a bash command in the workspace.", d.shell)
	t.rate = func(value any) Rating {
		a := value.(*RunShellArgs)
		if a.DryRun {
			return Rating{ReadOnly: true}
		}
		v := d.classifier.Classify(a.Command)
		return Rating{ReadOnly: v.Risk == classify.Safe, Risk: v.Risk, Reason: v.Reason, Force: a.Force}
	}
	return t
}

func (d *Dispatcher) shell(ctx context.Context, a RunShellArgs) (Result, error) {
	if a.DryRun {
		v := d.classifier.Classify(a.Command)
		return Result{Text: fmt.Sprintf("dry run: %s — %s", v.Risk, v.Reason), Risk: v.Risk}, nil
	}
	dir, err := d.ws.Resolve(cmp.Or(a.Cwd, "."))
	if err != nil {
		return Result{}, err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(a.Timeout, 120)*float64(time.Second)))
	defer cancel()
	cmd := exec.CommandContext(limited, "bash", "-c", a.Command)
	cmd.Dir, cmd.WaitDelay = d.ws.Abs(dir), 100*time.Millisecond
	raw, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return Result{}, fault.New(fault.Unavailable, "install bash, and check cwd", "cannot start the shell: %w", err)
	}
	code, output := cmd.ProcessState.ExitCode(), strings.ToValidUTF8(string(raw[max(0, len(raw)-50<<10):]), "\uFFFD")
	outcome := classify.Exit(a.Command, code)
	if limited.Err() != nil {
		outcome = classify.Outcome{Class: classify.Timeout, Reason: "the command exceeded its time limit"}
	}
	return Result{
		Text:           fmt.Sprintf("[exit: %d]\n%s\n[classification: %s — %s]", code, strings.TrimSuffix(output, "\n"), outcome.Class, outcome.Reason),
		Classification: outcome.Class, Meta: Meta{ExitCode: &code, Output: output},
	}, ctx.Err()
}
