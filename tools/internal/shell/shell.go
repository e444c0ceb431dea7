// Package shell runs commands in the sandbox, in the foreground or as jobs,
// and keeps their output within bounds.
package shell

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jinn/jinn/tools/internal/sandbox"
	"github.com/jinn/jinn/tools/internal/sandbox/secrets"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// drainTime is how long output is read after the shell has exited.
const drainTime = 100 * time.Millisecond

// A Command is what to run.
type Command struct {
	// ID is the call's, and names the spill and the job.
	ID, Script, Dir string
	ReadOnly        bool
	// Timeout is no limit if 0.
	Timeout time.Duration
	Grant   sandbox.Grant
	// Safe is set if the script is rated as one that only reads.
	Safe bool
	// Watch, if set, gets the output of a foreground command while it runs.
	Watch func(text string, skipped int)
}

// An Exit is how a command ended.
type Exit struct {
	Status   int  `json:"status"`
	TimedOut bool `json:"timed_out,omitempty"`
	// Stopped is set if it was cancelled, or stopped on request.
	Stopped bool `json:"stopped,omitempty"`
	// Leftover is set if it may have left processes behind, which were killed.
	Leftover bool `json:"leftover,omitempty"`
}

// A Report is a command's new output, and its end if it has come.
type Report struct {
	Command
	Output string
	// Notice is set if Output is only the end of the new output.
	Notice string
	Exit   *Exit
	// Lost is set for a job that ended with an earlier Runtime, status unknown.
	Lost bool
	// Process is set with Exit, unless an earlier Runtime ran the command.
	Process *sandbox.Process
}

// Shell runs one Runtime's commands.
type Shell struct {
	box *sandbox.Box
	ws  *workspace.Workspace

	mu   sync.Mutex
	jobs []*run
}

// New returns a Shell.
func New(ws *workspace.Workspace, box *sandbox.Box) *Shell { return &Shell{box: box, ws: ws} }

// run is a started command.
type run struct {
	Command
	output
	live    live
	process *sandbox.Process
	stop    context.CancelFunc
	done    chan struct{}
	exit    Exit // valid after done
}

// Run runs c to its end. If ctx ends first, so does the command.
func (s *Shell) Run(ctx context.Context, c Command) (Report, error) {
	r, err := s.start(ctx, ctx, c, false)
	if err != nil {
		return Report{}, err
	}
	if c.Watch != nil {
		r.live.forward(r.done, c.Watch)
	}
	<-r.done
	return r.report(), nil
}

// start starts c under ctx, to run for no longer than life.
func (s *Shell) start(ctx, life context.Context, c Command, job bool) (*run, error) {
	// One pipe for both streams keeps them in order.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	process, err := s.box.Start(ctx, sandbox.Spec{
		Script: c.Script, Dir: c.Dir, Stdout: writer, Stderr: writer, ReadOnly: c.ReadOnly, Lasting: job, Safe: c.Safe, Grant: c.Grant,
	})
	_ = writer.Close()
	if err != nil {
		_ = reader.Close()
		return nil, err
	}
	r := &run{Command: c, process: process, output: output{path: filepath.Join(s.ws.SpillDir(), c.ID+".log")}, done: make(chan struct{})}
	life, r.stop = context.WithCancel(life)
	go func() {
		defer close(r.done)
		defer r.stop()
		if r.supervise(life, process, reader); job {
			_ = s.save(r.Command, &r.exit) // without it the job shows as lost
		}
	}()
	return r, nil
}

func (r *run) supervise(life context.Context, process *sandbox.Process, pipe *os.File) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		var kept io.Writer = &r.output
		if r.Watch != nil {
			kept = io.MultiWriter(kept, &r.live)
		}
		secrets.Copy(kept, pipe, process.Redactor)
	}()
	var timeout <-chan time.Time
	if r.Timeout > 0 {
		timeout = time.After(r.Timeout)
	}
	select {
	case <-process.Done():
	case <-timeout:
		r.exit.TimedOut = true
	case <-life.Done():
		r.exit.Stopped = true
	}
	process.Stop()
	r.exit.Status, r.exit.Leftover = process.Status(), process.Leftover()
	process.Redactor() // a look for new secrets must not count as a held pipe
	select {
	case <-drained:
	case <-time.After(drainTime): // something outside the group holds the pipe
		process.Sweep()
		r.exit.Leftover = true
		select {
		case <-drained:
		case <-time.After(5 * drainTime):
		}
	}
	_ = pipe.Close()
	<-drained
	r.end()
}

func (r *run) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *run) report() Report {
	report := Report{Command: r.Command}
	if r.ended() { // first, so that no output can follow a reported end
		report.Exit = &r.exit
		report.Process = r.process
	}
	report.Output, report.Notice = r.take()
	// Colour codes inside a secret hide it from the first pass, and are gone now.
	report.Output = r.process.Redactor().Redact(report.Output)
	return report
}
