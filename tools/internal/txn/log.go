// Package txn changes a set of workspace files wholly or not at all, across
// processes and crashes, and keeps what is needed to undo the change.
//
// A commit takes these steps, under the workspace's lock:
//
//  1. Write the record, with the old content, to "pending", and sync it.
//  2. Stage each new file under a temp name beside its target, and sync it.
//  3. Mark the record as staged, and check that no target has changed.
//  4. Rename the staged files into place, and sync their folders.
//  5. Move the record into the undo history, and sync that.
//
// Whoever next finds a pending record finishes the change or rolls it back.
// A [Swap] does the same for changes too large to hold in memory.
package txn

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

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
	// Landed, if set, is told of each change once its files are in place, while
	// the workspace is still. An error rolls the change back. After a crash it
	// may be told of the same change again.
	Landed func(*Record) error
	// Swapped is the same for a [Swap], whose Note it gets. After an error it is
	// called again, before the next call.
	Swapped func(note *io.SectionReader) error

	ws      *workspace.Workspace
	limits  Limits
	pending string
	history string
	// swapping is the journal of a Swap.
	swapping string
	// writing is held from Begin to End, and landing only while files change.
	// Whoever needs both takes writing first.
	writing, landing mutex

	// sync makes a file or folder durable. Tests replace it.
	sync func(*os.File) error
	// hook, if set, runs before each file-system step. Tests fail and crash there.
	hook func(step string) error
}

// New returns the Log of ws. It touches nothing until the first change.
func New(ws *workspace.Workspace, limits Limits) *Log {
	return &Log{
		ws:       ws,
		limits:   limits,
		pending:  filepath.Join(ws.Private, "pending"),
		history:  filepath.Join(ws.Private, "undo"),
		swapping: filepath.Join(ws.Private, "swapping"),
		sync:     (*os.File).Sync,
		writing:  newMutex(filepath.Join(ws.Private, "lock")),
		landing:  newMutex(filepath.Join(ws.Private, "landing")),
	}
}

type ownerKey struct{}

// Own names the owner of the changes that are begun under ctx.
func Own(ctx context.Context, owner string) context.Context {
	return context.WithValue(ctx, ownerKey{}, owner)
}

// OwnerOf returns the owner that [Own] named, or "".
func OwnerOf(ctx context.Context) string {
	owner, _ := ctx.Value(ownerKey{}).(string)
	return owner
}

// Begin locks the workspace and starts a change. The caller must call End.
func (l *Log) Begin(ctx context.Context) (*Tx, error) {
	unlock, err := l.lock(ctx, l.writing)
	if err != nil {
		return nil, err
	}
	err = l.settle(ctx)
	if err != nil {
		unlock()
		return nil, err
	}
	return &Tx{ctx: ctx, log: l, files: map[string]*Edit{}, folded: map[string]*Edit{}, unlock: unlock}, nil
}

// settle deals with what a crash left. The caller holds l.writing.
func (l *Log) settle(ctx context.Context) error {
	if !l.interrupted() {
		return nil
	}
	unlock, err := l.lock(ctx, l.landing)
	if err != nil {
		return err
	}
	defer unlock()
	err = l.recoverSwap()
	if err != nil {
		return err
	}
	return l.recoverPending()
}

// interrupted reports whether a change has started to land and not finished.
func (l *Log) interrupted() bool {
	_, pendingErr := os.Lstat(l.pending)
	_, swappingErr := os.Lstat(l.swapping)
	return pendingErr == nil || swappingErr == nil
}

// Recover settles a change that a crash interrupted, or waits for one that is
// under way. With neither, it costs two stats.
func (l *Log) Recover(ctx context.Context) error {
	if !l.interrupted() {
		return nil
	}
	tx, err := l.Begin(ctx)
	if err == nil {
		tx.End()
	}
	return err
}

//go:noinline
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

// syncState makes a new journal's name durable. Before the first commit, which
// makes the undo folder, the folders above it may be as new.
func (l *Log) syncState() error {
	return l.do("sync state folder", func() error {
		if _, err := os.Lstat(l.history); err != nil {
			for dir := l.ws.Private; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
				_ = l.syncDir(os.Open(filepath.Dir(dir))) // one that we cannot sync is not one that we made
			}
		}
		return l.syncDir(os.Open(l.ws.Private))
	})
}

// dropJournal removes a journal for good, so that no power cut can have it
// applied to files that have changed since.
func (l *Log) dropJournal(path string) error {
	return l.do("drop journal", func() error {
		if err := os.Remove(path); err != nil {
			return err
		}
		return l.syncDir(os.Open(l.ws.Private))
	})
}

// syncDir makes the entries of a folder durable, and closes it. Its arguments
// are the results of opening the folder.
func (l *Log) syncDir(dir *os.File, err error) error { return syncOpenDir(l.sync, dir, err) }

// SyncDir makes the entries of the folder at path durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	return syncOpenDir((*os.File).Sync, dir, err)
}
