package state

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/coach"
	"github.com/jinn/jinn/session/internal/evidence"
	"github.com/jinn/jinn/session/internal/history"
	"github.com/jinn/jinn/session/internal/lists"
	"github.com/jinn/jinn/session/internal/research"
	"github.com/jinn/jinn/tools"
)

// maxTexts is how many requests of an unfinished task its successor keeps.
const maxTexts = 8

// A Task is what the current revision asks for, and how far it has got.
type Task struct {
	Text string `json:"text"`
	// Earlier are the unfinished requests that this one continues, and Steering
	// the messages that have come since. Previous is the last finished one.
	Earlier  []string `json:"earlier,omitempty"`
	Steering []string `json:"steering,omitempty"`
	Previous string   `json:"previous,omitempty"`
	Canceled bool     `json:"canceled,omitempty"`
	// Words is the last thing that the model has said.
	Words string `json:"words,omitempty"`
	// Progress is the model's own list of steps. No judgement reads it.
	Progress []event.ProgressItem `json:"progress,omitempty"`

	Terms    evidence.Terms  `json:"terms,omitzero"`
	Settings event.Settings  `json:"settings,omitzero"`
	Ledger   evidence.Ledger `json:"ledger,omitzero"`
	// Eager is set if the scope is to be declared before work starts, which it
	// is when the host has stated nothing that the request must prove.
	Eager bool `json:"eager,omitempty"`

	Skills *event.SkillsSelected `json:"skills,omitempty"`
	// Research stays with the goal, and with the next if that needs none of its own.
	Research *research.Work `json:"research,omitempty"`
	// Route is the last hand-off, if there was one.
	Route     *event.HandedOff `json:"route,omitempty"`
	Rebounded bool             `json:"rebounded,omitempty"`
	Chances   Chances          `json:"chances,omitzero"`
	// Coaching is nil until a small model works on the task.
	Coaching *coach.Notes `json:"coaching,omitempty"`
}

// Policy is what the model's calls are held to.
func (t *Task) Policy() tools.Policy {
	return t.Settings.Policy.And(tools.Policy{ReadOnly: t.Terms.ReadOnly, Tools: t.Settings.Tools})
}

// Texts returns what the user has said for this task: the first request, which
// usually says what the work is, and the last few.
func (t *Task) Texts() []string {
	texts := slices.Concat(t.Earlier, []string{t.Text}, t.Steering)
	if len(texts) > maxTexts {
		texts = slices.Delete(texts, 1, len(texts)-maxTexts+1)
	}
	return texts
}

func (t *Task) noteWords(text string) {
	if strings.TrimSpace(text) != "" {
		t.Words = history.Clip(text, 16<<10)
	}
}

// steer adds a message of the user's to the task.
func (t *Task) steer(text string) {
	t.Steering = append(t.Steering, text)
	t.Terms.Undeclared = append(t.Terms.Undeclared, text)
	t.Chances = Chances{}
}

// successor returns the task of the revision that e starts. What an unfinished
// task owes, and what it has proved, carry over.
func (t *Task) successor(e *event.Requested, unfinished bool, queued []string) Task {
	next := Task{Text: e.Text, Ledger: evidence.NewLedger(e.Mark)}
	switch {
	case e.Withdraw:
		queued = nil
	case e.Aside:
		next.Settings = t.Settings
	case unfinished:
		next.Earlier = t.Texts()
		next.Settings = t.Settings
		next.Ledger = t.Ledger
		next.Progress = t.Progress
		next.Research = t.Research
		// Leave and limits are given to one request, and do not pass to the next.
		next.Terms = t.Terms
		next.Terms.Scoped = false
		next.Terms.ReadOnly = false
		next.Terms.AllowTestEdits = false
		next.Terms.AnswerSchema = nil
		if t.Terms.Scoped {
			next.Terms.Undeclared = nil
		}
	default:
		next.Previous = history.Clip(t.Text, 1<<10)
		if t.Terms.Needs(event.NeedResearch) {
			next.Research = t.Research
		}
	}
	if e.FollowUp {
		next.Settings = t.Settings
		next.Canceled = t.Canceled
		next.Terms.ReadOnly = t.Terms.ReadOnly
		next.Terms.AllowTestEdits = t.Terms.AllowTestEdits
	}
	if e.Scope != nil && slices.Contains(e.Scope.Needs, event.NeedResearch) {
		next.newResearch()
	}
	next.Earlier = append(next.Earlier, queued...)
	next.Terms.Undeclared = slices.Concat(next.Terms.Undeclared, queued, []string{e.Text})
	next.Terms.Scoped = e.Scope != nil || e.ReadOnly || next.Terms.ReadOnly
	next.Eager = !next.Terms.Scoped && len(e.Checks) == 0
	return next
}

// addTerms adds what a request states to what the task has. A setting that it
// states replaces the task's, except that a policy can only narrow.
func (t *Task) addTerms(e *event.Requested) {
	terms := &t.Terms
	terms.Checks = lists.Union(terms.Checks, e.Checks...)
	addScope(&terms.Stated, e.Scope)
	terms.ReadOnly = terms.ReadOnly || e.ReadOnly
	terms.AllowTestEdits = terms.AllowTestEdits || e.AllowTestEdits
	if e.AnswerSchema != nil {
		terms.AnswerSchema = e.AnswerSchema
	}

	settings := &t.Settings
	if e.Settings.Tools != nil {
		settings.Tools = e.Settings.Tools
	}
	if e.Settings.Provider != "" && e.Settings.Provider != settings.Provider {
		settings.Provider = e.Settings.Provider
		t.Route = nil
	}
	settings.Instructions = cmp.Or(e.Settings.Instructions, settings.Instructions)
	settings.Params = e.Settings.Params.Or(settings.Params)
	settings.Policy = settings.Policy.And(e.Settings.Policy)
}

func addScope(to, more *event.Scope) {
	if more != nil {
		to.Needs = lists.Union(to.Needs, more.Needs...)
		to.Paths = lists.Union(to.Paths, more.Paths...)
	}
}

// tightenedBy reports whether e asks for proof that the task does not ask for yet.
func (t *Task) tightenedBy(e *event.Requested) bool {
	terms := &t.Terms
	newSchema := e.AnswerSchema != nil && !bytes.Equal(e.AnswerSchema, terms.AnswerSchema)
	widerScope := e.Scope != nil && (lists.Adds(terms.Stated.Needs, e.Scope.Needs) || lists.Adds(terms.Stated.Paths, e.Scope.Paths))
	return lists.Adds(terms.Checks, e.Checks) || newSchema || widerScope
}

// declared takes a model's reading of the request. It never loosens what the
// host has stated.
func (s *State) declared(d *event.Declaration) {
	t, terms := &s.Task, &s.Task.Terms
	terms.Undeclared = nil
	s.Briefed = false
	if d == nil {
		terms.Unscoped = !terms.Scoped
		return
	}
	terms.EditTests = terms.EditTests || d.EditTests
	if terms.Scoped {
		return
	}
	if d.Withdraws {
		t.withdraw()
	}
	if slices.Contains(d.Needs, event.NeedResearch) {
		t.newResearch()
	}
	addScope(&terms.Declared, &d.Scope)
	if s.Proposal != nil && len(d.Paths) > 0 {
		s.Proposal.Findings.Survey = nil // it did not look for these paths
	}
}

// withdraw drops what the model declared for the earlier requests. While the
// host's terms stand, so does the record of what was done under them.
func (t *Task) withdraw() {
	t.Terms.Declared = event.Scope{}
	t.Terms.Unscoped = false
	t.Earlier = nil
	t.Progress = nil
	t.Research = nil
	if !t.Terms.Demanding() {
		t.Ledger = evidence.NewLedger(t.Ledger.Mark)
	}
}

// newResearch forgets an earlier research, for a request that needs its own.
func (t *Task) newResearch() {
	if t.Research != nil && t.Research.Saved {
		t.Research = nil
	}
	t.Ledger.ForgetResearch()
}

func (t *Task) researched(e *event.Researched) {
	if e.Stage == research.Start {
		t.Research = &research.Work{Question: e.Question, Depth: e.Depth, Path: e.Path}
	}
	w := t.Research
	if w == nil {
		return
	}
	switch e.Stage {
	case research.Plan, research.Gaps:
		w.Queries = append(w.Queries, e.Items...)
		w.Passes++
	case research.Search:
		w.Found = append(w.Found, e.Items)
	case research.Read:
		w.Sources = append(w.Sources, research.Source{URL: e.Items[0], Text: e.Text})
	case research.Extract:
		w.Last().Text = ""
		w.Last().Quotes = e.Items
	case research.Write:
		w.Report = e.Text
	case research.Save:
		w.Path = e.Path
		w.Saved = true
		t.Ledger.NoteResearch(w.Question, w.Path)
	}
}
