package tools

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox"
	"github.com/jinn/jinn/tools/internal/sandbox/proxy"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// A Backend is a way of confining commands.
type Backend string

// The back ends. The zero value picks the strongest that works on the machine.
const (
	Namespaces  Backend = sandbox.Namespaces // Linux 5.19 or later with Landlock, where user namespaces work
	Landlock    Backend = sandbox.Landlock   // Linux 6.2 or later; works in containers
	SandboxExec Backend = sandbox.Seatbelt   // macOS
	Unconfined  Backend = sandbox.Unconfined // no confinement; only the environment is filtered
)

// Sandbox sets what commands may reach. With the zero value they can write to
// the workspace, its git data, a temp folder and their own layer of the build
// caches; can read only those, the system and toolchains; get no secrets in
// their environment; and have no network. Paths are absolute, and a deeper one
// overrides a shallower.
type Sandbox struct {
	Backend Backend
	// Readable and Writable open more paths. Hidden closes paths, such as the
	// folder of all tenants, and no Approver can open them.
	Readable, Writable, Hidden []string
	// Env adds variables: NAME passes the host's, and NAME=value sets one.
	Env []string
	// Network lets commands use the whole network.
	Network bool
	// Hosts are those that commands may reach without Network, through a proxy.
	Hosts Hosts
	// PrivateCaches keeps commands from reading the user's build caches, which
	// hold other projects' code. Use it between tenants.
	PrivateCaches bool
	// SharedCaches lets commands write to the user's own caches, and so change
	// what the user's later builds run.
	SharedCaches bool
	// Launcher replaces the back end, and the lists of paths and hosts.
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

// Hosts is a list of hosts that commands may reach. The zero value has none.
type Hosts struct {
	list  []proxy.Host
	start func([]proxy.Host, []*os.File) (*proxy.Proxy, int, error)
	err   error
}

// AllowHosts returns the list for [Sandbox.Hosts]. Each entry is a name, *.name or
// an IP address, with a port if it is not 80 or 443. A name must resolve to a
// public address, or to one that is listed too. A malformed entry is reported
// when the sandbox is made.
func AllowHosts(entries ...string) Hosts {
	h := Hosts{start: proxy.Start}
	for _, entry := range entries {
		host, err := proxy.ParseHost(entry)
		if err != nil {
			return Hosts{err: err}
		}
		h.list = append(h.list, host)
	}
	return h
}

func (s Sandbox) validate() error {
	if !slices.Contains([]Backend{"", Namespaces, Landlock, SandboxExec, Unconfined}, s.Backend) {
		return fault.New(fault.InvalidConfig, "use one of the tools.Backend constants", "unknown sandbox back end %q", s.Backend)
	}
	if s.Hosts.err != nil {
		return fault.New(fault.InvalidConfig, "give a name such as pypi.org, with no scheme or path", "sandbox host: %w", s.Hosts.err)
	}
	if s.PrivateCaches && s.SharedCaches {
		return fault.New(fault.InvalidConfig, "set one of the two", "the sandbox has both PrivateCaches and SharedCaches")
	}
	if s.Launcher != nil && len(s.Hosts.list) > 0 {
		return fault.New(fault.InvalidConfig, "limit the network in the Launcher", "jinn's proxy cannot serve a Launcher's commands")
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
		Env: slices.Clone(s.Env), Network: s.Network, PrivateCaches: s.PrivateCaches, SharedCaches: s.SharedCaches,
		Hosts: s.Hosts.list, StartProxy: s.Hosts.start,
	}
	if s.Launcher != nil {
		o.Launch = func(ctx context.Context, spec sandbox.Spec, argv, env []string) (*exec.Cmd, error) {
			return s.Launcher.Command(ctx, Launch{Argv: argv, Env: env, Workspace: ws.Dir, Dir: spec.Dir, ReadOnly: spec.ReadOnly, Network: s.Network || spec.Grant.Network})
		}
	}
	box := sandbox.New(ws, o)
	ws.OpenDependency = box.OpenDependency
	return box, nil
}
