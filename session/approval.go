package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/tools"
)

// ApprovalRequested is a dangerous call on which the Approver answered Ask.
// The session pauses until [Session.Approve] or [Session.Deny].
type ApprovalRequested struct {
	// ID names this one call of the model's.
	ID   string     `json:"id"`
	Call tools.Call `json:"call"`
}

// ApprovalDecided is the answer. It is used up when the call starts.
type ApprovalDecided struct {
	ID    string `json:"id"`
	Allow bool   `json:"allow"`
}

// Type implements [Payload].
func (*ApprovalRequested) Type() string { return "approval_requested" }

// Type implements [Payload].
func (*ApprovalDecided) Type() string { return "approval_decided" }

func (e *ApprovalRequested) apply(s *state, _ time.Time) { s.Approval, s.Decision = e, nil }
func (e *ApprovalDecided) apply(s *state, _ time.Time)   { s.Decision = e }

// pending returns the call that still waits for an answer, if there is one.
func (s *state) pending() *ApprovalRequested {
	if s.Decision != nil {
		return nil
	}
	return s.Approval
}

// Approve allows the pending call, which the next Resume runs. id is that of
// [Result.Pending]; if another call is pending by now, nothing is approved.
func (s *Session) Approve(ctx context.Context, id string) error { return s.decide(ctx, id, true) }

// Deny refuses the pending call. The next Resume tells the model and goes on.
func (s *Session) Deny(ctx context.Context, id string) error { return s.decide(ctx, id, false) }

func (s *Session) decide(ctx context.Context, id string, allow bool) error {
	waits := func(pending *ApprovalRequested) error {
		if pending == nil || pending.ID != id {
			return errorf(ErrInvalidRequest, "no call %.80q is waiting for approval; see the session's report for the one that is, if any", id)
		}
		return nil
	}
	j, err := s.open(ctx)
	if errors.Is(err, ErrBusy) { // a second answer must not look worth retrying
		if report, reportErr := s.Report(ctx); reportErr == nil {
			return cmp.Or(waits(report.Pending), err)
		}
	}
	if err != nil {
		return err
	}
	defer j.release()
	if err := waits(j.state.pending()); err != nil {
		return err
	}
	return j.commit(ctx, &ApprovalDecided{ID: id, Allow: allow})
}

// awaitApproval pauses the run with the call still unanswered.
func (r *run) awaitApproval(ctx context.Context, call provider.Call) error {
	if r.state.Approval == nil {
		rated, _ := r.tools.Inspect(ctx, tools.Request{Tool: call.Name, Args: call.Args})
		r.record(&ApprovalRequested{ID: call.ID, Call: rated})
	}
	rated := r.state.Approval.Call
	return errorf(ErrApprovalRequired, "%s %.500s needs approval: %s", rated.Tool, rated.Args, rated.Reason)
}
