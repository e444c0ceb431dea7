package session

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
)

// maxText is the limit on a request's or a message's text.
const maxText = 4 << 20

// A Request starts or continues work on a session's goal.
type Request struct {
	// Text is the user's request. Without it, the run carries on where the
	// last one stopped, and a completed goal just returns its result, unless
	// Require, Scope or Answer asks for more than it has proved.
	Text   string
	Images []provider.Image
	// ID makes the request safe to send again: a session that has already
	// taken it carries on, or returns its result, instead of starting over.
	ID string

	// Require lists checks that the runtime runs before it accepts the goal
	// as completed. Unmet ones carry over to later requests.
	Require []Check
	// Scope states what the request must prove. With Scope, Require or
	// ReadOnly, the host has stated it; otherwise the model is asked once.
	Scope *Scope
	// Answer is a JSON Schema that the final answer must match. See [AnswerOf].
	Answer json.RawMessage `json:",omitempty"`
	// Withdraw drops whatever earlier requests still owed.
	Withdraw bool
	// ReadOnly keeps the model from changing anything. It is enforced.
	ReadOnly bool
	// AllowTestEdits lets the model change existing tests and their runner.
	AllowTestEdits bool

	// Budget bounds this run. Zero fields take the Runtime's values.
	Budget Budget
}

// A Budget bounds one call of Resume. Running out pauses the goal.
type Budget struct {
	// Steps counts model replies. The default is 100.
	Steps int
	// Tokens counts input and output tokens. The default is no limit.
	Tokens int
	// Time is wall-clock time. The default is no limit.
	Time time.Duration
}

func (b Budget) or(d Budget) Budget {
	return Budget{Steps: cmp.Or(b.Steps, d.Steps, 100), Tokens: cmp.Or(b.Tokens, d.Tokens), Time: cmp.Or(b.Time, d.Time)}
}

func (b Budget) valid() bool { return b.Steps >= 0 && b.Tokens >= 0 && b.Time >= 0 }

func (r *Request) validate() error {
	if strings.TrimSpace(r.Text) == "" {
		r.Text = ""
	}
	switch {
	case len(r.Text) > maxText || len(r.ID) > 256:
		return errorf(ErrInvalidRequest, "a request's text is limited to %d bytes and its id to 256; put long material in a file", maxText)
	case !r.Budget.valid():
		return errorf(ErrInvalidRequest, "a budget is negative; use zero for the default")
	case r.Text == "" && (len(r.Images) > 0 || r.Withdraw):
		return errorf(ErrInvalidRequest, "images and Withdraw belong to a new request; add its text")
	case !r.Scope.valid():
		return errorf(ErrInvalidRequest, "the scope has an unknown need or an empty path")
	case slices.ContainsFunc(r.Require, func(c Check) bool { return !c.valid() }):
		return errorf(ErrInvalidRequest, "a check is empty; make each with a function such as CommandPasses, and give it its argument")
	}
	if r.Answer != nil {
		if _, err := resolveSchema(r.Answer); err != nil {
			return errorf(ErrInvalidRequest, "Answer is not a JSON Schema: %w", err)
		}
		r.Answer, _ = marshal(r.Answer) // as the log will have it
	}
	return nil
}

func (r *Request) event() *Requested {
	e := &Requested{
		Text: r.Text, Images: r.Images, RequestID: r.ID, Scope: r.Scope, AnswerSchema: r.Answer,
		ReadOnly: r.ReadOnly, AllowTestEdits: r.AllowTestEdits, Withdraw: r.Withdraw,
	}
	for _, check := range r.Require {
		e.Checks = append(e.Checks, check.Requirement)
	}
	return e
}

// A Result is how a run ended. It marshals to the machine protocol's object.
type Result struct {
	// OK is true only if the goal is completed.
	OK        bool   `json:"ok"`
	SessionID string `json:"sessionId"`
	// Provider and Model name who answered last.
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Resumed is true if the session had a goal before this run.
	Resumed      bool   `json:"resumed"`
	GoalRevision int    `json:"goalRevision"`
	GoalStatus   Status `json:"goalStatus"`
	// Text is the model's answer, or else the explanation of the stop.
	Text string `json:"result"`
	// Stopped is true if the goal is paused. Failed is true for any other
	// run that is not OK.
	Stopped bool   `json:"stopped"`
	Failed  bool   `json:"failed"`
	Reason  Reason `json:"reason"`
	// Verified is true if the runtime knew what the request had to prove,
	// and saw all of it.
	Verified bool `json:"verified"`
	// Answer is the answer as JSON, if the request gave a schema.
	Answer   json.RawMessage `json:"answer,omitempty"`
	Evidence Evidence        `json:"evidence,omitzero"`
	// Usage and Steps count this run alone.
	Usage provider.Usage `json:"usage"`
	Steps int            `json:"steps"`
	// Pending is the call that waits for [Session.Approve], if any.
	Pending *ApprovalRequested `json:"pending,omitempty"`
}

// Refusal returns the Result of a request that err kept from running.
func Refusal(id string, err error) Result {
	reason, _ := reasonOf(err)
	return Result{SessionID: id, Failed: true, Reason: reason, Text: err.Error()}
}

// result derives every field of the outcome from the one stop event.
func (s *state) result(id string, stop *Stopped) (Result, error) {
	r := Result{
		OK: stop.Status == Completed, Stopped: stop.Status == Paused, Failed: stop.Status == Failed,
		SessionID: id, Provider: s.Provider.Name, Model: s.Provider.Model,
		GoalRevision: s.Goal.Revision, GoalStatus: stop.Status,
		Text: stop.Text, Reason: stop.Reason, Verified: stop.Verified, Pending: s.pending(),
		Answer: stop.Answer, Evidence: s.Task.Ledger.evidence(),
	}
	if r.OK {
		return r, nil
	}
	err := &Error{Reason: stop.Reason, Message: stop.Text}
	r.Text = err.Error()
	return r, err
}
