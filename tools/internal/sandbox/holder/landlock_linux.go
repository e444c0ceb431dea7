package holder

import (
	"errors"
	"os"
	"path"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
	fileRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	// handledRights are all of ABI 3 but the listing of folders. Tools list the
	// folders above a project, and a right on those would reach all below them.
	handledRights = (unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1) &^ unix.LANDLOCK_ACCESS_FS_READ_DIR
	writeRights   = handledRights &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
)

// settleTime is the resolution of a folder's modification time, with room.
const settleTime = 50 * time.Millisecond

// landlock confines runs where there are no user namespaces, as in a default
// container. Landlock itself covers files and signals, and a guard the sockets.
type landlock struct {
	abi     int
	sockets *socketTable
}

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

func (l *landlock) setUp(c *Config) ([]*os.File, error) {
	l.abi = landlockABI()
	if l.abi < 3 { // before that, any file could be truncated
		return nil, errors.New("this kernel has no Landlock, or is older than 6.2")
	}
	l.sockets = newSocketTable(c.Forward)
	listeners, err := listenAll(c.Proxy, nil)
	if err != nil {
		return nil, err
	}
	for _, f := range listeners {
		l.sockets.listening(inodeOf(int(f.Fd())))
	}
	return listeners, nil
}

func (l *landlock) newView(mounts []Mount) (*view, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handledRights}
	if l.abi >= 6 {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	ruleset, err := newRuleset(attr)
	if err != nil {
		return nil, err
	}
	v := &view{mounts: mounts, handle: ruleset, root: -1, listed: map[string]time.Time{}}
	for _, m := range systemMounts {
		if m.Kind == Write && !m.Dir {
			allowPath(ruleset, m.Path, fileRights)
		}
	}
	allowPath(ruleset, "/dev/ptmx", fileRights)
	allowPath(ruleset, "/dev/pts/ptmx", fileRights)
	allowPath(ruleset, "/dev/shm", writeRights) // Python's multiprocessing keeps its locks there
	allowPath(ruleset, "/proc", readRights)

	hidden := []string{"/dev"}
	for _, m := range mounts {
		if m.Kind == Hide {
			hidden = append(hidden, m.Path)
		}
	}
	for _, m := range mounts {
		if m.Kind != Read && m.Kind != Write {
			continue
		}
		fd, err := v.hold(m)
		switch {
		case err != nil:
			v.close()
			return nil, err
		case m.Kind == Read:
			v.allowAllBut(m.Path, hidden)
		case m.Dir:
			allow(ruleset, fd, writeRights)
		default:
			allow(ruleset, fd, fileRights)
		}
	}
	return v, nil
}

// allowAllBut makes name readable, but for the hidden paths below it. Landlock
// has no rule that takes away, so this allows their siblings one by one.
func (v *view) allowAllBut(name string, hidden []string) {
	hidden = slices.DeleteFunc(slices.Clone(hidden), func(h string) bool { return !realpath.Within(name, h) })
	if len(hidden) == 0 {
		allowPath(v.handle, name, readRights)
		return
	}
	info, err := os.Lstat(name)
	if err != nil || slices.Contains(hidden, name) {
		return
	}
	v.listed[name] = info.ModTime()
	if time.Since(info.ModTime()).Abs() < settleTime { // the next change may not move it
		v.listed[name] = time.Time{}
	}
	entries, _ := os.ReadDir(name)
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 { // a link is judged by where it leads
			v.allowAllBut(path.Join(name, entry.Name()), hidden)
		}
	}
}

func (l *landlock) enter(r *run) error {
	if err := restrictThread(r.view.handle); err != nil {
		return err
	}
	g := &guard{run: r, table: l.sockets}
	return g.start(socketTraps(), renameTraps(r))
}

func newRuleset(attr unix.LandlockRulesetAttr) (int, error) {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// allowPath adds one rule. A path that has gone simply gets no rights.
func allowPath(ruleset int, name string, rights uint64) {
	fd, err := openPath(unix.AT_FDCWD, name)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	allow(ruleset, fd, rights)
}

func allow(ruleset, fd int, rights uint64) {
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
}

func restrictThread(ruleset int) error {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
