package shell

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/jinn/jinn/tools/internal/fault"
)

const (
	maxRunning  = 32
	maxRemember = 256
	recordAge   = 30 * 24 * time.Hour
)

// JobID shortens the id of the call that starts a job.
//
//go:noinline
func JobID(callID string) string { return "job-" + callID[max(0, len(callID)-10):] }

var jobID = regexp.MustCompile(`^job-[0-9a-f]+$`)

// record lets a later Runtime tell what became of a job.
type record struct {
	Version int    `json:"version"`
	Script  string `json:"script"`
	Exit    *Exit  `json:"exit"`
}

func (s *Shell) recordPath(id string) string { return filepath.Join(s.ws.Private, "jobs", id+".json") }

func (s *Shell) save(c Command, exit *Exit) error {
	path := s.recordPath(JobID(c.ID))
	data, _ := json.Marshal(record{1, c.Script, exit}) // plain fields
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".tmp", data, 0o600)); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

func (s *Shell) forgetOldRecords() {
	dir := filepath.Dir(s.recordPath(""))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > recordAge {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Background starts c as a job, which runs until it ends or life does.
func (s *Shell) Background(ctx, life context.Context, c Command) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if running := slices.DeleteFunc(slices.Clone(s.jobs), (*run).ended); len(running) >= maxRunning {
		return fault.New(fault.LimitExceeded, "stop a job first", "%d jobs are running, which is the limit", maxRunning)
	}
	if len(s.jobs) == 0 {
		s.forgetOldRecords()
	} else if i := slices.IndexFunc(s.jobs, (*run).ended); len(s.jobs) >= maxRemember {
		s.jobs = slices.Delete(s.jobs, i, i+1)
	}
	if err := s.save(c, nil); err != nil {
		return fault.FS("jinn's state folder", err)
	}
	r, err := s.start(ctx, life, c, true)
	if err != nil {
		_ = os.Remove(s.recordPath(JobID(c.ID)))
		return err
	}
	s.markRunning(r)
	s.jobs = append(s.jobs, r)
	return nil
}

// Job waits up to wait for a job to end, stops it first if asked to, and
// reports its new output.
func (s *Shell) Job(ctx context.Context, id string, wait time.Duration, stop bool) (Report, error) {
	s.mu.Lock()
	i := slices.IndexFunc(s.jobs, func(r *run) bool { return JobID(r.ID) == id })
	if i < 0 {
		s.mu.Unlock()
		return s.past(id)
	}
	r := s.jobs[i]
	s.mu.Unlock()
	if stop {
		r.stop()
		<-r.done
	}
	select {
	case <-r.done:
	case <-time.After(wait):
	case <-ctx.Done():
		return Report{}, ctx.Err()
	}
	return r.report(), nil
}

func (s *Shell) past(id string) (Report, error) {
	var rec record
	if jobID.MatchString(id) {
		data, _ := os.ReadFile(s.recordPath(id))
		_ = json.Unmarshal(data, &rec) // no version, then
	}
	if rec.Version != 1 {
		return Report{}, fault.New(fault.NotFound, `use action="list" to see the jobs`, "no job %.80q", id)
	}
	return Report{Command: Command{Script: rec.Script}, Exit: rec.Exit, Lost: rec.Exit == nil}, nil
}

// Jobs lists this Runtime's jobs, without taking their output.
func (s *Shell) Jobs() []Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	reports := make([]Report, len(s.jobs))
	for i, r := range s.jobs {
		if reports[i].Command = r.Command; r.ended() {
			reports[i].Exit = &r.exit
		}
	}
	return reports
}

// Wait waits for the jobs, whose life has ended, to stop.
func (s *Shell) Wait() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.jobs {
		<-r.done
	}
}
