package holder

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
)

// processName is the holder's only argument.
const processName = "jinn-sandbox"

// The descriptors that a holder starts with. The next is the lock of Start.
const (
	messagesFD = 3
	filesFD    = 4
)

// grace is the time between TERM and KILL.
const grace = 2 * time.Second

func init() {
	isHolder := len(os.Args) == 1 && os.Args[0] == processName
	// A set-uid host must not start programs for whoever gives it that name.
	if isHolder && os.Getuid() == os.Geteuid() && os.Getgid() == os.Getegid() {
		serve()
		syscall.Exit(0)
	}
}

// A confiner is one of the two ways of confining a run.
type confiner interface {
	// setUp prepares for all runs, and returns the listeners that c asks for.
	setUp(c *Config) ([]*os.File, error)
	// newView prepares for the runs that have these mounts.
	newView(mounts []Mount) (*view, error)
	// enter confines the calling thread, and so the program that it starts.
	enter(r *run) error
}

// server is the state of the holder.
type server struct {
	wire     *wire
	config   *Config
	confiner confiner
	views    views
	// born wakes the collector of children.
	born chan struct{}

	mu   sync.Mutex
	runs map[uint64]*run
}

// run is a Run that has started.
type run struct {
	*Run
	id     uint64
	pid    int
	status chan int
	// stopped carries the time that its processes have between TERM and KILL.
	stopped chan time.Duration
	view    *view
	locks   []*os.File
	// removed is guarded by the lock of the view.
	removed []gitguard.Removal
}

// newRun returns the run that a message asks for, and the rest of its files.
func newRun(m message, files []*os.File) (*run, []*os.File) {
	r := &run{Run: m.Run, id: m.ID, status: make(chan int, 1), stopped: make(chan time.Duration, 1)}
	r.locks = files[:r.Locks]
	return r, files[r.Locks:]
}

func serve() {
	// Commands get none of these, nor any that the host itself had inherited.
	descriptors, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range descriptors {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= messagesFD {
			unix.CloseOnExec(fd)
		}
	}
	s := &server{
		wire: newWire(os.NewFile(messagesFD, "messages"), os.NewFile(filesFD, "files")),
		born: make(chan struct{}, 1),
		runs: map[uint64]*run{},
	}
	first, _, err := s.wire.receive()
	if err != nil || first.Config == nil {
		return
	}
	s.config = first.Config
	listeners, err := s.setUp()
	_ = s.wire.send(reply(0, err), listeners...) // a dead host shows below
	closeAll(listeners...)
	if err != nil {
		return
	}
	go s.collect()
	for {
		m, files, err := s.wire.receive()
		switch {
		case err != nil:
			s.shutDown()
			RemoveAll(s.config.Temp)
			return
		case m.Quit:
			s.shutDown()
			return
		case m.Stop:
			s.stop(m.ID, grace)
		case m.Run.Detached:
			s.serveDetached(m, files)
			return
		default:
			s.serveRun(m, files)
		}
	}
}

func (s *server) setUp() ([]*os.File, error) {
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // or ps shows "exe"
	err := errors.Join(
		// Commands run as the same user, and must not reach the holder's memory.
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		// Every process that a command leaves behind becomes the holder's child.
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		filterAllThreads(),
	)
	if err != nil {
		return nil, err
	}
	s.confiner = &landlock{}
	if s.config.Namespaces {
		s.confiner = &namespaces{}
	}
	return s.confiner.setUp(s.config)
}

func (s *server) serveRun(m message, files []*os.File) {
	r, files := newRun(m, files)
	err := s.start(r, files)
	closeAll(files...)
	if err != nil {
		closeAll(r.locks...)
		_ = s.wire.send(reply(m.ID, err))
		return
	}
	_ = s.wire.send(reply(m.ID, nil))
	go func() {
		exit := s.wait(r)
		closeAll(r.locks...)
		_ = s.wire.send(message{ID: r.id, Exit: &exit})
	}()
}

// start starts a run on a thread of its own, which is confined first.
func (s *server) start(r *run, files []*os.File) (err error) {
	r.view, err = s.views.get(s.confiner, r.Mounts)
	if err != nil {
		return err
	}
	attr := &syscall.ProcAttr{Dir: r.Dir, Env: r.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, f := range files {
		attr.Files = append(attr.Files, f.Fd())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err = onDoomedThread(func() (err error) {
		if err := errors.Join(tagChildren(r.id), s.confiner.enter(r), dropCapabilities()); err != nil {
			return err
		}
		r.pid, err = syscall.ForkExec(r.Argv[0], r.Argv, attr)
		return err
	})
	if err != nil {
		return err
	}
	s.runs[r.id] = r
	r.view.runs.Add(1)
	select {
	case s.born <- struct{}{}:
	default:
	}
	return nil
}

// onDoomedThread runs fn on a thread that ends with it, so that whatever fn
// does to the thread leaves the rest of the holder as it was.
func onDoomedThread(fn func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- fn()
	}()
	return <-done
}

// shutDown kills every run, and does for them what the host would have done.
func (s *server) shutDown() {
	s.mu.Lock() // for good: nothing starts or ends after this
	killWhile(func() []int { return descendants(func(uint64) bool { return true }) })
	for _, r := range s.runs {
		r.carryOver()
		r.Git.EnforceEverywhere(gitguard.AtEnd)
	}
}

// permitted returns the first 32 capabilities of the calling thread.
func permitted() uint32 {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var caps [2]unix.CapUserData
	_ = unix.Capget(&header, &caps[0]) // none, if it fails
	return caps[0].Permitted
}

// dropCapabilities leaves root only the right to work on other users' files,
// and anyone else nothing. With no_new_privs set, exec brings none back.
func dropCapabilities() error {
	var kept uint32
	if os.Geteuid() == 0 {
		kept = permitted() & (1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN)
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	caps := [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &caps[0])
}
