package session

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

// A Message steers a session from outside, through its durable inbox. The
// runner takes it before a model step, after a tool call, or before accepting
// completion. If nothing runs, it waits for the next Resume.
type Message struct {
	// ID, if set, makes the message safe to queue again: a session hears each id once.
	ID   string `json:"id,omitempty"`
	Text string `json:"text,omitempty"`
	// AfterFinish holds the text until the current goal is completed. It then
	// becomes the next revision, in the same run.
	AfterFinish bool `json:"afterFinish,omitempty"`
	// Cancel pauses the current goal. It comes with no text.
	Cancel bool `json:"cancel,omitempty"`
}

type storedMessage struct {
	Version int `json:"v"`
	Message
}

// Queue adds a message to the inbox, and returns once it is durable. It works
// from any process, whether or not the session is running.
func (s *Session) Queue(ctx context.Context, m Message) error {
	if (strings.TrimSpace(m.Text) == "") != m.Cancel || m.Cancel && m.AfterFinish || len(m.Text) > maxText || len(m.ID) > 256 {
		return errorf(ErrInvalidRequest, "a message is either a cancel or a text of up to %d bytes, and its id has up to 256", maxText)
	}
	if _, err := s.m.stat(ctx, s.id); err != nil {
		return err
	}
	m.Text = s.m.scrubText(m.Text)
	data, _ := marshal(storedMessage{formatVersion, m}) // plain fields
	return storeError(s.m.store.Enqueue(ctx, s.id, data))
}

// Delivered is a message taken from the inbox. Each is delivered once.
type Delivered struct {
	// Number is the message's place in the inbox.
	Number int64 `json:"number"`
	// Repeat is set if the id had come before. The message then has no effect.
	Repeat bool `json:"repeat,omitempty"`
	Message
}

// Type implements [Payload].
func (*Delivered) Type() string { return "delivered" }

func (e *Delivered) apply(s *state, _ time.Time) {
	if e.ID != "" {
		put(&s.Heard, e.ID, true)
	}
	open := s.Goal.Revision > 0 && s.Goal.Status != Completed
	switch s.InboxSeen = e.Number; {
	case e.Repeat:
	case e.Cancel:
		s.Task.Canceled = open || len(s.FollowUps) > 0
	case e.AfterFinish:
		s.FollowUps = append(s.FollowUps, e.Text)
	case !open:
		s.Task.Queued = append(s.Task.Queued, e.Text)
		s.say(e.Text)
	default:
		t := &s.Task
		if t.Steering, t.chances = append(t.Steering, e.Text), (chances{}); !t.Hosted {
			t.Undeclared = append(t.Undeclared, e.Text)
		}
		s.say(e.Text)
	}
}

func (j *journal) waiting(ctx context.Context) ([]Record, error) {
	ctx, cancel := detach(ctx)
	defer cancel()
	records, err := j.store.Inbox(ctx, j.id, j.state.InboxSeen)
	return records, storeError(err)
}

// readInbox delivers what is waiting. With follow, there is no goal left to
// steer, and so every text becomes a follow-up.
func (r *run) readInbox(ctx context.Context, follow bool) error {
	records, err := r.waiting(ctx)
	for _, record := range records {
		var stored storedMessage
		if err := json.Unmarshal(record.Data, &stored); stored.Version > formatVersion {
			return errorf(ErrTooNew, "inbox message %d has format %d; this version reads up to %d", record.Seq, stored.Version, formatVersion)
		} else if err != nil {
			return errorf(ErrCorrupt, "inbox message %d is malformed: %w", record.Seq, err)
		}
		if r.state.Heard[stored.ID] {
			r.record(&Delivered{Number: record.Seq, Repeat: true, Message: Message{ID: stored.ID}})
			continue
		}
		if stored.AfterFinish = stored.AfterFinish || follow; !stored.AfterFinish {
			r.skip("a message from the user came first", "read it, then send this call again if it still makes sense")
		}
		r.record(&Delivered{Number: record.Seq, Message: stored.Message})
	}
	return err
}

// seal completes the goal, unless a message has come that changes it.
func (r *run) seal(ctx context.Context, stop *Stopped) error {
	for r.state.Proposal != nil && !r.state.Task.Canceled {
		if sealed, err := r.commitIfQuiet(ctx, stop); sealed || err != nil {
			return err
		}
		if err := r.readInbox(ctx, false); err != nil {
			return err
		}
	}
	return nil
}
