package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/jinn/jinn/session/internal/fail"
)

// A Store cannot create a session and fill it in one step, so a fork is hidden
// until it is whole. Its marker is an empty session that is created before it,
// with the same time of creation. While the marker exists and the fork has no
// snapshot, the fork counts as absent. The process that copies holds the marker's
// lease, so a marker that can be leased was left by a crash.

const (
	// markerWorkspace is no path, so no Runtime lists or opens a marker.
	markerWorkspace = "jinn:forks"
	// markerPrefix starts a marker's id, and has the version of this scheme.
	markerPrefix = "jinn-fork1-"
)

// markerID returns the id of a session's marker. The session's own may be too
// long to be a part of it, so the marker has that as its Parent.
func markerID(id string) string {
	return fmt.Sprintf("%s%x", markerPrefix, sha256.Sum256([]byte(id)))
}

// mark creates the marker of a fork that is about to be created, and leases it.
func (m *Manager) mark(ctx context.Context, fork Info) (Lease, error) {
	marker := Info{ID: markerID(fork.ID), Workspace: markerWorkspace, Parent: fork.ID, Created: fork.Created, Updated: fork.Created}
	err := m.add(ctx, fork.ID, marker)
	if errors.Is(err, ErrExists) {
		return nil, fail.Errorf(ErrExists, "another fork is being made with the id %s", fork.ID)
	}
	if err != nil {
		return nil, err
	}
	lease, err := m.store.Acquire(ctx, marker.ID)
	if err == nil {
		// Until it was leased it looked like a crash's, and may have been replaced.
		marker, err = m.store.Stat(ctx, marker.ID)
		if err == nil && marker.Created.Equal(fork.Created) {
			return lease, nil
		}
		_ = lease.Release()
	}
	if err == nil || errors.Is(err, ErrNotFound) {
		return nil, fail.Errorf(ErrBusy, "the id %s was in use elsewhere; fork again", fork.ID)
	}
	return nil, fail.Store(err)
}

// add creates the session id, or its marker. If what a killed fork has left is in
// the way, it removes that first.
func (m *Manager) add(ctx context.Context, id string, info Info) error {
	err := m.store.Create(ctx, info)
	if errors.Is(err, ErrExists) && m.clearFork(ctx, id) == nil {
		err = m.store.Create(ctx, info)
	}
	return fail.Store(err)
}

// isUnfinished reports whether a session is a fork that is not whole.
func (m *Manager) isUnfinished(ctx context.Context, info Info) (bool, error) {
	if info.Revision > 0 {
		return false, nil // only a checkpoint sets it
	}
	marker, err := m.store.Stat(ctx, markerID(info.ID))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	if err != nil || !marker.Created.Equal(info.Created) {
		return false, err
	}
	snapshot, err := m.store.Snapshot(ctx, info.ID)
	return snapshot.Seq == 0, err
}

// clearFork removes what a killed fork has left. It fails with ErrNotFound if id
// has no marker, and with ErrBusy if the fork is under way.
func (m *Manager) clearFork(ctx context.Context, id string) error {
	marker, err := m.store.Acquire(ctx, markerID(id))
	if err != nil {
		return err
	}
	return errors.Join(m.unmark(ctx, id, marker), marker.Release())
}

// clearForks is clearFork for every marker in the Store.
func (m *Manager) clearForks(ctx context.Context) error {
	markers, _ := m.collect(ctx, Query{Workspaces: []string{markerWorkspace}, AnyParent: true}) // the next call finds the rest
	for _, marker := range markers {
		err := m.clearFork(ctx, marker.Parent)
		if err != nil && !isBeyondPruning(err) {
			return fail.Store(err)
		}
	}
	return nil
}

// unmark deletes a marker, and before it the fork, unless that is whole.
func (m *Manager) unmark(ctx context.Context, id string, marker Lease) error {
	unfinished := false
	info, err := m.store.Stat(ctx, id)
	if err == nil {
		unfinished, err = m.isUnfinished(ctx, info)
	}
	if unfinished && err == nil {
		err = m.discard(ctx, id)
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	return marker.Delete(ctx)
}

// discard deletes a session that has no children and no history, unless it is leased.
func (m *Manager) discard(ctx context.Context, id string) error {
	lease, err := m.store.Acquire(ctx, id)
	if err != nil {
		return err
	}
	return errors.Join(lease.Delete(ctx), lease.Release())
}
