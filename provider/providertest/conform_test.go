package providertest

import (
	"context"
	"errors"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/chat"
	"github.com/jinn/jinn/provider/internal/wiretest"
)

type (
	request  = provider.Request
	response = provider.Response
	fault    func(context.Context, provider.Provider, *request) (*response, error)
)

// A faulty is a sound client with one fault added.
type faulty struct {
	provider.Provider
	fault fault
}

func (f faulty) Complete(ctx context.Context, req *request) (*response, error) {
	return f.fault(ctx, f.Provider, req)
}

func sending(change func(provider.Info, *request)) fault {
	return func(ctx context.Context, p provider.Provider, req *request) (*response, error) {
		c := cloneRequest(req)
		c.OnText = req.OnText
		change(p.Info(), &c)
		return p.Complete(ctx, &c)
	}
}

func returning(change func(*response)) fault {
	return func(ctx context.Context, p provider.Provider, req *request) (*response, error) {
		res, err := p.Complete(ctx, req)
		if err == nil {
			change(res)
		}
		return res, err
	}
}

func TestChecksCatchBrokenProviders(t *testing.T) {
	for _, tt := range []struct {
		check, name string
		fault       fault
	}{
		{"Text", "no deltas", sending(func(_ provider.Info, r *request) { r.OnText = nil })},
		{"Request", "no system prompt", sending(func(_ provider.Info, r *request) { r.System = "" })},
		{"ToolLoop", "one call only", returning(func(r *response) { r.Message.Calls = r.Message.Calls[:1] })},
		{"Truncation", "never truncated", returning(func(r *response) { r.Truncated = false })},
		{"Usage", "cache counted twice", returning(func(r *response) { r.Usage.InputTokens += r.Usage.CacheReadTokens })},
		{"BrokenArguments", "drops the call", sending(func(_ provider.Info, r *request) { r.Messages = r.Messages[:1] })},
		{"ForeignReasoning", "replays anyone's", sending(func(own provider.Info, r *request) {
			for i, m := range r.Messages {
				if m.Reasoning != nil {
					r.Messages[i].Reasoning = &provider.Reasoning{Origin: own, Data: m.Reasoning.Data}
				}
			}
		})},
		{"Request", "modifies it", func(ctx context.Context, p provider.Provider, r *request) (*response, error) {
			r.Messages[0].Text += "!"
			return p.Complete(ctx, r)
		}},
		{"Categories", "retries", func(ctx context.Context, p provider.Provider, r *request) (*response, error) {
			_, _ = p.Complete(ctx, r)
			return p.Complete(ctx, r)
		}},
		{"Categories", "plain errors", func(ctx context.Context, p provider.Provider, r *request) (*response, error) {
			_, err := p.Complete(ctx, r)
			return nil, errors.New(err.Error())
		}},
		{"CutStream", "short response", func(ctx context.Context, p provider.Provider, r *request) (*response, error) {
			_, _ = p.Complete(ctx, r)
			return &response{Message: provider.Message{Role: provider.RoleAssistant, Text: "Half a "}}, nil
		}},
		{"Cancellation", "ignored", func(ctx context.Context, p provider.Provider, r *request) (*response, error) {
			return p.Complete(context.WithoutCancel(ctx), r)
		}},
	} {
		t.Run(tt.check+"/"+tt.name, func(t *testing.T) {
			sound := func(model provider.Provider) provider.Provider {
				srv := httptest.NewServer(wiretest.Chat(model, ""))
				t.Cleanup(srv.Close)
				c, err := chat.DeepSeek(chat.Config{URL: srv.URL + "/v1"})
				if err != nil {
					t.Fatal(err)
				}
				return c
			}
			c := checks()[slices.IndexFunc(checks(), func(c check) bool { return c.name == tt.check })]
			if err := c.run(t.Context(), sound); err != nil {
				t.Fatalf("without the fault: %v", err)
			}
			if c.run(t.Context(), func(m provider.Provider) provider.Provider { return faulty{sound(m), tt.fault} }) == nil {
				t.Error("the fault passed")
			}
		})
	}
}
