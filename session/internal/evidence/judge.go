package evidence

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/history"
	"github.com/jinn/jinn/tools"
)

// A Claim is a model's word that its task has ended: a call of finish, or a
// reply with no call.
type Claim struct {
	event.Claimed
	Truncated bool `json:"truncated,omitempty"`
	// Broken says what is wrong with calls that it tried to write as text.
	Broken string `json:"broken,omitempty"`
}

// Terms are what a goal must prove.
type Terms struct {
	// The host has set these. Scoped is set if it has stated the scope.
	Checks         []event.Requirement `json:"checks,omitempty"`
	Stated         event.Scope         `json:"stated,omitzero"`
	Scoped         bool                `json:"scoped,omitempty"`
	ReadOnly       bool                `json:"readOnly,omitempty"`
	AllowTestEdits bool                `json:"allowTestEdits,omitempty"`
	AnswerSchema   json.RawMessage     `json:"answerSchema,omitempty"`

	// A model has read these from the request. Undeclared has the texts that it
	// has yet to read, and Unscoped is set if it could not.
	Declared   event.Scope `json:"declared,omitzero"`
	EditTests  bool        `json:"editTests,omitempty"`
	Undeclared []string    `json:"undeclared,omitempty"`
	Unscoped   bool        `json:"unscoped,omitempty"`
}

// Needs reports whether the goal calls for a kind of effect.
//
//go:noinline
func (t *Terms) Needs(n event.Need) bool {
	return slices.Contains(t.Stated.Needs, n) || slices.Contains(t.Declared.Needs, n)
}

// Paths returns the files that must exist afterwards.
func (t *Terms) Paths() []string { return slices.Concat(t.Stated.Paths, t.Declared.Paths) }

// Demanding reports whether completing the goal takes any evidence.
func (t *Terms) Demanding() bool {
	return len(t.Checks)+len(t.Stated.Needs)+len(t.Declared.Needs)+len(t.Paths()) > 0
}

// GuardsTests reports whether nobody has allowed changes of existing tests, so far.
func (t *Terms) GuardsTests() bool { return !t.AllowTestEdits && !t.EditTests }

// Findings are what the runtime has found out for one claim, in one run.
type Findings struct {
	Survey *event.Surveyed  `json:"survey,omitempty"`
	Checks []event.CheckRan `json:"checks,omitempty"`
	// Reruns are the tests that it has run again.
	Reruns []event.TestRan `json:"reruns,omitempty"`
}

// Facts are all that a claim is judged by.
type Facts struct {
	Terms    *Terms
	Ledger   *Ledger
	Findings *Findings
	// Surroundings say what the model and the runtime are able to do.
	Surroundings tools.Surroundings
	// Refusals counts, by reason, how often a claim has been sent back.
	Refusals map[event.Reason]int
	// Coached is set if the claim is a small model's.
	Coached bool
}

// A Verdict is what follows from a claim. Exactly one of its fields is set.
type Verdict struct {
	// Inquiry is something to find out before the claim is judged again.
	Inquiry Inquiry
	// Refusal sends the claim back to the model.
	Refusal *event.Nudged
	// Stop completes the goal, or pauses it.
	Stop *event.Stopped
}

// An Inquiry is one of the types below.
type Inquiry interface{ inquiry() }

type (
	// Survey asks for an [event.Surveyed], with the state of these paths.
	Survey struct{ Paths []string }
	// Declare asks for an [event.ScopeDeclared].
	Declare struct{}
	// RunCheck asks for an [event.CheckRan].
	RunCheck struct{ Check event.Requirement }
	// RunTest asks for an [event.TestRan].
	RunTest struct {
		Script         string
		AtStart, Whole bool
	}
	// ReviewTests asks for an [event.TestsReviewed].
	ReviewTests struct {
		Sum   string
		Paths []string
	}
)

func (Survey) inquiry()      {}
func (Declare) inquiry()     {}
func (RunCheck) inquiry()    {}
func (RunTest) inquiry()     {}
func (ReviewTests) inquiry() {}

// Judge decides what follows from a claim. It asks for one fact at a time, the
// cheap ones first, until it can accept the claim or say what is missing.
func Judge(claim Claim, facts Facts) Verdict {
	h := &hearing{Claim: claim, Facts: facts}
	if verdict, decided := h.judgeWords(); decided {
		return verdict
	}
	stages := []func() Inquiry{h.survey, h.runChecks, h.readScope, h.guardTests, h.settleTests, h.checkClaims, h.testTheRest}
	for _, stage := range stages {
		if inquiry := stage(); inquiry != nil {
			return Verdict{Inquiry: inquiry}
		}
	}
	if h.Status == event.NoChange && len(h.problems) == 0 && !h.showsNoChange() {
		return h.pause(event.ErrNoChange)
	}
	if len(h.problems) == 0 && h.untested() && h.Refusals[Untested] == 0 {
		return h.refuse(Untested, "code has changed, and no test has run since.", "Run the project's tests, then answer again. If they cannot run here, say so.")
	}
	// Reviews cost a model call each, so they come once nothing else is wrong.
	for _, stage := range []func() Inquiry{h.reviewTests, h.reviewWork} {
		if len(h.problems) > 0 {
			break
		}
		if inquiry := stage(); inquiry != nil {
			return Verdict{Inquiry: inquiry}
		}
	}
	if len(h.problems) > 0 {
		return h.sendBack()
	}
	return h.accept()
}

// Untested is the reason of the one request to run the tests. It never stops a run.
const Untested event.Reason = "untested"

// hearing is one pass of Judge over a claim.
type hearing struct {
	Claim
	Facts
	// problems keep the goal from being done, and weakened is set if one of them
	// is a change of tests.
	problems []string
	weakened bool
	// doubtful is set if the goal can be done, but not verified.
	doubtful bool
	// silent is set if the answer says nothing, and structured is the answer as JSON.
	silent     bool
	structured json.RawMessage
}

//go:noinline
func (h *hearing) object(problem string) { h.problems = append(h.problems, problem) }

// pause ends the run at once, with the model's words as the result.
func (h *hearing) pause(reason event.Reason) Verdict {
	return Verdict{Stop: &event.Stopped{Status: event.Paused, Reason: reason, Text: h.Answer}}
}

// coachedChances is how often a small model's claim is sent back for one reason.
// Each time it is asked in another way, whereas another model is told once.
const coachedChances = 3

// refuse tells the model of a problem, or stops the goal if it has had its chances.
func (h *hearing) refuse(reason event.Reason, problem, advice string) Verdict {
	chances := 1
	if h.Coached {
		chances = coachedChances
	}
	if h.Refusals[reason] >= chances {
		return Verdict{Stop: &event.Stopped{Status: event.Paused, Reason: reason, Text: problem}}
	}
	return Verdict{Refusal: &event.Nudged{Reason: reason, Text: history.Note("Not accepted: %s\n%s", problem, advice)}}
}

func (h *hearing) sendBack() Verdict {
	problems := strings.Join(h.problems, "\n")
	if h.silent && !h.Coached {
		return Verdict{Stop: &event.Stopped{Status: event.Paused, Reason: event.ErrEmptyAnswer, Text: "the model gave no answer, and the task is not done. " + problems}}
	}
	advice := "Do what is missing with the tools, then answer again."
	if owed := h.owedTools(); len(owed) > 0 {
		advice += " Call " + strings.Join(owed, " and ") + " now."
	}
	advice += " If you cannot, call finish with status blocked and say why."
	reason := event.ErrMissingEvidence
	if h.weakened {
		reason = event.ErrTestsWeakened
	}
	return h.refuse(reason, "the task is not done. "+problems, advice)
}

// checked reports whether the host has a check that can verify the goal.
func (h *hearing) checked() bool {
	return slices.ContainsFunc(h.Terms.Checks, func(q event.Requirement) bool { return q.Kind != event.Reviewed })
}

func (h *hearing) accept() Verdict {
	stop := &event.Stopped{Status: event.Completed, Reason: event.ReasonCompleted, Text: h.Answer, Answer: h.structured}
	failing := len(h.Ledger.Failing()) > 0 || len(h.StillFailing) > 0
	stop.Verified = (h.checked() || h.Ledger.testsHold()) && !failing && !h.doubtful && !h.Terms.Unscoped
	if h.silent {
		lines := append([]string{"The model gave no answer, but the runtime has checked the work."}, h.Ledger.Summary()...)
		stop.Text = strings.Join(lines, "\n")
	}
	return Verdict{Stop: stop}
}
