package state

import (
	"fmt"
	"strings"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/evidence"
	"github.com/jinn/jinn/session/internal/history"
)

// An Action is the one thing to do next. It is one of the types below. Each
// leads to at least one event, except Rest, so a run always moves on.
type Action interface{ action() }

type (
	// Rest ends the run: the goal has stopped, and no follow-up waits.
	Rest struct{}
	// Log records events that follow from the state alone.
	Log struct{ Events []event.Payload }
	// Stop pauses the goal.
	Stop struct{ Event *event.Stopped }
	// Complete completes the goal, unless a message has come in the meantime.
	Complete struct{ Event *event.Stopped }
	// FollowUp starts the next revision, from a message of the inbox.
	FollowUp struct{ Event event.Requested }
	// Brief brings the system prompt and the tools up to date.
	Brief struct{}
	// Ask gets the model's next message.
	Ask struct{}
	// Call makes the first of these calls, or the first few if they only read.
	Call struct{ Slots []Slot }
	// Linger waits a while for a job. If the job ends, it is a Call of Slots,
	// and if not, it is a Stop.
	Linger struct {
		Job   *event.JobAwaited
		Slots []Slot
		Stop  *event.Stopped
	}
	// Inquire finds out something that completion depends on.
	Inquire struct{ Inquiry evidence.Inquiry }
	// Rebound hands the goal back to the primary provider, and tells it why.
	Rebound struct{ Note *event.Nudged }
)

func (Rest) action()     {}
func (Log) action()      {}
func (Stop) action()     {}
func (Complete) action() {}
func (FollowUp) action() {}
func (Brief) action()    {}
func (Ask) action()      {}
func (Call) action()     {}
func (Linger) action()   {}
func (Inquire) action()  {}
func (Rebound) action()  {}

// Budget bounds a run. Tokens has no limit if it is 0.
type Budget struct{ Steps, Tokens int }

// RunsOut returns the stop that is due once that much has been spent, or nil.
func (b Budget) RunsOut(steps, tokens int) *event.Stopped {
	switch {
	case steps >= b.Steps:
		return paused(event.ErrMaxSteps, "the budget of %d steps ran out", b.Steps)
	case b.Tokens > 0 && tokens >= b.Tokens:
		return outOfTokens(b)
	}
	return nil
}

// Next says what to do.
func (s *State) Next(budget Budget) Action {
	t := &s.Task
	switch {
	case s.Goal.Status == event.Completed && len(s.Inbox.FollowUps) > 0:
		return FollowUp{s.followUp(event.Requested{SameRun: true})}
	case s.Goal.Status != event.Active:
		return Rest{}
	case t.Canceled:
		return s.stop(paused(event.ErrCanceled, "the goal was cancelled through the inbox"))
	case len(s.Batch) > 0:
		return s.nextCall(budget)
	case t.Chances.Weakenings >= maxWeakenings:
		return s.stop(paused(event.ErrTestsWeakened, "the model tried %d times to change tests that fail", t.Chances.Weakenings))
	case t.Eager && len(t.Terms.Undeclared) > 0:
		return Inquire{evidence.Declare{}}
	case s.Proposal != nil:
		return s.judge()
	}
	return s.nextStep(budget)
}

func (s *State) nextCall(budget Budget) Action {
	slots := s.unanswered()
	switch first := slots[0]; {
	case s.Proposal != nil:
		return Log{s.Skip("it came after finish", SendAgain)}
	case first.Disowned:
		return Log{s.Skip("the session was forked or rewound", SendAgain)}
	case first.Truncated:
		return Log{s.Skip("your reply hit the output limit, so this call may be incomplete", "send it again in smaller pieces")}
	case first.stillWaits() && s.Job() != nil:
		return Linger{Job: s.Job(), Slots: slots, Stop: s.WithWords(first.Wait.stop())}
	case first.stillWaits():
		return s.stop(first.Wait.stop())
	case first.Yielded && s.OutOfTokens(budget):
		return s.stop(outOfTokens(budget))
	}
	return Call{slots}
}

func (s *State) judge() Action {
	// A claim is judged by what can be done here and now, which a briefing finds out.
	if !s.Briefed {
		return Brief{}
	}
	t := &s.Task
	verdict := evidence.Judge(s.Proposal.Claim, evidence.Facts{
		Terms: &t.Terms, Ledger: &t.Ledger, Findings: &s.Proposal.Findings,
		Surroundings: s.Surroundings, Refusals: t.Chances.Nudges, Coached: t.Coaching.Active(),
	})
	switch {
	case verdict.Inquiry != nil:
		return Inquire{verdict.Inquiry}
	case verdict.Refusal != nil:
		return Log{[]event.Payload{verdict.Refusal}}
	case verdict.Stop.Status == event.Completed:
		// Nobody has guarded a sub-agent's tests yet, and a model wrote its check.
		verdict.Stop.Verified = verdict.Stop.Verified && s.Parent == ""
		return Complete{verdict.Stop}
	}
	return s.stop(verdict.Stop)
}

func (s *State) nextStep(budget Budget) Action {
	chances := &s.Task.Chances
	looping := chances.looping()
	ranOut := budget.RunsOut(s.Run.Steps, s.Run.Usage.Total())
	switch {
	case ranOut != nil:
		return s.stop(ranOut)
	case chances.Malformed >= maxMalformed:
		return s.stop(paused(event.ErrToolContract, "the model sent %d replies in a row whose calls could not be run", chances.Malformed))
	case looping == 2:
		return s.stop(paused(event.ErrLoop, "the model kept repeating the same calls with the same results"))
	case looping == 1 && chances.Nudges[event.ErrLoop] == 0:
		warning := history.Note("You are repeating the same calls and getting the same results. Take another approach, or say what blocks you. To wait for something, use sleep.")
		return Log{[]event.Payload{&event.Nudged{Reason: event.ErrLoop, Text: warning}}}
	case !s.Briefed:
		return Brief{}
	case len(s.News) > 0:
		return Log{[]event.Payload{&event.Briefed{Note: history.Note("%s", strings.Join(s.News, "\n"))}}}
	}
	return Ask{}
}

// OutOfTokens reports whether the run has used up its tokens.
func (s *State) OutOfTokens(budget Budget) bool {
	return budget.Tokens > 0 && s.Run.Usage.Total() >= budget.Tokens
}

func outOfTokens(budget Budget) *event.Stopped {
	return paused(event.ErrMaxTokens, "the budget of %d tokens ran out", budget.Tokens)
}

func paused(reason event.Reason, format string, args ...any) *event.Stopped {
	return &event.Stopped{Status: event.Paused, Reason: reason, Text: fmt.Sprintf(format, args...)}
}

// stop pauses the goal. If a fallback is stuck short of a pass, the primary
// gets the goal back instead, once.
func (s *State) stop(e *event.Stopped) Action {
	t := &s.Task
	stuck := e.Reason == event.ErrMissingEvidence || e.Reason == event.ErrLoop || e.Reason == event.ErrTestsWeakened
	onFallback := t.Route != nil && t.Route.Position > 0
	checkable := len(t.Terms.Checks) > 0 || len(t.Ledger.Failing()) > 0
	if !stuck || !onFallback || !checkable || t.Rebounded {
		return Stop{s.WithWords(e)}
	}
	summary := strings.Join(t.Ledger.Summary(), "\n")
	note := history.Note("Another model could not finish this: %s\n%s\nTake it over from here.", e.Text, summary)
	return Rebound{&event.Nudged{Reason: event.Rebound, Text: note}}
}

// WithWords adds the model's last words to a stop whose text is the runtime's.
func (s *State) WithWords(e *event.Stopped) *event.Stopped {
	if !e.Reason.InModelsWords() {
		e.Reply = s.Task.Words
	}
	return e
}
