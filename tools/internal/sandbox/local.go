package sandbox

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
)

// local is the engine whose runs are the host's own children: those that are
// unconfined, a Launcher's, and those under sandbox-exec.
type local struct {
	*station
	reaper *reaper
	// wrap, if set, returns the arguments that run l confined.
	wrap func(l *launch) []string
}

func startLocal(s *station, temp string, wrap func(*launch) []string) *local {
	return &local{station: s, reaper: startReaper(s.bash, s.mark, temp), wrap: wrap}
}

func (e *local) alive() bool { return true }
func (e *local) close()      { e.reaper.close() }

func (e *local) share(context.Context, string) (*os.File, error) { return nil, nil }

func (e *local) command(ctx context.Context, l *launch) (*exec.Cmd, error) {
	argv := l.argv
	if e.wrap != nil {
		argv = e.wrap(l)
	}
	cmd := &exec.Cmd{Path: argv[0], Args: argv, Dir: l.Dir, Env: l.env}
	if e.Launch != nil {
		var err error
		cmd, err = e.Launch(ctx, l.Spec, argv, l.env)
		if err != nil {
			return nil, fault.New(fault.Unavailable, "check the host's Launcher", "cannot start the command: %w", err)
		}
	}
	if l.script != nil {
		cmd.ExtraFiles = []*os.File{l.script}
	}
	// A nil *os.File must not become a non-nil interface.
	if l.Stdin != nil {
		cmd.Stdin = l.Stdin
	}
	cmd.Stdout = l.Stdout
	cmd.Stderr = l.Stderr
	ownSession(cmd)
	return cmd, nil
}

// localChild is a run of the local engine.
type localChild struct {
	cmd  *exec.Cmd
	mark string
	// stopping is held by stop, which gives the other processes time to end too.
	stopping sync.Mutex
	ended    chan struct{}
}

func (e *local) start(ctx context.Context, l *launch) (child, error) {
	cmd, err := e.command(ctx, l)
	if err != nil {
		return nil, err
	}
	c := &localChild{cmd: cmd, mark: l.mark, ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		// A Launcher may ask for a parent-death signal, which fires when the
		// starting thread ends. So this one is kept until the run ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.ended)
		err := cmd.Start()
		if err != nil {
			started <- err
			return
		}
		e.reaper.watch(cmd.Process.Pid)
		defer e.reaper.forget(cmd.Process.Pid)
		started <- nil
		_ = cmd.Wait() // the status tells all
	}()
	return c, <-started
}

func (c *localChild) wait() holder.Exit {
	<-c.ended
	c.stopping.Lock()
	defer c.stopping.Unlock()
	exit := holder.Exit{Status: exitStatus(c.cmd.ProcessState), Leftover: killGroup(c.cmd.Process)}
	if exit.Leftover {
		killMarked(c.mark)
	}
	return exit
}

func (c *localChild) stop() {
	c.stopping.Lock()
	defer c.stopping.Unlock()
	select {
	case <-c.ended:
	default:
		terminate(c.cmd.Process, c.mark)
	}
}
