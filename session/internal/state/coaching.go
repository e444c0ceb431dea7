package state

import (
	"slices"
	"strings"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/coach"
	"github.com/jinn/jinn/session/internal/history"
	"github.com/jinn/jinn/session/internal/lists"
)

func (s *State) filesShown(e *event.FilesShown) {
	s.Task.Coaching = coach.NewNotes(e)
	for _, file := range e.Files {
		lists.Put(&s.Seen, file.Path, file.SHA256)
	}
}

// Request is all that the user has said for the task.
func (t *Task) Request() string { return strings.Join(t.Texts(), "\n") }

// CoachedGoal describes the goal to package coach, all but its Builtin.
func (s *State) CoachedGoal() coach.Goal {
	t := &s.Task
	goal := coach.Goal{
		Request:      t.Request(),
		NeedsFile:    t.Terms.Needs(event.NeedFile),
		Instructions: strings.TrimPrefix(s.History.System, history.System(s.Surroundings, *s.Opening)),
		Start:        -1,
		Chosen: func(tool string) bool {
			return slices.Contains(t.Settings.Tools, tool) || slices.Contains(t.Terms.Checks, event.Requirement{Kind: event.ToolSucceeded, Target: tool})
		},
	}
	if s.Opening.Overview != nil {
		goal.Entries = s.Opening.Overview.Entries
	}
	start := s.History.GoalStart
	if start < len(s.History.Messages) && strings.HasPrefix(s.History.Messages[start].Text, t.Text) {
		// The runtime runs the host's commands itself, and a small model that is
		// told of one takes it for the task.
		brief := Task{Terms: t.Terms}
		brief.Terms.Checks = slices.DeleteFunc(slices.Clone(t.Terms.Checks), func(q event.Requirement) bool { return q.Kind == event.CommandPasses })
		goal.Start = start
		goal.Statement = strings.Replace(s.History.Messages[start].Text, t.termsNote(), brief.termsNote(), 1)
	}
	return goal
}
