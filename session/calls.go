package session

import (
	"cmp"
	"context"
	"encoding/json"
	"path"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/tools"
)

const (
	// maxResultText keeps one tool from filling the model's context.
	maxResultText = 192 << 10
	// maxLoggedArgs is the most that ToolStarted repeats of a call's arguments.
	maxLoggedArgs = 2 << 10
)

// runCalls runs the next call of the batch.
func (r *run) runCalls(ctx context.Context) error {
	ctx = tools.Restrict(ctx, tools.Policy{Untrusted: true})
	call := r.state.unanswered()[0]
	var result tools.Result
	switch decision := r.state.Decision; {
	case decision == nil:
		if result = r.dispatch(ctx, call, false); r.state.slot(call.ID).awaits() {
			return r.awaitApproval(ctx, call)
		}
	case decision.Allow:
		result = r.dispatch(ctx, call, true)
	default:
		result = tools.Failure(&tools.Error{Code: tools.ErrBlocked, Message: "denied by the user", Suggestion: "use a less-destructive way, or say what could not be done"})
		r.record(&ToolFinished{For: call.ID, Tool: call.Name, Result: result})
	}
	if result.Code == tools.ErrBlocked || result.Code == tools.ErrApprovalRequired {
		r.skip("an earlier call of this batch was blocked", "deal with that first, then send this call again if it still makes sense")
	}
	return r.commit(ctx)
}

// dispatch runs one of the model's calls, and sees that it gets a result
// unless it has to wait for approval.
func (r *run) dispatch(ctx context.Context, call provider.Call, approved bool) tools.Result {
	s := &supervisor{run: r, owner: call.ID}
	if ctx = tools.Supervise(ctx, s); approved {
		ctx = tools.Approved(ctx)
	}
	result, _ := r.tools.Call(ctx, tools.Request{Tool: call.Name, Args: call.Args})
	r.mu.Lock()
	defer r.mu.Unlock()
	// Once someone has been asked, only an Allow ends the wait without them.
	if s.started || result.Code == tools.ErrApprovalRequired || r.state.pending() != nil {
		return result
	}
	if ctx.Err() != nil {
		result = notRun("the run stopped before this call started", "send it again if it is still needed")
	}
	r.record(&ToolFinished{For: call.ID, Tool: call.Name, Result: result})
	return result
}

// skip closes the calls of the batch that have not run.
func (r *run) skip(why, next string) {
	for _, call := range r.state.unanswered() {
		r.record(&ToolFinished{For: call.ID, Tool: call.Name, Result: notRun(why, next)})
	}
}

// fingerprint is the same for calls that do the same.
func fingerprint(call *tools.Call) string {
	var shell tools.RunShellArgs
	if call.Tool == "run_shell" && json.Unmarshal(call.Args, &shell) == nil && !shell.DryRun {
		return hash(call.Tool, shell.Command, path.Clean(shell.Cwd))[:32]
	}
	return hash(call.Tool, string(call.Args))[:32]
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
	e := &ToolStarted{For: s.owner, Fingerprint: fingerprint(call)}
	if doubt, ok := s.state.Doubts[e.Fingerprint]; ok {
		if call.Key = doubt.Key; doubt.LookedAt == 0 || doubt.LookedAt == s.state.Steps {
			return &tools.Error{
				Code: tools.ErrBlocked, Message: "not_run: an identical call ended in outcome_unknown, and may already have had its effect",
				Suggestion: "first look at the current state with a read-only call, and read its result",
			}
		}
	}
	if e.Call = *call; len(call.Args) > maxLoggedArgs {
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
	if ctx.Err() != nil && !result.OK { // cut short, which for the model is like a crash
		ctx, cancel := detach(ctx)
		defer cancel()
		if outcome, err := s.outcome(ctx, s.owner, *call); err == nil {
			e.Result, e.Result.Text = outcome, cmp.Or(outcome.Text, result.Text)
		}
	}
	limit := maxResultText
	if e.Nested {
		limit = 2 << 10 // the enclosing call's result has it
	}
	e.Result.Text, e.Result.Meta.PlanRun = clip(e.Result.Text, limit), nil
	e.Result.Error, e.Result.Meta.Diff = clip(e.Result.Error, limit), clip(e.Result.Meta.Diff, 64<<10)
	_ = s.commit(ctx, e) // a failure stays in s.broken, and stops the next effect
}

func (s *supervisor) Seen(path string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum, ok := s.state.Seen[path]
	return sum, ok
}
