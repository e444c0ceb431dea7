package session

import (
	"context"
	"errors"
	"time"

	"github.com/jinn/jinn/session/internal/fail"
)

// Delete removes a session that is not running, even a damaged one. Its blobs,
// its sub-agents' sessions, and the means to rewind it go with it.
func (s *Session) Delete(ctx context.Context) error {
	if _, err := s.m.stat(ctx, s.id); err != nil {
		return err
	}
	lease, err := s.m.store.Acquire(ctx, s.id)
	if err != nil {
		return fail.Store(err)
	}
	// The children go first, so that a failure leaves a session to delete again.
	err = s.m.deleteChildren(ctx, s.id)
	if err == nil {
		err = lease.Delete(ctx)
	}
	if err == nil {
		s.m.forget(ctx, s.id)
	}
	return fail.Store(errors.Join(err, lease.Release()))
}

func (m *Manager) deleteChildren(ctx context.Context, parent string) error {
	children, err := m.readable(ctx, Query{Parent: parent})
	if err != nil {
		return err
	}
	for _, child := range children {
		err := (&Session{m: m, id: child.ID}).Delete(ctx)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// readable returns the sessions that q selects, except those that are too
// damaged or too new to be listed.
func (m *Manager) readable(ctx context.Context, q Query) ([]Info, error) {
	var infos []Info
	for listing, err := range m.find(ctx, q) {
		switch {
		case err == nil:
			infos = append(infos, listing.Info)
		case !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrTooNew):
			return nil, err
		}
	}
	return infos, nil
}

// forget removes what the workspace keeps of a session that has been deleted.
func (m *Manager) forget(ctx context.Context, id string) {
	m.unpoint(id)
	if err := m.tools.History().Forget(ctx, id); err != nil { // it expires by itself otherwise
		m.log.WarnContext(ctx, "cannot drop a deleted session's history", "session", id, "error", err)
	}
}

// Prune deletes the sessions that have been idle for longer than age and owe
// nothing: their goal is completed or was never set, and no message waits. It
// returns their ids. Sub-agents' sessions go with their parents. It also frees
// the space of forks that a crash cut short.
func (m *Manager) Prune(ctx context.Context, age time.Duration) (deleted []string, _ error) {
	if err := m.clearForks(ctx); err != nil {
		return nil, err
	}
	all, err := m.readable(ctx, Query{AnyParent: true})
	if err != nil {
		return nil, err
	}
	for _, info := range all {
		if info.Parent != "" || time.Since(info.Updated) <= age {
			continue
		}
		gone, err := m.deleteIfIdle(ctx, info.ID, age)
		if err != nil {
			return deleted, err
		}
		if gone {
			deleted = append(deleted, info.ID)
			m.forget(ctx, info.ID)
		}
	}
	// Here the children go last, since a message may keep their parent. This
	// also finds those that a crash at that point has left.
	for _, info := range all {
		if err := m.deleteIfOrphaned(ctx, info); err != nil {
			return deleted, err
		}
	}
	return deleted, ctx.Err()
}

func (m *Manager) deleteIfIdle(ctx context.Context, id string, age time.Duration) (bool, error) {
	s, err := m.archive.Load(ctx, id)
	if err == nil {
		if !s.Idle() || s.Parked != nil || time.Since(s.Updated) <= age {
			return false, nil
		}
		var deleted bool
		deleted, err = m.store.DeleteIdle(ctx, id, s.Seq, s.Inbox.Seen)
		if err == nil {
			return deleted, nil
		}
	}
	if isBeyondPruning(err) {
		return false, nil
	}
	return false, fail.Store(err)
}

func (m *Manager) deleteIfOrphaned(ctx context.Context, info Info) error {
	if info.Parent == "" {
		return nil
	}
	_, err := m.stat(ctx, info.Parent)
	if errors.Is(err, ErrNotFound) {
		err = (&Session{m: m, id: info.ID}).Delete(ctx)
	}
	if isBeyondPruning(err) {
		return nil
	}
	return err
}

// isBeyondPruning reports whether err means that a session is gone or running,
// or that it is for a person to judge.
func isBeyondPruning(err error) bool {
	return errors.Is(err, ErrNotFound) || errors.Is(err, ErrBusy) || errors.Is(err, ErrCorrupt) || errors.Is(err, ErrTooNew)
}
