package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/chain"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/session/internal/lists"
	"github.com/jinn/jinn/session/internal/state"
)

const (
	maxOverflows = 3
	// slowHistory is the size from which a timeout may be the history's fault.
	slowHistory = 16 << 10
)

// model puts requests to the goal's providers, and logs what happens to them.
type model struct {
	*env
	briefer *briefer
	chain   *chain.Chain
	// attempt names the provider while a request is out.
	attempt *provider.Info
	// view is that of the last request.
	view view
	// sent has, by id, the arguments of the calls that the log holds redacted.
	// A tool runs with what the model sent, or not at all.
	sent     map[string]string
	pictures pictures
}

// providers returns the goal's chain, and the position to start at.
func (m *model) providers() (*chain.Chain, int, error) {
	task := &m.state().Task
	if m.chain == nil {
		list, err := m.Providers(task.Settings.Provider)
		if err != nil {
			return nil, 0, err
		}
		m.chain = chain.New(list, m.Limits)
	}
	if task.Route == nil {
		return m.chain, 0, nil
	}
	return m.chain, m.chain.Locate(task.Route.Position, task.Route.To), nil
}

// complete runs a job from the provider that the goal is with. The job's own
// Observe, if it has one, can end it before an event is logged.
func (m *model) complete(ctx context.Context, job chain.Job) (*chain.Reply, error) {
	c, start, err := m.providers()
	if err != nil {
		return nil, err
	}
	m.view = view{}
	job.Start = start
	job.Build = m.pictures.restoring(ctx, m.env, job.Build)
	veto := job.Observe
	job.Observe = func(e chain.Event) error {
		if veto != nil {
			if err := veto(e); err != nil {
				return err
			}
		}
		return m.observe(ctx, e)
	}
	reply, err := c.Complete(ctx, job)
	if err != nil {
		m.endAttempt("error")
		return nil, err
	}
	m.attempt = nil
	m.request.lineage.purse.spend(reply.Usage)
	m.view.amend(reply)
	reply.Message.Role = provider.RoleAssistant
	reply.Message.Calls = slices.Clone(reply.Message.Calls)
	for i := range reply.Message.Calls {
		reply.Message.Calls[i].ID = uuid.NewString() // services' own ids can be blank or repeat
	}
	shown := m.view.replied(reply)
	shown.Message.Reasoning = nil
	m.journal.Announce(&event.ModelFinished{Provider: reply.Target.Info, Reply: shown})
	return reply, nil
}

func (m *model) observe(ctx context.Context, e chain.Event) error {
	switch e := e.(type) {
	case chain.Started:
		m.attempt = &e.Target.Info
		m.journal.Announce(&event.ModelStarted{Provider: e.Target.Info})
	case chain.Withdrawn:
		m.journal.Announce(&event.TextWithdrawn{})
	case chain.Failed:
		m.endAttempt(string(e.Err.Category))
		return m.journal.Commit(ctx, &event.ModelFailed{Provider: e.Target.Info, Category: e.Err.Category, Message: e.Err.Message, Wait: e.Wait})
	case chain.HandedOff:
		return m.journal.Commit(ctx, handedOff(e))
	}
	return nil
}

// endAttempt announces the failure of the request that is out, if one is.
func (m *model) endAttempt(failure string) {
	if m.attempt != nil {
		m.journal.Announce(&event.ModelFinished{Provider: *m.attempt, Failure: failure})
		m.attempt = nil
	}
}

func handedOff(e chain.HandedOff) *event.HandedOff {
	return &event.HandedOff{From: e.From, To: e.To, Position: e.Position, Cause: string(e.Cause)}
}

// errNoRoom ends a job whose history has to be compacted first.
var errNoRoom = errors.New("the history does not fit")

// attempts counts what has been done to make one request go through.
type attempts struct {
	// room is how many bytes of history the provider in use can take.
	room                int
	overflows           int
	compacted, timedOut bool
	sifting             sifting
}

// ask gets the model's next message and records it.
func (m *model) ask(ctx context.Context) error {
	h := &m.state().History
	var tried attempts
	build := func(target chain.Target) (*provider.Request, error) {
		m.warnOfContext(target)
		if refusal := tried.sifting.refusal; refusal != nil && refusal.Target.Position != target.Position {
			tried.sifting = sifting{} // the next provider may take all of it
		}
		tried.room = h.Room(target.ContextTokens)
		if h.Size() > tried.room && !tried.compacted {
			return nil, errNoRoom
		}
		coached := m.coaches(ctx, target)
		if coached {
			if err := m.beginCoaching(ctx); err != nil {
				return nil, err
			}
		}
		req := m.nextRequest(tried.sifting.suspect())
		m.view = view{}
		if coached {
			req, m.view = m.coached(req)
		}
		// The results that the model is about to read are durable first.
		return req, m.journal.Commit(ctx)
	}
	for {
		reply, err := m.complete(ctx, chain.Job{
			Build:         build,
			StopOnTimeout: !tried.timedOut && h.Size() > slowHistory,
			NoRetry:       tried.sifting.outOfPatience(),
		})
		if err == nil {
			if culprit := tried.sifting.suspect(); culprit != nil {
				m.journal.Record(culprit)
			}
			m.recordReply(m.view.replied(reply))
			return nil
		}
		if err := m.cure(ctx, err, &tried); err != nil {
			return err
		}
	}
}

// nextRequest returns what the model sees next, without the suspect if there is one.
func (m *model) nextRequest(suspect *event.SetAside) *provider.Request {
	s := m.state()
	h := s.History
	if suspect != nil {
		h = s.Without(suspect)
	}
	req := h.Request()
	req.CacheKey = state.Hash(m.journal.ID())[:32]
	req.Params = s.Task.Settings.Params
	req.OnText = func(delta string) { m.journal.Announce(&event.TextDelta{Text: delta}) }
	req.OnReasoning = func(delta string) { m.journal.Announce(&event.ReasoningDelta{Text: delta}) }
	return req
}

func (m *model) recordReply(e *event.ModelReplied) {
	for _, call := range e.Message.Calls {
		if m.Archive.Secrets.Text(call.Args) != call.Args {
			e.Redacted = append(e.Redacted, call.ID)
			lists.Put(&m.sent, call.ID, call.Args)
		}
	}
	m.journal.Record(e)
}

// cure changes the conversation so that the request may go through, or else
// returns why the goal has failed.
func (m *model) cure(ctx context.Context, err error, tried *attempts) error {
	h := &m.state().History
	if errors.Is(err, errNoRoom) {
		tried.compacted = true
		m.compact(ctx, "budget", tried.room/2)
		return ctx.Err()
	}
	failure, ok := errors.AsType[*chain.Failure](err)
	if !ok {
		return err
	}
	if blamesContent(failure) {
		if tried.sifting.advance(failure, h) {
			return nil
		}
		return providerFailure(ctx, tried.sifting.refusal)
	}
	tried.sifting = sifting{} // its suspects are positions, which a compaction moves
	switch position := failure.Target.Position; failure.Kind {
	case chain.Slow:
		tried.timedOut = true
		m.compact(ctx, "timeout", h.Size()/2)
		return ctx.Err()
	case chain.Overflow:
		if failure.Err.ContextTokens == 0 {
			m.chain.Shrink(position, h.Tokens()) // what has just failed bounds the context
		}
		tried.compacted = true
		tried.overflows++
		target := min(h.Size(), h.Room(m.chain.Target(position).ContextTokens)) / 2
		if tried.overflows <= maxOverflows && m.compact(ctx, "overflow", target) {
			return nil
		}
		if next, ok := m.chain.HandOff(position, failure.Err.Category); ok && ctx.Err() == nil {
			*tried = attempts{}
			return m.journal.Commit(ctx, handedOff(next))
		}
	}
	return providerFailure(ctx, failure)
}

func providerFailure(ctx context.Context, failure *chain.Failure) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fail.Errorf(event.ProviderReason(failure.Err.Category), "%w", failure)
}

// compact brings the history toward target bytes, and reports whether it shrank.
func (m *model) compact(ctx context.Context, cause string, target int) bool {
	s := m.state()
	compaction := s.History.Shrink(cause, target, s.Restate)
	var summary string
	var cost event.Cost
	// After a timeout the provider is not answering, so it is not asked.
	if req := compaction.SummaryRequest(); req != nil && cause != "timeout" {
		summary, cost = m.summarise(ctx, req)
	}
	e := compaction.Finish(summary)
	if e == nil || ctx.Err() != nil {
		return false
	}
	e.Cost = cost
	m.journal.Record(e)
	return true
}

// summarise makes one attempt. If that fails, a digest stands in.
func (m *model) summarise(ctx context.Context, req *provider.Request) (string, event.Cost) {
	reply, err := m.complete(ctx, chain.Job{
		Build: func(chain.Target) (*provider.Request, error) { return req, nil },
		Observe: func(e chain.Event) error {
			if failed, ok := e.(chain.Failed); ok {
				return failed.Err
			}
			return nil
		},
	})
	if err != nil {
		return "", event.Cost{}
	}
	cost := event.Cost{Provider: reply.Target.Info, Usage: reply.Usage}
	if reply.Truncated || len(reply.Message.Calls) > 0 {
		return "", cost
	}
	return reply.Message.Text, cost
}

// rebound hands the goal back to the primary provider.
func (m *model) rebound(note *event.Nudged) error {
	c, position, err := m.providers()
	if err != nil {
		return err
	}
	m.journal.Record(&event.HandedOff{From: c.Target(position).Info, To: c.Target(0).Info, Cause: event.Rebound}, note)
	return nil
}
