package session

import (
	"context"
	"slices"
	"strings"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/tools"
)

// The codes with which a session closes a call that has no result of its own.
const (
	// NotRun is a call that certainly had no effect.
	NotRun tools.Code = "not_run"
	// OutcomeUnknown is a call that a crash interrupted. It may have had its effect.
	OutcomeUnknown tools.Code = "outcome_unknown"
)

const (
	// maxResultText keeps one tool from filling the model's context.
	maxResultText = 192 << 10
	// maxLoggedArgs is the most that ToolStarted repeats of a call's arguments.
	maxLoggedArgs = 2 << 10
)

// runCalls runs the next call of the batch.
func (r *run) runCalls(ctx context.Context) error {
	result := r.dispatch(tools.Restrict(ctx, tools.Policy{Untrusted: true}), r.state.unanswered()[0])
	if result.Code == tools.ErrBlocked {
		r.skip("an earlier call of this batch was blocked", "deal with that first, then send this call again if it still makes sense")
	}
	return r.commit(ctx)
}

// dispatch runs one of the model's calls, and sees that it gets a result.
func (r *run) dispatch(ctx context.Context, call provider.Call) tools.Result {
	s := &supervisor{run: r, owner: call.ID}
	result, _ := r.tools.Call(tools.Supervise(ctx, s), tools.Request{Tool: call.Name, Args: call.Args})
	if !s.started {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.record(&ToolFinished{For: call.ID, Tool: call.Name, Result: result})
	}
	return result
}

// skip closes the calls of the batch that have not run.
func (r *run) skip(why, next string) {
	for _, call := range r.state.unanswered() {
		r.record(&ToolFinished{For: call.ID, Tool: call.Name, Result: notRun(why, next)})
	}
}

func notRun(why, next string) tools.Result {
	return tools.Failure(&tools.Error{Code: NotRun, Message: "not run: " + why, Suggestion: next})
}

// supervisor journals one of the model's calls, and all that it nests.
type supervisor struct {
	*run
	owner   string
	started bool
}

func (s *supervisor) Begin(ctx context.Context, call *tools.Call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &ToolStarted{For: s.owner, Call: *call, Fingerprint: hash(call.Tool, string(call.Args))[:32]}
	if len(call.Args) > maxLoggedArgs {
		e.Call.Args = nil
	}
	s.started = true
	return s.commit(ctx, e)
}

func (s *supervisor) Review(context.Context, *tools.Call, []tools.Edit) error { return nil }

func (s *supervisor) End(ctx context.Context, call *tools.Call, result *tools.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &ToolFinished{For: s.owner, Tool: call.Tool, ID: call.ID, Nested: call.Parent != "", Result: *result}
	limit := maxResultText
	if e.Nested {
		limit = 2 << 10 // the enclosing call's result has it
	}
	e.Result.Text, e.Result.Meta.PlanRun = clip(result.Text, limit), nil
	e.Result.Meta.Diff = clip(result.Meta.Diff, 64<<10)
	_ = s.commit(ctx, e) // a failure stays in s.broken, and stops the next effect
}

func (s *supervisor) Seen(path string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum, ok := s.state.Seen[path]
	return sum, ok
}

// recoverCalls gives a result to every call that the last run left without
// one. It never runs a call again.
func (r *run) recoverCalls(ctx context.Context) error {
	for _, open := range slices.Backward(slices.Clone(r.state.Open)) { // a plan's operations first
		result, err := r.outcome(ctx, open)
		if err != nil {
			return errorf(ErrStorage, "cannot recover the interrupted %s call: %w", open.Call.Tool, err)
		}
		r.record(&ToolFinished{For: open.For, Tool: open.Call.Tool, ID: open.Call.ID, Nested: open.Call.Parent != "", Result: result})
	}
	r.skip("the run stopped before this call started", "send it again if it is still needed")
	return nil
}

func (r *run) outcome(ctx context.Context, open ToolStarted) (tools.Result, error) {
	var done []string
	if slot := r.state.slot(open.For); slot != nil && open.Call.Composite {
		done = slot.Done
	}
	if open.Call.ReadOnly || open.Call.Composite && len(done) == 0 {
		return notRun("the run stopped, and this call had no effect", "send it again if it is still needed"), nil
	}
	if open.Call.Composite {
		return tools.Failure(&tools.Error{
			Code: OutcomeUnknown, Suggestion: "look at the current state, then do only what is left",
			Message: "the run stopped in the middle of this call. These of its operations had started, and no later one did:\n" + strings.Join(done, "\n"),
		}), nil
	}
	result, known, err := r.tools.Outcome(ctx, open.Call)
	switch {
	case err != nil || result.OK:
		return result, err
	case known:
		return notRun("the run stopped, and no file was changed", "send it again if it is still needed"), nil
	}
	return tools.Failure(&tools.Error{
		Code: OutcomeUnknown, Message: "the run stopped while this call was under way; it may have had all, part or none of its effect",
		Suggestion: "look at the current state before you decide whether to repeat it",
	}), nil
}
