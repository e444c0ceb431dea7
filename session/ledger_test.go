package session_test

import (
	"os/exec"
	"testing"

	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

func TestOnlyAPushThatIsSeenToSucceedIsAPublication(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("no git")
	}
	// The remote is a folder in the workspace, and "absent" is none.
	const setup = "git init -q . && git init -q --bare remote && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a; "
	for push, want := range map[string]session.Reason{
		"git push remote HEAD":                              session.ReasonCompleted,
		"rm -rf build && git push remote HEAD && echo done": session.ReasonCompleted,
		"set -o pipefail; git push remote HEAD 2>&1 | tail": session.ReasonCompleted,
		"git push absent HEAD":                              session.ErrMissingEvidence,
		"git push absent HEAD 2>&1 | tail -5":               session.ErrMissingEvidence,
		"git push absent HEAD || true":                      session.ErrMissingEvidence,
		"git push absent HEAD; echo done":                   session.ErrMissingEvidence,
		"echo $(git push absent HEAD)":                      session.ErrMissingEvidence,
		"true || git push remote HEAD":                      session.ErrMissingEvidence,
	} {
		t.Run(push, func(t *testing.T) {
			model := script(call("run_shell", tools.RunShellArgs{Command: setup + push, Force: true}), say("Pushed."), say("Pushed."))
			newHost(t, answering(tools.Allow)).run(want, model, session.Request{Text: "Push.", Scope: &session.Scope{Needs: []session.Need{session.NeedExternal}}})
		})
	}
}

func TestNewTermsOnACompletedGoalAreNotAssumed(t *testing.T) {
	for name, c := range map[string]struct {
		req  session.Request
		want session.Reason
	}{
		"need":   {session.Request{Scope: &session.Scope{Needs: []session.Need{session.NeedFile}}}, session.ErrMissingEvidence},
		"path":   {session.Request{Scope: &session.Scope{Paths: []string{"f"}}}, session.ErrMissingEvidence},
		"answer": {session.Request{Answer: session.AnswerOf[int]()}, session.ErrInvalidAnswer},
		"none":   {session.Request{Scope: &session.Scope{}}, session.ReasonCompleted},
	} {
		t.Run(name, func(t *testing.T) {
			h, model := newHost(t), providertest.Loop(say("Done."))
			h.complete(model, text("Go."))
			h.run(c.want, model, c.req)
		})
	}
}
