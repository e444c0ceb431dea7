// Package chain gets one reply from a list of providers: it checks a provider
// before its first use, waits out failures that pass, and hands the request to
// the next provider when one cannot answer.
//
// It never sees a session's history, only the requests that its caller builds.
// When the cure is to change the conversation, it returns a [Failure] that says
// so, and the caller decides.
package chain

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jinn/jinn/provider"
)

// defaultContextTokens is assumed of a provider that does not tell its size.
const defaultContextTokens = 128_000

// A Chain is a list of providers, the primary first, and what has been learned
// about each: its context size, and whether it needs text tools. Make one for
// each run, so that every run checks its providers afresh.
//
// It is safe for concurrent use.
type Chain struct {
	providers []provider.Provider
	limits    Limits

	mu      sync.Mutex
	targets []Target // by position; ContextTokens is 0 until the preflight
}

// A Target is one provider of a chain, as far as the chain knows it.
type Target struct {
	// Position is the provider's place in the chain, from 0.
	Position int
	// Info has the model that the service chose, if the host named none.
	Info provider.Info
	// ContextTokens is the size that a request must fit: the least of the host's
	// limit, what the service told, and what an overflow named. It is 0 for a
	// provider that has not passed its preflight yet.
	ContextTokens int
	// RaiseContext tells a person how to raise ContextTokens, if that is known.
	RaiseContext string
	// Parameters is the size of the model, or 0 if unknown.
	Parameters int64
	// TextTools is set once the provider has shown that it cannot call tools.
	TextTools bool
}

// A Job is one request for a reply.
type Job struct {
	// Start is the position of the first provider to try.
	Start int
	// Build returns the request for a provider that has passed its preflight.
	// It is called before every attempt, and its error ends the job as it is.
	Build func(Target) (*provider.Request, error)
	// Observe, if set, is told what happens, on the goroutine that called
	// Complete. Its error ends the job as it is.
	Observe func(Event) error
	// StopOnTimeout returns a timeout as a [Slow] failure instead of retrying,
	// for a caller that would rather shrink a long request first.
	StopOnTimeout bool
	// NoRetry is for a provider that has just used up its retries.
	NoRetry bool
}

// A Reply is a finished message, and the provider that gave it.
type Reply struct {
	// Response has the calls that the model wrote as text among its Calls.
	// Their ids are the service's, which can be blank or repeat.
	provider.Response
	Target Target
	// Broken tells the model what is wrong with calls that it wrote as text.
	Broken string
}

// New returns a chain of one or more providers. It does no I/O.
func New(providers []provider.Provider, limits Limits) *Chain {
	c := &Chain{providers: providers, limits: limits}
	for position, p := range providers {
		c.targets = append(c.targets, Target{Position: position, Info: p.Info()})
	}
	return c
}

// Target returns what is known of the provider at a position.
func (c *Chain) Target(position int) Target {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.targets[position]
}

// Locate returns where to start for a goal that was handed to the provider to,
// at position: there if the chain still has it there, else at the primary.
func (c *Chain) Locate(position int, to provider.Info) int {
	if position >= 0 && position < len(c.providers) && c.providers[position].Info() == to {
		return position
	}
	return 0
}

// HandOff describes the move from a position to the next provider, and reports
// whether there is one. It changes nothing: a caller that cannot cure a
// [Failure] starts its next job at the returned Position.
func (c *Chain) HandOff(from int, cause provider.Category) (HandedOff, bool) {
	if !c.hasFallback(from) {
		return HandedOff{}, false
	}
	next := from + 1
	return HandedOff{From: c.Target(from).Info, To: c.providers[next].Info(), Position: next, Cause: cause}, true
}

// Shrink lowers the context size of the provider at a position. A caller uses
// it after an overflow that named no size, with its estimate of the request.
func (c *Chain) Shrink(position, contextTokens int) {
	c.learn(position, func(t *Target) {
		if contextTokens > 0 {
			t.ContextTokens = min(t.ContextTokens, contextTokens)
		}
	})
}

// Complete gets a reply from the provider at job.Start, or from a later one.
//
// The error is a [*Failure] when the providers failed. Any other is the
// context's, a callback's, or one that a provider gave no category.
func (c *Chain) Complete(ctx context.Context, job Job) (*Reply, error) {
	if job.Observe == nil {
		job.Observe = func(Event) error { return nil }
	}
	for position := job.Start; ; position++ {
		reply, err := c.persist(ctx, job, position)
		failure, failed := errors.AsType[*Failure](err)
		if !failed || !failure.passesOn() {
			return reply, err
		}
		move, ok := c.HandOff(position, failure.Err.Category)
		if !ok {
			return nil, failure
		}
		if err := job.Observe(move); err != nil {
			return nil, err
		}
	}
}

// persist tries one provider until it answers, or another attempt cannot help.
func (c *Chain) persist(ctx context.Context, job Job, position int) (*Reply, error) {
	waits := backoff{limits: c.limits, hasFallback: c.hasFallback(position)}
	for {
		reply, failure, err := c.attempt(ctx, job, position)
		if failure == nil {
			return reply, err
		}

		failed := Failed{Target: failure.Target, Err: failure.Err}
		switch {
		case failure.Err.Category == provider.ToolContract && !failure.Target.TextTools:
			c.learn(position, func(t *Target) { t.TextTools = true })
			failed.Retry = true
		case failure.Kind == Exhausted && !job.NoRetry:
			failed.Wait, failed.Retry = waits.next(failure, time.Now())
		}
		if err := job.Observe(failed); err != nil {
			return nil, err
		}
		if !failed.Retry {
			return nil, failure
		}

		select {
		case <-time.After(failed.Wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// preflight checks the provider at a position, unless it has passed before.
func (c *Chain) preflight(ctx context.Context, position int) error {
	if c.Target(position).ContextTokens > 0 {
		return nil
	}
	var told provider.Capacity
	if checker, ok := c.providers[position].(provider.Preflighter); ok {
		var err error
		told, err = checker.Preflight(ctx)
		if err != nil {
			return err
		}
	}
	c.learn(position, func(t *Target) {
		t.Info.Model = cmp.Or(t.Info.Model, told.Model)
		t.Parameters = told.Parameters
		t.ContextTokens = cmp.Or(c.limits.ContextTokens, defaultContextTokens)
		serviceDecides := c.limits.ContextTokens == 0 || told.ContextTokens < c.limits.ContextTokens
		if told.ContextTokens > 0 && serviceDecides {
			t.ContextTokens = told.ContextTokens
			t.RaiseContext = told.RaiseContext
		}
	})
	return nil
}

func (c *Chain) hasFallback(position int) bool { return position+1 < len(c.providers) }

func (c *Chain) learn(position int, change func(*Target)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.targets[position])
}
