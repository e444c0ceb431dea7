// Package txn changes a set of workspace files wholly or not at all, across
// processes and crashes, and keeps what is needed to undo the change.
//
// A commit takes these steps, under the workspace's lock:
//
//  1. Write the record, with the old content, to "pending", and sync it.
//  2. Stage each new file under a temp name beside its target, and sync it.
//  3. Mark the record as staged, and check that no target has changed.
//  4. Rename the staged files into place, and sync their folders.
//  5. Move the record into the undo history.
//
// Whoever next finds a pending record finishes the change or rolls it back.
package txn

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// Limits bound one change, and the history.
type Limits struct {
	FileBytes, CallBytes int64
	Files                int
	HistoryBytes         int64
	HistoryAge           time.Duration
}

// Log is a workspace's journal and undo history.
type Log struct {
	ws      *workspace.Workspace
	limits  Limits
	pending string
	history string
	turn    chan struct{} // queues this process's writers, so that only one polls the file lock

	// hook, if set, runs before each file-system step. Tests fail and crash there.
	hook func(step string) error
}

// New returns the Log of ws. It touches nothing until the first change.
func New(ws *workspace.Workspace, limits Limits) *Log {
	return &Log{
		ws: ws, limits: limits, turn: make(chan struct{}, 1),
		pending: filepath.Join(ws.Private, "pending"), history: filepath.Join(ws.Private, "undo"),
	}
}

// Begin locks the workspace and starts a change. The caller must call End.
func (l *Log) Begin(ctx context.Context) (*Tx, error) {
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	lock := flock.New(filepath.Join(l.ws.Private, "lock"))
	tx := &Tx{log: l, files: map[string]*Edit{}, folded: map[string]*Edit{}, unlock: func() { _ = lock.Close(); <-l.turn }}
	_, err := lock.TryLockContext(ctx, time.Millisecond)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(l.history, 0o700); err == nil {
			_, err = lock.TryLockContext(ctx, time.Millisecond)
		}
	}
	if err != nil && ctx.Err() == nil {
		err = l.stateError(err)
	}
	if err == nil {
		err = l.recoverPending()
	}
	if err != nil {
		tx.End()
		return nil, err
	}
	return tx, nil
}

// Recover settles a change that a crash interrupted, or waits for one that is
// under way. With neither, it costs one stat.
func (l *Log) Recover(ctx context.Context) error {
	if _, err := os.Lstat(l.pending); err != nil {
		return nil
	}
	tx, err := l.Begin(ctx)
	if err == nil {
		tx.End()
	}
	return err
}

func (l *Log) stateError(err error) error {
	return fault.FS("jinn's state folder "+l.ws.StateDir, err)
}

// do runs one file-system step.
func (l *Log) do(step string, fn func() error) error {
	if l.hook != nil {
		if err := l.hook(step); err != nil {
			return err
		}
	}
	return fn()
}
