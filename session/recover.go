package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools"
)

// The codes with which a session closes a call that has no result of its own.
const (
	// NotRun is a call that certainly had no effect.
	NotRun tools.Code = "not_run"
	// OutcomeUnknown is a call that was interrupted. It may have had its effect.
	OutcomeUnknown tools.Code = "outcome_unknown"
)

func notRun(why, next string) tools.Result {
	return tools.Failure(&tools.Error{Code: NotRun, Message: "not run: " + why, Suggestion: next})
}

// A doubt is a call whose outcome is unknown. An identical one is refused until
// the model has looked at something, and then gets the same idempotency key.
type doubt struct {
	Key  string `json:"key"`
	What string `json:"what"`
	// LookedAt is the step in which the model made a read-only call.
	LookedAt int `json:"lookedAt,omitempty"`
}

func (s *state) noteDoubt(started ToolStarted, result tools.Result) {
	switch {
	case result.Code == OutcomeUnknown:
		put(&s.Doubts, started.Fingerprint, doubt{Key: started.Call.Key, What: describeOp(started.Call, result)})
	case result.Code == NotRun:
	case started.Call.ReadOnly:
		for fingerprint, d := range s.Doubts {
			if d.LookedAt == 0 {
				d.LookedAt = s.Steps
				s.Doubts[fingerprint] = d
			}
		}
	case result.OK:
		delete(s.Doubts, started.Fingerprint)
	}
}

// recoverCalls gives a result to every call that the last run left without
// one, unless it waits for approval or is a research to carry on. It never runs
// a call again.
func (r *run) recoverCalls(ctx context.Context, carryOn bool) error {
	if slices.ContainsFunc(r.state.Open, func(o openCall) bool { return r.watched(&o.Call) }) {
		if _, err := r.survey(ctx, r.state.Open[0].At, ByAgent); err != nil {
			return err
		}
	}
	for _, open := range slices.Backward(slices.Clone(r.state.Open)) { // a plan's operations first
		result, err := r.outcome(ctx, open.For, open.Call)
		if err != nil {
			return errorf(ErrStorage, "cannot recover the interrupted %s call: %w", open.Call.Tool, err)
		}
		r.record(&ToolFinished{
			For: open.For, Tool: open.Call.Tool, ID: open.Call.ID, Nested: open.Call.Parent != "",
			Result: result, Command: r.verifyCall(ctx, &open.Call, &result, true),
		})
	}
	if len(r.state.Task.Ledger.Jobs) > 0 {
		r.disclose("job")
	}
	if !carryOn || r.state.Approval == nil && !r.state.researching() {
		r.skip("the run stopped before this call started", "send it again if it is still needed")
	}
	return nil
}

// outcome says as much as can be known of an interrupted call.
func (r *run) outcome(ctx context.Context, owner string, call tools.Call) (tools.Result, error) {
	var done []string
	if slot := r.state.slot(owner); slot != nil && call.Composite {
		done = slot.Done
	}
	if call.ReadOnly || call.Composite && len(done) == 0 {
		return notRun("the run stopped, and this call had no effect", "send it again if it is still needed"), nil
	}
	if call.Composite {
		return tools.Failure(&tools.Error{
			Code: OutcomeUnknown, Suggestion: "look at the current state, then do only what is left",
			Message: "the run stopped in the middle of this call. These of its operations had started, and no other did:\n" + strings.Join(done, "\n"),
		}), nil
	}
	result, known, err := r.tools.Outcome(ctx, call)
	switch {
	case err != nil || result.OK || result.Meta.ExitCode != nil:
		return result, err
	case known:
		return notRun("the run stopped, and no file was changed", "send it again if it is still needed"), nil
	}
	return tools.Failure(&tools.Error{
		Code: OutcomeUnknown, Message: cmp.Or(result.Error, "the run stopped while this call was under way; it may have had all, part or none of its effect"),
		Suggestion: "look at the current state before you decide whether to repeat it",
	}), nil
}
