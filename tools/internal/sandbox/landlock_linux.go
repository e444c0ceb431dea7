package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jinn/jinn/tools/internal/fault"
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
	fileRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	// handledRights are all of ABI 3. Folders can be listed everywhere.
	handledRights = (unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1) &^ unix.LANDLOCK_ACCESS_FS_READ_DIR
	writeRights   = handledRights &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
)

// landlock needs nothing installed, and works in containers. Landlock itself
// covers files and signals; a socket guard covers the network.
type landlock struct {
	abi       int
	listeners listeners

	mu sync.Mutex
	// built holds the last ruleset of writing runs, and that of read-only ones.
	built map[bool]*ruleset
}

// A ruleset takes hundreds of system calls to build, so it is kept for as long
// as the rules and the folders whose entries it lists stay the same.
type ruleset struct {
	fd     int
	rules  []rule
	listed map[string]time.Time
}

func (s *ruleset) fits(rules []rule) bool {
	for dir, modified := range s.listed {
		if info, err := os.Lstat(dir); err != nil || !info.ModTime().Equal(modified) {
			return false
		}
	}
	return slices.EqualFunc(s.rules, rules, func(a, b rule) bool { return a.path == b.path && a.access == b.access && os.SameFile(a.info, b.info) })
}

func newLandlock() (backend, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || abi < 3 { // before that, any file could be truncated
		return nil, errors.New("this kernel has no Landlock, or is older than 6.2")
	}
	return &landlock{abi: int(abi), built: map[bool]*ruleset{}}, nil
}

func (*landlock) name() string { return Landlock }

func (k *landlock) Close() (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for key, s := range k.built {
		err = errors.Join(err, unix.Close(s.fd))
		delete(k.built, key)
	}
	return err
}

// rulesetFor returns a descriptor that the caller must close.
func (k *landlock) rulesetFor(readOnly bool, rules []rule) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if old := k.built[readOnly]; old == nil || !old.fits(rules) {
		s, err := k.build(rules)
		if err != nil {
			return 0, err
		}
		if k.built[readOnly] = s; old != nil {
			_ = unix.Close(old.fd)
		}
	}
	return unix.FcntlInt(uintptr(k.built[readOnly].fd), unix.F_DUPFD_CLOEXEC, 0)
}

func (k *landlock) start(l *launch) error {
	rules := l.paths()
	ruleset, err := k.rulesetFor(l.ReadOnly, rules)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	var notify int
	err = onDoomedThread(func() (err error) {
		if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), dropCapabilities()); err != nil {
			return err
		}
		if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
			return errno
		}
		if l.waiter != nil { // no host may be there to answer for it
			if err := filterAlone(l.box.Network); err != nil {
				return err
			}
			return l.spawn()
		}
		if notify, err = trapSockets(); err != nil {
			return err
		}
		if err = l.spawn(); err != nil {
			_ = unix.Close(notify)
		}
		return err
	})
	if err == nil && l.waiter == nil {
		guard := &socketGuard{listeners: &k.listeners, rules: rules, network: l.box.Network}
		l.after = append(l.after, guard.serve(notify))
	}
	return err
}

// onDoomedThread runs fn on a thread that ends with it, so that confining the
// thread confines its child and never the host. The thread must be gone before
// the child runs a command, which could otherwise reach the host's memory
// through it.
func onDoomedThread(fn func() error) error {
	type outcome struct {
		tid int
		err error
	}
	done := make(chan outcome)
	go func() {
		runtime.LockOSThread()
		if tid := unix.Gettid(); tid != unix.Getpid() {
			done <- outcome{tid, fn()}
			return
		}
		defer runtime.UnlockOSThread() // the main thread never ends; holding it picks another
		done <- outcome{0, onDoomedThread(fn)}
	}()
	o := <-done
	for o.tid != 0 && unix.Tgkill(unix.Getpid(), o.tid, 0) == nil {
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 10_000}, nil)
	}
	return o.err
}

// dropCapabilities leaves root only the right to work on other users' files.
func dropCapabilities() error {
	header, caps := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &caps[0]); err != nil {
		return err
	}
	kept := caps[0].Permitted & (1 << unix.CAP_DAC_OVERRIDE)
	caps = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &caps[0])
}

func (k *landlock) build(rules []rule) (*ruleset, error) {
	// Root owns the disks' device files, so only a few devices are granted.
	hide := []string{"/dev"}
	for i, r := range rules {
		if r.access == hidden {
			hide = append(hide, r.path)
		}
		// Rights only add up, so nothing inside a writable folder can have fewer.
		for _, deeper := range rules[i+1:] {
			if r.access == writable && deeper.access == hidden && within(r.path, deeper.path) {
				return nil, fault.New(fault.Unavailable, "use a workspace that holds neither the home nor the state folder, or install bubblewrap",
					"Landlock cannot protect %s inside the writable %s", deeper.path, r.path)
			}
		}
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handledRights}
	if k.abi >= 6 {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	s := &ruleset{fd: int(fd), rules: rules, listed: map[string]time.Time{}}
	s.grant("/", hide)
	for _, device := range []string{"null", "zero", "full", "random", "urandom"} {
		s.allow("/dev/"+device, fileRights)
	}
	s.allow("/dev/shm", writeRights) // Python's multiprocessing keeps its locks there
	for _, r := range rules {
		switch {
		case r.access == readable:
			s.grant(r.path, hide)
		case r.access == writable && r.info.IsDir():
			s.allow(r.path, writeRights)
		case r.access == writable:
			s.allow(r.path, fileRights)
		}
	}
	return s, nil
}

// grant makes path readable, but for the hidden paths below it. Landlock has
// no rule that takes away, so it grants their siblings one by one.
func (s *ruleset) grant(path string, hide []string) {
	hide = slices.DeleteFunc(slices.Clone(hide), func(h string) bool { return !within(path, h) })
	if len(hide) == 0 {
		s.allow(path, readRights)
		return
	}
	info, err := os.Lstat(path)
	if err != nil || slices.Contains(hide, path) {
		return
	}
	s.listed[path] = settledTime(info)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 { // a link is judged by where it leads
			s.grant(filepath.Join(path, entry.Name()), hide)
		}
	}
}

// allow adds one rule. A path that has gone simply gets no rights.
func (s *ruleset) allow(path string, rights uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(s.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
}
