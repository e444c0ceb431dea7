package session

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/tools"
)

// run is one call of Resume.
type run struct {
	*journal
	req     Request
	budget  Budget
	link    link
	view    view
	briefed bool
	steps   int
	usage   provider.Usage
}

func newRun(j *journal, req Request) *run {
	return &run{journal: j, req: req, budget: req.Budget.or(j.limits.Budget)}
}

// settled answers a request that needs no run. With neither a result nor an
// error, the request has to run.
func (j *journal) settled(ctx context.Context, req Request) (Result, error) {
	past, repeated := j.state.Requests[req.ID]
	idle, err := j.idle(ctx)
	// New terms on a completed goal have not been met yet.
	unchecked := j.state.Task.tightenedBy(req.event())
	switch idle = idle && (repeated || req.Text == "" && (!unchecked || j.state.Goal.Revision == 0)); {
	case err != nil:
		return Result{}, err
	case repeated && req.Text != "" && past.Hash != hash(j.scrubText(req.Text)):
		return Result{}, errorf(ErrInvalidRequest, "the request id %q was used for another text; give each request its own id", req.ID)
	case repeated && past.End > 0:
		then := &state{}
		if err := j.replay(ctx, j.id, then, past.End); err != nil {
			return Result{}, err
		}
		if then.Stop == nil {
			then.Stop = &Stopped{Status: Paused, Reason: ErrSuperseded, Text: "a later request replaced this one"}
		}
		return then.result(j.id, then.Stop)
	case idle && j.state.Goal.Revision == 0:
		return Result{}, errorf(ErrInvalidRequest, "the session has no goal yet; give the request a text")
	case idle:
		return j.state.result(j.id, j.state.Stop)
	case len(j.providers) == 0:
		return Result{}, errorf(ErrNoProvider, "a session needs a model provider")
	}
	return Result{}, nil
}

// execute runs the loop and records how it ended.
func (r *run) execute(ctx context.Context) (Result, error) {
	if r.budget.Time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.budget.Time, errorf(ErrMaxTime, "the time budget of %s ran out", r.budget.Time))
		defer cancel()
	}
	if lease, ok := r.lease.(Expiring); ok {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		go func(done <-chan struct{}) {
			select {
			case <-lease.Lost():
				cancel(errorf(ErrBusy, "another runner has taken the session over"))
			case <-done:
			}
		}(ctx.Done())
	}
	cause := r.guarded(ctx)
	if cause != nil {
		cause = r.stop(ctx, cause)
	}
	result, err := r.state.result(r.id, r.state.Stop)
	if e, ok := errors.AsType[*Error](err); ok {
		e.Err = cause
	}
	result.Usage, result.Steps = r.usage, r.steps
	r.log.InfoContext(ctx, "run ended", "session", r.id, "status", string(result.GoalStatus), "reason", string(result.Reason), "steps", r.steps)
	return result, err
}

// stop records why the goal is not completed, and returns the underlying cause.
func (r *run) stop(ctx context.Context, err error) error {
	e, coded := errors.AsType[*Error](err)
	if !coded {
		if e, coded = errors.AsType[*Error](context.Cause(ctx)); !coded && ctx.Err() != nil {
			e = errorf(ErrInterrupted, "the run was interrupted: %w", ctx.Err())
		} else if !coded {
			e = errorf(ErrInternal, "%w", err)
		}
	}
	if r.state.Goal.Status != Active { // the request was never taken, so the goal stands as it was
		r.state.Stop = stopFor(e)
	} else if failure, ok := errors.AsType[*Error](r.commit(ctx, stopFor(e))); ok {
		// The log ends early, and the next run recovers from there.
		e = failure
		r.state.Stop = stopFor(e)
		r.announce(r.state.Stop)
	}
	return e.Err
}

func stopFor(e *Error) *Stopped {
	return &Stopped{Status: e.Reason.status(), Reason: e.Reason, Text: e.Message}
}

func (r *run) guarded(ctx context.Context) (err error) {
	defer func() {
		if v := recover(); v != nil {
			r.log.Error("run panicked", "session", r.id, "panic", v, "stack", string(debug.Stack()))
			err = errorf(ErrInternal, "the run panicked: %v", v)
		}
	}()
	if err := r.begin(ctx); err != nil {
		return err
	}
	r.resumeRoute()
	return r.loop(ctx)
}

// begin closes what the last run left open, and takes the request.
func (r *run) begin(ctx context.Context) error {
	e := r.req.event()
	if _, repeated := r.state.Requests[r.req.ID]; repeated {
		e = &Requested{}
	}
	if r.state.Goal.Revision == 0 {
		r.point(ctx)
	}
	if err := r.recoverCalls(ctx, e.Text == ""); err != nil {
		return err
	}
	done := r.state.Goal.Revision == 0 || r.state.Goal.Status == Completed
	if e.Text != "" || done {
		// What was queued before a request is heard before it.
		if err := r.readInbox(ctx, e.Text == ""); err != nil {
			return err
		}
	}
	if e.Text == "" && done {
		if len(r.state.FollowUps) > 0 {
			e.Text, e.FollowUp = r.state.FollowUps[0], true
		} else if !r.state.Task.tightenedBy(e) {
			return r.commit(ctx) // only a late cancel had come
		}
	}
	r.view = view{} // a new goal has a new baseline
	return r.commit(ctx, e)
}

// loop takes one step at a time, until the goal and its follow-ups are
// completed or a step returns the reason to stop.
func (r *run) loop(ctx context.Context) error {
	for r.broken == nil && (r.state.Goal.Status == Active || len(r.state.FollowUps) > 0) {
		if r.state.Goal.Status == Completed {
			r.record(&Requested{Text: r.state.FollowUps[0], FollowUp: true})
			if r.view, r.briefed = (view{}), false; r.link.position > 0 {
				r.use(0)
			}
		}
		if err := r.readInbox(ctx, false); err != nil {
			return err
		}
		if err := r.advance(tools.Restrict(ctx, tools.Policy{ReadOnly: r.state.Task.ReadOnly})); err != nil && !r.rebound(err) {
			return err
		}
	}
	if r.state.Stop == nil {
		return cmp.Or[error](r.broken, errorf(ErrInvalidRequest, "the session has no goal yet; give the request a text"))
	}
	return r.broken
}

// advance chooses what to do from the state alone.
func (r *run) advance(ctx context.Context) error {
	switch s := r.state; {
	case s.Task.Canceled: // first, since hosts resume what was only interrupted
		return errorf(ErrCanceled, "the goal was cancelled through the inbox")
	case ctx.Err() != nil:
		return ctx.Err()
	case len(s.Batch) > 0:
		return r.runCalls(ctx)
	case s.Task.Weakenings >= maxWeakenings:
		return errorf(ErrTestsWeakened, "the model tried %d times to weaken the tests", s.Task.Weakenings)
	case len(s.Task.Undeclared) > 0:
		r.briefed = false
		return r.declareScope(ctx)
	case s.Proposal != nil:
		return r.judge(ctx)
	}
	return r.step(ctx)
}

// step gets the model's next message, if the budget allows.
func (r *run) step(ctx context.Context) error {
	if r.steps >= r.budget.Steps {
		return errorf(ErrMaxSteps, "the budget of %d steps ran out", r.budget.Steps)
	}
	if err := cmp.Or(r.spent(), r.guardLoop()); err != nil {
		return err
	}
	if !r.briefed {
		r.brief(ctx)
	}
	return r.ask(ctx)
}

func (r *run) spent() error {
	if r.budget.Tokens > 0 && r.usage.Total() >= r.budget.Tokens {
		return errorf(ErrMaxTokens, "the budget of %d tokens ran out", r.budget.Tokens)
	}
	return nil
}
