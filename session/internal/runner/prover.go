package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/evidence"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/session/internal/history"
	"github.com/jinn/jinn/tools"
)

const (
	// checkSeconds is how long a host's check may take, and testSeconds a test
	// that the runtime runs for itself. A whole suite that nobody asked for
	// gets wholeSeconds.
	checkSeconds = 1800
	testSeconds  = 600
	wholeSeconds = 120
	// maxDetail is how much of a failure's output the model is shown.
	maxDetail = 4 << 10
)

// prover answers the inquiries of [evidence.Judge]. It finds facts, and leaves
// it to the judge what they mean.
type prover struct {
	*env
	model   *model
	changes *changes
}

const (
	scopeTool   = "declare_scope"
	scopePrompt = `Say what must be seen to happen before this request to a coding agent counts as done. It may be in any language. Do not carry it out or answer it.`
)

// declare asks a model what the newest texts of the goal call for.
func (p *prover) declare(ctx context.Context) error {
	d, cost, err := consult[event.Declaration](ctx, p.model, question{scopeTool, scopePrompt, p.state().Task.ScopeQuestion()})
	if err != nil {
		return err
	}
	if d != nil {
		d.Paths = slices.DeleteFunc(d.Paths, func(path string) bool { return strings.TrimSpace(path) == "" || strings.Contains(path, "*") })
	}
	if d != nil && d.Withdraws {
		// The ledger may start afresh, so the history has to record its next look.
		if _, err := p.Tools.History().Mark(ctx); err != nil {
			return errHistory(err)
		}
	}
	p.journal.Record(&event.ScopeDeclared{Declaration: d, Cost: cost})
	return nil
}

// check runs one of the host's checks.
func (p *prover) check(ctx context.Context, q event.Requirement) error {
	e := &event.CheckRan{Check: q}
	var failure, err error
	switch q.Kind {
	case event.CommandPasses:
		failure, err = p.commandPasses(ctx, e)
	case event.FileExists, event.FileEquals:
		failure = p.fileIs(ctx, q)
	case event.ToolSucceeded:
		if !slices.Contains(p.state().Task.Ledger.Tools, q.Target) {
			failure = errors.New("there has been none")
		}
	case event.Reviewed:
		failure, err = p.reviewWork(ctx, e)
	default:
		custom := p.request.Custom[q]
		if custom == nil {
			return fail.Errorf(event.ErrMissingEvidence, "the check %q is still owed, but was not passed to this Resume; pass it again in Request.Require", q.Target)
		}
		failure = custom(ctx, p.state().Task.Ledger.Evidence())
	}
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	e.Passed = failure == nil
	if failure != nil {
		e.Detail = history.Clip(failure.Error(), maxDetail)
	}
	p.journal.Record(e)
	return nil
}

// commandPasses runs a check's command, and returns why the check does not
// hold, if it does not.
func (p *prover) commandPasses(ctx context.Context, e *event.CheckRan) (failure, err error) {
	args := tools.RunShellArgs{Command: e.Check.Target, Timeout: checkSeconds}
	res, failure := p.runCheck(ctx, args)
	if _, err := p.changes.record(context.WithoutCancel(ctx), everyPath, nil); err != nil {
		return nil, err
	}
	e.Command, _ = verify(p.Tools.Workspace(), &res)
	switch {
	case failure != nil:
		return failure, nil
	case e.Command == nil, e.Command.ExitCode != 0, e.Command.Outcome == event.OutcomeFailed:
		return errors.New(res.Text), nil
	case e.Command.Outcome == event.OutcomeNoTests:
		return errors.New("it ran no tests\n" + history.Clip(res.Text, 1<<10)), nil
	}
	return nil, nil
}

func (p *prover) fileIs(ctx context.Context, q event.Requirement) error {
	res, err := p.stat(ctx, q.Target, q.Kind == event.FileEquals)
	if err != nil || res.Meta.SHA256 == q.SHA256 {
		return err
	}
	return errors.New("its bytes differ; mind spaces and the final newline")
}

func (p *prover) stat(ctx context.Context, path string, checksum bool) (tools.Result, error) {
	return p.callForRuntime(ctx, tools.Request{Tool: tools.StatFileTool, Args: tools.StatFileArgs{Path: path, IncludeChecksum: checksum}})
}

// test runs one test or build, in the default sandbox and without force.
func (p *prover) test(ctx context.Context, t evidence.RunTest) error {
	e := &event.TestRan{Script: t.Script, AtStart: t.AtStart, Whole: t.Whole}
	var err error
	if t.AtStart {
		p.testAtStart(ctx, e)
	} else {
		res, _ := p.runScript(ctx, t.Script, e.Whole)
		e.Command, _ = verify(p.Tools.Workspace(), &res)
		e.Detail = history.Clip(res.Error+res.Text, maxDetail)
		_, err = p.changes.record(context.WithoutCancel(ctx), everyPath, nil)
	}
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.journal.Record(e)
	return nil
}

func (p *prover) runScript(ctx context.Context, script string, whole bool) (tools.Result, error) {
	args := tools.RunShellArgs{Command: script, Timeout: testSeconds}
	if whole {
		args.Timeout = wholeSeconds
	}
	return p.callForRuntime(ctx, tools.Request{Tool: tools.RunShellTool, Args: args})
}

// testAtStart runs e's script on a scratch copy of the goal's starting bytes.
// If there can be no such copy, e says so, and the change goes to review.
func (p *prover) testAtStart(ctx context.Context, e *event.TestRan) {
	dir, remove, err := p.Tools.History().Checkout(ctx, p.state().Task.Ledger.Start)
	if err != nil {
		e.Detail = err.Error()
		return
	}
	defer remove()
	// The first line of the output says where the sandbox has the copy.
	script := fmt.Sprintf("cd \"$TMPDIR\"/%s && pwd -P || exit 127\n%s", filepath.Base(dir), e.Script)
	res, _ := p.runScript(tools.Restrict(ctx, tools.Policy{ReadOnly: true}), script, e.Whole)
	e.Detail = history.Clip(res.Error+res.Text, maxDetail)

	root := p.Tools.Workspace()
	if copied, output, _ := strings.Cut(res.Meta.Output, "\n"); strings.HasSuffix(copied, filepath.Base(dir)) {
		res.Meta.Output = strings.ReplaceAll(output, copied, root)
	}
	res.Meta.Command = e.Script
	e.Command, _ = verify(root, &res)
}
