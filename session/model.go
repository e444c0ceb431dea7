package session

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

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

// A link is the provider in use, and what the run has learned about it.
type link struct {
	provider.Provider
	info          provider.Info
	checked       bool
	contextTokens int
}

func (r *run) use(p provider.Provider) { r.link = link{Provider: p, info: p.Info()} }

// brief gives the model the contract and the tools, once.
func (r *run) brief() {
	if r.state.System != "" {
		return
	}
	e := &Briefed{System: contract}
	for _, def := range r.tools.Definitions() {
		e.Tools = append(e.Tools, provider.Tool{Name: def.Name, Description: def.Description, Schema: def.Schema})
	}
	r.record(e)
}

// ask gets the model's next message and records it.
func (r *run) ask(ctx context.Context) error {
	resp, err := r.persist(ctx, func() (*provider.Response, error) {
		if room := r.state.room(r.link.contextTokens); sizeOf(r.state.Messages...) > room {
			r.compact(ctx, "budget", room/2)
		}
		if err := r.commit(ctx); err != nil {
			return nil, err
		}
		req := r.state.request(r.id)
		req.OnText = func(delta string) { r.announce(&TextDelta{Text: delta}) }
		r.announce(&ModelStarted{Provider: r.link.info})
		return r.complete(ctx, req)
	})
	if err != nil {
		return err
	}
	message := resp.Message
	message.Role, message.Calls = provider.RoleAssistant, nil
	for _, call := range resp.Message.Calls {
		call.ID = uuid.NewString() // services' own ids can be blank or repeat
		message.Calls = append(message.Calls, call)
	}
	r.steps, r.usage = r.steps+1, r.usage.Add(resp.Usage)
	r.record(&ModelReplied{Provider: r.link.info, Message: message, Usage: resp.Usage, Truncated: resp.Truncated})
	if resp.Truncated {
		r.skip("your reply hit the output limit, so this call may be incomplete", "send it again in smaller pieces")
	}
	return nil
}

// complete is one attempt, on the provider in use.
func (r *run) complete(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	return r.link.Complete(ctx, req)
}

// preflight checks the provider on its first use in the run.
func (r *run) preflight(ctx context.Context) error {
	var capacity provider.Capacity
	if checker, ok := r.link.Provider.(provider.Preflighter); ok && !r.link.checked {
		var err error
		if capacity, err = checker.Preflight(ctx); err != nil {
			return err
		}
	}
	if !r.link.checked {
		r.link.checked, r.link.info.Model = true, cmp.Or(r.link.info.Model, capacity.Model)
		r.link.contextTokens = cmp.Or(capacity.ContextTokens, r.limits.ContextTokens, defaultContextTokens)
		r.link.contextTokens = min(r.link.contextTokens, cmp.Or(r.limits.ContextTokens, r.link.contextTokens))
	}
	return nil
}

// tries counts what has been done about one request's failures.
type tries struct{ retries, overflows, timeouts int }

// persist repeats attempt until it succeeds or nothing is left that could help.
func (r *run) persist(ctx context.Context, attempt func() (*provider.Response, error)) (*provider.Response, error) {
	for t := (tries{}); ; {
		var resp *provider.Response
		err := r.preflight(ctx)
		if err == nil {
			if resp, err = attempt(); err == nil {
				return resp, nil
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failure, categorised := errors.AsType[*provider.Error](err)
		if !categorised {
			return nil, err
		}
		if err := r.commit(ctx, &ModelFailed{Provider: r.link.info, Category: failure.Category, Message: failure.Message}); err != nil {
			return nil, err
		}
		if !r.remedy(ctx, failure, &t) {
			return nil, cmp.Or[error](ctx.Err(), errorf(providerReason(failure.Category), "%s failed: %w", r.link.info.Name, err))
		}
	}
}

// remedy prepares another attempt on the same provider, if one may succeed.
func (r *run) remedy(ctx context.Context, failure *provider.Error, t *tries) bool {
	size := sizeOf(r.state.Messages...)
	switch failure.Category {
	case provider.ContextOverflow:
		// What has just failed bounds the context, whatever was assumed.
		failed := (size + r.state.preamble()) * r.link.contextTokens / max(r.state.room(r.link.contextTokens)+r.state.preamble(), 1)
		r.link.contextTokens = min(r.link.contextTokens, cmp.Or(failure.ContextTokens, failed))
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
	if failure.RetryAfter > maxRetryWait && t.retries > 1 { // it meant it
		return false
	}
	backoff := firstRetryWait << min(t.retries-1, 8)
	select {
	case <-time.After(min(max(failure.RetryAfter, backoff/2+rand.N(backoff/2)), maxRetryWait)):
		return true
	case <-ctx.Done():
		return false
	}
}
