package providertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jinn/jinn/provider"
)

const oddText = "a \"b\" \\n \x00\x1b\t<&> %s é 世界 🙂 \u2028\r\n\ndata: [DONE]\n\nz"

func checkText(ctx context.Context, connect connector) error {
	for _, text := range []string{"One, two and three.", oddText, strings.Repeat("long", 1<<16)} {
		model := New(Say(text), Say(text))
		p := connect(model)
		res, err := complete(ctx, p, question(text))
		if err != nil {
			return err
		}
		if res.Message.Text != text || res.Truncated || len(res.Message.Calls) > 0 {
			return fmt.Errorf("the model said %.200q, but the response is %.400s", text, jsonText(res))
		}
		if _, err := p.Complete(ctx, question(text)); err != nil {
			return fmt.Errorf("without OnText: %w", err)
		}
		seen, err := lastRequest(model, 2)
		if err != nil {
			return err
		}
		if len(seen.Messages) != 1 || seen.Messages[0].Text != text {
			return fmt.Errorf("the history was only %.200q, but the model got %.400s", text, jsonText(seen.Messages))
		}
	}
	return nil
}

func checkEmptyReply(ctx context.Context, connect connector) error {
	p := connect(New(Say(""), Say("ok")))
	res, err := complete(ctx, p, question("Hello."))
	if err != nil {
		return fmt.Errorf("a finished reply with nothing in it must be an empty Response: %w", err)
	}
	if res.Message.Text != "" || len(res.Message.Calls) > 0 {
		return fmt.Errorf("an empty reply became %s", jsonText(res))
	}
	_, err = complete(ctx, p, question("Hello.", res.Message, provider.Message{Role: provider.RoleUser, Text: "Well?"}))
	return err
}

func checkRequest(ctx context.Context, connect connector) error {
	req := question("Hello.")
	req.MaxTokens = 2000
	seen, err := shown(ctx, connect, req)
	switch want := req.Tools[0]; {
	case err != nil:
		return err
	case !strings.Contains(seen.System, req.System):
		return fmt.Errorf("the system prompt became %q", seen.System)
	case seen.MaxTokens <= 0 || seen.MaxTokens > req.MaxTokens:
		return fmt.Errorf("a MaxTokens of %d became %d", req.MaxTokens, seen.MaxTokens)
	case len(seen.Tools) != 1 || seen.Tools[0].Name != want.Name || seen.Tools[0].Description != want.Description ||
		!sameJSON(string(seen.Tools[0].Schema), string(want.Schema)):
		return fmt.Errorf("the tools became %s", jsonText(seen.Tools))
	}
	return nil
}

func checkToolLoop(ctx context.Context, connect connector) error {
	args := []string{`{"path":"a.go"}`, `{"path":` + jsonText(oddText) + `}`}
	model := New(Batch(Say("Reading."), Call("read_file", args[0]), Call("read_file", args[1])), Say("ok"))
	intact := func(m provider.Message) bool {
		return m.Text == "Reading." && slices.EqualFunc(m.Calls, args, func(c provider.Call, want string) bool {
			return c.ID != "" && c.Name == "read_file" && sameJSON(c.Args, want)
		}) && m.Calls[0].ID != m.Calls[1].ID
	}
	p := connect(model)
	res, err := complete(ctx, p, question("Read both."))
	if err != nil {
		return err
	}
	if !intact(res.Message) {
		return fmt.Errorf("want text and two calls with distinct ids and the arguments %q; got %s", args, jsonText(res))
	}

	// A session puts its own ids in place of the service's.
	calls := res.Message.Calls
	calls[0].ID, calls[1].ID = "0198c2f4-7b1e-7c3a-9d52-3f6e8a1b4c70.1", "functions.read_file:2"
	results := []provider.Message{
		{Role: provider.RoleTool, CallID: calls[0].ID, Text: oddText},
		{Role: provider.RoleTool, CallID: calls[1].ID, Text: "no such file", IsError: true},
	}
	if _, err := complete(ctx, p, question("Read both.", res.Message, results[0], results[1])); err != nil {
		return err
	}
	seen, err := lastRequest(model, 2)
	if err != nil {
		return err
	}
	if len(seen.Messages) != 4 || !intact(seen.Messages[1]) {
		return fmt.Errorf("the calls were replayed as %s", jsonText(seen.Messages))
	}
	for i, got := range seen.Messages[2:] {
		if got.CallID != seen.Messages[1].Calls[i].ID || !strings.Contains(got.Text, results[i].Text) {
			return fmt.Errorf("result %d was replayed as %s", i, jsonText(got))
		}
	}
	return nil
}

// afterCall is a request whose history ends with one call and its result.
func afterCall(args string, reasoning *provider.Reasoning) *provider.Request {
	return question("Read it.",
		provider.Message{Role: provider.RoleAssistant, Reasoning: reasoning, Calls: []provider.Call{{ID: "c1", Name: "read_file", Args: args}}},
		provider.Message{Role: provider.RoleTool, CallID: "c1", Text: "done"})
}

func checkBrokenArguments(ctx context.Context, connect connector) error {
	for _, args := range []string{`{"path":"a`, "", "[1]", "null"} {
		seen, err := shown(ctx, connect, afterCall(args, nil))
		if err != nil {
			return fmt.Errorf("with the arguments %q in the history: %w", args, err)
		}
		if m := seen.Messages; len(m) != 3 || len(m[1].Calls) != 1 || !sameJSON(m[1].Calls[0].Args, "{}") {
			return fmt.Errorf("the arguments %q must be replayed as {}; the model got %s", args, jsonText(m))
		}
	}
	return nil
}

func checkForeignReasoning(ctx context.Context, connect connector) error {
	const thought = "a private thought"
	step := func(req *provider.Request) (*provider.Response, error) {
		res, err := Call("read_file", `{"path":"a.go"}`)(req)
		if err == nil {
			res.Message.Reasoning = &provider.Reasoning{Data: thought}
		}
		return res, err
	}
	p := connect(New(step))
	res, err := complete(ctx, p, question("Read it."))
	if err != nil {
		return err
	}
	// Reasoning in the provider's own format tests that Origin is what decides.
	data := thought
	if own := res.Message.Reasoning; own != nil {
		if data = own.Data; own.Origin != p.Info() {
			return fmt.Errorf("the reasoning has the origin %+v, not the provider's Info", own.Origin)
		}
	}
	for _, origin := range []provider.Info{{Name: "another", Model: p.Info().Model}, {Name: p.Info().Name, Model: "another"}} {
		seen, err := shown(ctx, connect, afterCall("{}", &provider.Reasoning{Origin: origin, Data: data}))
		if err != nil {
			return err
		}
		if strings.Contains(jsonText(seen), thought) {
			return fmt.Errorf("the reasoning of %+v was replayed", origin)
		}
	}
	return nil
}

func checkTruncation(ctx context.Context, connect connector) error {
	for _, calls := range [][]provider.Call{nil, {{Name: "read_file", Args: `{"path":"a`}}} {
		cut := provider.Response{Truncated: true, Message: provider.Message{Text: "First I", Calls: calls}}
		res, err := complete(ctx, connect(New(answer(cut))), question("Hello."))
		if err != nil {
			return err
		}
		if !res.Truncated {
			return errors.New("a reply that the output limit ended is not marked Truncated")
		}
	}
	return nil
}

func checkUsage(ctx context.Context, connect connector) error {
	want := provider.Usage{InputTokens: 30, CacheReadTokens: 700, CacheWriteTokens: 11, OutputTokens: 5}
	res, err := complete(ctx, connect(New(answer(provider.Response{Message: provider.Message{Text: "ok"}, Usage: want}))), question("Hello."))
	if err != nil {
		return err
	}
	// Not every service tells cache writes from other input.
	if got := res.Usage; got.Prompt() != want.Prompt() || got.CacheReadTokens != want.CacheReadTokens || got.OutputTokens != want.OutputTokens {
		return fmt.Errorf("the usage %+v became %+v", want, got)
	}
	return nil
}
