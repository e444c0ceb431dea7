package session_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

// while does something as the model prepares a reply.
func while(act func(), reply providertest.Step) providertest.Step {
	return func(req *provider.Request) (*provider.Response, error) {
		act()
		return reply(req)
	}
}

// queue sends a message from another Runtime.
func (h *host) queue(m session.Message) func() {
	return func() { h.check(h.session().Queue(h.t.Context(), m)) }
}

func TestAMessageIsHeardOnceAtEachBoundary(t *testing.T) {
	h := newHost(t)
	h.options = []jinn.Option{jinn.WithTools(tools.Func("slow", "", func(context.Context, struct{}) (string, error) {
		h.queue(session.Message{Text: "during a tool"})()
		return "done", nil
	}))}
	h.queue(session.Message{Text: "before the run"})()
	model := script(
		providertest.Batch(call("slow", "{}"), write("stale", "x")),
		while(h.queue(session.Message{Text: "during the answer"}), say("Too early.")),
		say("Final."),
	)
	if out := h.complete(model, text("the request")); out.Text != "Final." || out.GoalRevision != 1 || h.get("stale") != "" {
		t.Errorf("got %+v", out)
	}
	var heard []string
	for _, m := range model.Requests()[2].Messages {
		if m.Role == provider.RoleUser {
			heard = append(heard, m.Text)
		}
	}
	if want := []string{"before the run", "the request", "during a tool", "during the answer"}; !slices.Equal(heard, want) {
		t.Errorf("heard %q", heard)
	}
}

func TestAfterFinishWaitsAndKeepsTheHostsTerms(t *testing.T) {
	h := newHost(t)
	model := script(while(h.queue(session.Message{Text: "Then write f.", AfterFinish: true}), call("list_dir", "{}")), say("First."), write("f", "x"), say("Second."))
	out := h.complete(model, session.Request{Text: "Look.", ReadOnly: true})
	if strings.Contains(requestText(&model.Requests()[1]), "Then write") || out.GoalRevision != 2 || out.Text != "Second." || h.get("f") != "" {
		t.Errorf("got %+v", out)
	}
	// One that comes too late is the next Resume's goal.
	h.queue(session.Message{Text: "And now?"})()
	if h.report().Queued != 1 || h.complete(script(say("Third.")), session.Request{}).GoalRevision != 3 {
		t.Errorf("got %+v", h.report())
	}
}

func TestNoMessageIsLostToARaceWithCompletion(t *testing.T) {
	h := newHost(t)
	model := providertest.Loop(say("Done."))
	runner, sender := h.session(jinn.WithProvider(model)), h.session()
	for i := range 60 {
		message := fmt.Sprintf("<%d>", i)
		var wg sync.WaitGroup
		wg.Go(func() {
			time.Sleep(time.Duration(i) * 150 * time.Microsecond)
			h.check(sender.Queue(t.Context(), session.Message{Text: message}))
		})
		_, err := runner.Resume(t.Context(), text("Go."))
		wg.Wait()
		_, again := runner.Resume(t.Context(), session.Request{})
		if h.check(errors.Join(err, again)); strings.Count(transcript(model), message) != 1 {
			t.Fatalf("%s was heard %d times", message, strings.Count(transcript(model), message))
		}
	}
}

func TestCancel(t *testing.T) {
	h := newHost(t)
	cancel := h.queue(session.Message{Cancel: true})
	h.run(session.ErrCanceled, script(while(cancel, write("f", "x"))), text("Write."))
	h.run(session.ErrCanceled, script(while(cancel, say("Done."))), session.Request{})
	cancel() // a stale one does not reach the next request
	h.complete(script(say("Hello.")), text("Say hello."))
	cancel()
	if out := h.complete(script(), session.Request{}); h.get("f") != "" || out.Text != "Hello." {
		t.Errorf("got %+v", out)
	}
	if err := h.session().Queue(t.Context(), session.Message{}); !errors.Is(err, session.ErrInvalidRequest) {
		t.Errorf("an empty message gave %v", err)
	}
}

func answering(d tools.Decision) jinn.Option {
	return jinn.WithApprover(func(context.Context, tools.Call) tools.Decision { return d })
}

func TestAnApprovalSurvivesARestartAndCoversOneCall(t *testing.T) {
	h := newHost(t, answering(tools.Ask))
	remove := call("run_shell", tools.RunShellArgs{Command: "rm data", Force: true})
	h.put("data", "x")
	first := h.run(session.ErrApprovalRequired, script(providertest.Batch(remove, write("after", "x"))), text("Remove it.")).Pending
	again := h.run(session.ErrApprovalRequired, script(), session.Request{}, answering(tools.Deny)).Pending
	if first == nil || again.ID != first.ID || !strings.Contains(string(first.Call.Args), "rm data") || h.get("data") == "" || h.get("after") != "" {
		t.Fatalf("pending: %+v, then %+v", first, again)
	}
	if err := h.session().Approve(t.Context(), "another"); !errors.Is(err, session.ErrInvalidRequest) {
		t.Errorf("approving another call gave %v", err)
	}
	h.check(h.session().Approve(t.Context(), first.ID))
	second := h.run(session.ErrApprovalRequired, script(while(func() {
		if h.get("data") != "" || h.get("after") == "" {
			t.Error("the approved call and the rest of its batch did not run")
		}
		h.put("data", "x")
	}, remove)), session.Request{}).Pending
	if err := h.session().Approve(t.Context(), first.ID); err == nil {
		t.Error("an old approval was used again")
	}
	h.check(h.session().Deny(t.Context(), second.ID))
	model := script(remove)
	third := h.run(session.ErrApprovalRequired, model, session.Request{}).Pending
	wantText(t, transcript(model), "denied by the user")

	h.check(h.session().Approve(t.Context(), third.ID))
	if h.complete(script(say("Kept.")), text("No, keep it.")); h.get("data") == "" || h.report().Pending != nil {
		t.Error("a new request must close the pending call without running it")
	}
}

func TestOneRunnerAtATime(t *testing.T) {
	h := newHost(t)
	h.complete(script(while(func() {
		h.run(session.ErrBusy, script(), text("Me too."))
		if err := h.session().Delete(t.Context()); !errors.Is(err, session.ErrBusy) || h.report().Status != session.Active {
			t.Errorf("got %v, %+v", err, h.report())
		}
	}, say("Done."))), text("Go."))
}

func TestARequestIDIsRunOnce(t *testing.T) {
	h := newHost(t)
	one, two := session.Request{ID: "1", Text: "One."}, session.Request{ID: "2", Text: "Two."}
	h.complete(script(say("First.")), one)
	h.complete(script(say("Second.")), two)
	if a, b := h.complete(script(), one), h.complete(script(), two); a.Text != "First." || a.GoalRevision != 1 || b.Text != "Second." || h.report().Revision != 2 {
		t.Errorf("got %+v and %+v", a, b)
	}
	h.run(session.ErrInvalidRequest, script(), session.Request{ID: "1", Text: "Something else."})
}

// busy makes a different harmless call at each step.
func busy() providertest.Step {
	n := 0
	return func(req *provider.Request) (*provider.Response, error) {
		n++
		resp, err := call("list_dir", tools.ListDirArgs{Offset: n})(req)
		resp.Usage = provider.Usage{InputTokens: 90, OutputTokens: 10}
		return resp, err
	}
}

func TestBudgetsPause(t *testing.T) {
	h := newHost(t)
	steps := h.run(session.ErrMaxSteps, providertest.Loop(busy()), session.Request{Text: "Go.", Budget: session.Budget{Steps: 3}})
	tokens := h.run(session.ErrMaxTokens, providertest.Loop(busy()), session.Request{Budget: session.Budget{Tokens: 150}})
	if steps.Steps != 3 || tokens.Usage.Total() != 200 || !steps.Stopped {
		t.Errorf("got %+v and %+v", steps, tokens)
	}
	h.run(session.ErrMaxTime, script(shell("sleep 600")), session.Request{Budget: session.Budget{Time: 200 * time.Millisecond}})
	h.complete(script(say("Done.")), session.Request{})
}

func TestClosingTheRuntimePausesItsRuns(t *testing.T) {
	h := newHost(t)
	var rt *jinn.Runtime
	rt = h.runtime(jinn.WithProvider(script(while(func() { go rt.Close() }, shell("sleep 600")))))
	s, err := rt.NewSessionWithID(t.Context(), "s")
	h.check(err)
	if _, err := s.Resume(t.Context(), text("Go.")); !errors.Is(err, session.ErrInterrupted) || h.report().Status != session.Paused {
		t.Errorf("got %v", err)
	}
}

func cycle(steps ...providertest.Step) *providertest.Script {
	n := -1
	return providertest.Loop(func(req *provider.Request) (*provider.Response, error) {
		n++
		return steps[n%len(steps)](req)
	})
}

func TestTheLoopGuardWarnsThenPauses(t *testing.T) {
	for want, model := range map[int]*providertest.Script{
		10: cycle(shell("echo took 0.$RANDOM$RANDOM s")),
		12: cycle(read("a"), read("b")),
		18: cycle(read("a"), read("b"), read("c")),
	} {
		newHost(t).run(session.ErrLoop, model, text("Go."))
		if warnings := strings.Count(transcript(model), "You are repeating"); len(model.Requests()) != want || warnings != 1 {
			t.Errorf("%d warnings and %d steps, want 1 and %d", warnings, len(model.Requests()), want)
		}
	}
	limited := session.Request{Text: "Wait for it.", Budget: session.Budget{Steps: 15}}
	newHost(t).run(session.ErrMaxSteps, cycle(shell("sleep 0.001; test -f ready")), limited)
	newHost(t).run(session.ErrMaxSteps, cycle(shell("echo x >> f; wc -l f")), limited)
	newHost(t).run(session.ErrToolContract, cycle(call("invented", "{}"), call("read_file", "{")), limited)
}

func TestTheGoalContract(t *testing.T) {
	h := newHost(t)
	h.complete(script(read("a"), say("One.")), text("First   request\nwith two lines."))
	h.run("provider_auth", script(providertest.Fail(provider.Auth, "no")), text("Second."))
	h.run(session.ErrMaxSteps, script(read("a")), session.Request{Budget: session.Budget{Steps: 1}})
	goal := h.report().Goal
	var moves []string
	for _, m := range goal.Lifecycle {
		moves = append(moves, fmt.Sprint(m.Revision, " ", m.Status, " ", m.Reason))
	}
	want := []string{"1 active requested", "1 completed completed", "2 active requested", "2 failed provider_auth", "2 active resumed", "2 paused max_steps_reached"}
	if first, second := goal.History[0], goal.History[1]; !slices.Equal(moves, want) || second.PreviousHash != first.Hash || second.Hash != goal.CurrentHash || first.PlanHash == "" || goal.CurrentPreview != "Second." {
		t.Errorf("got %q and %+v", moves, goal)
	}
	s := h.session(jinn.WithProvider(providertest.Loop(say("Fine."))))
	for range 40 {
		_, err := s.Resume(t.Context(), text(strings.Repeat("語", 500)))
		h.check(err)
	}
	if goal := h.report().Goal; goal.Revision != 42 || len(goal.History) != 32 || len(goal.Lifecycle) != 64 || goal.CurrentPreview != strings.Repeat("語", 120) {
		t.Errorf("revision %d, with %d and %d entries", goal.Revision, len(goal.History), len(goal.Lifecycle))
	}
}

func TestWatchMissesNothingAndStallsNobody(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	h := newHost(t)
	reading := make(chan struct{})
	s := h.session(jinn.WithObserver(func(session.Event) { <-stuck }), jinn.WithProvider(script(read("a"), while(func() { <-reading }, say("Hello.")))))
	done := make(chan error)
	go func() {
		_, err := s.Resume(t.Context(), text("Go."))
		if err == nil { // as another process would
			_, err = h.session(jinn.WithProvider(script(say("Again.")))).Resume(t.Context(), text("More."))
		}
		done <- err
	}()
	last, live, stops := int64(1), "", 0
	for e, err := range s.Watch(t.Context(), last) {
		h.check(err)
		if e.Seq != 0 && e.Seq != last+1 {
			t.Fatalf("event %d after %d", e.Seq, last)
		}
		switch last = max(last, e.Seq); data := e.Data.(type) {
		case *session.ToolFinished:
			close(reading)
		case *session.TextDelta:
			live += data.Text
		case *session.Stopped:
			stops++
		}
		if stops == 2 {
			break
		}
	}
	if err := <-done; err != nil || live != "Hello." {
		t.Errorf("live text %q, %v", live, err)
	}
}

func TestInboxHearsEachIDOnce(t *testing.T) {
	h := newHost(t)
	model := script(say("Noted."), say("Noted."))
	s := h.session(jinn.WithProvider(model))
	for range 2 {
		for range 2 {
			h.check(s.Queue(t.Context(), session.Message{ID: "m1", Text: "use tabs"}))
		}
		_, err := s.Resume(t.Context(), session.Request{Text: "Hello.", Scope: &session.Scope{}})
		h.check(err)
	}
	requests := model.Requests()
	if n := strings.Count(requestText(&requests[len(requests)-1]), "use tabs"); n != 1 {
		t.Errorf("the model heard the message %d times", n)
	}
}
