package state

import (
	"fmt"
	"strings"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/tools"
)

// A Wait is a suspended call. An approval, a question and a job all wait in
// this way: the call stays in its batch, the run stops, and a later run makes
// the call again with the Suspension, which by then has the answer.
type Wait struct {
	ID         string            `json:"id"`
	Suspension *tools.Suspension `json:"suspension"`
	Answered   bool              `json:"answered,omitempty"`
	// Text is the answer, if the wait was for one.
	Text string `json:"text,omitempty"`
}

// Pending returns the first wait that has no answer, or nil.
func (s *State) Pending() *Wait {
	if slot := s.waiting(); slot != nil {
		return slot.Wait
	}
	return nil
}

// waiting returns the slot of the pending wait, or nil.
func (s *State) waiting() *Slot {
	for i := range s.Batch {
		if slot := &s.Batch[i]; slot.Wait != nil && !slot.Wait.Answered {
			return slot
		}
	}
	return nil
}

// pendingEvent returns the event of the pending wait, or nil. It leaves out the
// Suspension, which only a run needs.
func (s *State) pendingEvent() event.Payload {
	slot := s.waiting()
	if slot == nil {
		return nil
	}
	return slot.Wait.event(event.Held{For: slot.Call.ID})
}

// Approval returns the pending wait if it is for an approval.
func (s *State) Approval() *event.ApprovalRequested {
	e, _ := s.pendingEvent().(*event.ApprovalRequested)
	return e
}

// Question returns the pending wait if it is for the user's answer.
func (s *State) Question() *event.QuestionAsked {
	e, _ := s.pendingEvent().(*event.QuestionAsked)
	return e
}

// Job returns the pending wait if it is for a job.
func (s *State) Job() *event.JobAwaited {
	e, _ := s.pendingEvent().(*event.JobAwaited)
	return e
}

//go:noinline
func (w *Wait) event(held event.Held) event.Payload {
	on := w.Suspension.Wait
	switch on.Kind {
	case tools.WaitApproval:
		return &event.ApprovalRequested{ID: w.ID, Call: on.Call, Reason: on.Reason, Diff: on.Diff, Held: held}
	case tools.WaitJob:
		return &event.JobAwaited{ID: w.ID, JobID: on.JobID, Until: on.Until, Held: held}
	}
	return &event.QuestionAsked{ID: w.ID, Question: on.Question, Options: on.Options, Held: held}
}

// Hold returns the event that suspends a call. slot is as it was before the call
// was made. Each wait gets an id of its own, so that an answer sent twice cannot
// serve the next one, but a wait that still has no answer keeps its id.
func (slot *Slot) Hold(suspension *tools.Suspension) event.Payload {
	wait := &Wait{ID: slot.Call.ID, Suspension: suspension}
	switch earlier := slot.Wait; {
	case earlier != nil && !earlier.Answered && earlier.Suspension.Same(suspension):
		wait.ID = earlier.ID
	case slot.Waits > 0:
		wait.ID = fmt.Sprintf("%s.%d", slot.Call.ID, slot.Waits)
	}
	return wait.event(event.Held{For: slot.Call.ID, Suspension: suspension})
}

func (s *State) held(id string, held event.Held) {
	s.close(held.For)
	if slot := s.Slot(held.For); slot != nil && held.Suspension != nil {
		slot.Wait = &Wait{ID: id, Suspension: held.Suspension}
		slot.Waits++
		slot.Asked = true
	}
}

func (s *State) answered(id string, answer tools.Answer, images []provider.Image) {
	for i := range s.Batch {
		slot := &s.Batch[i]
		if slot.Wait != nil && slot.Wait.ID == id {
			slot.Wait = &Wait{ID: id, Suspension: slot.Wait.Suspension.Answered(answer), Answered: true, Text: answer.Text}
			slot.Images = append(slot.Images, images...)
			if len(slot.Children) > 0 {
				slot.Relay = &Relay{Stamp: slot.Wait.Suspension.Wait.Stamp, Answer: answer}
			}
		}
	}
}

// stillWaits reports whether making the call again could not end its wait. An
// approval is tried once in each run, since the host may allow the call by now,
// and so is a job, which may have ended.
func (slot *Slot) stillWaits() bool {
	if slot.Wait == nil || slot.Wait.Answered {
		return false
	}
	return slot.Asked || slot.Wait.Suspension.Wait.Kind == tools.WaitQuestion
}

// stop pauses the goal for the wait.
func (w *Wait) stop() *event.Stopped {
	on := w.Suspension.Wait
	switch on.Kind {
	case tools.WaitApproval:
		return paused(event.ErrApprovalRequired, "%s %.500s needs approval: %s", on.Call.Tool, on.Call.Args, on.Reason)
	case tools.WaitJob:
		return paused(event.ErrWaiting, "waiting for %s to end", on.JobID)
	}
	return paused(event.ErrQuestion, "%s", strings.Join(append([]string{on.Question}, on.Options...), "\n- "))
}
