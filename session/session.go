package session

import (
	"context"
	"errors"
	"iter"

	"github.com/jinn/jinn/provider"
)

// A Session is a handle on one durable conversation. It holds no state, so
// any number of handles, in any process, may be used at once; only one of them
// runs the session at a time. Errors are of type [*Error].
type Session struct {
	m  *Manager
	id string
}

// ID returns the id that Runtime.Session opens the session by.
func (s *Session) ID() string { return s.id }

// Resume works on the goal until it is completed, paused or failed. The error
// is nil only for a completed goal; the Result is filled in every case. Ending
// ctx pauses the goal, and a later Resume carries on.
func (s *Session) Resume(ctx context.Context, req Request) (Result, error) {
	if err := req.validate(); err != nil {
		return s.refuse(ctx, err)
	}
	ctx, leave, err := s.m.enter(ctx)
	if err != nil {
		return Refusal(s.id, err), err
	}
	defer leave()
	j, err := s.open(ctx)
	if err != nil {
		return s.refuse(ctx, err)
	}
	defer j.release()

	before := *j.state
	if result, err := j.settled(ctx, req); result.SessionID != "" {
		result.Resumed = true
		return result, err
	} else if err != nil {
		return s.refuse(ctx, err)
	}
	result, err := newRun(j, req).execute(ctx)
	result.Resumed = before.Goal.Revision > 0
	return result, err
}

// refuse fills in as much of the Result as can be known.
func (s *Session) refuse(ctx context.Context, err error) (Result, error) {
	result := Refusal(s.id, err)
	if report, loadErr := s.Report(ctx); loadErr == nil {
		result.Resumed, result.GoalRevision, result.GoalStatus = report.Goal.Revision > 0, report.Goal.Revision, report.Goal.Status
	}
	return result, err
}

// open checks the workspace again, since the id may have been deleted and
// taken by another tenant.
func (s *Session) open(ctx context.Context) (*journal, error) {
	if _, err := s.m.stat(ctx, s.id); err != nil {
		return nil, err
	}
	return s.m.open(ctx, s.id)
}

func (j *journal) release() {
	if err := j.lease.Release(); err != nil {
		j.log.Warn("cannot release the session", "session", j.id, "error", err)
	}
}

// A Report is a session as it stands.
type Report struct {
	Info
	Goal Goal `json:"goal"`
	// RequestID is the ID of the last request.
	RequestID string `json:"requestId,omitempty"`
	// Seq is the number of the last event.
	Seq      int64          `json:"seq"`
	Provider string         `json:"provider"`
	Model    string         `json:"model"`
	Usage    provider.Usage `json:"usage"`
	Steps    int            `json:"steps"`
	// Result is the last answer, or the explanation of the last stop.
	Result   string   `json:"result,omitempty"`
	Verified bool     `json:"verified"`
	Evidence Evidence `json:"evidence,omitzero"`
	// Pending is the call that waits for [Session.Approve], if any.
	Pending *ApprovalRequested `json:"pending,omitempty"`
	// Queued counts the messages that have not been acted on.
	Queued int `json:"queued"`
}

// Report describes the session. It works while the session runs.
func (s *Session) Report(ctx context.Context) (Report, error) {
	stored, err := s.m.stat(ctx, s.id)
	if err != nil {
		return Report{}, err
	}
	st, err := s.m.load(ctx, s.id)
	if err != nil {
		return Report{}, err
	}
	r := Report{Info: st.info(s.id), Goal: st.Goal, RequestID: st.LastRequest, Seq: st.Seq, Provider: st.Provider.Name, Model: st.Provider.Model, Usage: st.Usage, Steps: st.Steps}
	r.Workspace, r.Created, r.Location, r.Evidence = stored.Workspace, stored.Created, stored.Location, st.Task.Ledger.evidence()
	if st.Stop != nil {
		r.Result, r.Verified = st.Stop.Text, st.Stop.Verified
	}
	waiting, err := s.m.store.Inbox(ctx, s.id, st.InboxSeen)
	r.Pending, r.Queued = st.pending(), len(waiting)+len(st.FollowUps)
	return r, storeError(err)
}

// Events yields the logged events numbered above after, up to the log's end.
func (s *Session) Events(ctx context.Context, after int64) iter.Seq2[Event, error] {
	if _, err := s.m.stat(ctx, s.id); err != nil {
		return func(yield func(Event, error) bool) { yield(Event{}, err) }
	}
	return s.m.events(ctx, s.id, after)
}

// Repair rebuilds the snapshot from the whole log. It cannot mend a damaged log.
func (s *Session) Repair(ctx context.Context) error {
	if _, err := s.m.stat(ctx, s.id); err != nil {
		return err
	}
	lease, err := s.m.store.Acquire(ctx, s.id)
	if err != nil {
		return storeError(err)
	}
	j := &journal{Manager: s.m, id: s.id, lease: lease, state: &state{}}
	defer j.release()
	old, err := s.m.store.Snapshot(ctx, s.id)
	if errors.Is(err, ErrTooNew) {
		return storeError(err)
	}
	if err := s.m.replay(ctx, s.id, j.state, 0); errors.Is(err, ErrCorrupt) {
		_, message := reasonOf(err)
		return errorf(ErrCorrupt, "the log itself is damaged, so restore it from a backup first: %s", message)
	} else if err != nil {
		return err
	}
	// Going back to a shorter log would forget effects, and so repeat them.
	if old.Seq > j.state.Seq {
		return errorf(ErrCorrupt, "the log has lost its events after %d, so restore it from a backup first", j.state.Seq)
	}
	return j.checkpoint(ctx)
}
