//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/google/uuid"

	"github.com/jinn/jinn/tools/internal/fault"
)

// waiterScript is the parent of a detached run, and so learns its status. It
// is outside the sandbox, except under Landlock, which the host can apply only
// to its own child. Descriptor 5 takes the status and 6 is the lifeline. Both
// are sockets, which cannot be opened again through /proc. $1 is "hold" if the
// run has no gate to wait at.
const waiterScript = `trap : HUP INT TERM
exec 7>&2 2>/dev/null
{ trap '' HUP INT TERM; read -r _ <&6; kill -KILL 0; } >/dev/null 3>&- 5>&- 7>&- &
[[ $1 != hold ]] || read -r _ <&5 || exit
shift
"$@" 2>&7 5>&- 6>&- 7>&-
echo $? >&5
kill -KILL 0`

// Detach brings up a sandbox that shares nothing with the Runtime's: no reaper,
// no temp folder and no loopback. The caller must close the result.
func (b *Box) Detach(ctx context.Context, d Detached) (*Held, error) {
	own := &Box{Options: b.Options, ws: b.ws, secrets: b.secrets}
	own.Readable, own.Writable = slices.Concat(b.Readable, d.Readable), slices.Concat(b.Writable, d.Writable)
	own.Env, own.Network = slices.Concat(b.Env, d.Env), b.Network || d.Network
	var err error
	if own.backend, err = own.choose(); err != nil {
		return nil, err
	}
	defer func() { _ = own.backend.Close() }()
	s, err := own.newSetup()
	if err != nil {
		return nil, err
	}
	h, err := own.hold(ctx, s, d)
	if own.settle(own.backend, err) != nil {
		h, err = own.hold(ctx, s, d)
	}
	if err != nil {
		_ = os.RemoveAll(s.root)
	}
	return h, err
}

func (b *Box) hold(ctx context.Context, s *setup, d Detached) (_ *Held, err error) {
	h := &Held{Backend: b.backend.name(), Temp: s.root, Mark: markVariable + "=detached/" + uuid.NewString()}
	var output, status, lifeline *os.File
	var errs [4]error
	h.Bash, errs[0] = exec.LookPath("bash")
	h.Output, output, errs[1] = os.Pipe()
	h.Status, status, errs[2] = socketPair(false)
	h.Lifeline, lifeline, errs[3] = socketPair(false)
	defer func() {
		if closeAll(output, status, lifeline); err != nil {
			h.Close()
		}
	}()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, unavailable(err)
	}
	l := &launch{setup: s, box: b, Spec: Spec{
		Script: `exec -- "$@"`, Args: d.Argv, Dir: b.ws.Dir, Stdout: output, Stderr: output, ReadOnly: d.ReadOnly, Network: d.Network,
	}}
	g, err := l.command(ctx, h.Mark)
	if err != nil {
		return nil, err
	}
	mode, files := "hold", []*os.File{nil, nil, status, lifeline}
	if h.Release = h.Status; g != nil {
		defer closeAll(g.theirs, g.script)
		mode, h.Release = "run", g.ours
		copy(files, l.cmd.ExtraFiles)
	}
	l.waiter = func(cmd *exec.Cmd) { // -p leaves BASH_ENV to the shell in the sandbox
		cmd.Args = slices.Concat([]string{h.Bash, "-p", "-c", waiterScript, "jinn-waiter", mode, cmd.Path}, cmd.Args[min(1, len(cmd.Args)):])
		cmd.Path, cmd.ExtraFiles = h.Bash, files
	}
	if err = b.backend.start(l); err == nil {
		h.Group = l.cmd.Process.Pid
		reap(l.cmd)
		err = g.reached(ctx)
	}
	if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded {
		err = unavailable(fmt.Errorf("%s: %w: %w", h.Backend, errNeverRan, err))
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	return h, nil
}
