package session

import (
	"slices"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/tools"
)

// state is the fold of a log. Its JSON form is the snapshot. Only the apply
// methods of events change it.
type state struct {
	Version int       `json:"v"`
	Seq     int64     `json:"seq"`
	Updated time.Time `json:"updated"`

	Goal Goal `json:"goal"`
	// Task is what the current revision asks for, and how far it has got.
	Task task `json:"task"`
	// Stop is how the last run ended. It is nil while the goal is active.
	Stop *Stopped `json:"stop,omitempty"`
	// Requests are the host's request ids; LastRequest is the newest.
	Requests    map[string]pastRequest `json:"requests,omitempty"`
	LastRequest string                 `json:"lastRequest,omitempty"`

	Provider provider.Info  `json:"provider"`
	Usage    provider.Usage `json:"usage"`
	Steps    int            `json:"steps"`

	// Density is the size of the last request, as we and the provider count it.
	Density struct {
		Bytes  int `json:"bytes"`
		Tokens int `json:"tokens"`
	} `json:"density"`

	System   string             `json:"system"`
	Tools    []provider.Tool    `json:"tools"`
	Messages []provider.Message `json:"messages"`

	// Batch holds the last reply's calls until each has its result. They then
	// join Messages together, so the history is always paired and in order.
	Batch []slot `json:"batch,omitempty"`
	// Open are the calls that have started and not finished, outermost first.
	Open []openCall `json:"open,omitempty"`
	// Approval is the call of the batch that needs consent, and Decision the answer.
	Approval *ApprovalRequested `json:"approval,omitempty"`
	Decision *ApprovalDecided   `json:"decision,omitempty"`
	// Doubts are the calls whose outcome is unknown, by fingerprint.
	Doubts map[string]doubt `json:"doubts,omitempty"`
	// InboxSeen is the last message delivered. FollowUps wait for completion.
	InboxSeen int64    `json:"inboxSeen,omitempty"`
	FollowUps []string `json:"followUps,omitempty"`
	// Heard has the ids of the messages that have been delivered.
	Heard map[string]bool `json:"heard,omitempty"`
	// Proposal is a claim of completion that has not been judged yet.
	Proposal *proposal `json:"proposal,omitempty"`
	// Seen has the checksum of each file as the model last knew it.
	Seen map[string]string `json:"seen,omitempty"`
	// Pins has a fingerprint of each file that has tests or runs them.
	Pins map[string]string `json:"pins,omitempty"`
}

type openCall struct {
	ToolStarted
	At time.Time `json:"at"`
}

type slot struct {
	Call   provider.Call     `json:"call"`
	Result *provider.Message `json:"result,omitempty"`
	// Done lists the nested operations that have had effects.
	Done []string `json:"done,omitempty"`
	// These are for the loop guard.
	Digest    string `json:"digest,omitempty"`
	Waited    bool   `json:"waited,omitempty"`
	Malformed bool   `json:"malformed,omitempty"`
}

// awaits reports whether the call is still in the batch with no result.
func (b *slot) awaits() bool { return b != nil && b.Result == nil }

type proposal struct {
	Claimed
	Truncated bool   `json:"truncated,omitempty"`
	Broken    string `json:"broken,omitempty"`
}

func (s *state) fold(e Event) {
	s.Version, s.Seq, s.Updated = formatVersion, e.Seq, e.Time
	e.Data.apply(s, e.Time)
}

func (s *state) say(text string, images ...provider.Image) {
	s.Messages = append(s.Messages, provider.Message{Role: provider.RoleUser, Text: text, Images: images})
	s.Proposal = nil
}

// unanswered returns the calls of the batch that have no result yet.
func (s *state) unanswered() []provider.Call {
	var calls []provider.Call
	for _, slot := range s.Batch {
		if slot.Result == nil {
			calls = append(calls, slot.Call)
		}
	}
	return calls
}

func (s *state) slot(id string) *slot {
	if i := slices.IndexFunc(s.Batch, func(b slot) bool { return b.Call.ID == id }); i >= 0 {
		return &s.Batch[i]
	}
	return nil
}

// request derives what the model sees next.
func (s *state) request(id string) *provider.Request {
	return &provider.Request{System: s.System, Messages: slices.Clip(s.Messages), Tools: slices.Clip(s.Tools), CacheKey: hash(id)[:32]}
}

func (s *state) info(id string) Info {
	info := Info{ID: id, Updated: s.Updated, Revision: s.Goal.Revision, Status: s.Goal.Status, GoalHash: s.Goal.CurrentHash}
	if s.Stop != nil {
		info.Reason = s.Stop.Reason
	}
	return info
}

// put sets a key of a map that may not exist yet.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// union appends the items that list does not have.
func union[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (e *Briefed) apply(s *state, _ time.Time) {
	if e.System != "" {
		s.System = e.System
	}
	s.Tools = append(s.Tools, e.Tools...)
}

func (e *ModelReplied) apply(s *state, _ time.Time) {
	s.Provider, s.Usage = e.Provider, s.Usage.Add(e.Usage)
	s.Steps++
	s.Density.Bytes, s.Density.Tokens = s.preamble()+sizeOf(s.Messages...), e.Usage.Prompt()
	s.Messages = append(s.Messages, e.Message)
	for _, call := range e.Message.Calls {
		s.Batch = append(s.Batch, slot{Call: call, Malformed: e.Truncated})
	}
	if len(s.Batch) == 0 {
		s.Proposal = &proposal{Claimed: Claimed{Answer: e.Message.Text}, Truncated: e.Truncated, Broken: e.Broken}
	}
}

func (e *ModelFailed) apply(s *state, _ time.Time) { s.Provider = e.Provider }

func (e *ToolStarted) apply(s *state, at time.Time) {
	s.Open, s.Approval, s.Decision = append(s.Open, openCall{*e, at}), nil, nil
	s.Goal.extendPlan(e.Fingerprint)
}

func (e *ToolFinished) apply(s *state, _ time.Time) {
	var started ToolStarted
	if i := slices.IndexFunc(s.Open, func(o openCall) bool { return o.Call.ID == e.ID }); i >= 0 {
		started = s.Open[i].ToolStarted
		s.Open = slices.Delete(s.Open, i, i+1)
		s.noteDoubt(started, e.Result)
	}
	s.Approval, s.Decision = nil, nil
	s.noteSeen(e)
	s.Task.Ledger.noteResult(e)
	slot := s.slot(e.For)
	if slot == nil {
		return
	}
	if e.Nested {
		if !started.Call.ReadOnly && !started.Call.Composite && e.Result.Code != NotRun {
			slot.Done = append(slot.Done, describeOp(started.Call, e.Result))
		}
		return
	}
	slot.Result = toolMessage(e.For, e.Result)
	if slot.noteResult(e.Result); len(s.unanswered()) == 0 {
		s.Task.noteRepeat(s.Batch)
		for _, slot := range s.Batch {
			s.Messages = append(s.Messages, *slot.Result)
		}
		s.Batch = nil
	}
}

// noteSeen follows what the model knows of each file. An edit of a file that
// someone else had changed does not tell it about their change.
func (s *state) noteSeen(e *ToolFinished) {
	meta := e.Result.Meta
	if len(meta.Changes) == 0 {
		for path, sum := range meta.Checksums {
			put(&s.Seen, path, sum)
		}
	}
	for _, c := range meta.Changes {
		if c.After == "" {
			delete(s.Seen, c.Path)
		} else if s.Seen[c.Path] == c.Before || e.Tool == "write_file" {
			put(&s.Seen, c.Path, c.After)
		}
	}
}

func (e *Nudged) apply(s *state, _ time.Time) {
	put(&s.Task.Nudges, e.Reason, s.Task.Nudges[e.Reason]+1)
	s.say(e.Text)
}

func (e *Stopped) apply(s *state, at time.Time) {
	if s.Stop = e; e.Status == Failed {
		s.Task.Route = nil
	}
	s.Task.chances, s.Task.Canceled = chances{}, false
	if e.Reason != ErrInterrupted && e.Reason != ErrMaxTime { // those leave the claim to be judged
		s.Proposal = nil
	}
	s.Goal.move(e.Status, e.Reason, at)
}

func (e *CheckRan) apply(s *state, _ time.Time) {
	if e.Command != nil {
		s.Task.Ledger.noteCommand(*e.Command)
	}
}

func (*Repaired) apply(*state, time.Time)      {}
func (*ModelStarted) apply(*state, time.Time)  {}
func (*ModelFinished) apply(*state, time.Time) {}
func (*TextDelta) apply(*state, time.Time)     {}

// toolMessage is a result as the model reads it.
func toolMessage(id string, r tools.Result) *provider.Message {
	m := &provider.Message{Role: provider.RoleTool, CallID: id, Text: resultText(r), IsError: !r.OK}
	for _, image := range r.Images {
		m.Images = append(m.Images, provider.Image(image))
	}
	return m
}
