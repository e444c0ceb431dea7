// Package runner drives a session's state machine. It asks the state what to do
// next, does that one thing, and logs what came of it. It decides nothing that
// the state could decide.
//
// Each kind of action has a part of its own: the model asks providers, the
// caller makes the model's calls, the briefer sets the prompt and the tools, and
// the prover finds out what completion depends on.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/chain"
	"github.com/jinn/jinn/session/internal/evidence"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/session/internal/journal"
	"github.com/jinn/jinn/session/internal/state"
	"github.com/jinn/jinn/tools"
)

// Config is what all the runs of a workspace share. It is never changed.
type Config struct {
	Tools   *tools.Dispatcher
	Archive *journal.Archive
	// Providers returns the chain that a request names, or the default one for "".
	Providers func(name string) ([]provider.Provider, error)
	Limits    chain.Limits
	// Instructions are the host's, and Skills its SKILL.md files.
	Instructions string
	Skills       fs.FS
	// Agents are the named sub-agents, and Children keeps the sessions of all.
	Agents   []Agent
	Children Children
	// Without has those of [OptionalTools] that the host has left out.
	Without []string
	// Reviewer, if set, rules on changed tests in place of a model.
	Reviewer func(ctx context.Context, session string, requests []string, diff string) (event.Ruling, error)
	Log      *slog.Logger
}

// A Request is one call of Resume.
type Request struct {
	Event event.Requested
	// Custom has the function of each custom check.
	Custom map[event.Requirement]func(context.Context, event.Evidence) error
	Budget state.Budget
	// Time bounds the run, unless it is 0.
	Time time.Duration
	// Wait is how long it waits for a job before it pauses, or 0 for the default.
	Wait time.Duration
	// Taken, if set, is called once the request is durable.
	Taken func()

	lineage lineage
}

// env is what the parts of one run share.
type env struct {
	*Config
	journal *journal.Journal
	request Request
	// halt is how one of the session's own tools stops the run, after it has yielded.
	halt error
}

//go:noinline
func (e *env) state() *state.State { return e.journal.State() }

// callForRuntime makes a call of the session's own, which is not the model's work.
func (e *env) callForRuntime(ctx context.Context, req tools.Request) (tools.Result, error) {
	return e.Tools.Call(tools.As(ctx, tools.Caller{Session: e.journal.ID(), Runtime: true}), req)
}

// run is one call of Resume.
type run struct {
	*env
	inbox   *inbox
	model   *model
	caller  *caller
	briefer *briefer
	prover  *prover
	family  *family
	// retried has the ids of the waits for a job whose call has been made again.
	retried map[string]bool
}

// Run takes a request and works until the goal stops. It returns that stop, and
// what caused it if that was an error. The stop is the last event of the log,
// unless the request was never taken or the log could not be written.
func Run(ctx context.Context, c *Config, j *journal.Journal, req Request) (stop *event.Stopped, cause error) {
	if req.Time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, req.Time, fail.Errorf(event.ErrMaxTime, "the time budget of %s ran out", req.Time))
		defer cancel()
	}
	if req.lineage.parent == nil {
		req.lineage = lineage{owner: j.ID(), purse: &purse{budget: req.Budget}}
	}
	r := newRun(&env{Config: c, journal: j, request: req})
	ctx = tools.Own(ctx, req.lineage.owner)
	if err := r.work(ctx); err != nil {
		return r.abort(ctx, err)
	}
	return r.state().Stop, nil
}

func newRun(e *env) *run {
	r := &run{env: e, inbox: &inbox{env: e}, model: &model{env: e}}
	changes := &changes{env: e}
	r.prover = &prover{env: e, model: r.model, changes: changes}
	r.briefer = &briefer{env: e, shared: e.Tools.Definitions()}
	r.model.briefer = r.briefer
	r.family = &family{env: e, prover: r.prover}
	r.caller = &caller{env: e, model: r.model, changes: changes, family: r.family, briefer: r.briefer}
	r.briefer.own = ownTools(e, r.model, r.briefer, r.family)
	return r
}

func (r *run) work(ctx context.Context) (err error) {
	defer func() {
		if v := recover(); v != nil {
			r.Log.Error("run panicked", "session", r.journal.ID(), "panic", v, "stack", string(debug.Stack()))
			err = fail.Errorf(event.ErrInternal, "the run panicked: %v", v)
		}
	}()
	if err := r.begin(ctx); err != nil {
		return err
	}
	if r.request.Taken != nil {
		r.request.Taken()
	}
	stopWatching := r.inbox.watchForCancel(ctx)
	defer stopWatching()
	for r.journal.Err() == nil {
		if r.state().Goal.Status == event.Active {
			if err := r.inbox.deliver(ctx, false); err != nil {
				return err
			}
		}
		action := r.state().Next(r.request.Budget)
		if action == (state.Rest{}) {
			break
		}
		if err := r.step(ctx, action); err != nil {
			return err
		}
	}
	if r.journal.Err() == nil && r.state().Stop == nil {
		return state.ErrNoGoal
	}
	return r.journal.Err()
}

// begin closes what the last run left open, and takes the request.
func (r *run) begin(ctx context.Context) error {
	s := r.state()
	req := s.Fresh(r.request.Event)
	answers := req.Text != "" && !req.Withdraw && s.Question() != nil
	if err := r.recover(ctx, req.Text == "" || answers); err != nil {
		return err
	}
	// What was queued before a request is heard before it.
	if req.Text != "" || !s.Goal.Open() {
		if err := r.inbox.deliver(ctx, req.Text == ""); err != nil {
			return err
		}
	}
	placed := s.Place(req)
	if placed == nil { // only a late cancel had come
		return r.journal.Commit(ctx)
	}
	return r.take(ctx, *placed)
}

// recover closes what the last run left open, in the whole family.
func (r *run) recover(ctx context.Context, carryOn bool) error {
	if err := r.family.recover(ctx); err != nil {
		return err
	}
	return r.caller.recover(ctx, carryOn)
}

// take logs a request. A new revision ends the calls that the last had left waiting.
func (r *run) take(ctx context.Context, e event.Requested) (err error) {
	e.Attachments, err = r.land(ctx, e.Attachments)
	if err != nil {
		return err
	}
	if e.Text != "" && e.Answers == "" {
		r.journal.Record(r.state().Skip("a message from the user came first", state.SendAgain)...)
		e.Mark, err = r.Tools.History().Mark(context.WithoutCancel(ctx))
		if err != nil {
			return errHistory(err)
		}
	}
	return r.journal.Commit(ctx, &e)
}

// step performs an action, unless the run has been interrupted. A cancel through
// the inbox ends the action but not the run, which then hears the cancel.
func (r *run) step(ctx context.Context, action state.Action) error {
	switch action := action.(type) {
	case state.Stop: // even if ctx has ended, since hosts resume what was only interrupted
		// A model that is blocked may still hand over what it has.
		if _, err := r.handOver(context.WithoutCancel(ctx), action.Event); err != nil {
			return err
		}
		return r.journal.Commit(ctx, action.Event)
	case state.FollowUp:
		return r.take(ctx, action.Event)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	step, done := r.inbox.cancellable(tools.Restrict(ctx, r.state().Task.Policy()))
	defer done()
	err := r.perform(step, action)
	if step.Err() != nil && ctx.Err() == nil {
		return nil
	}
	return err
}

func (r *run) perform(ctx context.Context, action state.Action) error {
	switch action := action.(type) {
	case state.Log:
		r.journal.Record(action.Events...)
		return nil
	case state.Brief:
		return r.briefer.brief(ctx)
	case state.Ask:
		if err := r.request.lineage.purse.takeStep(); err != nil {
			return err
		}
		return r.model.ask(ctx)
	case state.Call:
		return r.caller.call(ctx, action.Slots)
	case state.Linger:
		return r.linger(ctx, action)
	case state.Inquire:
		return r.inquire(ctx, action.Inquiry)
	case state.Rebound:
		return r.model.rebound(action.Note)
	case state.Complete:
		return r.complete(ctx, action.Event)
	}
	return fmt.Errorf("unknown action %T", action)
}

func (r *run) inquire(ctx context.Context, inquiry evidence.Inquiry) error {
	// A runner that has lost its lease must start nothing.
	if _, runs := inquiry.(evidence.Survey); !runs {
		if err := r.journal.Commit(ctx); err != nil {
			return err
		}
	}
	switch inquiry := inquiry.(type) {
	case evidence.Survey:
		return r.prover.survey(ctx, inquiry.Paths)
	case evidence.Declare:
		return r.prover.declare(ctx)
	case evidence.RunCheck:
		return r.prover.check(ctx, inquiry.Check)
	case evidence.RunTest:
		return r.prover.test(ctx, inquiry)
	case evidence.ReviewTests:
		return r.prover.reviewTests(ctx, inquiry)
	}
	return fmt.Errorf("unknown inquiry %T", inquiry)
}

// abort records why an error has ended the run.
func (r *run) abort(ctx context.Context, err error) (*event.Stopped, error) {
	e := reasonFor(ctx, err)
	s := r.state()
	if s.Goal.Status != event.Active && r.journal.Err() == nil {
		return stopFor(e), e.Err // the request was never taken, so the goal stands as it was
	}
	if err := r.journal.Commit(ctx, s.WithWords(stopFor(e))); err != nil {
		// The log ends early, and the next run recovers from there.
		e = reasonFor(ctx, err)
		stop := s.WithWords(stopFor(e))
		r.journal.Announce(stop)
		return stop, e.Err
	}
	return s.Stop, e.Err
}

func reasonFor(ctx context.Context, err error) *event.Error {
	if e, ok := errors.AsType[*event.Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*event.Error](context.Cause(ctx)); ok {
		return e
	}
	if ctx.Err() != nil {
		return fail.Errorf(event.ErrInterrupted, "the run was interrupted: %w", ctx.Err())
	}
	return fail.Errorf(event.ErrInternal, "%w", err)
}

func stopFor(e *event.Error) *event.Stopped {
	return &event.Stopped{Status: e.Reason.Status(), Reason: e.Reason, Text: e.Message}
}
