package session

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/jinn/jinn/provider"
)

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

// ask gets one reply and records it.
func (r *run) ask(ctx context.Context) error {
	if err := r.commit(ctx); err != nil {
		return err
	}
	p := r.providers[0]
	resp, err := r.attempt(ctx, p)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		failure, ok := errors.AsType[*provider.Error](err)
		if !ok {
			return err
		}
		r.record(&ModelFailed{Provider: r.model, Category: failure.Category, Message: failure.Message})
		return errorf(providerReason(failure.Category), "%s failed: %w", p.Info().Name, err)
	}
	message := resp.Message
	message.Role, message.Calls = provider.RoleAssistant, nil
	for _, call := range resp.Message.Calls {
		call.ID = uuid.NewString() // services' own ids can be blank or repeat
		message.Calls = append(message.Calls, call)
	}
	r.steps, r.usage = r.steps+1, r.usage.Add(resp.Usage)
	r.record(&ModelReplied{Provider: r.model, Message: message, Usage: resp.Usage, Truncated: resp.Truncated})
	if resp.Truncated {
		r.skip("your reply hit the output limit, so this call may be incomplete", "send it again in smaller pieces")
	}
	return nil
}

// attempt checks the provider on its first use, then sends the request.
func (r *run) attempt(ctx context.Context, p provider.Provider) (*provider.Response, error) {
	if r.model == (provider.Info{}) {
		r.model = p.Info()
		if checker, ok := p.(provider.Preflighter); ok {
			capacity, err := checker.Preflight(ctx)
			if err != nil {
				return nil, err
			}
			r.model.Model = cmp.Or(r.model.Model, capacity.Model)
		}
	}
	req := r.state.request(r.id)
	req.OnText = func(delta string) { r.announce(&TextDelta{Text: delta}) }
	r.announce(&ModelStarted{Provider: r.model})
	return p.Complete(ctx, req)
}
