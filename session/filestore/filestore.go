// Package filestore is the default session.Store: a folder for each session,
// and a SQLite index for listing them. It serves the processes of one machine.
//
//	sessions.db                  which workspace each session is in; rebuilt if deleted
//	sessions/<id>/session.json   format version, workspace and time of creation
//	sessions/<id>/events.jsonl   the log
//	sessions/<id>/state.json     the snapshot
//	sessions/<id>/inbox.jsonl    queued messages
//	sessions/<id>/listing.json   what List shows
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
	"time"

	"github.com/gofrs/flock"

	"github.com/jinn/jinn/session"
)

const (
	headerFile   = "session.json"
	eventsFile   = "events.jsonl"
	snapshotFile = "state.json"
	inboxFile    = "inbox.jsonl"
	listingFile  = "listing.json"
)

// Store keeps sessions in a folder. Several Runtimes may share one.
type Store struct {
	root  string
	index index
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

// dir returns the folder of an existing session.
func (s *Store) dir(id string) (string, error) {
	if !session.ValidID(id) {
		return "", session.ErrNotFound
	}
	dir := filepath.Join(s.root, id)
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: %s", session.ErrNotFound, id)
	}
	return dir, err
}

// lost reports a missing file of an existing session as the damage that it is.
func lost(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", session.ErrCorrupt, err)
	}
	return err
}

// Create implements session.Store. The folder appears whole or not at all.
func (s *Store) Create(ctx context.Context, info session.Info) error {
	if !session.ValidID(info.ID) {
		return fmt.Errorf("%w: session id %q", session.ErrInvalidRequest, info.ID)
	}
	if err := os.MkdirAll(s.root, 0o700); err != nil {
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
	if err := errors.Join(os.WriteFile(filepath.Join(temp, eventsFile), nil, 0o600), writeFile(filepath.Join(temp, headerFile), data)); err != nil {
		return err
	}
	if err := os.Rename(temp, filepath.Join(s.root, info.ID)); err != nil {
		if _, statErr := s.dir(info.ID); statErr == nil {
			return fmt.Errorf("%w: %s", session.ErrExists, info.ID)
		}
		return err
	}
	syncDir(s.root)
	_ = s.index.put(ctx, info) // List adds what is missing
	return nil
}

// Stat implements session.Store.
func (s *Store) Stat(_ context.Context, id string) (session.Info, error) {
	dir, err := s.dir(id)
	if err != nil {
		return session.Info{}, err
	}
	path := filepath.Join(dir, headerFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return session.Info{}, lost(err)
	}
	var h header
	err = json.Unmarshal(data, &h)
	switch {
	case h.Version > formatVersion:
		return session.Info{}, fmt.Errorf("%w: %s has format %d, and this version reads up to %d", session.ErrTooNew, path, h.Version, formatVersion)
	case err != nil || h.Version < 1:
		return session.Info{}, fmt.Errorf("%w: %s is malformed", session.ErrCorrupt, path)
	}
	return session.Info{ID: id, Workspace: h.Workspace, Created: h.Created, Updated: h.Created, Location: dir}, nil
}

// Snapshot implements session.Store.
func (s *Store) Snapshot(_ context.Context, id string) (session.Record, error) {
	dir, err := s.dir(id)
	if err != nil {
		return session.Record{}, err
	}
	path := filepath.Join(dir, snapshotFile)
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
func (s *Store) Read(_ context.Context, id string, after int64) iter.Seq2[session.Record, error] {
	return func(yield func(session.Record, error) bool) {
		var events *logFile
		dir, err := s.dir(id)
		if err == nil {
			events, err = openLog(filepath.Join(dir, eventsFile), os.O_RDONLY)
		}
		if err != nil {
			yield(session.Record{}, lost(err))
			return
		}
		defer events.Close()
		events.records(after)(yield)
	}
}

// lockInbox orders Enqueue and Seal. Each holds the lock for one write.
func lockInbox(ctx context.Context, dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, "inbox.lock"))
	_, err := lock.TryLockContext(ctx, time.Millisecond)
	return lock, err
}

// Enqueue implements session.Store.
func (s *Store) Enqueue(ctx context.Context, id string, message json.RawMessage) error {
	dir, err := s.dir(id)
	if err != nil {
		return err
	}
	lock, err := lockInbox(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	inbox, err := openLog(filepath.Join(dir, inboxFile), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer inbox.Close()
	if _, err := inbox.mend(); err != nil {
		return err
	}
	if inbox.last == 0 {
		syncDir(dir)
	}
	return inbox.append(session.Record{Seq: inbox.last + 1, Data: message})
}

// Inbox implements session.Store.
func (s *Store) Inbox(_ context.Context, id string, after int64) ([]session.Record, error) {
	dir, err := s.dir(id)
	if err != nil {
		return nil, err
	}
	return readInbox(dir, after)
}

func readInbox(dir string, after int64) (messages []session.Record, _ error) {
	inbox, err := openLog(filepath.Join(dir, inboxFile), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) && after == 0 {
		return nil, nil
	} else if err != nil {
		return nil, lost(err)
	}
	defer inbox.Close()
	for record, err := range inbox.records(after) {
		if err != nil {
			return nil, err
		}
		messages = append(messages, record)
	}
	return messages, nil
}
