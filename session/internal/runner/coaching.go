package runner

import (
	"context"

	"github.com/google/uuid"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/chain"
	"github.com/jinn/jinn/session/internal/coach"
	"github.com/jinn/jinn/session/internal/state"
	"github.com/jinn/jinn/tools"
)

// coaches reports whether a provider gets the view of package coach.
func (m *model) coaches(ctx context.Context, target chain.Target) bool {
	return coach.IsSmall(target.Parameters) && m.Tools.Surroundings(ctx).Files
}

// beginCoaching reads for a small model the files that its request is about,
// unless the goal has had that done.
func (m *model) beginCoaching(ctx context.Context) error {
	s := m.state()
	if s.Task.Coaching != nil {
		return nil
	}
	shown := m.readWhole(ctx, coach.Candidates(s.Task.Request(), s.Opening.Overview))
	if len(shown.Files) == 0 {
		shown.Files = m.readWhole(ctx, coach.Everything(s.Opening.Overview)).Files
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Its own word on the scope is not good enough to withhold these.
	if !s.Task.Policy().ReadOnly {
		m.briefer.disclose(ctx, workingTools...)
	}
	m.journal.Record(shown)
	return nil
}

// readWhole returns those of the files that the model could read whole, as far
// as they fit. It reads with the model's own authority, so what a policy or a
// hook keeps from the model is left out.
func (m *model) readWhole(ctx context.Context, paths []string) *event.FilesShown {
	shown := &event.FilesShown{}
	ctx = tools.As(tools.Restrict(ctx, tools.Policy{Untrusted: true}), tools.Caller{Session: m.journal.ID()})
	if !m.briefer.definition(tools.ReadFileTool).Builtin {
		return shown
	}
	room := coach.MaxShown
	for _, path := range paths {
		args := tools.ReadFileArgs{Path: path, LineNumbers: new(false), IncludeChecksum: true}
		res, err := m.Tools.Call(ctx, tools.Request{Tool: tools.ReadFileTool, Args: args})
		// A text that was cut, converted or redacted is not the file's.
		exact := err == nil && state.Hash(m.Archive.Secrets.Text(res.Text)) == res.Meta.Checksums[path]
		if exact && len(res.Text) <= room {
			shown.Files = append(shown.Files, event.ShownFile{Path: path, Text: res.Text, SHA256: res.Meta.SHA256})
			room -= len(res.Text)
		}
		if res.Code == tools.ErrFileNotFound {
			shown.Absent = append(shown.Absent, path)
		}
	}
	return shown
}

// coached returns req as a small model sees it, and the redraft that it asks
// for, if it does.
func (m *model) coached(req *provider.Request) (*provider.Request, *coach.Redraft) {
	s := m.state()
	goal := s.CoachedGoal()
	goal.Builtin = func(tool string) bool { return m.briefer.origin(tool) != event.FromHost }
	redraft := s.Task.Coaching.Redraft(goal, s.Seen)
	if redraft != nil && s.History.Offers(tools.WriteFileTool) && goal.Builtin(tools.WriteFileTool) {
		return redraft.View(req, goal), redraft
	}
	return s.Task.Coaching.View(req, goal), nil
}

// takeRedraft turns the reply to a redraft into the call that it stands for. One
// that holds no file is a remark, after which the model goes on.
func takeRedraft(e *event.ModelReplied, redraft *coach.Redraft) {
	e.Redraft = redraft.Path
	e.Broken = ""
	call, ok := redraft.Call(e.Message.Text)
	e.Interim = !ok
	e.Message.Calls = nil
	if ok {
		call.ID = uuid.NewString()
		e.Message = provider.Message{Role: provider.RoleAssistant, Calls: []provider.Call{call}}
	}
}

// guardOverwrite keeps a small model from replacing a file that it has not seen,
// or with a fragment. Another model is only warned: it has usually read the file
// with a command, and means what it writes.
func (e *env) guardOverwrite(call *tools.Call, edits []tools.Edit) error {
	s := e.state()
	if s.Task.Coaching == nil || call.Tool != tools.WriteFileTool {
		return nil
	}
	for _, edit := range edits {
		if len(edit.Before) > 0 && s.Seen[edit.Path] == "" {
			return &tools.Error{Code: tools.ErrAlreadyExists, Message: edit.Path + " exists, and you have not read it", Suggestion: "read it first"}
		}
		if s.Task.Coaching.IsFragment(edit) {
			return &tools.Error{Code: tools.ErrInvalidArgs, Message: "this would drop what " + edit.Path + " holds", Suggestion: "write the whole file, or use edit_file"}
		}
	}
	return nil
}
