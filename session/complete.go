package session

import (
	"context"
	"strings"
)

// judge accepts the model's claim of completion, or sends it back once.
func (r *run) judge(ctx context.Context) error {
	claim := r.state.Proposal
	if claim.Broken != "" {
		return r.nudge(ErrToolContract, claim.Broken, "Nothing was run. Send the whole call again.")
	}
	if strings.TrimSpace(claim.Text) == "" || claim.Truncated {
		return r.nudge(ErrEmptyAnswer, "the answer was empty or cut off", "Give your answer, briefly, or make the next tool call.")
	}
	failed, err := r.failedChecks(ctx)
	if err != nil {
		return err
	}
	if len(failed) > 0 {
		return r.nudge(ErrMissingEvidence, "the task is not done. "+strings.Join(failed, "\n"), "Do what is missing with the tools, then answer again.")
	}
	return r.seal(ctx, &Stopped{Status: Completed, Reason: ReasonCompleted, Text: claim.Text, Verified: len(r.state.Task.Checks) > 0})
}

// nudge tells the model of a problem the first time, and stops the second.
func (r *run) nudge(reason Reason, problem, advice string) error {
	if r.state.Task.Nudges[reason] > 0 {
		return errorf(reason, "%s", problem)
	}
	r.record(&Nudged{Reason: reason, Text: runtimeNote("Not accepted: %s\n%s", problem, advice)})
	return nil
}
