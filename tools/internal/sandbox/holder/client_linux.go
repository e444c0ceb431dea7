package holder

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// startTimeout bounds the wait for a new holder's first answer.
const startTimeout = time.Minute

var errGone = errors.New("the process that holds the sandbox has ended")

// A Holder is the host's handle on a holder. It is safe for concurrent use.
type Holder struct {
	// Listeners are those that Config asked for, the proxy's first. They are
	// the caller's to close.
	Listeners []*os.File

	process *os.Process
	wire    *wire
	gone    chan struct{}

	mu     sync.Mutex
	lastID uint64
	runs   map[uint64]chan message
}

// Start starts a holder, which keeps lock open for as long as it lives. lock
// may be nil.
func Start(c Config, lock *os.File) (*Holder, error) {
	messages, theirMessages, err := socketPair()
	if err != nil {
		return nil, err
	}
	files, theirFiles, err := socketPair()
	if err != nil {
		closeAll(messages, theirMessages)
		return nil, err
	}
	h := &Holder{wire: newWire(messages, files), gone: make(chan struct{}), runs: map[uint64]chan message{}}
	h.process, err = startProcess(c.Namespaces, theirMessages, theirFiles, lock)
	closeAll(theirMessages, theirFiles)
	if err != nil {
		h.wire.close()
		return nil, err
	}
	if err := h.configure(c); err != nil {
		h.wire.close()
		_ = h.process.Kill()
		_, _ = h.process.Wait()
		return nil, err
	}
	go h.listen()
	return h, nil
}

// socketPair returns connected sockets. Reading ours does not hold a thread.
func socketPair() (ours, theirs *os.File, _ error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	_ = unix.SetNonblock(fds[0], true) // it cannot fail on a new socket
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

func startProcess(namespaces bool, files ...*os.File) (*os.Process, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	attr := &syscall.SysProcAttr{Setsid: true}
	if namespaces {
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
		attr.UidMappings = identityMap("/proc/self/uid_map", os.Geteuid(), unix.CAP_SETUID)
		attr.GidMappings = identityMap("/proc/self/gid_map", os.Getegid(), unix.CAP_SETGID)
		// Only root keeps its capabilities across exec without asking.
		attr.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_CHROOT,
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN,
		}
	}
	return os.StartProcess("/proc/self/exe", []string{processName}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=2"},
		Files: append([]*os.File{null, null, null}, files...),
		Sys:   attr,
	})
}

// identityMap keeps every id as it is, if the host has the capability to map
// them all. Otherwise it maps only the host's own.
func identityMap(file string, own int, capability uint) []syscall.SysProcIDMap {
	if permitted()&(1<<capability) == 0 {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	var ranges []syscall.SysProcIDMap
	table, _ := os.ReadFile(file)
	for line := range strings.Lines(string(table)) {
		// The columns are: the first id, what it is outside, and how many follow.
		fields := strings.Fields(line)
		first, _ := strconv.Atoi(fields[0])
		size, _ := strconv.Atoi(fields[2])
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ranges
}

func (h *Holder) configure(c Config) error {
	_ = h.wire.messages.SetDeadline(time.Now().Add(startTimeout))
	defer func() { _ = h.wire.messages.SetDeadline(time.Time{}) }()
	if err := h.wire.send(message{Config: &c}); err != nil {
		return errGone
	}
	answer, listeners, err := h.wire.receive()
	if err != nil {
		return errGone
	}
	h.Listeners = listeners
	return answer.err()
}

// listen hands each message to its run, until the holder ends or is let go.
func (h *Holder) listen() {
	for {
		m, _, err := h.wire.receive()
		if err != nil {
			break
		}
		h.mu.Lock()
		h.runs[m.ID] <- m
		if m.Exit != nil || m.Error != "" {
			delete(h.runs, m.ID)
		}
		h.mu.Unlock()
	}
	h.mu.Lock()
	for _, answers := range h.runs {
		close(answers)
	}
	h.runs = nil
	h.mu.Unlock()
	h.wire.close()
	_, _ = h.process.Wait()
	close(h.gone)
}

// Pid returns the holder's process id, which also names its process group.
func (h *Holder) Pid() int { return h.process.Pid }

// Alive reports whether the holder still takes runs.
func (h *Holder) Alive() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runs != nil
}

// A Child is a run that has started.
type Child struct {
	holder  *Holder
	id      uint64
	answers chan message
}

// Run starts r with files as its descriptors.
func (h *Holder) Run(r Run, files ...*os.File) (*Child, error) {
	c := &Child{holder: h, answers: make(chan message, 2)} // its start and its end
	h.mu.Lock()
	if h.runs == nil {
		h.mu.Unlock()
		return nil, errGone
	}
	h.lastID++
	c.id = h.lastID
	h.runs[c.id] = c.answers
	h.mu.Unlock()

	if err := h.wire.send(message{ID: c.id, Run: &r}, files...); err != nil {
		return nil, err
	}
	answer, ok := <-c.answers
	if !ok {
		return nil, errGone
	}
	return c, answer.err()
}

// Wait waits until the run's processes have ended. It reports false if the
// holder died first.
func (c *Child) Wait() (Exit, bool) {
	m, ok := <-c.answers
	if !ok {
		return Exit{Status: 128 + int(unix.SIGKILL)}, false
	}
	return *m.Exit, true
}

// Stop has TERM sent to the run's processes, and then KILL. It does not wait.
func (c *Child) Stop() {
	_ = c.holder.wire.send(message{ID: c.id, Stop: true}) // Wait tells if the holder has gone
}

// Close kills whatever still runs, and waits for the holder to end.
func (h *Holder) Close() {
	_ = h.wire.send(message{Quit: true}) // it may have gone already
	<-h.gone
}

// Release lets go of a holder that has a detached run.
func (h *Holder) Release() { _ = h.wire.messages.Close() }
