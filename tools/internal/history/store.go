// Package history knows what a workspace held and who changed it.
//
// It has three parts on disk. The index has the state and identity of every
// path, so that a look at the workspace costs one stat for each. The log has
// every change, with its cause. The contents have the bytes, by SHA-256.
//
// File tools report their changes. Any other call runs inside a [Window], with
// a look before and after it. What a look finds belongs to the windows that
// have been open since the look before.
//
// Whoever writes holds the workspace still (see [txn.Log.Still]), which orders
// all processes. Contents are durable before the record that names them, and a
// record before the index that includes it, so a crash loses nothing: what was
// not recorded is found by the next look.
package history

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/fileid"
	"github.com/jinn/jinn/tools/internal/txn"
	"github.com/jinn/jinn/tools/internal/walk"
	"github.com/jinn/jinn/tools/internal/workspace"
)

const (
	// formatVersion covers every file of the history's folder.
	formatVersion = 1
	// recordChanges caps one record, and so the memory needed to read it.
	recordChanges = 4096
	// listingBytes caps the memory that spares a look listing unchanged folders.
	listingBytes = 16 << 20
)

// Limits bound what is kept.
type Limits struct {
	// Bytes caps all kept content, and FileBytes that of one file.
	Bytes, FileBytes int64
	// Age is how long a change is remembered.
	Age time.Duration
}

// A Store is one workspace's history. It is safe for concurrent use, and any
// number of processes may share its folder.
type Store struct {
	ws     *workspace.Workspace
	files  *txn.Log
	limits Limits
	// detached reports whether a call left a job that runs on without its host.
	detached func(call string) bool

	dir      string
	log      changeLog
	contents contents
	listings walk.Listings
	// held has the Call of each window that this Store keeps open, by the name of
	// its file, so that a look need not read and probe them all.
	held  sync.Map
	turns turns

	mu    sync.Mutex // guards the fields below
	index *index     // nil until it is needed
	looks uint32
	// manifestID is that of the manifest that was last found fit to write under.
	manifestID fileid.ID
	// collected is the size of the contents after the last collection.
	collected int64

	// hook, if set, runs between the steps that write. Tests crash there.
	hook func(step string)
}

// New returns the history of ws, and has files report to it. It touches nothing.
func New(ws *workspace.Workspace, files *txn.Log, limits Limits, detached func(call string) bool) *Store {
	dir := filepath.Join(ws.Private, "history")
	s := &Store{
		ws:       ws,
		files:    files,
		limits:   limits,
		detached: detached,
		dir:      dir,
		log:      changeLog{dir: filepath.Join(dir, "log"), pause: limits.Age / 30},
		contents: contents{dir: filepath.Join(dir, "content")},
		listings: walk.Listings{MaxBytes: listingBytes},
	}
	files.Landed = s.landed
	files.Swapped = s.swapped
	return s
}

func (s *Store) indexPath() string { return filepath.Join(s.dir, "index") }

func (s *Store) step(name string) {
	if s.hook != nil {
		s.hook(name)
	}
}

// stateError gives a code to a failure of the history's own files.
func (s *Store) stateError(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.FS("the workspace's history in "+s.dir, err)
}

// A manifest is the history's first file.
type manifest struct {
	Version int `json:"version"`
	// Age is the limit that the history was last kept by.
	Age time.Duration `json:"age"`
	// Expired has, by owner, the position of the last record that has expired.
	Expired map[string]int64 `json:"expired,omitempty"`
}

func (s *Store) manifestPath() string { return filepath.Join(s.dir, "manifest.json") }

// readManifest refuses a history that a later release wrote. With no history,
// the Version is 0.
func (s *Store) readManifest() (manifest, error) {
	var m manifest
	text, err := os.ReadFile(s.manifestPath())
	if err != nil && !isMissing(err) {
		return m, err
	}
	_ = json.Unmarshal(text, &m) // a damaged one is written anew
	if m.Version > formatVersion {
		return m, fault.New(fault.Unavailable, "upgrade jinn", "%s has format %d; this version of jinn reads up to %d", s.dir, m.Version, formatVersion)
	}
	return m, nil
}

func (s *Store) writeManifest(m manifest) error {
	m.Version = formatVersion
	m.Age = s.limits.Age
	return replaceFile(s.manifestPath(), func(w *bufio.Writer) error { return json.NewEncoder(w).Encode(m) })
}

// create makes the history's folders if they are missing.
func (s *Store) create() error {
	var id fileid.ID
	if info, err := os.Stat(s.manifestPath()); err == nil {
		id = fileid.Of(info).ID
	}
	if id.Size > 0 && id == s.manifestID {
		return nil
	}
	m, err := s.readManifest()
	if err != nil {
		return err
	}
	if m.Version != 0 {
		s.manifestID = id
		return nil
	}
	s.index = nil // someone may have deleted the history that it came from
	for _, dir := range []string{s.log.dir, s.contents.dir, s.windowsDir()} {
		err := os.MkdirAll(dir, 0o700)
		if err != nil {
			return err
		}
	}
	err = s.writeManifest(manifest{})
	if err != nil {
		return err
	}
	s.expireNeighbours()
	return txn.SyncDir(s.ws.Private)
}

// catchUp brings the index up to the end of the log. The caller holds s.mu.
func (s *Store) catchUp() error {
	start, end, err := s.log.bounds()
	if err != nil {
		return err
	}
	reload := s.index == nil || s.index.position < start
	if !reload && !s.index.complete { // another process may have taken the first look
		_, err := os.Stat(s.indexPath())
		reload = err == nil
	}
	if reload {
		s.index = openIndex(s.indexPath())
		s.index.position = max(s.index.position, start)
	}
	if s.index.position >= end {
		return nil
	}
	return s.log.read(s.index.position, 0, func(r *Record, position int64) error {
		s.index.apply(r, position)
		if len(r.Changes) > 0 {
			// Its writer may have been killed before it synced. The next look's
			// record makes it durable, before a session notes a position past it.
			s.index.lookRecorded = time.Time{}
		}
		return nil
	})
}

// write runs fn with the workspace held still and the index up to date.
func (s *Store) write(ctx context.Context, fn func() error) error {
	release, err := s.files.Still(ctx)
	if err != nil {
		return err
	}
	defer release()
	return s.writeStill(fn)
}

// writeStill is write for a caller that holds the workspace still already.
func (s *Store) writeStill(fn func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.create()
	if err == nil {
		err = s.catchUp()
	}
	if err == nil {
		err = fn()
	}
	if err != nil {
		_ = s.contents.flush() // closes the pack; the first error is the one to tell
	}
	return s.stateError(err)
}

// record makes the added contents durable, and then logs changes with the
// cause that r describes.
func (s *Store) record(r Record, changes iter.Seq[loggedChange]) error {
	s.step("flush contents")
	err := s.contents.flush()
	if err != nil {
		return err
	}
	r.Time = time.Now()
	endsLook := r.endsLook
	r.endsLook = false
	for c := range changes {
		if len(r.Changes) == recordChanges {
			err := s.append(&r)
			if err != nil {
				return err
			}
			r.Changes = r.Changes[:0]
		}
		r.Changes = append(r.Changes, c)
	}
	r.endsLook = endsLook
	err = s.append(&r)
	s.step("recorded")
	return err
}

func (s *Store) append(r *Record) error {
	s.step("append record")
	position, err := s.log.append(r, s.index.position)
	if err == nil {
		s.index.apply(r, position)
	}
	return err
}

// view runs fn on the index, brought up to date with the log. It does not look.
func (s *Store) view(fn func(*index)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.readManifest()
	if err == nil {
		err = s.catchUp()
	}
	if err == nil {
		fn(s.index)
	}
	return s.stateError(err)
}

// Content returns the bytes that have the SHA-256 sum, given in hex.
func (s *Store) Content(sum string) ([]byte, error) {
	parsed, _ := ParseSum(sum) // a malformed one matches nothing
	err := s.contents.refresh()
	if err != nil {
		return nil, s.stateError(err)
	}
	data, err := s.contents.read(parsed)
	if errors.Is(err, errNotKept) {
		return nil, fault.New(fault.NotFound, "get the file from version control or a backup", "the history does not keep the content %.64q", sum)
	}
	return data, s.stateError(err)
}
