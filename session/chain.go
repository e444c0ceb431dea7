package session

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/jinn/jinn/provider"
)

const (
	defaultContextTokens = 128_000
	defaultRetries       = 3
	firstRetryWait       = 250 * time.Millisecond
	maxRetryWait         = 20 * time.Second
	maxOverflows         = 3
	// slowHistory is the size from which a timeout may be the history's fault.
	slowHistory = 16 << 10
)

// HandedOff moves the session to another provider of the chain. The history,
// the goal and the evidence stay.
type HandedOff struct {
	From provider.Info `json:"from"`
	To   provider.Info `json:"to"`
	// Position is that of To in the chain, from 0.
	Position int `json:"position"`
	// Cause is the category of From's failure, or rebound.
	Cause string `json:"cause"`
}

// Type implements [Payload].
func (*HandedOff) Type() string { return "handed_off" }

func (e *HandedOff) apply(s *state, _ time.Time) {
	if s.Provider, s.Task.Route = e.To, e; e.Cause == "rebound" {
		s.Task.Rebounded, s.Task.chances = true, chances{}
	}
}

// A link is the provider in use, and what the run has learned about it.
type link struct {
	provider.Provider
	position      int
	info          provider.Info
	checked       bool
	contextTokens int
	// textTools is set once the provider has shown that it has no tools.
	textTools bool
}

func (r *run) use(position int) {
	r.link = link{Provider: r.providers[position], position: position, info: r.providers[position].Info()}
}

// resumeRoute stays with the provider that a goal was handed to, if the chain
// still has it there. A new goal, or a failed one, starts with the primary.
func (r *run) resumeRoute() {
	route := r.state.Task.Route
	if route != nil && route.Position < len(r.providers) && r.providers[route.Position].Info() == route.To {
		r.use(route.Position)
	} else {
		r.use(0)
	}
}

func (r *run) handOff(position int, cause string) {
	from := r.link.info
	r.use(position)
	r.record(&HandedOff{From: from, To: r.link.info, Position: position, Cause: cause})
}

func (r *run) hasFallback() bool { return r.link.position+1 < len(r.providers) }

// preflight checks the provider on its first use in the run.
func (r *run) preflight(ctx context.Context) (err error) {
	if r.link.checked {
		return nil
	}
	var capacity provider.Capacity
	if checker, ok := r.link.Provider.(provider.Preflighter); ok {
		if capacity, err = checker.Preflight(ctx); err != nil {
			return err
		}
	}
	limit := cmp.Or(r.limits.ContextTokens, capacity.ContextTokens, defaultContextTokens)
	r.link.checked, r.link.info.Model = true, cmp.Or(r.link.info.Model, capacity.Model)
	r.link.contextTokens = min(limit, cmp.Or(capacity.ContextTokens, limit))
	return nil
}

// tries counts what has been done about one provider's failures on one request.
type tries struct{ retries, overflows, timeouts int }

// persist repeats attempt, down the chain, until it succeeds or nothing is
// left that could help.
func (r *run) persist(ctx context.Context, attempt func() error) error {
	for t := (tries{}); ; {
		err := r.preflight(ctx)
		if err == nil {
			err = attempt()
		}
		failure, categorised := errors.AsType[*provider.Error](err)
		if err == nil || ctx.Err() != nil || !categorised {
			return err
		}
		if err := r.commit(ctx, &ModelFailed{Provider: r.link.info, Category: failure.Category, Message: failure.Message}); err != nil {
			return err
		}
		switch remedied := r.remedy(ctx, failure, &t); {
		case ctx.Err() != nil:
			return ctx.Err()
		case remedied:
		case r.hasFallback() && failure.Category != provider.BadRequest: // the host's mistake would only be hidden
			r.handOff(r.link.position+1, string(failure.Category))
			t = tries{}
		default:
			return errorf(providerReason(failure.Category), "%s failed: %w", r.link.info.Name, err)
		}
	}
}

// remedy prepares another attempt on the same provider, if one may succeed.
func (r *run) remedy(ctx context.Context, failure *provider.Error, t *tries) bool {
	size := sizeOf(r.state.Messages...)
	switch failure.Category {
	case provider.ToolContract:
		native := !r.link.textTools
		r.link.textTools = true
		return native
	case provider.ContextOverflow:
		// What has just failed bounds the context, whatever was assumed.
		r.link.contextTokens = min(r.link.contextTokens, cmp.Or(failure.ContextTokens, r.state.tokens(size)))
		t.overflows++
		return t.overflows <= maxOverflows && r.compact(ctx, "overflow", min(size, r.state.room(r.link.contextTokens))/2)
	case provider.Timeout:
		if t.timeouts++; t.timeouts == 1 && size > slowHistory {
			r.compact(ctx, "timeout", size/2)
		}
	}
	if t.retries++; !failure.Retryable() || t.retries > cmp.Or(r.limits.Retries, defaultRetries) {
		return false
	}
	if failure.RetryAfter > maxRetryWait && (t.retries > 1 || r.hasFallback()) {
		return false
	}
	backoff := firstRetryWait << min(t.retries-1, 8)
	select {
	case <-time.After(min(max(failure.RetryAfter, backoff/2+rand.N(backoff/2)), maxRetryWait)):
	case <-ctx.Done():
	}
	return true
}
