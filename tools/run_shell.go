package tools

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/shell"
	"github.com/jinn/jinn/tools/internal/workspace"
)

const (
	defaultTimeout = 120
	maxTimeout     = 24 * 60 * 60
	// settleTime lets a job that fails at once say so in its first result.
	settleTime = 200 * time.Millisecond
)

// RunShellArgs are the arguments of run_shell.
type RunShellArgs struct {
	Command    string  `json:"command" jsonschema:"The bash command"`
	Timeout    float64 `json:"timeout,omitempty" jsonschema:"Seconds, default 120"`
	Cwd        string  `json:"cwd,omitempty" jsonschema:"Relative to the workspace; default its top"`
	Background bool    `json:"background,omitempty" jsonschema:"Start a job, such as a server"`
	Force      bool    `json:"force,omitempty" jsonschema:"Ask to run a command that was blocked as dangerous"`
	DryRun     bool    `json:"dry_run,omitempty" jsonschema:"Only rate the risk" audience:"host"`
	// These ask the [Approver] for more than the sandbox gives, for this command
	// alone. A path is absolute, starts with ~, or is relative to Cwd.
	AllowNetwork bool     `json:"allow_network,omitempty" jsonschema:"Ask for the network, once the sandbox has denied it"`
	AllowRead    []string `json:"allow_read,omitempty" jsonschema:"Ask to read paths that the sandbox has denied"`
	AllowWrite   []string `json:"allow_write,omitempty" jsonschema:"Ask to write to such paths"`
}

func (d *Dispatcher) runShell() Tool {
	t := Func("run_shell", "Run a bash command in the workspace, in a sandbox, with no stdin. cd and export do not last.", d.runCommand)
	t.confined = d.box.Confines()
	t.rate = func(value any) Rating {
		a := value.(*RunShellArgs)
		if a.DryRun {
			return Rating{ReadOnly: true}
		}
		v := d.verdict(a)
		wish := d.grantReason(a)
		switch {
		case wish == "":
			return Rating{ReadOnly: v.Risk == classify.Safe && !a.Background, Risk: v.Risk, Reason: v.Reason, Force: a.Force}
		case v.Risk == classify.Dangerous:
			return Rating{Risk: v.Risk, Reason: v.Reason + "; " + wish, Force: a.Force}
		}
		return Rating{Risk: classify.Dangerous, Reason: wish, Force: true}
	}
	return t
}

// verdict adds to the classifier what only the Runtime knows.
func (d *Dispatcher) verdict(a *RunShellArgs) classify.Verdict {
	v := d.classifier.Classify(a.Command)
	if v.Risk == classify.Dangerous {
		if plain := d.withPlainKeyNames(a.Command, a.Cwd); plain != a.Command {
			v = d.classifier.Classify(plain)
		}
	}
	if v.Risk != classify.Safe && v.Risk != classify.Caution {
		return classify.Verdict{Risk: classify.Dangerous, Reason: cmp.Or(v.Reason, "the classifier gave no rating")}
	}
	if d.ws.NamesState(a.Command) {
		return classify.Verdict{Risk: classify.Dangerous, Reason: "it names jinn's own state"}
	}
	return v
}

// patchCommand is how Codex-trained models send a patch through the shell.
var patchCommand = regexp.MustCompile(`^\s*((cd \S+ *&& *)?apply_?patch\b|\*\*\* Begin Patch)`)

func (d *Dispatcher) runCommand(ctx context.Context, a RunShellArgs) (Result, error) {
	switch {
	case strings.TrimSpace(a.Command) == "" || strings.ContainsRune(a.Command, 0):
		return Result{}, invalidArgs("give a bash command", "the command is empty, or has a NUL")
	case a.DryRun:
		return d.rateCommand(ctx, a)
	case patchCommand.MatchString(a.Command):
		return Result{}, invalidArgs("send the same text to the apply_patch tool", "apply_patch is a tool, not a command; nothing was changed")
	}
	timeout, err := seconds(a.Timeout)
	if err != nil {
		return Result{}, err
	}
	dir, err := d.folder(cmp.Or(a.Cwd, "."))
	if err != nil {
		return Result{}, err
	}
	auth := authorityOf(ctx)
	grant, err := d.grantOf(&a)
	if err != nil {
		return Result{}, err
	}
	if grant.Network && auth.NoNetwork {
		return Result{}, fault.New(fault.Blocked, "call it on its own, outside any plan", "blocked: the network is not allowed here")
	}
	command := shell.Command{ID: auth.call.ID, Script: a.Command, Dir: d.ws.Abs(dir), ReadOnly: auth.ReadOnly, Timeout: timeout, Grant: grant}
	command.Safe = auth.call.ReadOnly
	if a.Background {
		if a.Timeout == 0 {
			command.Timeout = 0
		}
		if err := d.shell.Background(ctx, d.life, command); err != nil {
			return Result{}, err
		}
		return d.jobResult(context.WithoutCancel(ctx), shell.JobID(command.ID), settleTime, false)
	}
	command.Watch = auth.outputWatcher()
	report, err := d.shell.Run(ctx, command)
	if err != nil {
		return Result{}, err
	}
	if report.Exit.Stopped {
		err = ctx.Err()
	}
	return d.shellResult(ctx, report), err
}

// rateCommand answers a dry run with the rating that this caller's real call would get.
func (d *Dispatcher) rateCommand(ctx context.Context, a RunShellArgs) (Result, error) {
	a.DryRun = false
	p := &prepared{tool: d.builtins[RunShellTool]}
	if err := d.bind(ctx, p, a); err != nil {
		return Result{}, err
	}
	return Result{Text: fmt.Sprintf("dry run: %s — %s", p.call.Risk, p.call.Reason), Risk: p.call.Risk}, nil
}

func seconds(timeout float64) (time.Duration, error) {
	if timeout < 0 || timeout > maxTimeout {
		return 0, invalidArgs("give the timeout in seconds", "timeout must be between 0 and %d", maxTimeout)
	}
	return max(time.Duration(cmp.Or(timeout, defaultTimeout)*float64(time.Second)), 1), nil
}

// folder resolves a path that must be a directory.
func (d *Dispatcher) folder(path string) (string, error) {
	rel, err := d.ws.Resolve(path)
	if err != nil {
		return "", err
	}
	info, err := d.ws.Root.Stat(rel)
	if err == nil && !info.IsDir() {
		return "", fault.New(fault.NotADirectory, "name a folder", "not a directory: %s", rel)
	}
	return rel, fault.FS(rel, err)
}

// shellResult formats a command that has ended.
func (d *Dispatcher) shellResult(ctx context.Context, r shell.Report) Result {
	status := r.Exit.Status
	outcome := classify.Exit(r.Script, status)
	switch {
	case r.Exit.TimedOut:
		status = 124 // never 0, even if the command caught the signal
		outcome = classify.Outcome{Class: classify.Timeout, Reason: fmt.Sprintf("stopped after %s; raise timeout, or use background:true", r.Timeout)}
	case r.Exit.Stopped:
		status = cmp.Or(status, 143)
		outcome = classify.Outcome{Class: classify.Signal, Reason: "stopped on request"}
	}
	var notes []string
	if r.Exit.Leftover && !r.Exit.TimedOut && !r.Exit.Stopped {
		notes = append(notes, "[note: anything left running in the background was stopped; use background:true to keep it]")
	}
	notes = append(notes, d.sandboxNotes(ctx, r, status)...)
	notes = append(notes, fmt.Sprintf("%s%s — %s]", classificationTag, outcome.Class, outcome.Reason))
	cwd, _ := workspace.Within(d.ws.Dir, r.Dir)
	return Result{
		Text: framed(fmt.Sprintf("[exit: %d]", status), r, notes...), Classification: outcome.Class,
		Meta: Meta{ExitCode: &status, Output: r.Output, Command: r.Script, Cwd: cwd, Truncated: r.Notice != ""},
	}
}

// framed puts a command's output between a heading and notes.
func framed(heading string, r shell.Report, notes ...string) string {
	parts := []string{heading}
	if r.Output != "" {
		parts = append(parts, strings.TrimSuffix(r.Output, "\n"))
	}
	if r.Notice != "" {
		parts = append(parts, r.Notice)
	}
	return strings.Join(append(parts, notes...), "\n")
}
