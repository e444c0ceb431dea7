package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/jinn/jinn/tools/internal/fault"
)

const (
	// grace is the time between TERM and KILL.
	grace = 2 * time.Second
	// maxInlineScript is under the kernel's limit for one argument.
	maxInlineScript = 100 << 10
	// markVariable tags every process of a run, even those that leave its group.
	markVariable = "JINN_RUN"
)

// gateScript runs before each script. Its stderr is a socket, on which it reports
// that the sandbox is up, and waits until the run is known to the reaper.
// So a sandbox that fails is never
// taken for a command that failed, and no command starts after the host's death.
const gateScript = `unset BASH_ENV
printf '\0' >&2 && read -r _ <&2 || exit 125
exec 2>&3 3>&- 4<&-
`

var errNeverRan = errors.New("it failed before the command started")

// launch is a run on its way to being started.
type launch struct {
	Spec
	*setup
	box *Box
	cmd *exec.Cmd
	// extra are rules for this run alone.
	extra []rule
	// after are called once the run has ended.
	after []func()
	// waiter, if set, wraps the confined command of a detached run.
	waiter func(*exec.Cmd)
}

// spawn starts the command that a back end has made.
func (l *launch) spawn() error {
	if l.waiter != nil {
		l.waiter(l.cmd)
	}
	return l.cmd.Start()
}

// Process is a started run.
type Process struct {
	// Backend names what confines it.
	Backend string

	cmd      *exec.Cmd
	mark     string
	done     chan struct{}
	stopping sync.Mutex // held by Stop, which gives the others time to end too
	status   int
	leftover bool
}

func (b *Box) launch(ctx context.Context, s *setup, chosen backend, spec Spec) (*Process, error) {
	p := &Process{Backend: chosen.name(), mark: markVariable + "=" + filepath.Base(s.root) + "/" + uuid.NewString(), done: make(chan struct{})}
	l := &launch{Spec: spec, setup: s, box: b}
	g, err := l.command(ctx, p.mark)
	if err != nil {
		l.finish()
		return nil, err
	}
	defer g.close()

	started := make(chan error)
	go func() {
		// A parent-death signal fires when the starting thread ends, so this
		// one is kept from ending until the run does.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		defer l.finish()
		err := chosen.start(l)
		if p.cmd = l.cmd; err == nil {
			s.reaper.watch(p.cmd.Process.Pid)
			defer s.reaper.forget(p.cmd.Process.Pid)
		}
		if started <- err; err == nil {
			p.wait()
		}
	}()
	if err := <-started; err != nil {
		if _, coded := errors.AsType[*fault.Error](err); !coded {
			err = unavailable(fmt.Errorf("%s: %w: %w", p.Backend, errNeverRan, err))
		}
		return nil, err
	}
	if err := g.open(ctx); err != nil {
		p.Stop()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, unavailable(fmt.Errorf("%s: %w: %w", p.Backend, errNeverRan, err))
	}
	return p, nil
}

// command makes the unconfined command, with its gate if it has one.
func (l *launch) command(ctx context.Context, mark string) (_ *gate, err error) {
	argv := append([]string{l.bash, "-c", l.Script, "bash"}, l.Args...)
	env := slices.Concat(l.env, l.Env, []string{"PWD=" + l.Dir, mark})
	if l.box.Launch != nil {
		if l.cmd, err = l.box.Launch(ctx, l.Spec, argv, env); err != nil {
			return nil, fault.New(fault.Unavailable, "check the host's Launcher", "cannot start the command: %w", err)
		}
	} else {
		if len(l.Script) > maxInlineScript {
			file := filepath.Join(l.root, uuid.NewString()+".sh")
			l.after = append(l.after, func() { _ = os.Remove(file) })
			if err := os.WriteFile(file, []byte(l.Script), 0o400); err != nil {
				return nil, fault.FS("the temp folder", err)
			}
			argv, l.extra = append([]string{l.bash, file}, l.Args...), rulesFor(readable, file)
		}
		l.cmd = &exec.Cmd{Path: l.bash, Args: argv, Dir: l.Dir, Env: env}
	}
	// A nil *os.File must not become a non-nil interface.
	if l.Stdin != nil {
		l.cmd.Stdin = l.Stdin
	}
	l.cmd.Stdout, l.cmd.Stderr = l.Stdout, l.Stderr
	if ownSession(l.cmd); l.box.Launch != nil {
		return nil, nil
	}
	return newGate(l.cmd, l.gate(), l.Stderr)
}

func (l *launch) finish() {
	for _, fn := range l.after {
		fn()
	}
}

// wait waits for the shell, and then ends what it left behind.
func (p *Process) wait() {
	_ = p.cmd.Wait() // the status tells all
	p.status = exitStatus(p.cmd.ProcessState)
	if p.stopping.TryLock() {
		defer p.stopping.Unlock()
		if p.leftover = killGroup(p.cmd.Process) && p.Backend != Bubblewrap; p.leftover {
			p.Sweep()
		}
	}
}

// Done is closed once the shell has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status returns the exit status as a shell gives it. It is valid after Done.
func (p *Process) Status() int { return p.status }

// Leftover reports whether the shell left processes behind, which were killed.
// It is valid after Done. A process namespace ends them without telling.
func (p *Process) Leftover() bool { return p.leftover }

// Stop sends TERM to every process of the run, then KILL to what is left, and
// returns once the shell has exited.
func (p *Process) Stop() {
	p.stopping.Lock()
	select {
	case <-p.done:
	default:
		terminate(p.cmd.Process, p.mark)
	}
	p.stopping.Unlock()
	<-p.done
}

// Sweep kills the processes of the run that have left its process group.
func (p *Process) Sweep() { killMarked(p.mark) }
