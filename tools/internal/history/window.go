package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// A Call is a tool call that can change files without saying which.
type Call struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Owner is "" for the host's own call.
	Owner string `json:"owner"`
	// Job is set once the call has returned and left a job running.
	Job bool `json:"job"`
}

// A Window is the time during which a Call may change files. It is a file that
// describes the call and is locked while the call runs. So every process can
// see which calls are running, and which lost their host.
type Window struct {
	store *Store
	call  Call
	lock  *flock.Flock
}

// hostPrefix starts the name of a window that has no owner.
const hostPrefix = "host-"

func (s *Store) windowsDir() string { return filepath.Join(s.dir, "running") }

// sparePath is where the file of a closed window waits to be used again, since
// some file systems take ten times longer to make a file than to rename one.
// Whoever uses it holds the workspace still.
func (s *Store) sparePath() string { return filepath.Join(s.dir, "spare") }

// Open looks at the workspace, so that earlier changes are not taken for the
// call's, and opens its window. If it fails, the call must not run.
//
// A call with no owner gets no look and no record. Its window only keeps the
// owners whose commands it overlaps from being given its changes.
func (s *Store) Open(ctx context.Context, call Call) (*Window, error) {
	w := &Window{store: s, call: call}
	if call.Owner == "" {
		w.lock = flock.New(filepath.Join(s.windowsDir(), hostPrefix+call.ID))
		_ = w.open() // fails if the workspace has no history, and then nobody is looking
		return w, nil
	}
	w.lock = flock.New(filepath.Join(s.windowsDir(), call.ID))
	err := s.afterLook(ctx, func() error {
		_ = os.Rename(s.sparePath(), w.lock.Path()) // with no spare, open makes a file
		return w.open()
	})
	if err != nil {
		w.remove()
		return nil, err
	}
	return w, nil
}

func (w *Window) open() error {
	// The file is not truncated, which would make ext4 write it to disk at once.
	// So the end of a longer description may follow this one.
	f, err := os.OpenFile(w.lock.Path(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(json.NewEncoder(f).Encode(w.call), f.Close())
	if err != nil {
		return err
	}
	err = w.lock.Lock()
	if err == nil {
		w.store.held.Store(filepath.Base(w.lock.Path()), w.call)
	}
	return err
}

func (w *Window) remove() {
	w.Abandon()
	_ = os.Remove(w.lock.Path())
}

// retire is remove for a caller that holds the workspace still. It keeps the
// file as the spare, if there is none.
func (w *Window) retire() {
	w.Abandon()
	_, err := os.Lstat(w.store.sparePath())
	kept := false
	if isMissing(err) {
		kept = os.Rename(w.lock.Path(), w.store.sparePath()) == nil
	}
	if !kept {
		w.remove()
	}
}

// Close records what the call changed. If that fails, the next look finds the
// changes, and takes them as uncertain.
func (w *Window) Close(ctx context.Context) error {
	defer w.Abandon()
	if w.call.Owner == "" {
		if w.lock.Locked() && !w.store.watched() { // else the owner's look removes it
			w.remove()
		}
		return nil
	}
	return w.store.afterLook(ctx, func() error {
		w.retire()
		return nil
	})
}

// BecomeJob records what the call has changed so far, and keeps the window open
// for the job that it left running.
func (w *Window) BecomeJob(ctx context.Context) error {
	if w.call.Owner == "" {
		return nil
	}
	return w.store.write(ctx, func() error {
		err := w.store.look(ctx)
		w.call.Job = true
		return errors.Join(err, w.open())
	})
}

// Abandon leaves the window as if its host had died.
func (w *Window) Abandon() {
	w.store.held.Delete(filepath.Base(w.lock.Path()))
	_ = w.lock.Close()
}

// windowNames lists the folder of windows, in no order.
func (s *Store) windowNames() ([]string, error) {
	dir, err := os.Open(s.windowsDir())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// watched reports whether any owner has a window open.
func (s *Store) watched() bool {
	names, _ := s.windowNames()
	return slices.ContainsFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, hostPrefix) && !strings.HasPrefix(name, markPrefix)
	})
}

// windows are the calls that may have run since the last look.
type windows struct {
	calls []Call
	// over has the files of those that are not running any more, and of marks.
	over []string
	// lost is set if one of those is an owner's command, whose end nobody saw.
	lost bool
	// marked is set if a mark has been taken since the last look.
	marked bool
}

func (s *Store) openWindows() (windows, error) {
	var ws windows
	names, err := s.windowNames()
	ws.calls = make([]Call, 0, len(names))
	for _, name := range names {
		if call, ok := s.held.Load(name); ok {
			ws.calls = append(ws.calls, call.(Call))
			continue
		}
		path := filepath.Join(s.windowsDir(), name)
		if strings.HasPrefix(name, markPrefix) {
			ws.marked = true
			ws.over = append(ws.over, path)
			continue
		}
		call := readWindow(path)
		switch {
		case isLocked(path):
		case s.detached(call.ID):
			call.Job = true
		default:
			ws.over = append(ws.over, path)
			ws.lost = ws.lost || call.Owner != "" && !call.Job
		}
		ws.calls = append(ws.calls, call)
	}
	return ws, err
}

// readWindow returns the call that a window's file describes. A crash can leave
// the file torn, or describing the call that had it before. It then counts as
// the host's.
func readWindow(path string) Call {
	text, _ := os.ReadFile(path)
	description, _, _ := bytes.Cut(text, []byte("\n"))
	var call Call
	err := json.Unmarshal(description, &call)
	if err != nil || call.ID != strings.TrimPrefix(filepath.Base(path), hostPrefix) {
		return Call{}
	}
	return call
}

func isLocked(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// blame returns a record, with no changes yet, for what happened in the windows.
func (ws windows) blame() Record {
	var owners []string
	var commands []Call
	hostRan := false
	for _, call := range ws.calls {
		if call.Owner == "" {
			hostRan = true
			continue
		}
		owners = append(owners, call.Owner)
		if !call.Job {
			commands = append(commands, call)
		}
	}
	slices.Sort(owners)
	owners = slices.Compact(owners)
	switch {
	case len(owners) == 0:
		return Record{Cause: Outside}
	case len(owners) > 1 || hostRan || ws.lost || len(commands) == 0:
		return Record{Cause: Uncertain, Owners: owners}
	case len(commands) > 1:
		return Record{Cause: Command, Owners: owners}
	}
	return Record{Cause: Command, Owners: owners, Call: commands[0].ID, Tool: commands[0].Tool}
}
