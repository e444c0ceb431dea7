package runner

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/journal"
	"github.com/jinn/jinn/session/internal/state"
	"github.com/jinn/jinn/session/internal/testedit"
	"github.com/jinn/jinn/tools"
)

// Children makes and opens the sessions of sub-agents.
type Children interface {
	// Create makes a session, unless an earlier run has made it.
	Create(ctx context.Context, id, parent string) error
	// Use calls fn under the session's lease, with a context that ends if the
	// lease is lost.
	Use(ctx context.Context, id, parent string, fn func(context.Context, *journal.Journal) error) error
}

// lineage is a run's place in its family.
type lineage struct {
	// parent is nil for the top session, whose depth is 0.
	parent *family
	depth  int
	// owner is the top session's id. In the workspace's history, all that the
	// family changes is that session's.
	owner string
	purse *purse
	// check runs the command of a child's check.
	check func(command tools.RunShellArgs) (tools.Result, error)
}

// family is the part of a run that answers for its children.
type family struct {
	*env
	prover *prover
	// mu guards the journal while children run. Nothing else of the run is under
	// way then. A child's is locked before its parent's.
	mu sync.Mutex
}

// below returns the lineage of the run's children.
func (f *family) below() lineage {
	own := f.request.lineage
	return lineage{parent: f, depth: own.depth + 1, owner: own.owner, purse: own.purse}
}

// recover brings the session up to date with children that a crash has cut off.
// Their effects count even if the next request drops the call that started them.
func (f *family) recover(ctx context.Context) error {
	for _, id := range f.state().Outstanding() {
		err := f.withChild(ctx, id, func(ctx context.Context, j *journal.Journal) error {
			child := newRun(&env{Config: f.Config, journal: j, request: Request{lineage: f.below()}})
			if err := child.recover(ctx, true); err != nil {
				return err
			}
			if j.State().Goal.Status == event.Active {
				j.Record(&event.Stopped{Status: event.Paused, Reason: event.ErrInterrupted, Text: "the run was interrupted"})
			}
			return j.Commit(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withChild calls fn with a child's journal, and then logs what the child has done.
func (f *family) withChild(ctx context.Context, id string, fn func(context.Context, *journal.Journal) error) error {
	err := f.Children.Use(ctx, id, f.journal.ID(), func(ctx context.Context, j *journal.Journal) error {
		err := fn(ctx, j)
		var end *event.ChildEnd
		if j.Err() == nil { // else its state is ahead of its log
			end = j.State().End()
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		if reportErr := f.report(ctx, id, end); reportErr != nil {
			return reportErr
		}
		return err
	})
	lost, ok := errors.AsType[*event.Error](err)
	if ok && (lost.Reason == event.ErrNotFound || lost.Reason == event.ErrCorrupt) {
		return f.writeOff(ctx, id, lost)
	}
	return err
}

// report logs the stretch of a child's log that has not been reported yet. The
// caller holds mu.
func (f *family) report(ctx context.Context, id string, end *event.ChildEnd) error {
	ctx, cancel := journal.Detach(ctx)
	defer cancel()
	child := f.state().Child(id)
	report := &event.ChildReported{For: child.For, Child: id, Through: child.Through, End: end}
	for e, err := range f.Archive.Events(ctx, id, child.Through) {
		if err != nil {
			return err
		}
		state.Extend(report, e)
	}
	if report.Through == child.Through && end == nil {
		return nil
	}
	return f.journal.Commit(ctx, report)
}

// writeOff ends the task of a child whose log is gone or damaged. The
// workspace's history still knows which files it has changed.
func (f *family) writeOff(ctx context.Context, id string, lost *event.Error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.prover.changes.look(ctx); err != nil {
		return err
	}
	child := f.state().Child(id)
	end := &event.ChildEnd{Reason: lost.Reason, Problem: "Its log is lost, so it may have done all, part or none of its task: " + lost.Message}
	return f.journal.Commit(ctx, &event.ChildReported{For: child.For, Child: id, Through: child.Through, End: end})
}

// guardTests has the top session judge an edit, wherever in the family it is
// made. Only that session knows the user's requests, and which tests failed
// when its goal began.
func (f *family) guardTests(ctx context.Context, edits []tools.Edit) error {
	parent := f.request.lineage.parent
	if parent == nil {
		return f.prover.guardTests(ctx, edits)
	}
	if !slices.ContainsFunc(edits, func(e tools.Edit) bool { return testedit.Candidate(e.Path) }) {
		return nil
	}
	parent.mu.Lock()
	defer parent.mu.Unlock()
	// It may be this very child that has seen the test fail.
	if err := parent.report(ctx, f.journal.ID(), nil); err != nil {
		return err
	}
	err := parent.guardTests(ctx, edits)
	if refusal, ok := errors.AsType[*tools.Error](err); ok && refusal.Code == tools.ErrBlocked {
		f.journal.Record(&event.Weakened{Problems: []string{refusal.Message}})
	}
	return err
}

// mayEditTests reports whether the host or the user has allowed changes of tests.
func (f *family) mayEditTests() bool {
	terms := &f.state().Task.Terms
	if f.request.lineage.parent != nil {
		return terms.AllowTestEdits // as the top session passed it down
	}
	return !terms.GuardsTests()
}

// runCheck runs the command of a check. A host's check has the host's authority.
// A model wrote a child's, so that has only the model's.
func (p *prover) runCheck(ctx context.Context, command tools.RunShellArgs) (tools.Result, error) {
	asModel := p.request.lineage.check
	if asModel == nil {
		return p.callForRuntime(ctx, tools.Request{Tool: tools.RunShellTool, Args: command, Force: true})
	}
	result, failure := asModel(command)
	if result.Meta.Suspension != nil {
		return result, errors.New("the host wants to approve this command, and a check cannot wait for that; call finish with status blocked and say so")
	}
	// Nobody vouches for such a check, so what it changes besides testing is work,
	// and makes earlier passes stale.
	_, isByproduct := verify(p.Tools.Workspace(), new(result))
	if _, err := p.changes.record(context.WithoutCancel(ctx), isByproduct, nil); err != nil {
		p.journal.Break(err)
	}
	return result, failure
}

// Gather brings a session that is not running up to date with its children, as
// its next run would.
func Gather(ctx context.Context, c *Config, j *journal.Journal) error {
	r := newRun(&env{Config: c, journal: j, request: Request{lineage: lineage{owner: j.ID()}}})
	return r.family.recover(tools.Own(ctx, j.ID()))
}
