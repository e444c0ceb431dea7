package runner

import (
	"cmp"
	"context"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/session/internal/journal"
	"github.com/jinn/jinn/session/internal/state"
	"github.com/jinn/jinn/tools"
)

const childInstructions = "You are a sub-agent. Another agent gave you this task, and will see only your final answer, so put in it all that is needed."

// A child is one task of a call of delegate, and the session that does it.
type child struct {
	task
	agent Agent
	// id is the session's, and callID that of the call.
	id, callID string
}

// checking returns the context of the child's check, given its parent's.
func (c *child) checking(ctx context.Context) context.Context {
	ctx = tools.Restrict(ctx, tools.Policy{Untrusted: true, NoForce: true, ReadOnly: c.ReadOnly})
	return tools.As(ctx, tools.Caller{Session: c.id})
}

// stamp tells a wait of the child's from any other in the family.
func (c *child) stamp(wait *state.Wait) string { return c.id + " " + wait.ID }

// runGroup runs children side by side until each has ended or stopped. It
// returns the first wait among them, or an error if the family cannot go on.
func (f *family) runGroup(ctx context.Context, group []*child) (*tools.Wait, error) {
	var requests []Request
	var unfinished []*child
	for _, c := range group {
		if err := f.enrol(ctx, c); err != nil {
			return nil, err
		}
		if f.state().Child(c.id).End == nil {
			unfinished = append(unfinished, c)
			requests = append(requests, f.requestFor(ctx, c))
		}
	}
	relay := f.state().Slot(group[0].callID).Relay

	waits := make([]*tools.Wait, len(unfinished))
	errs := make([]error, len(unfinished))
	var running sync.WaitGroup
	for i, c := range unfinished {
		running.Go(func() {
			defer f.contain(&errs[i])
			errs[i] = f.withChild(ctx, c.id, func(ctx context.Context, j *journal.Journal) (err error) {
				waits[i], err = c.run(ctx, f.Config, j, requests[i], relay)
				return err
			})
		})
	}
	running.Wait()
	return cmp.Or(waits...), cmp.Or(errs...)
}

// contain keeps a store's panic on a child's goroutine from ending the host.
func (f *family) contain(err *error) {
	if v := recover(); v != nil {
		f.Log.Error("sub-agent panicked", "session", f.journal.ID(), "panic", v, "stack", string(debug.Stack()))
		*err = fail.Errorf(event.ErrInternal, "a sub-agent's run panicked: %v", v)
	}
}

// enrol makes a child's session, the first time. It exists before the log names
// it, so one that is missing later has been deleted, and must not start over.
func (f *family) enrol(ctx context.Context, c *child) error {
	if f.state().Child(c.id) != nil {
		return nil
	}
	if err := f.Children.Create(ctx, c.id, f.journal.ID()); err != nil {
		return err
	}
	// The child reads the workspace's history from its own start, and its reports
	// move this session's place in it. What came before must not be passed over.
	if _, err := f.prover.changes.record(ctx, noPath, nil); err != nil {
		return err
	}
	return f.journal.Commit(ctx, &event.Delegated{For: c.callID, Child: c.id, Agent: c.agent.Name, Text: c.Text, ReadOnly: c.ReadOnly})
}

// requestFor returns the request that starts a child.
func (f *family) requestFor(ctx context.Context, c *child) Request {
	inherited := f.state().Task.Settings
	settings := event.Settings{Tools: c.agent.Tools, Provider: c.agent.Provider, Policy: tools.PolicyOf(ctx)}
	if settings.Tools == nil {
		settings.Tools = inherited.Tools
	}
	if c.agent.Provider == "" { // parameters suit the model that they were chosen for
		settings.Provider = inherited.Provider
		settings.Params = inherited.Params
	}
	instructions := []string{inherited.Instructions, c.agent.Instructions}
	if f.request.lineage.parent == nil { // deeper down it is inherited
		instructions = append(instructions, childInstructions)
	}
	settings.Instructions = strings.TrimSpace(strings.Join(instructions, "\n\n"))

	// A child pauses at once for a job, and the top session does the waiting.
	req := Request{Budget: f.request.Budget, Wait: -1, lineage: f.below()}
	req.Event = event.Requested{
		Text: c.Text, ReadOnly: c.ReadOnly, AllowTestEdits: !c.ReadOnly && f.mayEditTests(), Settings: settings,
		Delegation: &event.Delegation{Parent: f.journal.ID(), For: c.callID, Agent: c.agent.Name},
	}
	if c.Check != "" {
		req.Event.Checks = []event.Requirement{{Kind: event.CommandPasses, Target: c.Check}}
	}
	// The parent's model wrote the check, so the agent's own tools do not limit it.
	req.lineage.check = func(command tools.RunShellArgs) (tools.Result, error) {
		return f.Tools.Call(c.checking(ctx), tools.Request{Tool: tools.RunShellTool, Args: command})
	}
	return req
}

// run takes the child from where its log ends to its next stop. It returns what
// the child then waits for, if anything.
func (c *child) run(ctx context.Context, config *Config, j *journal.Journal, req Request, relay *state.Relay) (*tools.Wait, error) {
	s := j.State()
	if s.Goal.Revision > 0 { // it has its task and its terms
		req.Event = event.Requested{Delegation: req.Event.Delegation, Settings: event.Settings{Policy: req.Event.Settings.Policy}}
	}
	pending := s.Pending()
	answered := pending != nil && relay != nil && relay.Stamp == c.stamp(pending)
	switch {
	case answered && s.Question() != nil:
		req.Event.Text = relay.Answer.Text
	case answered:
		j.Record(&event.ApprovalDecided{ID: pending.ID, Allow: relay.Answer.Allow})
	case s.Question() != nil: // only its answer can take it further
		return c.wait(pending), nil
	}

	stop, cause := Run(ctx, config, j, req)
	waits := stop.Reason == event.ErrApprovalRequired || stop.Reason == event.ErrQuestion || stop.Reason == event.ErrWaiting
	switch {
	case j.Err() != nil:
		return nil, j.Err()
	case s.End() != nil:
		return nil, nil
	case waits && s.Pending() != nil:
		return c.wait(s.Pending()), nil
	}
	return nil, &event.Error{Reason: stop.Reason, Message: stop.Text, Err: cause}
}

// wait returns a wait of the child's as its parent's call is to have it.
func (c *child) wait(pending *state.Wait) *tools.Wait {
	wait := pending.Suspension.Wait
	wait.Stamp = c.stamp(pending)
	return &wait
}
