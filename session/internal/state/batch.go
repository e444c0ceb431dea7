package state

import (
	"slices"
	"strings"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/history"
	"github.com/jinn/jinn/session/internal/lists"
	"github.com/jinn/jinn/tools"
)

// A Slot is one call of the model's last reply, on its way to a result.
type Slot struct {
	Call provider.Call `json:"call"`
	// Result is nil until the call has one.
	Result *provider.Message `json:"result,omitempty"`
	// Truncated is set if the output limit cut the reply, and Redacted if the
	// call's arguments are not logged as they were sent.
	Truncated bool `json:"truncated,omitempty"`
	Redacted  bool `json:"redacted,omitempty"`
	// Done lists the nested operations that have had effects.
	Done []string `json:"done,omitempty"`

	// Wait is set while the call is suspended, and Waits counts how often it has
	// been. Asked is set once this run has seen that it still has to wait.
	Wait  *Wait `json:"wait,omitempty"`
	Waits int   `json:"waits,omitempty"`
	Asked bool  `json:"asked,omitempty"`
	// Images came with the answer to its question.
	Images []provider.Image `json:"images,omitempty"`
	// Yielded is set if the call keeps its own progress, and is to be made again.
	Yielded bool `json:"yielded,omitempty"`
	// Children are the sessions that it has delegated to, and Relay the last
	// answer to a wait of theirs.
	Children []Child `json:"children,omitempty"`
	Relay    *Relay  `json:"relay,omitempty"`
	// Disowned is set if its children cannot carry on, so it must not be made again.
	Disowned bool `json:"disowned,omitempty"`

	Trace Trace `json:"trace,omitzero"`
}

func newSlot(call provider.Call, reply *event.ModelReplied) Slot {
	return Slot{Call: call, Truncated: reply.Truncated, Redacted: slices.Contains(reply.Redacted, call.ID)}
}

// Slot returns the slot of a call of the batch, or nil.
//
//go:noinline
func (s *State) Slot(id string) *Slot {
	i := slices.IndexFunc(s.Batch, func(slot Slot) bool { return slot.Call.ID == id })
	if i < 0 {
		return nil
	}
	return &s.Batch[i]
}

// unanswered returns the calls of the batch that have no result yet.
func (s *State) unanswered() []Slot {
	var slots []Slot
	for _, slot := range s.Batch {
		if slot.Result == nil {
			slots = append(slots, slot)
		}
	}
	return slots
}

// Suspended reports whether the batch is held up by a call that can go on later.
func (s *State) Suspended() bool {
	return slices.ContainsFunc(s.unanswered(), func(slot Slot) bool { return slot.Wait != nil || slot.Yielded })
}

// Skip returns the events that close each call of the batch that has no result.
func (s *State) Skip(why, next string) []event.Payload {
	var events []event.Payload
	for _, slot := range s.unanswered() {
		result := NotRun(why, next)
		if len(slot.Done) > 0 {
			result = slot.CutShort(why)
		}
		if slot.Wait != nil && slot.Wait.Text != "" { // the call has not heard it, but the model must
			result.Text = "The user had answered: " + slot.Wait.Text
		}
		events = append(events, &event.ToolFinished{For: slot.Call.ID, Tool: slot.Call.Name, Result: result})
	}
	return events
}

// SendAgain is the advice for a call that was not run through no fault of its own.
const SendAgain = "send it again if it is still needed"

// NotRun is the result of a call that certainly had no effect.
func NotRun(why, next string) tools.Result {
	return tools.Failure(&tools.Error{Code: event.NotRun, Message: "not run: " + why, Suggestion: next})
}

// CutShort is the result of a call that ended after some of its operations.
func (slot *Slot) CutShort(why string) tools.Result {
	return tools.Failure(&tools.Error{
		Code:       event.OutcomeUnknown,
		Message:    why + ", in the middle of this call. These of its operations had started, and no other did:\n" + strings.Join(slot.Done, "\n"),
		Suggestion: "look at the current state, then do only what is left",
	})
}

func (s *State) toolStarted(e *event.ToolStarted) {
	s.Open = append(s.Open, *e)
	s.Goal.extendPlan(e.Fingerprint)
	// An answer is used up now, so a crash cannot make it serve twice.
	if slot := s.Slot(e.For); slot != nil {
		slot.Wait = nil
		slot.Yielded = false
	}
}

// close removes the open calls of one call of the model's.
func (s *State) close(owner string) {
	s.Open = slices.DeleteFunc(s.Open, func(open event.ToolStarted) bool { return open.For == owner })
}

func (s *State) toolYielded(e *event.ToolYielded) {
	s.close(e.For)
	if slot := s.Slot(e.For); slot != nil {
		slot.Yielded = true
	}
}

func (s *State) toolFinished(e *event.ToolFinished) {
	var started *event.ToolStarted
	if i := slices.IndexFunc(s.Open, func(open event.ToolStarted) bool { return open.Call.ID == e.ID }); i >= 0 {
		started = new(s.Open[i])
		s.Open = slices.Delete(s.Open, i, i+1)
		s.noteDoubt(started, e.Result)
	}
	s.noteSeen(e)
	s.Task.Ledger.NoteResult(started, e)

	slot := s.Slot(e.For)
	switch {
	case slot == nil:
	case !e.Nested:
		s.Task.Coaching.NoteResult(slot.Call, e.Result)
		slot.finish(e.Result)
		s.closeBatch()
	case started != nil && hadEffect(started.Call, e.Result):
		slot.Done = append(slot.Done, history.Operation(started.Call, e.Result))
	}
}

func hadEffect(call tools.Call, result tools.Result) bool {
	idle := result.Code == event.NotRun || result.Code == tools.ErrApprovalRequired || result.Code == tools.ErrWaiting
	return !call.ReadOnly && !call.Composite && !idle
}

func (slot *Slot) finish(result tools.Result) {
	message := history.ToolMessage(slot.Call.ID, result)
	message.Images = slices.Concat(message.Images, slot.Images)
	slot.Result = &message
	slot.Wait = nil
	slot.Trace = traceOf(slot, result)
}

// closeBatch moves the batch into the history, once each call has its result.
func (s *State) closeBatch() {
	if len(s.unanswered()) > 0 {
		return
	}
	s.Task.Chances.noteBatch(s.Batch)
	for _, slot := range s.Batch {
		s.History.Messages = append(s.History.Messages, *slot.Result)
	}
	s.Batch = nil
}

// A Doubt is a call whose outcome is unknown. An identical one is refused until
// the model has looked at something, and then gets the same idempotency key.
type Doubt struct {
	Key  string `json:"key"`
	What string `json:"what"`
	// LookedAt is the step in which the model made a read-only call.
	LookedAt int `json:"lookedAt,omitempty"`
}

// MayRepeat reports whether the model has read the result of a look since d arose.
func (s *State) MayRepeat(d Doubt) bool { return d.LookedAt != 0 && d.LookedAt < s.Total.Steps }

func (s *State) noteDoubt(started *event.ToolStarted, result tools.Result) {
	switch {
	case result.Code == event.OutcomeUnknown:
		lists.Put(&s.Doubts, started.Fingerprint, Doubt{Key: started.Call.Key, What: history.Operation(started.Call, result)})
	case result.Code == event.NotRun, started.Origin == event.FromSession:
	case started.Call.ReadOnly:
		for fingerprint, d := range s.Doubts {
			if d.LookedAt == 0 {
				d.LookedAt = s.Total.Steps
				s.Doubts[fingerprint] = d
			}
		}
	case result.OK:
		delete(s.Doubts, started.Fingerprint)
	}
}

// noteSeen follows what the model knows of each file. An edit of a file that
// someone else had changed does not tell it about their change.
func (s *State) noteSeen(e *event.ToolFinished) {
	meta := &e.Result.Meta
	if len(meta.Changes) == 0 {
		for path, sum := range meta.Checksums {
			lists.Put(&s.Seen, path, sum)
		}
	}
	for _, c := range meta.Changes {
		if c.After == "" {
			delete(s.Seen, c.Path)
		} else if s.Seen[c.Path] == c.Before || e.Tool == tools.WriteFileTool {
			lists.Put(&s.Seen, c.Path, c.After)
		}
	}
}

// followOwnChanges lets the model know a file that its own command has changed.
func (s *State) followOwnChanges(e *event.FilesChanged) {
	if e.By != event.ByAgent && e.By != event.ByCheck {
		return
	}
	for _, c := range e.Changes {
		if seen, ok := s.Seen[c.Path]; ok && seen == c.Before {
			s.Seen[c.Path] = c.After
		}
	}
}
