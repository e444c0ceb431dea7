// Package routine runs programs that outlive the host. All that is known of a
// run is in its folder, which a keeper process writes and any Runtime can read.
package routine

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox"
	"github.com/jinn/jinn/tools/internal/shell"
	"github.com/jinn/jinn/tools/internal/workspace"
)

const (
	version    = 1
	maxRunning = 32
	// Records stay for recordAge after their last change. Of the jobs that are
	// over, the latest maxRecent are listed and keep their output.
	recordAge = 30 * 24 * time.Hour
	maxRecent = 32
	// segmentBytes is where a log is cut, give or take the megabyte in hand.
	segmentBytes = 4 << 20
	// keeperPath has no folder that a sandboxed program could write to.
	keeperPath = "PATH=/usr/bin:/bin:/run/current-system/sw/bin"
)

//go:embed keeper.bash
var keeperScript string

var jobID = regexp.MustCompile(`^job-[0-9a-f]+$`)

// Store holds the routines of one workspace. It is safe for concurrent use, by
// several processes too.
type Store struct {
	ws  *workspace.Workspace
	box *sandbox.Box
	dir string

	mu sync.Mutex
	// read is how much of each job's output this Runtime has reported.
	read map[string]int64
}

// New returns a Store. It writes nothing.
func New(ws *workspace.Workspace, box *sandbox.Box) *Store {
	return &Store{ws: ws, box: box, dir: filepath.Join(ws.Private, "routines"), read: map[string]int64{}}
}

// Find returns the job with that id, or nil.
func (s *Store) Find(id string) *Job {
	if !jobID.MatchString(id) {
		return nil
	}
	j := &Job{store: s}
	data, _ := os.ReadFile(filepath.Join(s.dir, id, "record.json"))
	if json.Unmarshal(data, &j.Record) != nil || j.Version != version {
		return nil
	}
	return j
}

// NeverStarted reports whether a call that has no job certainly started none.
func (s *Store) NeverStarted(callID string) bool {
	id, err := uuid.Parse(callID)
	if err != nil || time.Since(time.Unix(id.Time().UnixTime())) > recordAge {
		return false
	}
	_, err = os.Stat(filepath.Join(s.dir, shell.JobID(callID), "started"))
	return errors.Is(err, fs.ErrNotExist)
}

// jobs returns the running jobs and the others, the latest first.
func (s *Store) jobs() (running, over []*Job) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if j := s.Find(entry.Name()); j != nil {
			if state, _ := j.State(); state == Running {
				running = append(running, j)
			} else {
				over = append(over, j)
			}
		}
	}
	sort.Slice(over, func(i, j int) bool { return over[i].Created.After(over[j].Created) })
	return running, over
}

// Recent returns the running jobs, and the latest of the others.
func (s *Store) Recent() []*Job {
	running, over := s.jobs()
	return append(running, over[:min(len(over), maxRecent)]...)
}

func expire(over []*Job) {
	for i, j := range over {
		if info, err := os.Stat(j.path("")); err == nil && time.Since(info.ModTime()) > recordAge {
			_ = os.RemoveAll(j.path(""))
		} else if i >= maxRecent {
			for _, offset := range j.segments() {
				_ = os.Remove(j.segment(offset))
			}
		}
	}
}

// Start starts the run that r and d describe. If the same is running already,
// it returns that job instead.
func (s *Store) Start(ctx context.Context, r Record, d sandbox.Detached) (*Job, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, stateError(err)
	}
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, cmp.Or(ctx.Err(), stateError(err))
	}
	defer lock.Close()

	r.Version, r.Argv, r.Created = version, d.Argv, time.Now()
	running, over := s.jobs()
	if i := slices.IndexFunc(running, r.sameAs); i >= 0 {
		return running[i], nil
	}
	if len(running) >= maxRunning {
		return nil, fault.New(fault.LimitExceeded, "wait for one, or stop one, with the job tool", "%d routines are running, which is the limit", maxRunning)
	}
	expire(over)
	for i, out := range r.Outputs {
		if other := slices.IndexFunc(running, func(j *Job) bool { return j.writes(out.Path) }); other >= 0 {
			return nil, fault.New(fault.Blocked, "wait for that job or stop it, then call again", "not started: %s is still writing %s", running[other].ID, out.Path)
		}
		now, err := s.look(out.Path)
		if err != nil && !fault.Has(err, fault.FileNotFound) {
			return nil, err
		}
		r.Outputs[i] = now
	}
	j := &Job{Record: r, store: s}
	if err := j.launch(ctx, d); err != nil {
		_ = os.RemoveAll(j.path(""))
		return nil, err
	}
	return j, nil
}

// launch hands the run to a keeper, which notes the start and only then lets
// the program go. So the note is right whenever the host dies.
func (j *Job) launch(ctx context.Context, d sandbox.Detached) error {
	if err := j.save(); err != nil {
		return stateError(err)
	}
	control, err := makeControl(j.path("control"))
	if err != nil {
		return err
	}
	defer control.Close()
	held, err := j.store.box.Detach(ctx, d)
	if err != nil {
		return err
	}
	defer held.Close()
	seconds := int64((j.Timeout + time.Second - 1) / time.Second)
	keeper := exec.Command(held.Bash, "-c", keeperScript, "jinn-keeper",
		fmt.Sprint(seconds), fmt.Sprint(held.Group), held.Mark, held.Temp, fmt.Sprint(held.StopsByLine), fmt.Sprint(segmentBytes))
	keeper.Dir, keeper.Env = j.path(""), []string{keeperPath}
	keeper.Stdin, keeper.ExtraFiles = held.Output, []*os.File{nil, control, held.Control, held.Lifeline}
	if err := sandbox.StartKeeper(keeper); err != nil {
		_ = os.RemoveAll(held.Temp)
		return fault.New(fault.Unavailable, "call again when the machine is less busy", "cannot start the routine: %w", err)
	}
	return nil
}

// save makes the record survive a loss of power.
func (j *Job) save() error {
	data, err := json.Marshal(j.Record)
	if err := cmp.Or(err, os.Mkdir(j.path(""), 0o700), os.WriteFile(j.path("record.json"), data, 0o600)); err != nil {
		return err
	}
	for _, path := range []string{j.path("record.json"), j.path(""), j.store.dir, j.store.ws.Private} {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

func stateError(err error) error { return fault.FS("jinn's state folder", err) }
