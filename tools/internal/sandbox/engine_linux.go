package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/proxy"
)

// backends are this system's, the strongest first.
var backends = []string{Namespaces, Landlock}

// held is the engine whose runs are a holder's children.
type held struct{ holder *holder.Holder }

// startEngine also returns the proxy's listener and then those to forward.
func startEngine(s *station, temp string) (engine, []*os.File, error) {
	if err := checkExecutable(); err != nil {
		return nil, nil, err
	}
	config := holder.Config{Namespaces: s.backend == Namespaces, Temp: temp, Overlays: s.layer.overlays}
	if s.needsProxy() {
		config.Proxy = true
		config.Forward = proxy.Loopback(s.Hosts)
	}
	h, err := holder.Start(config, s.layer.lock)
	if err != nil {
		return nil, nil, err
	}
	return held{h}, h.Listeners, nil
}

// checkExecutable refuses a host that is a library of another program, since
// starting the executable again would start that program.
func checkExecutable() error {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	for _, setting := range info.Settings {
		if setting.Key == "-buildmode" && !contains([]string{"exe", "pie"}, setting.Value) {
			return fmt.Errorf("the host was built with -buildmode=%s, and not as a program", setting.Value)
		}
	}
	return nil
}

func (e held) alive() bool { return e.holder.Alive() }
func (e held) close()      { e.holder.Close() }

func (e held) share(ctx context.Context, lock string) (*os.File, error) {
	return holder.Share(ctx, lock)
}

func (e held) start(_ context.Context, l *launch) (child, error) {
	c, err := e.run(l)
	return heldChild{Child: c, mark: l.mark}, err
}

func (e held) detach(_ context.Context, l *launch, h *Held, control, lifeline *os.File) error {
	if _, err := e.run(l, control, lifeline); err != nil {
		return err
	}
	h.Group = e.holder.Pid()
	h.StopsByLine = true
	e.holder.Release()
	return nil
}

// run starts l, as a detached run if it is given the files of one.
func (e held) run(l *launch, detached ...*os.File) (*holder.Child, error) {
	files := []*os.File{l.Stdin, l.Stdout, l.Stderr}
	if l.Stdin == nil {
		null, err := os.Open(os.DevNull)
		if err != nil {
			return nil, err
		}
		defer null.Close()
		files[0] = null
	}
	if l.script != nil {
		files = append(files, l.script)
	}
	var locks []*os.File
	if l.share != nil && l.keepsShare {
		locks = append(locks, l.share)
	}
	mayMove := l.mayMove && len(locks) > 0
	if l.offered != nil {
		locks = append(locks, l.offered)
	}
	c, err := e.holder.Run(holder.Run{
		Argv: l.argv, Env: l.env, Dir: l.Dir, Mounts: concat(l.mounts, l.pins), Network: l.network, Git: l.git,
		Locks: len(locks), MayMove: mayMove, Detached: len(detached) > 0,
	}, concat(locks, files, detached)...)
	if err != nil && !errors.Is(err, holder.ErrStale) {
		err = fmt.Errorf("it failed before the command started: %w", err)
	}
	return c, err
}

type heldChild struct {
	*holder.Child
	mark string
}

func (c heldChild) stop() { c.Stop() }

func (c heldChild) wait() holder.Exit {
	exit, ok := c.Wait()
	if !ok { // only a process namespace ends a dead holder's children
		killMarked(c.mark)
	}
	return exit
}
