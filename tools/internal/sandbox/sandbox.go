// Package sandbox starts programs under the operating system's confinement,
// and sees that none of their processes is left behind, unless it is detached.
package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// The back ends.
const (
	Bubblewrap = "bubblewrap"
	Landlock   = "landlock"
	Seatbelt   = "sandbox-exec"
	Unconfined = "unconfined"
)

// Options are the host's choices. Package tools documents them.
type Options struct {
	Backend                    string
	Readable, Writable, Hidden []string
	Env                        []string
	Network, PrivateCaches     bool
	// Launch replaces the back ends.
	Launch func(ctx context.Context, spec Spec, argv, env []string) (*exec.Cmd, error)
}

// Spec is one run.
type Spec struct {
	// Script is bash text. Args are its $1, $2 and so on.
	Script string
	Args   []string
	// Dir is absolute.
	Dir string
	Env []string
	// Stdin may be nil, for none.
	Stdin          *os.File
	Stdout, Stderr *os.File
	// ReadOnly keeps the run from writing to the workspace.
	ReadOnly bool
	// Serves is set if later runs must be able to reach this one's servers.
	Serves bool
	// Network gives a Launcher's run the network, whatever the Box has.
	Network bool
}

// A backend confines runs.
type backend interface {
	name() string
	// start starts l.cmd, changing it as it needs to.
	start(l *launch) error
	io.Closer
}

// Box is the sandbox of one Runtime. It is safe for concurrent use.
type Box struct {
	Options
	ws      *workspace.Workspace
	secrets *secretScan

	mu      sync.Mutex
	setup   *setup
	backend backend
	// settled is set once the back end is known to work here.
	settled bool
}

// setup is what the first run prepares for all.
type setup struct {
	root, temp, bash string
	env              []string
	rules            []rule
	resolved         resolutions
	reaper           *reaper
}

// New returns a Box. It prepares nothing until the first run.
func New(ws *workspace.Workspace, o Options) *Box {
	return &Box{Options: o, ws: ws, secrets: &secretScan{}}
}

// Confines reports whether Spec.ReadOnly is enforced.
func (b *Box) Confines() bool { return b.Launch != nil || b.Backend != Unconfined }

func (b *Box) prepare() (*setup, backend, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var err error
	if b.backend == nil {
		if b.backend, err = b.choose(); err != nil {
			return nil, nil, err
		}
	}
	if b.setup == nil {
		if b.setup, err = b.newSetup(); err == nil {
			b.setup.reaper = startReaper(b.setup.bash, b.setup.root)
		}
	}
	return b.setup, b.backend, err
}

func (b *Box) choose() (backend, error) {
	if b.Launch != nil || b.Backend == Unconfined {
		return plain{}, nil
	}
	chosen, err := chooseBackend(b.Backend)
	if err != nil {
		return nil, unavailable(err)
	}
	return chosen, nil
}

func unavailable(err error) error {
	return fault.New(fault.Unavailable, "install bubblewrap, or have the host pass jinn.WithSandbox(tools.Sandbox{Backend: tools.Unconfined}) to run commands unconfined",
		"the sandbox cannot run commands here: %w", err)
}

func (b *Box) newSetup() (*setup, error) {
	s := &setup{bash: "bash"}
	var err error
	if b.Launch == nil {
		if s.bash, err = exec.LookPath("bash"); err != nil {
			return nil, fault.New(fault.Unavailable, "install bash and put it on the PATH", "cannot run commands: %w", err)
		}
	}
	if s.root, err = os.MkdirTemp("", "jinn-"); err != nil {
		return nil, fault.FS("the temp folder", err)
	}
	s.root = resolve(s.root)
	s.temp = filepath.Join(s.root, "tmp")
	if err := errors.Join(os.Mkdir(s.temp, 0o700), os.WriteFile(filepath.Join(s.root, "empty"), nil, 0o400), os.WriteFile(s.gate(), []byte(gateScript), 0o400)); err != nil {
		return nil, errors.Join(fault.FS("the temp folder", err), os.RemoveAll(s.root))
	}
	caches, cacheEnv := b.caches()
	s.env = b.environment(s.temp, cacheEnv)
	s.rules = b.rules(s, caches)
	return s, nil
}

func (s *setup) gate() string { return filepath.Join(s.root, "gate") }

// Start starts a run. The caller must wait for it, or stop it.
func (b *Box) Start(ctx context.Context, spec Spec) (*Process, error) {
	s, chosen, err := b.prepare()
	if err != nil {
		return nil, err
	}
	p, err := b.launch(ctx, s, chosen, spec)
	if next := b.settle(chosen, err); next != nil {
		return b.launch(ctx, s, next, spec)
	}
	return p, err
}

// settle returns another back end if the first choice turns out not to work on
// this machine at all, as bubblewrap does not in most containers.
func (b *Box) settle(tried backend, err error) backend {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case !errors.Is(err, errNeverRan):
		b.settled = b.settled || err == nil
		return nil
	case b.backend != tried:
		return b.backend
	case b.settled || b.Backend != "":
		return nil
	}
	next := fallBack(tried)
	if b.settled = true; next != nil {
		b.backend = next
	}
	return next
}

// Close ends whatever still runs, and removes the temp folder.
func (b *Box) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.setup == nil {
		return nil
	}
	b.setup.reaper.close()
	return errors.Join(b.backend.Close(), removeAll(b.setup.root))
}

// removeAll also removes folders that were made read-only, as Go's are.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// plain is the back end that confines nothing.
type plain struct{}

func (plain) name() string          { return Unconfined }
func (plain) start(l *launch) error { return l.spawn() }
func (plain) Close() error          { return nil }
