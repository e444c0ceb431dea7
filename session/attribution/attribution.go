// Package attribution tells whether a bad answer is the model's fault or the
// runtime's, by putting the same cases to the model raw and through a session.
package attribution

import (
	"context"
	"errors"
	"fmt"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session"
)

// A Case is a request and what its answer must satisfy.
type Case struct {
	Name    string
	Request session.Request
	// Contract returns what is wrong with an answer, or nil.
	Contract func(answer string) error
}

// A Verdict says where to look.
type Verdict string

// The verdicts.
const (
	BothPass      Verdict = "both_pass"
	Orchestration Verdict = "orchestration_loss_or_help" // the runtime changed the outcome
	ProviderLimit Verdict = "provider_limit"             // the model fails either way
)

// A Finding is the outcome of one case.
type Finding struct {
	Case    string  `json:"case"`
	Verdict Verdict `json:"verdict"`
	// Effect is "loss" or "help" if the verdict is Orchestration.
	Effect  string  `json:"effect,omitempty"`
	Raw     Attempt `json:"raw"`
	Runtime Attempt `json:"runtime"`
}

// An Attempt is one side of a case.
type Attempt struct {
	Passed bool   `json:"passed"`
	Answer string `json:"answer"`
	// Problem says why it did not pass.
	Problem string `json:"problem,omitempty"`
}

// Compare runs each case on model, and in a session from newSession, which
// should use that model alone; Runtime.NewSession fits. A provider that cannot
// be reached says nothing about the model, so that is an error.
func Compare(ctx context.Context, model provider.Provider, newSession func(context.Context) (*session.Session, error), cases ...Case) ([]Finding, error) {
	var findings []Finding
	for _, c := range cases {
		f, err := compare(ctx, model, newSession, c)
		if err != nil {
			return findings, fmt.Errorf("case %s: %w", c.Name, err)
		}
		findings = append(findings, f)
	}
	return findings, nil
}

func compare(ctx context.Context, model provider.Provider, newSession func(context.Context) (*session.Session, error), c Case) (Finding, error) {
	if c.Contract == nil {
		return Finding{}, errors.New("it has no contract")
	}
	raw, err := model.Complete(ctx, &provider.Request{Messages: []provider.Message{{Role: provider.RoleUser, Text: c.Request.Text, Images: c.Request.Images}}})
	if err != nil {
		return Finding{}, err
	}
	s, err := newSession(ctx)
	if err != nil {
		return Finding{}, err
	}
	out, err := s.Resume(ctx, c.Request)
	// An overflow is the runtime's doing, since the raw request fitted.
	if failure, _ := errors.AsType[*provider.Error](err); ctx.Err() != nil || out.Failed && (failure == nil || failure.Category != provider.ContextOverflow) {
		return Finding{}, errors.Join(err, ctx.Err())
	}
	// Sessions drop thinking that is written as text, so both sides do.
	if read, err := provider.ReadTextCalls(raw.Message, nil); err == nil {
		raw.Message = read
	}
	f := Finding{Case: c.Name, Verdict: Orchestration, Raw: judge(c, raw.Message.Text, nil), Runtime: judge(c, out.Text, err)}
	switch {
	case f.Raw.Passed && f.Runtime.Passed:
		f.Verdict = BothPass
	case f.Raw.Passed:
		f.Effect = "loss"
	case f.Runtime.Passed:
		f.Effect = "help"
	default:
		f.Verdict = ProviderLimit
	}
	return f, nil
}

func judge(c Case, answer string, err error) Attempt {
	if err == nil {
		err = c.Contract(answer)
	}
	if err != nil {
		return Attempt{Answer: answer, Problem: err.Error()}
	}
	return Attempt{Passed: true, Answer: answer}
}
