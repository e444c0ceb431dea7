package session

import (
	"bytes"
	"context"
	"errors"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/session/internal/journal"
	"github.com/jinn/jinn/session/internal/state"
)

// A ForkRequest says what to copy, and where to.
type ForkRequest struct {
	// Before is the first revision of the goal to leave out. 0 copies them all.
	Before int
	// ID names the new session. An empty one picks a new id.
	ID string
}

// Fork copies the conversation into a new session of the same workspace, which
// then goes its own way. It works with any Store, and while the session runs.
//
// No file is copied or changed. The fork starts with an empty inbox and no usage,
// and its diffs and rewinds cover only what it does itself. If the process is
// killed meanwhile, the fork is whole or absent.
func (s *Session) Fork(ctx context.Context, r ForkRequest) (*Session, error) {
	err := s.ownsFiles(ctx)
	if err != nil {
		return nil, err
	}
	st, err := s.settled(ctx)
	if err != nil {
		return nil, err
	}
	last := st.Seq
	if r.Before != 0 {
		t, err := s.timeline(ctx)
		if err != nil {
			return nil, err
		}
		target, err := t.revision(r.Before, false)
		if err != nil {
			return nil, err
		}
		last = target.after
	}

	info, err := s.m.newInfo(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	marker, err := s.m.mark(ctx, info)
	if err != nil {
		return nil, err
	}
	defer func() { _ = marker.Release() }()
	fork := &Session{m: s.m, id: info.ID}
	err = fail.Store(s.m.store.Create(ctx, info))
	if err == nil {
		err = s.copyTo(ctx, fork, last)
	}
	ctx, cancel := journal.Detach(ctx)
	defer cancel()
	if err == nil {
		err = fail.Store(marker.Delete(ctx))
	}
	if err != nil {
		_ = s.m.unmark(ctx, fork.id, marker) // else it is left as by a crash
		return nil, err
	}
	return fork, nil
}

// copyTo gives fork the events up to the one numbered last, and what they refer to.
func (s *Session) copyTo(ctx context.Context, fork *Session, last int64) error {
	lease, err := s.m.store.Acquire(ctx, fork.id)
	if err != nil {
		return fail.Store(err)
	}
	err = s.m.copyBlobs(ctx, s.id, fork.id)
	if err == nil {
		err = s.copyEvents(ctx, lease, last)
	}
	if err != nil {
		return errors.Join(fail.Store(err), lease.Release())
	}
	j, err := s.m.archive.Open(ctx, fork.id, listedLease{lease, fork.id})
	if err != nil {
		return err
	}
	defer j.Release()
	// A call that waits stays the original's, or one approval would serve twice.
	// Calls under way are closed by the fork's first run, as after a crash.
	if st := j.State(); len(st.Open) == 0 && st.Question() == nil {
		j.Record(st.Skip("the session was forked", state.SendAgain)...)
	}
	return j.Commit(ctx, &event.Forked{From: s.id})
}

func (s *Session) copyEvents(ctx context.Context, to Lease, last int64) error {
	const batchBytes = 4 << 20
	// Each batch is read to its end before it is written, since a Store may have
	// only one connection.
	for copied := int64(0); copied < last; {
		var batch []Record
		size := 0
		for record, err := range s.m.store.Read(ctx, s.id, copied) {
			if err != nil {
				return err
			}
			batch = append(batch, Record{Seq: record.Seq, Data: bytes.Clone(record.Data)})
			size += len(record.Data)
			if record.Seq == last || size > batchBytes {
				break
			}
		}
		if len(batch) == 0 {
			return fail.Errorf(ErrCorrupt, "session %s: the log ends before event %d", s.id, last)
		}
		err := to.Append(ctx, batch...)
		if err != nil {
			return err
		}
		copied += int64(len(batch))
	}
	return nil
}
