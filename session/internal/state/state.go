// Package state is a session as a pure state machine. [State.Apply] folds an
// event into the state, and [State.Next] says what to do next. Neither does any
// I/O, reads a clock or draws a random number, so the same log always gives the
// same state, and every decision can be tested with a table.
//
// Only Apply writes a State. Everyone else reads it.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/evidence"
	"github.com/jinn/jinn/session/internal/history"
	"github.com/jinn/jinn/session/internal/lists"
	"github.com/jinn/jinn/tools"
)

// Version is that of a State's JSON form, the snapshot. Raise it when a release
// changes that form or the fold: a snapshot of any other version is set aside,
// and the state is rebuilt from the log.
const Version = 2

// State is the fold of a log.
type State struct {
	Version int       `json:"v"`
	Seq     int64     `json:"seq"`
	Updated time.Time `json:"updated"`

	// Gaps are in order. They let a reader skip dropped events without a search.
	Gaps []Gap `json:"gaps,omitempty"`
	// Parent is the session that this one works for, if it is a sub-agent.
	Parent string `json:"parent,omitempty"`

	Goal Goal `json:"goal"`
	// Task is what the current revision asks for, and how far it has got.
	Task Task `json:"task"`
	// Parked is the unfinished task that a read-only request has come between.
	Parked *Task `json:"parked,omitempty"`
	// Stop is how the last run ended. It is nil while the goal is active.
	Stop     *event.Stopped `json:"stop,omitempty"`
	Requests Requests       `json:"requests,omitzero"`
	Inbox    Inbox          `json:"inbox,omitzero"`

	// Provider answered last. Total counts the whole session, and Run the last
	// call of Resume.
	Provider provider.Info `json:"provider"`
	Total    Spending      `json:"total,omitzero"`
	Run      Spending      `json:"run,omitzero"`

	// SmallContext is set if this run has met a context too small to work in.
	SmallContext *event.ContextTooSmall `json:"smallContext,omitempty"`

	History history.History `json:"history"`
	// Briefed is set while the system prompt and the tools fit the task.
	Briefed bool `json:"briefed,omitempty"`
	// Opening is where the session began, as the system prompt has it, and
	// Surroundings is where the model was last told that it is.
	Opening      *tools.Surroundings `json:"opening,omitempty"`
	Surroundings tools.Surroundings  `json:"surroundings,omitzero"`
	// News is what the next briefing has to tell the model.
	News []string `json:"news,omitempty"`
	// Instructed has a hash of each instruction file that the model has been given
	// since the last compaction, and of each problem that the host has heard of.
	Instructed map[string]bool `json:"instructed,omitempty"`

	// Batch holds the last reply's calls until each has its result. They then
	// join the history together, so that it is always paired and in order.
	Batch []Slot `json:"batch,omitempty"`
	// Open are the calls that have started and not finished, outermost first.
	Open []event.ToolStarted `json:"open,omitempty"`
	// Doubts are the calls whose outcome is unknown, by fingerprint.
	Doubts map[string]Doubt `json:"doubts,omitempty"`
	// Seen has the checksum of each file as the model last knew it.
	Seen map[string]string `json:"seen,omitempty"`
	// Proposal is a claim of completion that has not been judged yet.
	Proposal *Proposal `json:"proposal,omitempty"`
	// Rewinding is a rewind that has started, and whose end is not logged yet.
	Rewinding *event.Rewound `json:"rewinding,omitempty"`
}

// A Proposal is a claim, with what has been found out about it in this run.
type Proposal struct {
	Claim    evidence.Claim    `json:"claim"`
	Findings evidence.Findings `json:"findings,omitzero"`
}

// Apply folds the next event of the log into s.
func (s *State) Apply(e event.Event) {
	s.Version = Version
	s.Seq = e.Seq
	s.Updated = e.Time
	switch data := e.Data.(type) {
	case *event.Requested:
		s.requested(data)
		s.joinFamily(data.Delegation)
	case *event.Delivered:
		s.delivered(data)
	case *event.ScopeDeclared:
		s.spend(data.Cost)
		s.declared(data.Declaration)
	case *event.Stopped:
		s.stopped(data)
	case *event.RewindStarted:
		s.Rewinding = &data.Rewound
	case *event.Rewound:
		s.rewound(data)
	case *event.Forked:
		s.forked()

	case *event.Briefed:
		s.briefed(data)
	case *event.InstructionsFound:
		s.instructed(data)
	case *event.FilesShown:
		s.filesShown(data)
	case *event.SkillsSelected:
		s.Task.Skills = data
		if data.Text != "" {
			s.say(data.Text)
		}
	case *event.ModelReplied:
		s.replied(data)
	case *event.ModelFailed:
		s.Provider = data.Provider
	case *event.HandedOff:
		s.handedOff(data)
	case *event.Compacted:
		s.spend(data.Cost)
		s.History.Compact(data, s.Restate)
		s.Instructed = nil
	case *event.SetAside:
		s.History = s.Without(data)
	case *event.ContextTooSmall:
		s.SmallContext = data
	case *event.Nudged:
		lists.Put(&s.Task.Chances.Nudges, data.Reason, s.Task.Chances.Nudges[data.Reason]+1)
		s.Task.Coaching.NoteRefusal(data)
		s.say(data.Text)
	case *event.Researched:
		s.spend(data.Cost)
		s.Task.researched(data)
	case *event.Progressed:
		s.Task.Progress = data.Items

	case *event.ToolStarted:
		s.toolStarted(data)
	case *event.ToolFinished:
		s.toolFinished(data)
	case *event.ToolYielded:
		s.toolYielded(data)
	case *event.Delegated:
		s.delegated(data)
	case *event.ChildReported:
		s.childReported(data)
	case *event.ApprovalRequested:
		s.held(data.ID, data.Held)
	case *event.QuestionAsked:
		s.held(data.ID, data.Held)
	case *event.JobAwaited:
		s.held(data.ID, data.Held)
	case *event.ApprovalDecided:
		s.answered(data.ID, tools.Answer{Allow: data.Allow}, nil)

	default:
		s.applyEvidence(data)
	}
}

// applyEvidence folds the events that bear on whether the goal is done.
func (s *State) applyEvidence(data event.Payload) {
	ledger := &s.Task.Ledger
	findings := &evidence.Findings{} // of no claim, unless there is one
	if s.Proposal != nil {
		findings = &s.Proposal.Findings
	}
	switch data := data.(type) {
	case *event.Claimed:
		s.Proposal = &Proposal{Claim: evidence.Claim{Claimed: *data}}
		s.Task.noteWords(data.Answer)
	case *event.FilesChanged:
		s.followOwnChanges(data)
		ledger.NoteFiles(data)
	case *event.Surveyed:
		ledger.NoteSurvey(data)
		findings.Survey = data
	case *event.CheckRan:
		s.spend(data.Cost)
		ledger.NoteCheck(data)
		findings.Checks = append(findings.Checks, *data)
	case *event.TestRan:
		ledger.NoteTest(data)
		if !data.AtStart {
			findings.Reruns = append(findings.Reruns, *data)
			s.noteRerun(data)
		}
	case *event.TestsReviewed:
		s.spend(data.Cost)
		ledger.Review = data
	case *event.Weakened:
		s.Task.Chances.Weakenings++
	}
}

// say adds a message that the model has to answer, so any claim is void.
//
//go:noinline
func (s *State) say(text string, images ...provider.Image) {
	s.History.Say(text, images...)
	s.Proposal = nil
}

func (s *State) briefed(e *event.Briefed) {
	s.History.Brief(e)
	if e.Surroundings != nil {
		if s.Opening != nil {
			s.News = append(s.News, history.Moved(s.Surroundings, *e.Surroundings)...)
		}
		s.Briefed = true
		s.Surroundings = *e.Surroundings
	}
	if s.Opening == nil {
		s.Opening = e.Surroundings
	}
	if e.Note != "" {
		s.News = nil
		s.say(e.Note)
	}
}

func (s *State) replied(e *event.ModelReplied) {
	s.Provider = e.Provider
	s.spend(event.Cost{Provider: e.Provider, Usage: e.Usage})
	s.Total.Steps++
	s.Run.Steps++
	s.History.Reply(e)
	s.Task.Coaching.NoteReply(e)
	s.Task.noteWords(e.Message.Text)
	for _, call := range e.Message.Calls {
		s.Batch = append(s.Batch, newSlot(call, e))
	}
	switch {
	case len(s.Batch) > 0:
	case e.Interim:
		s.say(history.Note("Carry on."))
	default:
		claim := evidence.Claim{Truncated: e.Truncated, Broken: e.Broken}
		claim.Answer = e.Message.Text
		s.Proposal = &Proposal{Claim: claim}
	}
}

func (s *State) handedOff(e *event.HandedOff) {
	s.Provider = e.To
	s.Task.Route = e
	if e.Cause == event.Rebound {
		s.Task.Rebounded = true
		s.Task.Chances = Chances{}
	}
}

func (s *State) stopped(e *event.Stopped) {
	s.Stop = e
	s.Task.Chances = Chances{}
	s.Task.Canceled = false
	if e.Status == event.Failed {
		s.Task.Route = nil
	}
	if !e.Reason.LeavesClaim() {
		s.Proposal = nil
	}
	if e.Status == event.Completed {
		s.Requests.completed(s.Goal.Revision, e, s.Seq)
	}
	s.Goal.move(e.Status, e.Reason, s.Updated)
}

// Hash returns the SHA-256 of the parts, joined by NULs, in hex.
func Hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}
