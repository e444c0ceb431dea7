package runner

import (
	"context"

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
	shown := &event.FilesShown{}
	if s.CoachedGoal().Start >= 0 { // else there is no message to show them in
		shown = m.filesToShow(ctx)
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

// filesToShow reads the files that the request names. If there are none, those of
// a tiny workspace stand in.
func (m *model) filesToShow(ctx context.Context) *event.FilesShown {
	s := m.state()
	request := s.Task.Request()
	shown := m.readWhole(ctx, coach.Candidates(request, s.Opening.Overview))
	if len(shown.Files) > 0 {
		return shown
	}
	shown.Unasked = true
	shown.Files = m.readWhole(ctx, coach.Everything(s.Opening.Overview)).Files
	if !s.Task.Terms.Demanding() {
		shown.Files = coach.Related(shown.Files, request)
	}
	return shown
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
		res, _ := m.Tools.Call(ctx, tools.Request{Tool: tools.ReadFileTool, Args: args})
		// A text that was cut, converted or redacted is not the file's.
		for _, text := range []string{res.Text, coach.BOM + res.Text} {
			if res.OK && len(text) <= room && state.Hash(m.Archive.Secrets.Text(text)) == res.Meta.Checksums[path] {
				shown.Files = append(shown.Files, event.ShownFile{Path: path, Text: text, SHA256: res.Meta.SHA256})
				room -= len(text)
			}
		}
		if res.Code == tools.ErrFileNotFound {
			shown.Absent = append(shown.Absent, path)
		}
	}
	return shown
}

// A view is how a request was put to a model. It is zero for the usual way.
type view struct {
	coached bool
	redraft *coach.Redraft
}

// coached returns req as a small model sees it.
func (m *model) coached(req *provider.Request) (*provider.Request, view) {
	s := m.state()
	goal := s.CoachedGoal()
	goal.Builtin = func(tool string) bool { return m.briefer.origin(tool) != event.FromHost }
	redraft := s.Task.Coaching.Redraft(goal, s.Seen)
	if redraft != nil && s.History.Offers(tools.WriteFileTool) && goal.Builtin(tools.WriteFileTool) {
		return redraft.View(req, goal), view{coached: true, redraft: redraft}
	}
	return s.Task.Coaching.View(req, goal), view{coached: true}
}

// amend turns the reply to a redraft into the call that it stands for. One that
// holds no file is a remark, after which the model goes on.
func (v view) amend(reply *chain.Reply) {
	if v.redraft == nil {
		return
	}
	call, ok := v.redraft.Call(reply.Message.Text)
	reply.Broken = ""
	reply.Interim = !ok
	reply.Message.Calls = nil
	if ok {
		reply.Message = provider.Message{Calls: []provider.Call{call}}
	}
}

// replied returns the event of a reply.
func (v view) replied(reply *chain.Reply) *event.ModelReplied {
	e := &event.ModelReplied{
		Provider: reply.Target.Info, Message: reply.Message, Usage: reply.Usage,
		Truncated: reply.Truncated, Interim: reply.Interim, Broken: reply.Broken, Coached: v.coached,
	}
	if v.redraft != nil {
		e.Redraft = v.redraft.Path
	}
	return e
}

// guardOverwrite keeps a small model from replacing a file that it has not seen,
// or with a fragment. Another model is only warned: it has usually read the file
// with a command, and means what it writes.
func (e *env) guardOverwrite(call *tools.Call, edits []tools.Edit) error {
	s := e.state()
	if !s.Task.Coaching.Active() || call.Tool != tools.WriteFileTool {
		return nil
	}
	for _, edit := range edits {
		if len(edit.Before) > 0 && s.Seen[edit.Path] == "" {
			return &tools.Error{Code: tools.ErrAlreadyExists, Message: edit.Path + " exists, and you have not read it", Suggestion: "read it first"}
		}
		change, touched := s.Task.Ledger.Files[edit.Path]
		isOwn := touched && change.Before == ""
		// A redraft has been held against the file as it first was.
		if !isOwn && !s.Task.Coaching.Drafted && coach.IsFragment(string(edit.Before), string(edit.After)) {
			return &tools.Error{Code: tools.ErrInvalidArgs, Message: "this would drop what " + edit.Path + " holds", Suggestion: "write the whole file, or use edit_file"}
		}
	}
	return nil
}
