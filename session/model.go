package session

import (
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
	req := r.state.request(r.id)
	req.OnText = func(delta string) { r.announce(&TextDelta{Text: delta}) }
	r.announce(&ModelStarted{Provider: p.Info()})
	resp, err := p.Complete(ctx, req)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		failure, ok := errors.AsType[*provider.Error](err)
		if !ok {
			return err
		}
		r.record(&ModelFailed{Provider: p.Info(), Category: failure.Category, Message: failure.Message})
		return errorf(providerReason(failure.Category), "%s failed: %w", p.Info().Name, err)
	}
	message := resp.Message
	message.Role, message.Calls = provider.RoleAssistant, nil
	for _, call := range resp.Message.Calls {
		call.ID = uuid.NewString() // services' own ids can be blank or repeat
		message.Calls = append(message.Calls, call)
	}
	r.steps, r.usage = r.steps+1, r.usage.Add(resp.Usage)
	r.record(&ModelReplied{Provider: p.Info(), Message: message, Usage: resp.Usage, Truncated: resp.Truncated})
	if resp.Truncated {
		r.skip("your reply hit the output limit, so this call may be incomplete", "send it again in smaller pieces")
	}
	return nil
}
