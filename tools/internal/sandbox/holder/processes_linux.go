package holder

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A run's processes are told apart by their limit on file locks, which Linux
// no longer enforces. Unlike a session or a variable, it survives everything
// that daemons do. The limit is firstTag plus the run's id.
const firstTag = 1 << 40

// tagChildren tags the processes that the holder starts from now on.
func tagChildren(id uint64) error {
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: firstTag + id, Max: unix.RLIM_INFINITY})
}

// runOf returns the id of the run that a process is tagged with.
func runOf(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) // it may have ended
	return limit.Cur - firstTag
}

// collect reaps the holder's children, and reports the ends of runs' shells.
func (s *server) collect() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if errors.Is(err, unix.ECHILD) {
			<-s.born
		}
		if err != nil {
			continue
		}
		s.mu.Lock()
		for _, r := range s.runs {
			if r.pid == pid {
				r.pid = 0
				r.status <- shellStatus(status)
			}
		}
		s.mu.Unlock()
	}
}

func shellStatus(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// stop has a run ended, with that much time between TERM and KILL.
func (s *server) stop(id uint64, patience time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.runs[id]; r != nil && len(r.stopped) == 0 {
		r.stopped <- patience
	}
}

// wait waits until a run's shell ends or the run is stopped, and then kills
// every process that belongs to no live run.
func (s *server) wait(r *run) (exit Exit) {
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		defer r.view.runs.Add(-1)
		r.view.keepCovered(ended)
	}()
	select {
	case exit.Status = <-r.status:
	case patience := <-r.stopped:
		s.terminate(r, patience)
		exit.Status = <-r.status
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.runs, r.id)
	exit.Leftover = killWhile(func() []int {
		return descendants(func(id uint64) bool { return s.runs[id] == nil })
	})
	exit.Removed = r.carryOver()
	return exit
}

// terminate sends TERM to a run's processes, and KILL to those that outlast
// its patience.
func (s *server) terminate(r *run, patience time.Duration) {
	members := func() []int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return descendants(func(id uint64) bool { return id == r.id })
	}
	pids := members()
	signal(pids, unix.SIGTERM)
	signal(pids, unix.SIGCONT)
	deadline := time.Now().Add(patience)
	for len(members()) > 0 && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	killWhile(members)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.pid != 0 { // the shell may have changed its tag
		_ = unix.Kill(r.pid, unix.SIGKILL)
	}
}

func signal(pids []int, sig unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, sig) // it may have ended
	}
}

// killWhile kills until find finds nothing, since a process may fork as it is
// being killed. It gives up on those stuck in the kernel, and reports whether
// there was any.
func killWhile(find func() []int) (found bool) {
	for attempt := range 50 {
		pids := find()
		if len(pids) == 0 {
			break
		}
		found = true
		signal(pids, unix.SIGKILL)
		time.Sleep(time.Duration(attempt) * time.Millisecond)
	}
	return found
}

// descendants returns the live processes below the holder whose run is wanted.
func descendants(wanted func(id uint64) bool) (pids []int) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	if errors.Is(err, unix.ECHILD) {
		return nil
	}
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if parent, alive := parentOf(entry.Name()); alive {
			children[parent] = append(children[parent], pid)
		}
	}
	queue := children[os.Getpid()]
	for i := 0; i < len(queue); i++ {
		pid := queue[i]
		queue = append(queue, children[pid]...)
		delete(children, pid)
		if wanted(runOf(pid)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func parentOf(pid string) (parent int, alive bool) {
	// The line is: pid (name) state parent …, with the number of threads 20th.
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 18 {
		return 0, false
	}
	parent, _ = strconv.Atoi(fields[1])
	// A process whose first thread has ended shows as a zombie while others run.
	return parent, fields[0] != "Z" || fields[17] != "1"
}
