package session

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"strings"
	"time"

	"github.com/jinn/jinn/session/internal/verify"
	"github.com/jinn/jinn/tools"
)

const (
	// maxResultText keeps one tool from filling the model's context.
	maxResultText = 192 << 10
	// maxLoggedArgs is the most that ToolStarted repeats of a call's arguments.
	maxLoggedArgs = 2 << 10
)

// supervisor journals one of the model's calls, and all that it nests.
type supervisor struct {
	*run
	owner   string
	started bool
	// nested is set if the session makes the calls, as part of the owner.
	nested bool
}

// fingerprint is the same for calls that do the same.
func fingerprint(call *tools.Call) string {
	var shell tools.RunShellArgs
	if call.Tool == "run_shell" && json.Unmarshal(call.Args, &shell) == nil && !shell.DryRun {
		return hash(call.Tool, shell.Command, path.Clean(shell.Cwd))[:32]
	}
	return hash(call.Tool, string(call.Args))[:32]
}

func (s *supervisor) Begin(ctx context.Context, call *tools.Call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nested {
		call.Parent = s.owner
	}
	e := &ToolStarted{For: s.owner, Fingerprint: fingerprint(call)}
	if doubt, ok := s.state.Doubts[e.Fingerprint]; ok {
		if call.Key = doubt.Key; doubt.LookedAt == 0 || doubt.LookedAt == s.state.Steps {
			return &tools.Error{
				Code: tools.ErrBlocked, Message: "not_run: an identical call ended in outcome_unknown, and may already have had its effect",
				Suggestion: "first look at the current state with a read-only call, and read its result",
			}
		}
	}
	if s.watched(call) && s.view.files == nil {
		if _, err := s.survey(ctx, time.Time{}, ByOutside); err != nil {
			return err
		}
	}
	if e.Call = *call; len(call.Args) > maxLoggedArgs {
		e.Call.Args = nil
	}
	s.started = true
	return s.commit(ctx, e)
}

func (s *supervisor) End(ctx context.Context, call *tools.Call, result *tools.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	interrupted := ctx.Err() != nil && !result.OK
	ctx, cancel := detach(ctx)
	defer cancel()
	changed := s.watched(call) && s.noteChanges(ctx, result)
	e := &ToolFinished{For: s.owner, Tool: call.Tool, ID: call.ID, Nested: call.Parent != ""}
	if !interrupted {
		e.Command = s.verifyCall(ctx, call, result, changed)
	}
	if e.Result = *result; interrupted { // for the model, that is like a crash
		if outcome, err := s.outcome(ctx, s.owner, *call); err == nil {
			e.Result, e.Result.Text = outcome, cmp.Or(outcome.Text, result.Text)
		}
	}
	limit := maxResultText
	if e.Nested {
		limit = 2 << 10 // the enclosing call's result has it
	}
	e.Result.Text, e.Result.Meta.PlanRun = clip(e.Result.Text, limit), nil
	e.Result.Error, e.Result.Meta.Diff = clip(e.Result.Error, limit), clip(e.Result.Meta.Diff, 64<<10)
	_ = s.commit(ctx, e) // a failure stays in s.broken, and stops the next effect
}

// noteChanges records what a call did to the workspace, and tells the model if
// that weakened tests.
func (s *supervisor) noteChanges(ctx context.Context, result *tools.Result) (changed bool) {
	by := ByAgent
	if script := verify.Parse(result.Meta.Command, s.tools.Workspace(), result.Meta.Cwd); len(script.Steps) > 0 && !script.Works {
		by = ByCheck
	}
	if len(s.state.Open) == 0 { // the log is broken
		return false
	}
	paths, err := s.survey(ctx, s.state.Open[0].At, by)
	if err != nil {
		s.broken = err // the next run finds the call open, and looks again
	}
	if problems, _ := s.weakenedOnDisk(paths); len(problems) > 0 {
		s.record(&Weakened{Problems: problems})
		result.Text += "\n" + runtimeNote("Rejected: the request does not ask to change existing tests, and this did. The task cannot complete until you put them back. %s", clip(strings.Join(problems, "; "), 2<<10))
	}
	return by == ByAgent && len(paths) > 0
}

func (s *supervisor) Seen(path string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum, ok := s.state.Seen[path]
	return sum, ok && sum != ""
}
