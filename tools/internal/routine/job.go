package routine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"mvdan.cc/sh/v3/syntax"

	"github.com/jinn/jinn/tools/internal/shell"
)

// A Record is what was asked for. It is written before anything starts.
type Record struct {
	Version int             `json:"version"`
	ID      string          `json:"id"`
	Tool    string          `json:"tool"`
	Args    json.RawMessage `json:"args"`
	Argv    []string        `json:"argv"`
	Timeout time.Duration   `json:"timeout"`
	Created time.Time       `json:"created"`
	// Outputs are as they were before the run.
	Outputs []File `json:"outputs,omitempty"`
}

func (r *Record) sameAs(j *Job) bool { return r.Tool == j.Tool && slices.Equal(r.Argv, j.Argv) }

func (r *Record) writes(path string) bool {
	return slices.ContainsFunc(r.Outputs, func(f File) bool { return f.Path == path })
}

// Command shows the arguments as one would type them.
func (r *Record) Command() string {
	words := make([]string, len(r.Argv))
	for i, arg := range r.Argv {
		words[i], _ = syntax.Quote(arg, syntax.LangBash) // only a NUL fails
	}
	return strings.Join(words, " ")
}

// A Job is one run of a routine.
type Job struct {
	Record
	store *Store
}

// A State is how far a job has come.
type State string

// The states.
const (
	NotStarted State = "never started"
	Running    State = "running"
	Ended      State = "ended"
	Lost       State = "died with no status"
)

func (j *Job) path(name string) string { return filepath.Join(j.store.dir, j.ID, name) }

func (j *Job) has(name string) bool {
	_, err := os.Stat(j.path(name))
	return err == nil
}

// State returns the job's state, and its exit if that is Ended.
func (j *Job) State() (State, *shell.Exit) {
	alive := tell(j.path("control"), "") // first, since the keeper's last act is the status
	data, _ := os.ReadFile(j.path("status"))
	status, err := strconv.Atoi(strings.TrimSpace(string(data)))
	switch {
	case err == nil:
		return Ended, &shell.Exit{Status: status, TimedOut: j.has("timeout"), Stopped: j.has("stop")}
	case alive:
		return Running, nil
	case j.has("started"):
		return Lost, nil
	}
	return NotStarted, nil
}

// Stop ends the job, and waits for that.
func (j *Job) Stop(ctx context.Context) error {
	tell(j.path("control"), "stop\n")
	return j.Wait(ctx, time.Minute)
}

// Wait waits for up to limit while the job runs.
func (j *Job) Wait(ctx context.Context, limit time.Duration) error {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		if state, _ := j.State(); state != Running || !time.Now().Before(deadline) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}

func (j *Job) segment(offset int64) string { return j.path(fmt.Sprint("log.", offset)) }

// segments returns the offsets at which the kept parts of the output start.
func (j *Job) segments() (offsets []int64) {
	entries, _ := os.ReadDir(j.path(""))
	for _, entry := range entries {
		if offset, err := strconv.ParseInt(strings.TrimPrefix(entry.Name(), "log."), 10, 64); err == nil {
			offsets = append(offsets, offset)
		}
	}
	sort.Slice(offsets, func(a, b int) bool { return offsets[a] < offsets[b] })
	return offsets
}

// Output returns what is kept of the output from an offset on, and the offset
// at which that starts.
func (j *Job) Output(from int64) (data []byte, start int64) {
	start = from
	for _, offset := range j.segments() {
		f, err := os.Open(j.segment(offset))
		if err != nil {
			continue // the keeper has just dropped it
		}
		if offset > start+int64(len(data)) {
			data, start = nil, offset
		}
		part, _ := io.ReadAll(io.NewSectionReader(f, start+int64(len(data))-offset, math.MaxInt32))
		data, _ = append(data, part...), f.Close()
	}
	return data, start
}

// Take returns the output that this Runtime has not reported yet, or its end
// and a notice.
func (j *Job) Take(ended bool) (text, notice string) {
	s := j.store
	s.mu.Lock()
	defer s.mu.Unlock()
	data, start := j.Output(s.read[j.ID])
	spill := filepath.Join(s.ws.SpillDir(), uuid.Must(uuid.NewV7()).String()+".log")
	redactor := s.box.Redactor()
	ready := len(data)
	if !ended {
		ready = redactor.Ready(string(data))
	}
	shown := redactor.Redact(string(data[:ready]))
	text, notice, taken := shell.Excerpt(strings.NewReader(shown), spill, ended)
	taken += int64(ready - len(shown)) // offsets count the log's own bytes
	if dropped := start - s.read[j.ID]; dropped > 0 {
		notice = strings.TrimSpace(fmt.Sprintf("%s\n[The %d bytes before that were not kept.]", notice, dropped))
	}
	s.read[j.ID] = start + taken
	return text, notice
}
