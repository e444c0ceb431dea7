package tools

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// A Backend is a way of confining commands.
type Backend string

// The back ends. The zero value picks the strongest that works on the machine.
const (
	Bubblewrap  Backend = sandbox.Bubblewrap // Linux, with bwrap and nsenter installed
	Landlock    Backend = sandbox.Landlock   // Linux 6.2 or later; works in containers
	SandboxExec Backend = sandbox.Seatbelt   // macOS
	Unconfined  Backend = sandbox.Unconfined // no confinement; only the environment is filtered
)

// Sandbox sets what commands may reach. With the zero value they can write to
// the workspace, a temp folder and build caches; cannot read credential
// folders or jinn's state; get no secrets in their environment; and have no
// network. Paths are absolute, and a deeper one overrides a shallower.
type Sandbox struct {
	Backend Backend
	// Readable opens paths that are hidden by default. Writable opens paths
	// for writing. Hidden closes more, such as the folder of all tenants.
	Readable, Writable, Hidden []string
	// Env adds variables: NAME passes the host's, and NAME=value sets one.
	Env []string
	// Network lets commands use the network.
	Network bool
	// PrivateCaches gives the workspace build caches of its own, and makes
	// the machine's download caches read-only. Use it between tenants.
	PrivateCaches bool
	// Launcher replaces the back end and the lists of paths.
	Launcher Launcher
}

// A Launcher runs commands in the host's own sandbox, such as a container. It
// may be called concurrently.
type Launcher interface {
	// Command returns the unstarted command that runs l. jinn connects its
	// streams, starts it, and stops it with TERM and then KILL, which it must
	// pass on. ctx bounds this call, not the command.
	Command(ctx context.Context, l Launch) (*exec.Cmd, error)
}

// LauncherFunc makes a function a Launcher.
type LauncherFunc func(context.Context, Launch) (*exec.Cmd, error)

// Command calls f.
func (f LauncherFunc) Command(ctx context.Context, l Launch) (*exec.Cmd, error) { return f(ctx, l) }

// A Launch is a command for a Launcher to confine.
type Launch struct {
	Argv []string
	// Env has jinn's own settings and those of Sandbox.Env, and no PATH.
	Env []string
	// Workspace and Dir, which is inside it, are absolute paths on the host.
	Workspace, Dir string
	// ReadOnly must be enforced: the command may not write to the workspace.
	ReadOnly bool
	Network  bool
}

func (s Sandbox) validate() error {
	if !slices.Contains([]Backend{"", Bubblewrap, Landlock, SandboxExec, Unconfined}, s.Backend) {
		return fault.New(fault.InvalidConfig, "use one of the tools.Backend constants", "unknown sandbox back end %q", s.Backend)
	}
	for _, path := range slices.Concat(s.Readable, s.Writable, s.Hidden) {
		if !filepath.IsAbs(path) {
			return fault.New(fault.InvalidConfig, "use an absolute path", "the sandbox path %q is relative", path)
		}
	}
	if i := slices.IndexFunc(s.Env, func(e string) bool { return e == "" || e[0] == '=' || strings.ContainsRune(e, 0) }); i >= 0 {
		return fault.New(fault.InvalidConfig, "use NAME or NAME=value", "entry %d of Env is malformed", i)
	}
	return nil
}

func (s Sandbox) box(ws *workspace.Workspace) (*sandbox.Box, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	o := sandbox.Options{
		Backend: string(s.Backend), Readable: slices.Clone(s.Readable), Writable: slices.Clone(s.Writable), Hidden: slices.Clone(s.Hidden),
		Env: slices.Clone(s.Env), Network: s.Network, PrivateCaches: s.PrivateCaches,
	}
	if s.Launcher != nil {
		o.Launch = func(ctx context.Context, spec sandbox.Spec, argv, env []string) (*exec.Cmd, error) {
			return s.Launcher.Command(ctx, Launch{Argv: argv, Env: env, Workspace: ws.Dir, Dir: spec.Dir, ReadOnly: spec.ReadOnly, Network: s.Network || spec.Network})
		}
	}
	return sandbox.New(ws, o), nil
}
