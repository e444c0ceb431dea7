package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/journal"
	"github.com/jinn/jinn/session/internal/state"
	"github.com/jinn/jinn/tools"
)

// maxLoggedArgs is the most that ToolStarted repeats of a call's arguments.
const maxLoggedArgs = 2 << 10

// supervisor journals one of the model's calls, and all that it nests. It is
// the session's link in the dispatcher's chain.
type supervisor struct {
	*caller
	// owner is the id that the model's call has in the history.
	owner string
	// top is the dispatcher's id for that call, once it has started.
	top string
	// ownTool is set if that call is one of the session's own tools.
	ownTool bool
}

// Begin makes the intent durable, unless the call must not be made.
func (s *supervisor) Begin(ctx context.Context, call *tools.Call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.passesOver(call) {
		return nil
	}
	e := &event.ToolStarted{For: s.owner, Fingerprint: fingerprint(call), Origin: s.briefer.origin(call.Tool), DryRun: isDryRun(call)}
	if doubt, ok := s.state().Doubts[e.Fingerprint]; ok {
		if !s.state().MayRepeat(doubt) {
			return &tools.Error{
				Code: tools.ErrBlocked, Message: "not_run: an identical call ended in outcome_unknown, and may already have had its effect",
				Suggestion: "first look at the current state with a read-only call, and read its result",
			}
		}
		call.Key = doubt.Key
	}
	if changesUnseen(*call) && s.repeatsMark(call) {
		return errMark("this call")
	}
	e.Call = *call
	if len(call.Args) > maxLoggedArgs {
		e.Call.Args = nil
	}
	if s.top == "" {
		s.top = call.ID
		s.ownTool = e.Origin == event.FromSession
	}
	return s.journal.Commit(ctx, e)
}

// passesOver reports whether a call is the session's own business: one that it
// makes for itself, or a read by one of its own tools, which logs what it keeps.
func (s *supervisor) passesOver(call *tools.Call) bool {
	return call.ByRuntime || s.ownTool && call.ID != s.top && call.ReadOnly
}

// fingerprint is the same for calls that do the same.
func fingerprint(call *tools.Call) string {
	var shell tools.RunShellArgs
	if call.Tool == tools.RunShellTool && json.Unmarshal(call.Args, &shell) == nil && !shell.DryRun {
		return state.Hash(call.Tool, shell.Command, path.Clean(shell.Cwd))[:32]
	}
	return state.Hash(call.Tool, string(call.Args))[:32]
}

func isDryRun(call *tools.Call) bool {
	return call.Journaled && call.ReadOnly || gjson.GetBytes(call.Args, "dry_run").Bool()
}

// repeatsMark reports whether a call has the mark that the model was shown in
// place of a secret. What such a call writes cannot be seen beforehand.
func (s *supervisor) repeatsMark(call *tools.Call) bool {
	if !s.Archive.Secrets.Any() || !bytes.Contains(call.Args, []byte(journal.Mark)) {
		return false
	}
	return slices.ContainsFunc(s.state().History.Messages, func(m provider.Message) bool {
		return m.Role != provider.RoleAssistant && strings.Contains(m.Text, journal.Mark)
	})
}

func errMark(what string) error {
	return &tools.Error{
		Code:       tools.ErrBlocked,
		Message:    "blocked: " + journal.Mark + " stands for a secret that you cannot see, and " + what + " would put the mark in its place",
		Suggestion: "use edit_file on the lines around it, and leave that text as it is",
	}
}

// Review refuses edits that destroy a secret, or change a test that is known to
// have failed at the goal's start.
func (s *supervisor) Review(ctx context.Context, call *tools.Call, edits []tools.Edit) error {
	if call.ByRuntime {
		return nil
	}
	secrets, mark := s.Archive.Secrets, []byte(journal.Mark)
	for _, e := range edits {
		if secrets.Count(e.After) < secrets.Count(e.Before) && bytes.Count(e.After, mark) > bytes.Count(e.Before, mark) {
			return errMark("this edit of " + e.Path)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.guardOverwrite(call, edits); err != nil {
		return err
	}
	return s.family.guardTests(ctx, edits)
}

// End makes the result durable, even if ctx has ended.
func (s *supervisor) End(ctx context.Context, call *tools.Call, result *tools.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.passesOver(call) {
		return
	}
	e := &event.ToolFinished{For: s.owner, Tool: call.Tool, ID: call.ID, Nested: call.ID != s.top}
	waits := result.Meta.Suspension != nil
	interrupted := ctx.Err() != nil && !result.OK && !waits
	ctx, cancel := journal.Detach(ctx)
	defer cancel()

	isByproduct := noPath
	if !interrupted {
		e.Command, isByproduct = verify(s.Tools.Workspace(), result)
	}
	if !call.ReadOnly && !call.Composite {
		var err error
		e.Mark, err = s.changes.record(ctx, isByproduct, result.Meta.Changes)
		if err != nil {
			s.journal.Break(err) // the next run finds the call open, and looks again
		}
	}
	e.Result = *result
	switch {
	case !e.Nested && waits: // dispatch records the wait
		return
	case !e.Nested && call.Resumable && (interrupted || result.Code == yielded):
		s.journal.Record(&event.ToolYielded{For: s.owner})
		return
	case interrupted: // for the model, that is like a crash
		if outcome, err := s.outcome(ctx, s.owner, *call); err == nil {
			e.Result = outcome
			e.Result.Text = cmp.Or(outcome.Text, result.Text)
		}
	}
	s.briefer.followNotes(ctx, &result.Meta)
	e.Result = forLog(e.Result, maxResultText)
	if e.Nested {
		e.Result = forLog(e.Result, maxNestedText)
		e.Result.Images = nil
	}
	_ = s.journal.Commit(ctx, e) // a failure stays with the journal, and stops the next effect
}

// Seen returns the checksum that the model last saw for a file.
func (s *supervisor) Seen(path string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := s.state().Seen[path]
	return sum, sum != ""
}
