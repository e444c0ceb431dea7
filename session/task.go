package session

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/internal/research"
)

// task is what the current revision asks for, and how far it has got.
type task struct {
	Text string `json:"text"`
	// Earlier are the unfinished requests that this one continues, and Steering
	// the messages that have come since. Previous is the last finished one.
	Earlier  []string `json:"earlier,omitempty"`
	Steering []string `json:"steering,omitempty"`
	Previous string   `json:"previous,omitempty"`
	Canceled bool     `json:"canceled,omitempty"`
	// Queued are the messages that came with no goal to steer. They belong to the next.
	Queued []string `json:"queued,omitempty"`

	// These are the host's terms. Hosted is set if they include the scope.
	Checks         []Requirement   `json:"checks,omitempty"`
	Stated         Scope           `json:"stated"`
	ReadOnly       bool            `json:"readOnly,omitempty"`
	AllowTestEdits bool            `json:"allowTestEdits,omitempty"`
	AnswerSchema   json.RawMessage `json:"answerSchema,omitempty"`
	Hosted         bool            `json:"hosted,omitempty"`

	// These are what the model declared. Undeclared has the texts that it has
	// yet to read, and Unscoped is set if it could not.
	Scope      Scope    `json:"scope"`
	EditTests  bool     `json:"editTests,omitempty"`
	Undeclared []string `json:"undeclared,omitempty"`
	Unscoped   bool     `json:"unscoped,omitempty"`

	Skills *SkillsSelected `json:"skills,omitempty"`
	// Research stays with the goal, and with the next if that needs none of its own.
	Research *research.Work `json:"research,omitempty"`
	Ledger   ledger         `json:"ledger"`
	// Route is the last hand-off, if there was one.
	Route     *HandedOff `json:"route,omitempty"`
	Rebounded bool       `json:"rebounded,omitempty"`
	chances
}

// chances counts what a model has got wrong since it was last given a fresh start.
type chances struct {
	Nudges     map[Reason]int `json:"nudges,omitempty"`
	Weakenings int            `json:"weakenings,omitempty"`
	// Recent and Malformed are what the loop guard knows of the last steps.
	Recent    []string `json:"recent,omitempty"`
	Malformed int      `json:"malformed,omitempty"`
}

type pastRequest struct {
	Hash string `json:"hash"`
	// End is the last event before a later request, or 0 for the newest.
	End int64 `json:"end,omitempty"`
}

func (e *Requested) apply(s *state, at time.Time) {
	reason := Reason("resumed")
	if e.Text != "" {
		reason = "requested"
		s.noteRequest(e)
		s.Goal.revise(e.Text, at)
		s.Task = s.Task.successor(e, s.Goal.Status == Completed, at)
	}
	t := &s.Task
	checks := len(t.Checks)
	t.Checks = union(t.Checks, e.Checks...)
	t.Stated.add(e.Scope)
	t.ReadOnly, t.AllowTestEdits = t.ReadOnly || e.ReadOnly, t.AllowTestEdits || e.AllowTestEdits
	if e.AnswerSchema != nil {
		t.AnswerSchema = e.AnswerSchema
	}
	switch n := len(s.Messages); {
	case e.Text != "":
		if t.Hosted = e.hosted() || t.ReadOnly; !t.Hosted {
			t.Undeclared = append(t.Undeclared, e.Text)
		}
		s.say(e.Text+t.terms(), e.Images...)
	case s.Goal.Status == Completed: // its answer is judged again, by new terms
		s.Proposal = &proposal{Claimed: Claimed{Answer: s.Stop.Text}}
	case s.Proposal == nil && len(s.Batch) == 0 && n > 0 && (s.Messages[n-1].Role == provider.RoleAssistant || len(t.Checks) > checks):
		s.say(carryOn(s.Stop) + t.terms())
	}
	s.Stop = nil
	s.Goal.move(Active, reason, at)
}

// hosted reports whether the host has stated what the request must prove.
func (e *Requested) hosted() bool { return len(e.Checks) > 0 || e.Scope != nil || e.ReadOnly }

// tightenedBy reports whether e asks for proof that the task does not ask for yet.
func (t *task) tightenedBy(e *Requested) bool {
	return adds(t.Checks, e.Checks) || e.AnswerSchema != nil && !bytes.Equal(e.AnswerSchema, t.AnswerSchema) ||
		e.Scope != nil && (adds(t.Stated.Needs, e.Scope.Needs) || adds(t.Stated.Paths, e.Scope.Paths))
}

func adds[T comparable](list, items []T) bool {
	return slices.ContainsFunc(items, func(item T) bool { return !slices.Contains(list, item) })
}

// successor returns the next revision's task. What an unfinished one owes, and
// what it has proved, carry over.
func (t *task) successor(e *Requested, completed bool, at time.Time) task {
	next := task{Text: e.Text, Ledger: ledger{Since: at}}
	switch {
	case completed:
		next.Previous = clip(t.Text, 1<<10)
	case t.Text != "" && !e.Withdraw:
		next.Earlier, next.Checks, next.Stated, next.Ledger = t.unfinished(), t.Checks, t.Stated, t.Ledger
		next.Scope, next.Undeclared, next.Unscoped, next.EditTests = t.Scope, t.Undeclared, t.Unscoped, t.EditTests
	}
	if !e.Withdraw {
		if next.Earlier = append(next.Earlier, t.Queued...); !e.hosted() {
			next.Undeclared = append(next.Undeclared, t.Queued...)
		}
	}
	if !e.Withdraw && (!completed || t.needs(NeedResearch)) {
		next.Research = t.Research
	}
	if e.Scope != nil && slices.Contains(e.Scope.Needs, NeedResearch) {
		next.newResearch()
	}
	if e.FollowUp {
		next.ReadOnly, next.AllowTestEdits, next.Canceled = t.ReadOnly, t.AllowTestEdits, t.Canceled
	}
	return next
}

// unfinished returns the task's texts for its successor: the first, which
// usually says what the work is, and the last few.
func (t *task) unfinished() []string {
	texts := slices.Concat(t.Earlier, []string{t.Text}, t.Steering)
	if len(texts) > 8 {
		texts = slices.Delete(texts, 1, len(texts)-7)
	}
	return texts
}

func (s *state) noteRequest(e *Requested) {
	if e.FollowUp {
		s.FollowUps = s.FollowUps[min(1, len(s.FollowUps)):]
		return
	}
	if last, ok := s.Requests[s.LastRequest]; ok {
		last.End = s.Seq - 1
		s.Requests[s.LastRequest] = last
	}
	if s.LastRequest = e.RequestID; e.RequestID != "" {
		put(&s.Requests, e.RequestID, pastRequest{Hash: hash(e.Text)})
	}
}
