package session

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/tools"
)

// An Event is something that happened in a session. Receivers share its data
// and must not modify it.
type Event struct {
	Session string
	// Seq is the event's place in the log, from 1. It is 0 for the live
	// events that are not logged: [*ModelStarted], [*TextDelta] and [*ModelFinished],
	// and a [*Stopped] that the Store could not take.
	Seq  int64
	Time time.Time
	// Data is a pointer to one of the event types below. Switch on its type.
	Data Payload

	follows int64 // the last logged event before a live one
	ctx     context.Context
}

// Context has the values of the context that the run was given, such as its
// trace. It has none for an event that was read from the log.
func (e Event) Context() context.Context { return cmp.Or(e.ctx, context.Background()) }

// A Payload is the content of an Event.
type Payload interface {
	// Type is the name of the event in the log.
	Type() string
	// apply folds the event into the state. It is pure.
	apply(s *state, at time.Time)
}

// Requested starts a revision of the goal or, with no Text, carries on.
type Requested struct {
	Text      string           `json:"text,omitempty"`
	Images    []provider.Image `json:"images,omitempty"`
	RequestID string           `json:"requestId,omitempty"`
	// FollowUp is set if the text was queued in the inbox. It keeps the terms
	// that the host last set.
	FollowUp bool `json:"followUp,omitempty"`

	Checks         []Requirement   `json:"checks,omitempty"`
	Scope          *Scope          `json:"scope,omitempty"`
	ReadOnly       bool            `json:"readOnly,omitempty"`
	AllowTestEdits bool            `json:"allowTestEdits,omitempty"`
	Withdraw       bool            `json:"withdraw,omitempty"`
	AnswerSchema   json.RawMessage `json:"answerSchema,omitempty"`
}

// Briefed sets the system prompt, if System is not empty, and offers more tools.
type Briefed struct {
	System string          `json:"system,omitempty"`
	Tools  []provider.Tool `json:"tools,omitempty"`
}

// ModelStarted is live only: a request has gone to a provider.
type ModelStarted struct {
	Provider provider.Info `json:"provider"`
}

// ModelFinished is live only: the request of the last [ModelStarted] has ended,
// with a Reply or a Failure. It also covers the requests that are no step, such
// as a summary's.
type ModelFinished struct {
	Provider provider.Info `json:"provider"`
	Reply    *ModelReplied `json:"reply,omitempty"`
	// Failure is the failure's category, or "error" if it has none.
	Failure string `json:"failure,omitempty"`
}

// TextDelta is live only: a piece of a reply that may yet fail.
type TextDelta struct {
	Text string `json:"text"`
}

// ModelReplied is a finished message from the model: one step.
type ModelReplied struct {
	Provider provider.Info    `json:"provider"`
	Message  provider.Message `json:"message"`
	Usage    provider.Usage   `json:"usage"`
	// Truncated reports that the output limit cut the message.
	Truncated bool `json:"truncated,omitempty"`
	// Broken says what is wrong with tool calls that it tried to write as text.
	Broken string `json:"broken,omitempty"`
}

// ModelFailed is one failed attempt to get a reply.
type ModelFailed struct {
	Provider provider.Info     `json:"provider"`
	Category provider.Category `json:"category"`
	Message  string            `json:"message"`
}

// ToolStarted is the intent to run a call. It is durable before the call starts.
type ToolStarted struct {
	// For is the id of the model's call, which may be a plan around this one.
	For string `json:"for"`
	// Call has no Args if they are long; they are in the [ModelReplied].
	Call tools.Call `json:"call"`
	// Fingerprint is the same for identical calls.
	Fingerprint string `json:"fingerprint"`
}

// ToolFinished is the result of a call, whether it ran or was refused.
type ToolFinished struct {
	For  string `json:"for"`
	Tool string `json:"tool"`
	// ID is that of the [ToolStarted] call, or empty if it never started.
	ID string `json:"id,omitempty"`
	// Nested is set for an operation inside the model's call.
	Nested bool         `json:"nested,omitempty"`
	Result tools.Result `json:"result"`
	// Command is set if the result is that of a command.
	Command *Verification `json:"command,omitempty"`
}

// CheckRan is the outcome of one of the host's checks.
type CheckRan struct {
	Check   Requirement   `json:"check"`
	Passed  bool          `json:"passed"`
	Detail  string        `json:"detail,omitempty"`
	Command *Verification `json:"command,omitempty"`
}

// Nudged is the runtime telling the model why it cannot go on as it is.
type Nudged struct {
	// Reason is what the run stops with if this does not help.
	Reason Reason `json:"reason"`
	Text   string `json:"text"`
}

// Repaired reports that a torn last event was cut from the log.
type Repaired struct {
	Bytes int64 `json:"bytes"`
}

// Stopped ends a run: the goal is completed, paused or failed.
type Stopped struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason"`
	// Text is the answer, or the explanation of the stop.
	Text     string `json:"text"`
	Verified bool   `json:"verified,omitempty"`
	// Answer is Text as JSON, if the request gave a schema.
	Answer json.RawMessage `json:"answer,omitempty"`
}

// Type implements [Payload].
func (*Requested) Type() string { return "requested" }

// Type implements [Payload].
func (*Briefed) Type() string { return "briefed" }

// Type implements [Payload].
func (*ModelStarted) Type() string { return "model_started" }

// Type implements [Payload].
func (*ModelFinished) Type() string { return "model_finished" }

// Type implements [Payload].
func (*TextDelta) Type() string { return "text_delta" }

// Type implements [Payload].
func (*ModelReplied) Type() string { return "model_replied" }

// Type implements [Payload].
func (*ModelFailed) Type() string { return "model_failed" }

// Type implements [Payload].
func (*ToolStarted) Type() string { return "tool_started" }

// Type implements [Payload].
func (*ToolFinished) Type() string { return "tool_finished" }

// Type implements [Payload].
func (*CheckRan) Type() string { return "check_ran" }

// Type implements [Payload].
func (*Nudged) Type() string { return "nudged" }

// Type implements [Payload].
func (*Repaired) Type() string { return "repaired" }

// Type implements [Payload].
func (*Stopped) Type() string { return "stopped" }
