// Package sandbox starts programs under the operating system's confinement,
// and sees that none of their processes is left behind, unless it is detached.
//
// This package decides what a run may reach, as a list of mounts. Package holder
// enforces that list on Linux, and sandbox-exec on macOS.
package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/proxy"
	"github.com/jinn/jinn/tools/internal/sandbox/secrets"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// The back ends.
const (
	Namespaces = "namespaces"
	Landlock   = "landlock"
	Seatbelt   = "sandbox-exec"
	Unconfined = "unconfined"
)

// defaultIdle is how long a Box with no run keeps its processes and descriptors.
const defaultIdle = 30 * time.Second

// Options are the host's choices. Package tools documents them.
type Options struct {
	Backend                     string
	Readable, Writable, Hidden  []string
	Env                         []string
	Network                     bool
	Hosts                       []proxy.Host
	PrivateCaches, SharedCaches bool
	// StartProxy is [proxy.Start]. It is passed in with Hosts, so that a program
	// that names none links no network client.
	StartProxy func([]proxy.Host, []*os.File) (*proxy.Proxy, int, error)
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
	// Lasting is set for a job or a routine. What appears while it runs may be the user's work.
	Lasting bool
	// Safe is set if the script is known only to read. That spares the search for
	// new keys and repositories after it; nothing else is relaxed.
	Safe  bool
	Grant Grant

	// asksGit is set for the run of [station.checkedOut].
	asksGit bool
}

// A Grant is what one run gets beyond the Box's options.
type Grant struct {
	Network bool
	// Read and Write are paths that [Box.Grantable] has returned.
	Read, Write []string
}

// Box is the sandbox of one Runtime. It is safe for concurrent use.
type Box struct {
	Options
	ws      *workspace.Workspace
	idle    time.Duration
	project func() *project
	secrets *secretFiles
	git     *gitWatch
	temp    tempFolder

	mu sync.Mutex
	// station is nil before the first run, and again once the Box is idle.
	station *station
	// backend is the one that was found to work.
	backend string
	runs    int
	lastRun time.Time
	timer   *time.Timer
}

// New returns a Box. It prepares nothing until the first run.
func New(ws *workspace.Workspace, o Options) *Box {
	b := &Box{Options: o, ws: ws, idle: defaultIdle, backend: o.Backend}
	b.project = sync.OnceValue(func() *project { return findProject(ws.Dir, o.Hidden) })
	b.secrets = &secretFiles{ws: ws, scanner: &secrets.Scanner{}}
	b.git = &gitWatch{
		repositories: func() []string { return b.secrets.scan(b.project().root).Repositories },
		routines:     b.privateDir(baselinesFolder),
	}
	if o.Launch != nil {
		b.backend = Unconfined
	}
	return b
}

// Confines reports whether Spec.ReadOnly is enforced.
func (b *Box) Confines() bool { return b.Launch != nil || b.Backend != Unconfined }

// Temp returns the host's path of the folder that commands have as $TMPDIR.
func (b *Box) Temp() (string, error) { return b.temp.ensure() }

// Start starts a run. The caller must wait for it, or stop it.
func (b *Box) Start(ctx context.Context, spec Spec) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s, err := b.acquire()
	if err != nil {
		return nil, err
	}
	p, err := s.start(ctx, spec)
	if err != nil {
		b.release()
		return nil, err
	}
	go func() {
		defer close(p.done)
		defer b.release()
		p.wait()
	}()
	return p, nil
}

// acquire returns the station, which stays up until release.
func (b *Box) acquire() (*station, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.station != nil && !b.station.works(b.runs > 0) {
		b.closeStation()
	}
	if b.station == nil {
		s, err := b.newStation()
		if err != nil {
			return nil, err
		}
		b.station = s
		b.backend = s.backend
	}
	b.runs++
	return b.station, nil
}

func (b *Box) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs--
	b.lastRun = time.Now()
	if b.timer == nil {
		b.timer = time.AfterFunc(b.idle, b.rest)
	} else {
		b.timer.Reset(b.idle)
	}
}

// rest gives back the station's processes and descriptors, if nothing has run lately.
func (b *Box) rest() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.runs == 0 && time.Since(b.lastRun) >= b.idle {
		b.closeStation()
	}
}

func (b *Box) closeStation() {
	if b.station != nil {
		b.station.close()
		b.station = nil
	}
}

// Close ends whatever still runs, and removes the temp folder.
func (b *Box) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Stop()
	}
	b.closeStation()
	b.temp.remove()
}

func unavailable(err error) error {
	if _, coded := errors.AsType[*fault.Error](err); coded {
		return err
	}
	if errors.Is(err, holder.ErrStale) {
		return fault.New(fault.Conflict, "run the command again", "%w", err)
	}
	return fault.New(fault.Unavailable, "have the host pass jinn.WithSandbox(tools.Sandbox{Backend: tools.Unconfined}) to run commands unconfined",
		"the sandbox cannot run commands here: %w", err)
}
