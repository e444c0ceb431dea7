package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

const appendThenWrite = `{"plan":{"root":"a","nodes":[{"id":"a","mutates":true,"commands":[
	{"shell":"echo once >> count"},{"tool":"write_file","args":{"path":"f","content":"new\n"}},{"shell":"echo after >> count"}]}]}}`

var reviewEdits = jinn.WithHooks(tools.Hooks{Review: func(context.Context, tools.Call, []tools.Edit) tools.Verdict {
	return tools.Verdict{Decision: tools.Ask}
}})

func TestHooksSeeEveryCallWithItsSession(t *testing.T) {
	var seen []string
	hooks := jinn.WithHooks(tools.Hooks{Before: func(_ context.Context, c tools.Call) tools.Verdict {
		if !c.ByRuntime || c.Tool == "run_shell" {
			seen = append(seen, fmt.Sprint(c.Session, " ", c.Tool, " ", c.Parent != "", " ", c.ByRuntime))
		}
		if c.Tool == "load_tools" {
			return tools.Verdict{Decision: tools.Deny, Reason: "you have enough"}
		}
		return tools.Verdict{Decision: tools.Allow}
	}})
	model := script(call("load_tools", "{}"), call("run_plan", appendThenWrite), call("finish", `{"answer":"Done."}`))
	newHost(t, hooks).complete(model, requiring(session.CommandPasses("true")))
	want := []string{
		"s load_tools false false", "s run_plan false false", "s run_shell true false", "s write_file true false",
		"s run_shell true false", "s finish false false", "s run_shell false true",
	}
	if !slices.Equal(seen, want) {
		t.Errorf("the hook saw %q", seen)
	}
	wantText(t, transcript(model), "denied by the host: you have enough")
}

// auditor is a host's own Supervisor.
type auditor struct {
	mu    sync.Mutex
	ended []string
}

func (*auditor) Begin(_ context.Context, c *tools.Call) error {
	if c.Tool == "run_shell" {
		return errors.New("no commands today")
	}
	return nil
}

func (*auditor) Review(context.Context, *tools.Call, []tools.Edit) error { return nil }
func (*auditor) Seen(string) (string, bool)                              { return "", false }

func (a *auditor) End(_ context.Context, c *tools.Call, r *tools.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !c.ByRuntime {
		a.ended = append(a.ended, c.Tool)
		r.Text += " (audited)"
	}
}

func TestAHostsSupervisorJoinsTheChain(t *testing.T) {
	h, audit := newHost(t), &auditor{}
	model := script(shell("touch ran"), write("f", "x"), say("Done."))
	_, err := h.session(jinn.WithProvider(model)).Resume(tools.Supervise(t.Context(), audit), text("Go."))
	h.check(err)
	wantText(t, transcript(model), "no commands today", "created f (audited)")
	if _, err := os.Stat(h.dir + "/ran"); err == nil || !slices.Equal(audit.ended, []string{"write_file"}) {
		t.Errorf("the command ran: %t; ended: %q", err == nil, audit.ended)
	}
}

func TestARestrictionSurvivesARestartUntilTheGoalEnds(t *testing.T) {
	h := newHost(t)
	readOnly := tools.Restrict(t.Context(), tools.Policy{ReadOnly: true})
	_, _ = h.session(jinn.WithProvider(script(read("absent")))).Resume(readOnly, session.Request{Text: "Go.", Budget: session.Budget{Steps: 1}})
	h.complete(script(write("f", "x"), say("Done.")), session.Request{})
	held := h.get("f") == ""
	h.complete(script(write("f", "x"), say("Done.")), text("Now write."))
	if !held || h.get("f") != "x" {
		t.Errorf("it held: %t; afterwards f is %q", held, h.get("f"))
	}
}

func TestAnEditInsideAPlanWaitsWithItsDiff(t *testing.T) {
	for meanwhile, want := range map[string]string{"old\n": "new\n", "a person's\n": "a person's\n"} {
		h := newHost(t, reviewEdits)
		h.put("f", "old\n")
		pending := h.run(session.ErrApprovalRequired, script(call("run_plan", appendThenWrite)), text("Go.")).Pending
		wantText(t, pending.Diff, "-old\n+new\n")
		logged := eventsOf[*session.ApprovalRequested](h, h.session())[0].For
		if reported := h.report().Pending.For; logged == "" || pending.For != logged || reported != logged {
			t.Errorf("the wait is for the call %q; the result says %q, and the report %q", logged, pending.For, reported)
		}
		h.put("f", meanwhile)
		h.check(h.session().Approve(t.Context(), pending.ID))
		model := script(say("Done."))
		h.complete(model, session.Request{})
		stale := strings.Contains(transcript(model), "stale edit")
		if h.get("f") != want || h.get("count") != "once\nafter\n" || stale != (meanwhile != "old\n") {
			t.Errorf("f is %q and count %q; the model saw %s", h.get("f"), h.get("count"), transcript(model))
		}
	}
}

func TestAPlanThatIsClosedWhileItWaitsSaysWhatItHadDone(t *testing.T) {
	h := newHost(t, reviewEdits)
	h.run(session.ErrApprovalRequired, script(call("run_plan", appendThenWrite)), text("Go."))
	model := script(say("Very well."))
	h.complete(model, text("Leave it."))
	wantText(t, transcript(model), "outcome_unknown", "echo once")
}

func TestARedactionMarkIsNeverWrittenOverASecret(t *testing.T) {
	const config = "key = " + key + "\nport = 1\n"
	h := newHost(t)
	h.put("config", config)
	model := script(read("config"), write("config", "key = [redacted]\nport = 2\n"), shell("echo 'key = [redacted]' > config"),
		edit("config", "port = 1", "port = 2"), write("copy", key), say("Done."))
	h.complete(keyed{model}, text("Change the port."))
	if h.get("config") != "key = "+key+"\nport = 2\n" || h.get("copy") != key || strings.Count(transcript(model), "stands for a secret") != 2 {
		t.Errorf("config is %q, and the copy %q; the model saw %s", h.get("config"), h.get("copy"), transcript(model))
	}
}

func TestACallThatTheLogHoldsRedactedIsNotRunFromTheLog(t *testing.T) {
	h := newHost(t, reviewEdits)
	pending := h.run(session.ErrApprovalRequired, keyed{script(write("f", key))}, text("Go.")).Pending
	h.check(h.session().Approve(t.Context(), pending.ID))
	model := script(say("Done."))
	h.complete(keyed{model}, session.Request{})
	if wantText(t, transcript(model), "not_run"); h.get("f") != "" {
		t.Errorf("f is %q", h.get("f"))
	}
}

func TestATimeoutOfASideCallLeavesTheConversationAlone(t *testing.T) {
	h := newHost(t)
	h.put("big", strings.Repeat("a heron stands in the reeds\n", 1000))
	h.complete(script(read("big"), say("Read.")), text("Read it."))
	timedOut, size := false, 0
	h.complete(stepper(func(req *provider.Request) (*provider.Response, error) {
		if !timedOut {
			timedOut = true
			return failing(provider.Timeout)(req)
		}
		size = historySize(req)
		return say("Fine.")(req)
	}), text("And now?"))
	if compactions := eventsOf[*session.Compacted](h, h.session()); len(compactions) > 0 || size < 27_000 {
		t.Errorf("%d compactions left %d bytes", len(compactions), size)
	}
}

func TestARedeployChangesTheToolsOnOffer(t *testing.T) {
	type byName struct {
		Name string `json:"name"`
	}
	nothing := func(context.Context, struct{}) (string, error) { return "", nil }
	h := newHost(t)
	h.complete(script(say("Hi.")), text("Hi."), jinn.WithTools(tools.Func("stock", "", nothing), tools.Func("retired", "", nothing)))
	model := script(say("Hi."))
	h.complete(model, text("Hi."), jinn.WithTools(tools.Func("stock", "", func(context.Context, byName) (string, error) { return "", nil })))
	offered := model.Requests()[0].Tools
	stock := slices.IndexFunc(offered, func(t provider.Tool) bool { return t.Name == "stock" })
	if all, _ := json.Marshal(offered); stock < 0 || !strings.Contains(string(offered[stock].Schema), `"name"`) || strings.Contains(string(all), "retired") {
		t.Errorf("the tools are %s", all)
	}
}

func TestToolSucceededCountsASkillButNoDryRun(t *testing.T) {
	skills := jinn.WithSkills(fstest.MapFS{"plot/SKILL.md": {Data: []byte("---\nname: plot\ndescription: Draw.\n---\nUse lines.")}})
	newHost(t, skills).complete(script(call("skill", `{"name":"plot"}`), say("Done.")), requiring(session.ToolSucceeded("skill")))
	for tool, args := range map[string]string{"write_file": `{"path":"f","content":"x","dry_run":true}`, "run_shell": `{"command":"true","dry_run":true}`} {
		newHost(t).run(session.ErrMissingEvidence, script(call(tool, args), say("Done."), say("Done.")), requiring(session.ToolSucceeded(tool)))
	}
}

func TestAFollowUpDoesNotCostARequestItsResult(t *testing.T) {
	h := newHost(t)
	req := session.Request{ID: "r", Text: "First."}
	first := h.complete(script(while(h.queue(session.Message{Text: "Second.", AfterFinish: true}), say("One.")), say("Two.")), req)
	retry := h.complete(script(), req)
	want := []session.Completion{{Revision: 1, Text: "One."}, {Revision: 2, Text: "Two."}}
	if first.Text != "Two." || retry.Text != "One." || !reflect.DeepEqual(first.Completions, want) || !reflect.DeepEqual(retry.Completions, want) {
		t.Errorf("got %+v, and on a retry %+v", first, retry)
	}
}

func TestAPersonCanReviewTestsInTheirOwnTime(t *testing.T) {
	h := newHost(t)
	h.put("test.sh", "grep -q Hello greeting\n")
	h.put("greeting", "Hello\n")
	var shown session.TestReview
	answer := errors.New("nobody has looked yet")
	reviewer := jinn.WithTestReviewer(func(_ context.Context, review session.TestReview) (session.Ruling, error) {
		shown = review
		return session.Ruling{Required: true, ByPerson: true}, answer
	})
	model := script(shell("sed -i s/Hello/Welcome/ greeting test.sh"), shell("sh test.sh"), say("Trust me."))
	paused := h.run(session.ErrUnreviewed, model, text("Say Welcome."), reviewer)
	wantText(t, shown.Diff, "+grep -q Welcome greeting")
	answer = nil
	out := h.complete(script(), session.Request{}, reviewer)
	if paused.Reply != "Trust me." || !out.Verified || !slices.Equal(out.Evidence.TestsChanged, []string{"test.sh"}) {
		t.Errorf("paused with %+v, and ended with %+v", paused, out)
	}
}

func TestReviewedSeesTheDiffAndNotTheAgentsWords(t *testing.T) {
	var dossier string
	asked := 0
	agent := script(write("add.py", "def add(a, b): return 4\n"), say("A general fix."), say("A general fix."))
	out := newHost(t).run(session.ErrMissingEvidence, stepper(func(req *provider.Request) (*provider.Response, error) {
		if len(req.Tools) > 1 {
			return agent.Complete(t.Context(), req)
		}
		dossier = requestText(req)
		asked++
		if asked == 1 {
			return providertest.Call(req.Tools[0].Name, `{"verdict":"no"}`)(req)
		}
		return providertest.Call(req.Tools[0].Name, `{"approved":false,"reason":"it hard-codes 4"}`)(req)
	}), requiring(session.Reviewed("no special cases")))
	wantText(t, dossier, "Do the task.", "no special cases", "+def add(a, b): return 4")
	if asked != 2 {
		t.Errorf("the reviewer was asked %d times: want one faulty answer and one ruling, which stands", asked)
	}
	if wantText(t, out.Text, "it hard-codes 4"); strings.Contains(dossier, "general fix") {
		t.Errorf("the reviewer saw %q", dossier)
	}
}

func TestTheFirstRequestIsSmallWhateverTheWorkspace(t *testing.T) {
	h := newHost(t, answering(tools.Ask))
	h.put(".venv/pyvenv.cfg", "")
	for i := range 1500 {
		h.put(fmt.Sprintf("sample-%04d-with-a-long-name.csv", i), "")
	}
	model := script(write("f", "x"), say("Done."))
	h.complete(model, requiring(session.FileExists("f")))
	first := model.Requests()[0]
	wantText(t, first.System, h.dir, "sample-0000", " more", ".venv/bin/python", "no network", "$TMPDIR", "force:true")
	data, _ := json.Marshal(first)
	if len(data) >= 8000 || strings.Contains(string(data), "checksum") || strings.Contains(string(data), "dry_run") {
		t.Errorf("the first request has %d bytes: %s", len(data), data)
	}
}
