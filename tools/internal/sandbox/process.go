package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/secrets"
	"github.com/jinn/jinn/tools/internal/workspace"
)

const (
	// maxInlineScript is under the kernel's limit for one argument.
	maxInlineScript = 100 << 10
	// longScript runs a script that comes on descriptor 3.
	longScript = `IFS= read -rd '' jinn_script <&3; exec 3<&-; eval "unset jinn_script; $jinn_script"`
	// markVariable tags every process of a run, even those that leave its group.
	markVariable = "JINN_RUN"
	// attempts is how often a run is planned while its files keep changing.
	attempts = 5
	// runsLock is the file in the state folder of which each run has a share.
	runsLock = "runs.lock"
)

// launch is a run on its way to being started.
type launch struct {
	Spec
	argv, env []string
	mark      string
	// script has the text of a long script, or is nil.
	script  *os.File
	network bool
	mounts  []holder.Mount
	secrets secretsNow
	// pins are the folders that the run cannot move, unless mayMove is set and no
	// other run keeps its share. share may be nil.
	pins                []holder.Mount
	mayMove, keepsShare bool
	share               *os.File
	// sealed are the hooks and settings of git that the run cannot write to.
	sealed []string
	// known has the values of the secrets that there were at the start.
	known *secrets.Redactor
	// git is nil if the run's changes to git's hooks and settings may stand.
	git *gitguard.Baseline
	// offered is the file that has git, for a routine.
	offered *os.File
}

// close gives up the host's copies of the run's files.
func (l *launch) close() { closeAll(l.script, l.share, l.offered) }

// Process is a started run.
type Process struct {
	station *station
	launch  *launch
	child   child
	began   time.Time
	// leaveGit ends the run's share in the watch over git.
	leaveGit func(repositories []string) []gitguard.Removal

	done chan struct{}
	exit holder.Exit

	mu       sync.Mutex
	redactor *secrets.Redactor
	// nextLook is when redactor is too old to use.
	nextLook time.Time
}

func (s *station) start(ctx context.Context, spec Spec) (p *Process, err error) {
	for range attempts {
		p, err = s.startOnce(ctx, spec)
		if !errors.Is(err, holder.ErrStale) {
			break
		}
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), unavailable(err))
	}
	return p, nil
}

func (s *station) startOnce(ctx context.Context, spec Spec) (*Process, error) {
	start := time.Now()
	l := &launch{Spec: spec}
	defer l.close()
	err := s.plan(ctx, l)
	if err != nil {
		return nil, err
	}
	p := &Process{station: s, launch: l, began: time.Now(), done: make(chan struct{})}
	l.known = s.redactor(l, l.secrets.redacted, nil)
	p.redactor = l.known
	p.nextLook = time.Now().Add(gitguard.PauseAfter(start))
	l.git, p.leaveGit = s.guardGit(l)
	p.child, err = s.engine.start(ctx, l)
	if err != nil {
		p.leaveGit(nil)
		return nil, err
	}
	return p, nil
}

// plan works out all that a run is to get, from its Spec. The caller must close l.
func (s *station) plan(ctx context.Context, l *launch) error {
	if err := s.ws.Check(); err != nil {
		return err
	}
	temp, err := s.temp.ensure()
	if err != nil {
		return err
	}
	l.mark = s.mark + uuid.NewString()
	l.network = s.Network || l.Grant.Network
	l.share, err = s.engine.share(ctx, s.privateDir(runsLock))
	if err != nil {
		return err
	}
	l.secrets = s.secrets.find(s.project(), true)
	s.showTracked(l)
	if s.backend != Unconfined {
		l.mounts, err = s.mounts(l)
	}
	if err == nil && s.backend == Namespaces {
		err = l.pinFolders()
	}
	if err != nil {
		return err
	}
	s.layer.seed(l.secrets.Manifests)
	l.env = lastOfEach(concat(s.env, s.runEnvironment(l, temp), s.hostEnvironment(), l.Env, []string{"PWD=" + l.Dir, l.mark}))
	l.argv = append([]string{s.bash, "-c", l.Script, "bash"}, l.Args...)
	if len(l.Script) > maxInlineScript && s.Launch == nil {
		l.argv[2] = longScript
		l.script, err = namelessFile(l.Script)
	}
	return fault.FS("the temp folder", err)
}

// namelessFile returns an open file with that content, which no other run can change.
func namelessFile(content string) (*os.File, error) {
	f, err := os.CreateTemp("", "jinn-script-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(f.Name())
	if _, err := f.WriteAt([]byte(content), 0); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// wait waits for the run, and then looks at what it has left in the workspace.
func (p *Process) wait() {
	p.exit = p.child.wait()
	s, l := p.station, p.launch
	if l.ReadOnly || l.Safe {
		p.exit.Removed = append(p.exit.Removed, p.leaveGit(nil)...)
		return
	}
	after := s.secrets.scan(s.project().root)
	p.exit.Removed = append(p.exit.Removed, p.leaveGit(after.Repositories)...)
	if !l.Lasting {
		p.adopt(after)
	}
}

// Redactor returns what takes secrets out of the run's output. It also knows
// those that have been added or changed since the run began.
func (p *Process) Redactor() *secrets.Redactor {
	p.mu.Lock()
	defer p.mu.Unlock()
	start := time.Now()
	if start.Before(p.nextLook) {
		return p.redactor
	}
	s, l := p.station, p.launch
	files := slices.Clone(l.secrets.redacted)
	for _, f := range s.secrets.scan(s.project().root).Files {
		rel, _ := workspace.Within(s.ws.Dir, f.Path)
		mayBeOwn := workspace.IsKeyFile(f.Path) && (p.seemsOwn(f) || !s.ws.Sensitive(rel))
		if !mayBeOwn {
			files = append(files, f.Path)
		}
	}
	p.redactor = s.redactor(l, files, p.redactor)
	p.nextLook = time.Now().Add(gitguard.PauseAfter(start))
	return p.redactor
}

// Done is closed once the shell has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status returns the exit status as a shell gives it. It is valid after Done.
func (p *Process) Status() int { return p.exit.Status }

// Leftover reports whether the shell left processes behind, which were killed.
// It is valid after Done.
func (p *Process) Leftover() bool { return p.exit.Leftover }

// Removed returns the git hooks and settings that were taken out while the run
// lasted or at its end. It is valid after Done.
func (p *Process) Removed() []gitguard.Removal { return p.exit.Removed }

// Stop sends TERM to every process of the run, then KILL to what is left, and
// returns once the shell has exited.
func (p *Process) Stop() {
	select {
	case <-p.done:
	default:
		p.child.stop()
		<-p.done
	}
}

// Sweep kills the processes of the run that have left its process group.
func (p *Process) Sweep() { killMarked(p.launch.mark) }

//go:noinline
func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // it may be nil, or closed
	}
}
