package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/jinn/jinn/tools/internal/fault"
)

// Detached is a run that outlives the host.
type Detached struct {
	// Argv is the program and its arguments, which no shell interprets.
	Argv     []string
	ReadOnly bool
	// These add to the Box's options.
	Readable, Writable, Env []string
	Network                 bool
}

// Held is a detached run whose sandbox is up, and whose program has not
// started. It is for a keeper, an unconfined process, to take over.
type Held struct {
	// Bash is the shell that was found.
	Bash string
	// Group is its process group. Mark is in the environment of its processes.
	Group int
	Mark  string
	// StopsByLine is set if a second line to Control is the way to stop it, and
	// not TERM to its group.
	StopsByLine bool
	// Temp is its temp folder, which the keeper must remove.
	Temp string
	// A line written to Control starts the program, and its exit status comes
	// back as a line, or Control ends without one. Output has all that it prints.
	// The run is killed once no process has Lifeline open.
	Control, Output, Lifeline *os.File
}

// Close gives up the host's share in the run.
func (h *Held) Close() { closeAll(h.Control, h.Output, h.Lifeline) }

// Detach brings up a sandbox that shares no process, temp folder or loopback
// with the Runtime's, and has no proxy. The caller must close the result.
func (b *Box) Detach(ctx context.Context, d Detached) (*Held, error) {
	o := b.Options
	o.Readable = concat(o.Readable, d.Readable)
	o.Writable = concat(o.Writable, d.Writable)
	o.Env = concat(o.Env, d.Env)
	o.Network = o.Network || d.Network
	o.Hosts = nil
	own := New(b.ws, o)
	own.secrets = b.secrets
	own.git = b.git
	own.temp.lasting = true
	s, err := own.newStation()
	if err != nil {
		own.temp.remove()
		return nil, err
	}
	h := &Held{Temp: own.temp.path}
	if err := s.hold(ctx, d, h); err != nil {
		h.Close()
		s.close()
		own.temp.remove()
		return nil, unavailable(err)
	}
	s.layer.close()
	return h, nil
}

func (s *station) hold(ctx context.Context, d Detached, h *Held) error {
	var output, control, lifeline *os.File
	var errs [4]error
	h.Bash, errs[0] = exec.LookPath("bash")
	h.Output, output, errs[1] = os.Pipe()
	// Unlike pipes, sockets cannot be opened again through /proc.
	h.Control, control, errs[2] = socketPair()
	h.Lifeline, lifeline, errs[3] = socketPair()
	defer closeAll(output, control, lifeline)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	l := &launch{Spec: Spec{
		Script: `exec -- "$@"`, Args: d.Argv, Dir: s.ws.Dir, Stdout: output, Stderr: output, ReadOnly: d.ReadOnly, Lasting: true,
	}}
	defer l.close()
	if err := s.plan(ctx, l); err != nil {
		return err
	}
	l.Grant.Network = s.Network // for a Launcher to see
	if !l.ReadOnly && s.Confines() && !s.mayChangeGit(l) {
		var err error
		l.git, l.offered, err = s.git.detach(s.gitScope(l))
		if err != nil {
			return fault.FS("the state folder", err)
		}
	}
	h.Mark = l.mark
	return s.engine.detach(ctx, l, h, control, lifeline)
}

// waiterScript is the parent of a local detached run, and so learns its status.
// Descriptor 5 is the other end of Held.Control, and 6 that of the lifeline.
const waiterScript = `trap : HUP INT TERM
exec 7>&2 2>/dev/null
{ trap '' HUP INT TERM; read -r _ <&6; kill -KILL 0; } >/dev/null 5>&- 7>&- &
read -r _ <&5 || exit
"$@" 2>&7 5>&- 6>&- 7>&-
echo $? >&5
kill -KILL 0`

func (e *local) detach(ctx context.Context, l *launch, h *Held, control, lifeline *os.File) error {
	e.reaper.close() // the keeper takes its place
	cmd, err := e.command(ctx, l)
	if err != nil {
		return err
	}
	// -p leaves BASH_ENV to the shell in the sandbox.
	cmd.Args = concat([]string{h.Bash, "-p", "-c", waiterScript, "jinn-waiter", cmd.Path}, cmd.Args[min(1, len(cmd.Args)):])
	cmd.Path = h.Bash
	cmd.ExtraFiles = []*os.File{nil, nil, control, lifeline}
	if err := StartKeeper(cmd); err != nil {
		return err
	}
	h.Group = cmd.Process.Pid
	return nil
}

// StartKeeper starts cmd in a session of its own, and leaves it to run.
func StartKeeper(cmd *exec.Cmd) error {
	ownSession(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // if the host is still there by then
	return nil
}
