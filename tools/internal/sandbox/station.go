package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/proxy"
)

// A station is all that a Box needs while it has runs: the process that starts
// or watches them, the proxy, and the rules that are the same for each.
type station struct {
	*Box
	backend string
	bash    string
	// mark starts the value of markVariable in each of its runs.
	mark     string
	engine   engine
	layer    *layer
	rules    []rule
	resolved resolutions
	env      []string
	// gitSettings are the user's own files of git settings.
	gitSettings []string
	// hooksPaths are the values that those give core.hooksPath.
	hooksPaths []string

	proxy     *proxy.Proxy
	proxyPort int
}

// An engine starts runs.
type engine interface {
	// share is [holder.Share]. It returns nil if the engine pins no folders.
	share(ctx context.Context, lock string) (*os.File, error)
	start(ctx context.Context, l *launch) (child, error)
	// detach starts a run that waits to be let go, and fills in h. It is the
	// engine's last act.
	detach(ctx context.Context, l *launch, h *Held, status, lifeline *os.File) error
	alive() bool
	// close ends every run.
	close()
}

// A child is a run as its engine knows it.
type child interface {
	// wait returns once the shell has ended, and what it left has been killed.
	wait() holder.Exit
	// stop has TERM sent to the run's processes, and then KILL.
	stop()
}

// newStation uses the strongest back end that works. Only the machine decides
// that, so nothing in a workspace can talk a Runtime out of one.
func (b *Box) newStation() (*station, error) {
	bash := "bash"
	if b.Launch == nil {
		var err error
		bash, err = exec.LookPath("bash")
		if err != nil {
			return nil, fault.New(fault.Unavailable, "install bash and put it on the PATH", "cannot run commands: %w", err)
		}
	}
	temp, err := b.temp.ensure()
	if err != nil {
		return nil, err
	}
	candidates := backends
	if b.backend != "" {
		candidates = []string{b.backend}
	}
	var failures []error
	for _, backend := range candidates {
		s := &station{Box: b, backend: backend, bash: bash, mark: markVariable + "=" + uuid.NewString() + "/"}
		err := s.open(temp)
		if err == nil {
			return s, nil
		}
		s.close()
		failures = append(failures, fmt.Errorf("%s: %w", backend, err))
	}
	return nil, unavailable(errors.Join(failures...))
}

func (s *station) open(temp string) (err error) {
	if s.backend != Unconfined && !contains(backends, s.backend) {
		return errors.New("this system does not have that back end")
	}
	s.layer, err = s.openLayer()
	if err != nil {
		return err
	}
	s.env = s.environment(temp)
	var listeners []*os.File
	if s.backend == Unconfined {
		s.engine = startLocal(s, temp, nil)
		return nil
	}
	s.engine, listeners, err = startEngine(s, temp)
	if err != nil {
		return err
	}
	defer closeAll(listeners...)
	if len(listeners) > 0 {
		s.proxy, s.proxyPort, err = s.StartProxy(s.Hosts, listeners)
	}
	if err != nil {
		return err
	}
	s.gitSettings = userGitSettings(s.getenv)
	for _, file := range s.gitSettings {
		s.hooksPaths = append(s.hooksPaths, valuesInGitSettings(file, "core.hookspath")...)
	}
	s.rules = s.standingRules(temp)
	return nil
}

// needsProxy reports whether runs reach some hosts, but not the whole network.
func (s *station) needsProxy() bool { return len(s.Hosts) > 0 && !s.Network }

// works reports whether the station can take another run. One whose caches
// have been removed is worth keeping only for the runs that it still has.
func (s *station) works(busy bool) bool {
	return s.engine.alive() && (busy || s.layer.intact())
}

func (s *station) close() {
	if s.engine != nil {
		s.engine.close()
	}
	if s.proxy != nil {
		s.proxy.Close()
	}
	s.layer.close()
}

// privateDir returns a path in this workspace's part of the state folder.
func (b *Box) privateDir(name string) string { return filepath.Join(b.ws.Private, name) }
