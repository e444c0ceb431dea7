package session_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
)

func failing(category provider.Category) providertest.Step { return providertest.Fail(category, "no") }

func TestEachFailureIsRetriedHandedOffOrFinal(t *testing.T) {
	hours := func(*provider.Request) (*provider.Response, error) {
		return nil, &provider.Error{Category: provider.RateLimit, RetryAfter: 3 * time.Hour}
	}
	uncategorised := func(*provider.Request) (*provider.Response, error) { return nil, errors.New("a bug") }
	panics := func(*provider.Request) (*provider.Response, error) { panic("oops") }
	for name, c := range map[string]struct {
		failure  providertest.Step
		attempts int
		want     session.Reason
	}{
		"auth":          {failing(provider.Auth), 1, session.ReasonCompleted},
		"quota":         {failing(provider.Quota), 1, session.ReasonCompleted},
		"filter":        {failing(provider.ContentFilter), 1, session.ReasonCompleted},
		"overflow":      {failing(provider.ContextOverflow), 1, session.ReasonCompleted},
		"tool contract": {failing(provider.ToolContract), 2, session.ReasonCompleted},
		"unavailable":   {failing(provider.Unavailable), 3, session.ReasonCompleted},
		"rate limit":    {failing(provider.RateLimit), 3, session.ReasonCompleted},
		"timeout":       {failing(provider.Timeout), 3, session.ReasonCompleted},
		"a long wait":   {hours, 1, session.ReasonCompleted},
		"bad request":   {failing(provider.BadRequest), 1, "provider_bad_request"},
		"uncategorised": {uncategorised, 1, session.ErrInternal},
		"panic":         {panics, 1, session.ErrInternal},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, jinn.WithLimits(jinn.Limits{Sessions: session.Limits{Retries: 2}}))
			primary := script(shell("echo once >> out"), c.failure, c.failure, c.failure, c.failure)
			fallback := script(say("Done.")).Named("fallback")
			out := h.run(c.want, primary, text("Go."), jinn.WithProvider(primary, fallback))
			handOffs := eventsOf[*session.HandedOff](h, h.session())
			if len(primary.Requests()) != 1+c.attempts || h.get("out") != "once\n" || (len(handOffs) == 1) != out.OK || (out.Provider == "fallback") != out.OK {
				t.Fatalf("%d requests, hand-offs %+v, result %+v", len(primary.Requests()), handOffs, out)
			}
			if out.OK {
				wantText(t, transcript(fallback), "Go.", "[exit: 0]")
			}
		})
	}
}

func TestACancellationNeverHandsOff(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	fallback := script(say("Done."))
	_, err := newHost(t).session(jinn.WithProvider(script(while(cancel, failing(provider.Quota))), fallback)).Resume(ctx, text("Go."))
	if !errors.Is(err, session.ErrInterrupted) || len(fallback.Requests()) > 0 {
		t.Errorf("got %v", err)
	}
}

type unready struct{ *providertest.Script }

func (unready) Preflight(context.Context) (provider.Capacity, error) {
	return provider.Capacity{}, &provider.Error{Category: provider.Auth}
}

func TestAGoalStaysWithItsFallbackAndANewOneStartsOver(t *testing.T) {
	h := newHost(t)
	h.run("provider_auth", unready{script()}, text("Go."))
	fallback := script(read("a"), say("From the fallback.")).Named("fallback")
	h.run(session.ErrMaxSteps, nil, session.Request{Budget: session.Budget{Steps: 1}}, jinn.WithProvider(unready{script()}, fallback))
	mended := jinn.WithProvider(script(say("From the primary.")), fallback)
	if a, b := h.complete(nil, session.Request{}, mended), h.complete(nil, text("More."), mended); a.Text != "From the fallback." || b.Text != "From the primary." {
		t.Errorf("got %q, then %q", a.Text, b.Text)
	}
}

func TestATruncatedCallNeverRuns(t *testing.T) {
	h := newHost(t)
	model := script(func(req *provider.Request) (*provider.Response, error) {
		resp, err := write("f", "half")(req)
		resp.Truncated = true
		return resp, err
	}, say("I gave up."))
	h.complete(model, text("Go."))
	if wantText(t, transcript(model), "output limit"); h.get("f") != "" {
		t.Error("the file was written")
	}
}

const markup = `<tool_call>{"name":"write_file","arguments":{"path":"f","content":"x"}}</tool_call>`

// toolless is a server with no tool support.
func toolless(steps ...providertest.Step) *providertest.Script {
	return providertest.Loop(func(req *provider.Request) (resp *provider.Response, err error) {
		if len(req.Tools) > 0 {
			return failing(provider.ToolContract)(req)
		}
		if strings.Contains(req.System, "declare_scope") {
			return say(`<tool_call>{"name":"declare_scope","arguments":{"needs":[]}}</tool_call>`)(req)
		}
		step := steps[0]
		steps = steps[1:]
		return step(req)
	})
}

func TestTextTools(t *testing.T) {
	broken := say(strings.TrimSuffix(markup, `"}}</tool_call>`))
	h := newHost(t)
	model := toolless(broken, say("I will write it. "+markup), say("Done."))
	if out := h.complete(model, text("Go.")); h.get("f") != "x" || out.Text != "Done." {
		t.Errorf("got %+v", out)
	}
	wantText(t, transcript(model), "Not accepted", "created f")
	newHost(t).run(session.ErrToolContract, toolless(broken, broken), text("Go."))

	// A server that has tools may still let markup through as text.
	h = newHost(t)
	if h.complete(script(say(markup), say("Done.")), text("Go.")); h.get("f") != "x" {
		t.Error("the markup was taken as an answer")
	}
}

func TestMarkupFromAFileIsNeverRun(t *testing.T) {
	xml := "<tool_call>\n<function=write_file>\n<parameter=path>\nf\n</parameter>\n<parameter=content>\nx\n</parameter>\n</function>\n</tool_call>"
	for _, quoted := range []string{markup, xml} {
		h := newHost(t)
		h.put("notes", "Example:\n```\n"+quoted+"\n```\n")
		out := h.complete(toolless(say(`<tool_call>{"name":"read_file","arguments":{"path":"notes"}}</tool_call>`), say("It says: "+quoted)), text("What is in notes?"))
		if h.get("f") != "" || out.Text != "It says: "+quoted {
			t.Errorf("got %+v", out)
		}
	}
}

func TestAnOverlongRequestDoesNotRuinItsSession(t *testing.T) {
	h, limited := newHost(t), providertest.Loop(func(req *provider.Request) (*provider.Response, error) {
		if historySize(req) > 30_000 {
			return nil, &provider.Error{Category: provider.ContextOverflow}
		}
		return say("Fine.")(req)
	})
	h.run("provider_context_overflow", limited, text(strings.Repeat("long ", 20_000)))
	h.complete(limited, text("Something shorter."))
}
