package event

import (
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/tools"
)

// Briefed changes what the model is told besides the conversation. Each field
// is empty if that part stays as it was.
type Briefed struct {
	System string `json:"system,omitempty"`
	// Tools are offered after those that the model has, or, with Replace, in
	// their place.
	Tools   []provider.Tool `json:"tools,omitempty"`
	Replace bool            `json:"replace,omitempty"`
	// Surroundings are where the model works, and what it may do there.
	Surroundings *tools.Surroundings `json:"surroundings,omitempty"`
	// Note tells the model what has changed since it last spoke.
	Note string `json:"note,omitempty"`
}

// SkillsSelected gives the model the skills that fit the request.
type SkillsSelected struct {
	Names []string `json:"names,omitempty"`
	Text  string   `json:"text,omitempty"`
	// Problems names each skill file that could not be read, and why.
	Problems []string `json:"problems,omitempty"`
}

// Cost is what a side call took: a request to a model that is not a step of
// the conversation, such as a summary's.
type Cost struct {
	Provider provider.Info  `json:"provider,omitzero"`
	Usage    provider.Usage `json:"usage,omitzero"`
}

// ModelStarted is live only: a request has gone to a provider.
type ModelStarted struct {
	Provider provider.Info `json:"provider"`
}

// ModelFinished is live only: the request of the last [ModelStarted] has ended,
// with a Reply or a Failure. It also covers side calls.
type ModelFinished struct {
	Provider provider.Info `json:"provider"`
	Reply    *ModelReplied `json:"reply,omitempty"`
	// Failure is the failure's category, or "error" if it has none.
	Failure string `json:"failure,omitempty"`
}

// TextDelta is live only: a piece of a reply that may yet be withdrawn.
type TextDelta struct {
	Text string `json:"text"`
	// Final is set if Text is a whole answer that the model gave through finish.
	// It takes the place of the text streamed since the last [ModelStarted].
	Final bool `json:"final,omitempty"`
}

// ReasoningDelta is live only: a piece of the model's summary of its reasoning.
type ReasoningDelta struct {
	Text string `json:"text"`
}

// ModelReplied is a finished message from the model: one step.
type ModelReplied struct {
	Provider provider.Info    `json:"provider"`
	Message  provider.Message `json:"message"`
	Usage    provider.Usage   `json:"usage"`
	// Truncated reports that the output limit cut the message.
	Truncated bool `json:"truncated,omitempty"`
	// Interim reports that the service marked the text as commentary, not an answer.
	Interim bool `json:"interim,omitempty"`
	// Broken says what is wrong with tool calls that it tried to write as text.
	Broken string `json:"broken,omitempty"`
	// Coached is set if the model is a small one, and got the view for those.
	Coached bool `json:"coached,omitempty"`
	// Redraft is the file that a small model was asked to write anew in a plain
	// reply. If the reply held it, Message is the call that writes it.
	Redraft string `json:"redraft,omitempty"`
	// Redacted has the ids of the calls whose arguments held a secret, and so
	// are not logged as the model sent them.
	Redacted []string `json:"redacted,omitempty"`
}

// ModelFailed is one failed attempt to get a reply.
type ModelFailed struct {
	Provider provider.Info     `json:"provider"`
	Category provider.Category `json:"category"`
	Message  string            `json:"message"`
	// Wait is how long the run waits before it asks the same provider again.
	Wait time.Duration `json:"wait,omitempty"`
}

// HandedOff moves the session to another provider of the chain. The history,
// the goal and the evidence stay.
type HandedOff struct {
	From provider.Info `json:"from"`
	To   provider.Info `json:"to"`
	// Position is that of To in the chain, from 0.
	Position int `json:"position"`
	// Cause is the category of From's failure, or [Rebound].
	Cause string `json:"cause"`
}

// Rebound is the cause of a hand-off back to the primary, when a fallback
// cannot bring the goal to a pass.
const Rebound = "rebound"

// Compacted shrinks the history that the model sees. It refers to messages by
// position, so the log never holds them twice.
type Compacted struct {
	// Cause is budget, overflow or timeout.
	Cause string `json:"cause"`
	// Pictures drops the pictures among the first Pictures messages, except
	// those that the user sent for the current goal.
	Pictures int `json:"pictures,omitempty"`
	// Prune drops the bulk of the tool results among the first Prune messages.
	Prune int `json:"prune,omitempty"`
	// Cut replaces the first Cut messages with the goal, the evidence and Summary.
	Cut     int    `json:"cut,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Clip shortens each remaining result, and each earlier request, to that many bytes.
	Clip int `json:"clip,omitempty"`
	// Cost is that of writing the summary.
	Cost
}

// Nudged is the runtime telling the model why it cannot go on as it is.
type Nudged struct {
	// Reason is what the run stops with if this does not help.
	Reason Reason `json:"reason"`
	Text   string `json:"text"`
}

// Researched is a checkpoint of deep_research: one stage's step is done, and is
// never done again.
type Researched struct {
	// Stage is start, plan, search, read, extract, gaps, write or save.
	Stage    string `json:"stage"`
	Question string `json:"question,omitempty"`
	Depth    string `json:"depth,omitempty"`
	Path     string `json:"path,omitempty"`
	// Items are the queries, addresses or quotes that the step gave.
	Items []string `json:"items,omitempty"`
	// Text is the page that was read, or the report.
	Text string `json:"text,omitempty"`
	Cost
}
