package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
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
}

func newLandlock() (backend, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || abi < 3 { // before that, any file could be truncated
		return nil, errors.New("this kernel has no Landlock, or is older than 6.2")
	}
	return &landlock{abi: int(abi)}, nil
}

func (*landlock) name() string { return Landlock }
func (*landlock) Close() error { return nil }

func (k *landlock) start(l *launch) error {
	rules := l.paths()
	ruleset, err := k.ruleset(rules)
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
		if notify, err = trapSockets(); err != nil {
			return err
		}
		if err = l.cmd.Start(); err != nil {
			_ = unix.Close(notify)
		}
		return err
	})
	if err == nil {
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

func (k *landlock) ruleset(rules []rule) (int, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handledRights}
	if k.abi >= 6 {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return 0, errno
	}
	// Root owns the disks' device files, and shared memory is other programs'.
	hide := []string{"/dev"}
	for _, r := range rules {
		if r.access == hidden {
			hide = append(hide, r.path)
		}
	}
	grant(int(fd), "/", hide)
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "ptmx"} {
		allow(int(fd), "/dev/"+device, fileRights)
	}
	// Python's multiprocessing keeps its locks in /dev/shm.
	allow(int(fd), "/dev/shm", writeRights)
	for i, r := range rules {
		switch r.access {
		case readable:
			grant(int(fd), r.path, slices.DeleteFunc(slices.Clone(hide), func(h string) bool { return !within(r.path, h) }))
		case writable:
			// Rights only add up, so nothing inside a writable folder can have fewer.
			if j := slices.IndexFunc(rules[i+1:], func(deeper rule) bool { return deeper.access != writable && within(r.path, deeper.path) }); j >= 0 {
				_ = unix.Close(int(fd))
				return 0, fault.New(fault.Unavailable, "use a workspace that holds neither the home nor the state folder, or install bubblewrap",
					"Landlock cannot protect %s inside the writable %s", rules[i+1+j].path, r.path)
			}
			if r.dir {
				allow(int(fd), r.path, writeRights)
			} else {
				allow(int(fd), r.path, fileRights)
			}
		}
	}
	return int(fd), nil
}

// grant makes path readable, but for the hidden paths below it. Landlock has
// no rule that takes away, so it grants their siblings one by one.
func grant(ruleset int, path string, hide []string) {
	if len(hide) == 0 {
		allow(ruleset, path, readRights)
		return
	}
	if slices.Contains(hide, path) {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 { // a link is judged by where it leads
			continue
		}
		child := filepath.Join(path, entry.Name())
		var below []string
		for _, h := range hide {
			if len(h) >= len(child) && h[:len(child)] == child && (len(h) == len(child) || h[len(child)] == '/') {
				below = append(below, h)
			}
		}
		grant(ruleset, child, below)
	}
}

// allow adds one rule. A path that has gone simply gets no rights.
func allow(ruleset int, path string, rights uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
}
