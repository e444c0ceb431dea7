package session_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
)

func TestTheRuntimeRunsTheChecksItself(t *testing.T) {
	h := newHost(t)
	h.put("answer", "41\n")
	req := session.Request{Text: "Fix it.", Require: []session.Check{session.CommandPasses("grep 42 answer"), session.FileExists("notes")}}

	liar := providertest.Loop(say("All done."))
	if out := h.run(session.ErrMissingEvidence, liar, req); out.GoalStatus != session.Paused || len(liar.Requests()) != 2 {
		t.Errorf("got %+v after %d requests", out, len(liar.Requests()))
	}
	// The checks stay owed, though the next request does not repeat them.
	half := script(edit("answer", "41", "42"), say("Done."), say("Really."))
	wantText(t, h.run(session.ErrMissingEvidence, half, text("Continue.")).Text, "notes")
	if out := h.complete(script(write("notes", ""), say("Now done.")), session.Request{}); !out.Verified || out.GoalRevision != 2 || out.Text != "Now done." {
		t.Errorf("got %+v", out)
	}
}

func TestAContinuationKeepsTheHistory(t *testing.T) {
	h := newHost(t)
	if out := h.complete(script(say("First.")), text("Remember heron.")); out.Resumed || out.GoalRevision != 1 {
		t.Errorf("got %+v", out)
	}
	model := script(say("Second."))
	if out := h.complete(model, text("Which word?")); !out.Resumed || out.GoalRevision != 2 {
		t.Errorf("got %+v", out)
	}
	wantText(t, transcript(model), "heron", "First.", "Which word?")
	if out := h.complete(script(), session.Request{}); out.Text != "Second." || out.GoalRevision != 2 {
		t.Errorf("a completed goal gave %+v", out)
	}
}

func TestToolErrorsGoBackToTheModel(t *testing.T) {
	model := script(call("invented", "{}"), call("read_file", `{"path":`), read("absent"), say("I could not."))
	newHost(t).complete(model, text("Try."))
	wantText(t, transcript(model), "unknown_tool", "invalid_args", "file_not_found", "list_dir")
}

func TestAProviderFailureFailsTheGoal(t *testing.T) {
	h := newHost(t)
	out, err := h.session(jinn.WithProvider(script(providertest.Fail(provider.Auth, "bad key")))).Resume(t.Context(), text("Hello"))
	if cause, ok := errors.AsType[*provider.Error](err); !ok || cause.Category != provider.Auth || out.Reason != "provider_auth" || !out.Failed || out.GoalStatus != session.Failed {
		t.Fatalf("got %+v, %v", out, err)
	}
	h.complete(script(say("Hello.")), session.Request{})
}

func TestBadRequestsChangeNothing(t *testing.T) {
	h := newHost(t)
	for _, req := range []session.Request{
		{}, {Text: " \n"}, {Text: strings.Repeat("x", 5<<20)}, {Text: "x", Require: []session.Check{{}}},
		{Text: "x", Require: []session.Check{session.CommandPasses("")}}, {Text: "x", Budget: session.Budget{Steps: -1}},
	} {
		h.run(session.ErrInvalidRequest, script(), req)
	}
	if r := h.report(); r.Seq != 0 {
		t.Errorf("the log has %d events", r.Seq)
	}
	rt := h.runtime()
	_, taken := rt.NewSessionWithID(t.Context(), "s")
	_, escaping := rt.NewSessionWithID(t.Context(), "../s")
	_, absent := rt.Session(t.Context(), "../sessions/s")
	if !errors.Is(taken, session.ErrExists) || !errors.Is(escaping, session.ErrInvalidRequest) || !errors.Is(absent, session.ErrNotFound) {
		t.Errorf("got %v; %v; %v", taken, escaping, absent)
	}
}

func TestReadOnlyIsEnforced(t *testing.T) {
	h := newHost(t)
	h.complete(script(write("a", "x"), shell("echo x > b"), say("Looked.")), session.Request{Text: "Look.", ReadOnly: true})
	if h.get("a")+h.get("b") != "" {
		t.Error("a read-only session wrote a file")
	}
}

func TestABadSnapshotIsCorruptionAndCanBeRepaired(t *testing.T) {
	h := newHost(t)
	h.complete(script(say("Fine.")), text("heron"))
	h.check(os.WriteFile(h.stored("state.json"), make([]byte, 64), 0o600))
	h.run(session.ErrCorrupt, script(), text("again"))
	h.check(h.session().Repair(t.Context()))
	model := script(say("Fine."))
	h.complete(model, text("again"))
	wantText(t, transcript(model), "heron")
	if _, err := os.Stat(h.stored("state.json.damaged")); err != nil {
		t.Errorf("the bad snapshot was not kept: %v", err)
	}
}
