// Package filestore is the default session.Store: a folder for each session,
// and a SQLite index for listing them. It serves the processes of one machine.
//
//	sessions.db                  which workspace each session is in; rebuilt if deleted
//	sessions/<id>/session.json   format version, workspace and time of creation
//	sessions/<id>/events.jsonl   the log
//	sessions/<id>/state.json     the snapshot
//	sessions/<id>/inbox.jsonl    queued messages
//	sessions/<id>/listing.json   what List shows
//	sessions/<id>/*.lock         empty files that carry kernel locks
package filestore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jinn/jinn/session"
)

const (
	headerFile   = "session.json"
	eventsFile   = "events.jsonl"
	snapshotFile = "state.json"
	inboxFile    = "inbox.jsonl"
	listingFile  = "listing.json"
	runLock      = "run.lock"
	inboxLock    = "inbox.lock"
)

// Store keeps sessions in a folder. Several Runtimes may share one.
type Store struct {
	root  string
	index index
	// leased has the ids that this Store holds, whose format it has checked.
	leased sync.Map
}

// New returns the Store in stateDir. It touches nothing until it is used.
func New(stateDir string) *Store {
	return &Store{root: filepath.Join(stateDir, "sessions"), index: index{path: filepath.Join(stateDir, "sessions.db")}}
}

// Close closes the index. The Store opens it again if it is used.
func (s *Store) Close() error { return s.index.close() }

type header struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	Created   time.Time `json:"created"`
}

// lost explains a missing file: the session is gone, or else it is damaged.
func lost(dir string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s", session.ErrNotFound, filepath.Base(dir))
	}
	return fmt.Errorf("%w: %w", session.ErrCorrupt, err)
}

// makeDir is os.MkdirAll, made durable.
func makeDir(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	defer syncDir(parent)
	return os.MkdirAll(path, 0o700)
}

// Create implements session.Store. The folder appears whole or not at all.
func (s *Store) Create(ctx context.Context, info session.Info) error {
	if !session.ValidID(info.ID) {
		return fmt.Errorf("%w: session id %q", session.ErrInvalidRequest, info.ID)
	}
	if err := makeDir(s.root); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(s.root, ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	data, err := json.Marshal(header{formatVersion, info.ID, info.Workspace, info.Created})
	if err != nil {
		return err
	}
	// The logs exist from the start, so that a missing one is always damage.
	if err := errors.Join(
		os.WriteFile(filepath.Join(temp, eventsFile), nil, 0o600),
		os.WriteFile(filepath.Join(temp, inboxFile), nil, 0o600),
		writeFile(filepath.Join(temp, headerFile), data),
	); err != nil {
		return err
	}
	if err := os.Rename(temp, filepath.Join(s.root, info.ID)); err != nil {
		if _, statErr := os.Stat(filepath.Join(s.root, info.ID)); statErr == nil {
			return fmt.Errorf("%w: %s", session.ErrExists, info.ID)
		}
		return err
	}
	syncDir(s.root)
	_ = s.index.put(ctx, info.ID, s.entry(info.ID, info.Workspace)) // List adds what is missing
	return nil
}

// Stat implements session.Store.
func (s *Store) Stat(_ context.Context, id string) (session.Info, error) {
	if !session.ValidID(id) {
		return session.Info{}, session.ErrNotFound
	}
	dir := filepath.Join(s.root, id)
	path := filepath.Join(dir, headerFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return session.Info{}, lost(dir, err)
	}
	var h header
	err = json.Unmarshal(data, &h)
	switch {
	case h.Version > formatVersion:
		return session.Info{}, fmt.Errorf("%w: %s has format %d, and this version reads up to %d", session.ErrTooNew, path, h.Version, formatVersion)
	case err != nil || h.Version < 1 || h.ID == "":
		return session.Info{}, fmt.Errorf("%w: %s is malformed", session.ErrCorrupt, path)
	case h.ID != id && strings.EqualFold(h.ID, id): // the file system ignores case
		return session.Info{}, fmt.Errorf("%w: %s", session.ErrNotFound, id)
	}
	return session.Info{ID: id, Workspace: h.Workspace, Created: h.Created, Updated: h.Created, Location: dir}, nil
}

// Snapshot implements session.Store.
func (s *Store) Snapshot(ctx context.Context, id string) (session.Record, error) {
	info, err := s.Stat(ctx, id)
	if err != nil {
		return session.Record{}, err
	}
	path := filepath.Join(info.Location, snapshotFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return session.Record{}, nil
	} else if err != nil {
		return session.Record{}, err
	}
	record, err := parseLine(data)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return record, err
}

// Read implements session.Store.
func (s *Store) Read(ctx context.Context, id string, after int64) iter.Seq2[session.Record, error] {
	return func(yield func(session.Record, error) bool) {
		info, err := s.Stat(ctx, id)
		if err != nil {
			yield(session.Record{}, err)
			return
		}
		events, err := openLog(filepath.Join(info.Location, eventsFile), os.O_RDONLY)
		if err != nil {
			yield(session.Record{}, lost(info.Location, err))
			return
		}
		defer events.Close()
		events.records(after)(yield)
	}
}
