package filestore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/jinn/jinn/session"
)

// trashPrefix starts the name of a folder that is being deleted.
const trashPrefix = ".old-"

const lockPatience = 250 * time.Millisecond

// lease is a kernel lock, which ends with its process however that dies.
type lease struct {
	store     *Store
	info      session.Info
	lock      *flock.Flock
	events    *logFile // nil once released
	discarded int64
	damage    error // why the log cannot be written
	saved     bool  // it has written a snapshot
}

// Acquire implements session.Store.
func (s *Store) Acquire(ctx context.Context, id string) (session.Lease, error) {
	info, err := s.Stat(ctx, id)
	if err != nil {
		return nil, err
	}
	l := &lease{store: s, info: info, lock: flock.New(filepath.Join(info.Location, runLock))}
	// A killed runner's lock lives on in a child that it had just forked, until
	// that child starts its program.
	brief, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if _, err := l.lock.TryLockContext(brief, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: %s is being run", session.ErrBusy, id)
	} else if err != nil {
		return nil, lost(info.Location, err)
	}
	if err := l.open(ctx); err != nil {
		return nil, errors.Join(err, l.Release())
	}
	s.leased.Store(id, l)
	return l, nil
}

// open looks at the session again: it may have been deleted, and even made
// anew, before the lock was taken.
func (l *lease) open(ctx context.Context) (err error) {
	if l.info, err = l.store.Stat(ctx, l.info.ID); err != nil {
		return err
	}
	if l.events, err = openLog(l.path(eventsFile), os.O_RDWR); err != nil {
		err = lost(l.info.Location, err)
	} else if err = l.held(); err == nil {
		l.discarded, err = l.events.mend()
	}
	if errors.Is(err, session.ErrCorrupt) {
		l.damage, err = err, nil
	}
	return err
}

// isAt reports whether path still names an open file.
func isAt(file interface{ Stat() (os.FileInfo, error) }, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}

func (l *lease) path(name string) string { return filepath.Join(l.info.Location, name) }

// held fails if the lock's file was removed, since another runner can then lock
// a new one, or if the log's was, since nobody would read what is added to it.
func (l *lease) held() error {
	if err := cmp.Or(l.locked(), l.damage); err != nil {
		return err
	}
	if !isAt(l.events, l.path(eventsFile)) {
		return fmt.Errorf("%w: %s was removed or replaced during the run", session.ErrCorrupt, l.path(eventsFile))
	}
	return nil
}

func (l *lease) locked() error {
	if !l.lock.Locked() || !isAt(l.lock, l.path(runLock)) {
		return fmt.Errorf("%w: the lease on %s has ended", session.ErrBusy, l.info.ID)
	}
	return nil
}

func (l *lease) Discarded() int64 { return l.discarded }

func (l *lease) Append(_ context.Context, events ...session.Record) error {
	if err := l.held(); err != nil {
		return err
	}
	return l.events.append(events...)
}

func (l *lease) Seal(ctx context.Context, seen int64, events ...session.Record) (bool, error) {
	if err := l.held(); err != nil {
		return false, err
	}
	lock, err := lockInbox(ctx, l.info.Location)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	if waiting, err := readInbox(l.info.Location, seen); err != nil || len(waiting) > 0 {
		return false, err
	}
	err = l.events.append(events...)
	return err == nil, err
}

func (l *lease) Checkpoint(ctx context.Context, snapshot session.Record, info session.Info) error {
	if err := l.held(); err != nil {
		return err
	}
	path := l.path(snapshotFile)
	if !l.saved {
		if _, err := l.store.Snapshot(ctx, l.info.ID); errors.Is(err, session.ErrTooNew) {
			return err
		} else if errors.Is(err, session.ErrCorrupt) {
			_ = os.Rename(path, path+".damaged") // kept for whoever asks what happened
		}
		l.saved = true
	}
	info.ID, info.Workspace, info.Created = l.info.ID, l.info.Workspace, l.info.Created
	listing, err := json.Marshal(info)
	if err != nil {
		return err
	}
	if err := writeFile(path, appendLine(nil, snapshot)); err != nil {
		return err
	}
	return writeFile(l.path(listingFile), listing)
}

func (l *lease) Delete(ctx context.Context) error {
	if err := l.locked(); err != nil {
		return err
	}
	// Windows cannot move a folder with open files; elsewhere the lock stays.
	trash := filepath.Join(l.store.root, trashPrefix+uuid.NewString())
	if err := os.Rename(l.info.Location, trash); err != nil {
		if err := errors.Join(l.Release(), os.Rename(l.info.Location, trash)); err != nil {
			return err
		}
	}
	syncDir(l.store.root)
	_ = l.store.index.remove(ctx, l.info.ID) // List ignores what is gone
	return errors.Join(l.Release(), os.RemoveAll(trash))
}

func (l *lease) Release() error {
	l.store.leased.CompareAndDelete(l.info.ID, l)
	var err error
	if l.events != nil {
		err, l.events = l.events.Close(), nil
	}
	return errors.Join(err, l.lock.Close())
}
