package holder

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// stage is where the new root is put together. Any folder would do, once all
// that the tree shows has been opened.
const stage = "/sys"

// systemMounts are /proc and /dev, whose devices are the only ones that commands
// get. Root owns the disks' too.
var systemMounts = []Mount{
	{Kind: Write, Path: "/proc", Dir: true},
	{Kind: Write, Path: "/dev", Dir: true},
	{Kind: Write, Path: "/dev/pts", Dir: true},
	{Kind: Write, Path: "/dev/shm", Dir: true},
	{Kind: Write, Path: "/dev/null"},
	{Kind: Write, Path: "/dev/zero"},
	{Kind: Write, Path: "/dev/full"},
	{Kind: Write, Path: "/dev/random"},
	{Kind: Write, Path: "/dev/urandom"},
	{Kind: Write, Path: "/dev/tty"},
	{Kind: Link, Path: "/dev/fd", Text: "/proc/self/fd"},
	{Kind: Link, Path: "/dev/stdin", Text: "/proc/self/fd/0"},
	{Kind: Link, Path: "/dev/stdout", Text: "/proc/self/fd/1"},
	{Kind: Link, Path: "/dev/stderr", Text: "/proc/self/fd/2"},
	{Kind: Link, Path: "/dev/ptmx", Text: "pts/ptmx"},
}

// A tree is a file system that is being put together.
type tree struct {
	view *view
	// sealed are made read-only at the end, when nothing more is put in them.
	sealed []int
	opened []int
}

// A branch is a mount that is attached nowhere yet.
type branch struct {
	Mount
	fd int
}

// buildTree replaces the calling thread's root with one that has v's mounts.
func buildTree(v *view) error {
	t := &tree{view: v}
	defer t.close()
	branches, err := t.branches()
	if err != nil {
		return err
	}
	if err := attach(branches[0].fd, unix.AT_FDCWD, stage); err != nil {
		return err
	}
	root := branches[0].fd
	v.root, err = unix.FcntlInt(uintptr(root), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	for _, b := range branches[1:] {
		if err := t.graft(root, b); err != nil {
			return fmt.Errorf("cannot mount %s: %w", b.Path, err)
		}
	}
	for _, fd := range t.sealed {
		if err := setReadOnly(fd, 0); err != nil {
			return err
		}
	}
	// The old root ends up on top of the new one, and is then taken off.
	if err := errors.Join(unix.Fchdir(root), unix.PivotRoot(".", ".")); err != nil {
		return fmt.Errorf("cannot change the root: %w", err)
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}

// branches opens all that the tree shows, the root first and then in the order
// of mounting.
func (t *tree) branches() ([]branch, error) {
	branches := []branch{{Mount: Mount{Path: "/"}}}
	var err error
	branches[0].fd, err = t.emptyFolder()
	if err != nil {
		return nil, err
	}
	var covered, pinned []int
	for _, m := range t.view.mounts {
		b := branch{Mount: m}
		var source int
		if m.Kind != Link {
			source, err = t.view.hold(m)
		}
		switch {
		case err != nil || m.Kind == Link:
		case m.Kind == Pin:
			pinned = append(pinned, source)
			continue
		case m.Kind == Read || m.Kind == Write:
			b.fd, err = t.clone(source, m.Kind == Read)
		case m.Dir:
			b.fd, err = t.emptyFolder()
		default:
			covered = append(covered, len(branches))
			t.view.covers = append(t.view.covers, &cover{Mount: m})
		}
		if err != nil {
			return nil, err
		}
		branches = append(branches, b)
	}
	system, err := t.system()
	if err != nil {
		return nil, err
	}
	pins, err := t.pins(pinned)
	if err != nil {
		return nil, err
	}
	system = append(system, pins...)
	covers, err := t.makeCovers(t.view.covers)
	if err != nil {
		return nil, err
	}
	for i, fd := range covers {
		branches[covered[i]].fd = fd
	}
	// /dev and /proc go on top of a granted root, and below all else.
	if len(branches) > 1 && branches[1].Path == "/" {
		branches = branches[1:]
		t.sealed = t.sealed[1:]
	}
	return append(append(branches[:1:1], system...), branches[1:]...), nil
}

// system returns the branches of /dev and /proc.
func (t *tree) system() ([]branch, error) {
	var branches []branch
	for _, m := range systemMounts {
		b := branch{Mount: m}
		var err error
		switch {
		case m.Kind == Link:
		case m.Path == "/dev":
			b.fd, err = t.emptyFolder()
		case m.Path == "/dev/pts":
			b.fd, err = t.newFileSystem("devpts", "ptmxmode", "0666")
		case m.Path == "/dev/shm":
			b.fd, err = t.newFileSystem("tmpfs", "mode", "1777")
		default:
			b.fd, err = t.keep(unix.OpenTree(unix.AT_FDCWD, m.Path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC))
			// A sealed device can still be written, but root cannot change its mode.
			// Root could also change the kernel's settings in /proc. Others need to
			// write there for a sandbox of their own, such as Chromium's.
			if err == nil && (m.Path != "/proc" || os.Geteuid() == 0) {
				t.sealed = append(t.sealed, b.fd)
			}
		}
		if errors.Is(err, unix.ENOENT) && !m.Dir {
			continue
		}
		if err != nil {
			return nil, err
		}
		branches = append(branches, b)
	}
	return branches, nil
}

func (t *tree) close() {
	for _, fd := range t.opened {
		_ = unix.Close(fd)
	}
}

// keep has a descriptor closed when the tree is done.
//
//go:noinline
func (t *tree) keep(fd int, err error) (int, error) {
	if err == nil {
		t.opened = append(t.opened, fd)
	}
	return fd, err
}

func (t *tree) clone(source int, readOnly bool) (int, error) {
	fd, err := t.keep(unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH))
	if err == nil && readOnly {
		err = setReadOnly(fd, unix.AT_RECURSIVE)
	}
	return fd, err
}

func (t *tree) emptyFolder() (int, error) {
	fd, err := t.newFileSystem("tmpfs", "mode", "0755")
	t.sealed = append(t.sealed, fd)
	return fd, err
}

func (t *tree) newFileSystem(kind, option, value string) (int, error) {
	context, err := t.keep(unix.Fsopen(kind, unix.FSOPEN_CLOEXEC))
	if err != nil {
		return -1, err
	}
	if err := errors.Join(unix.FsconfigSetString(context, option, value), unix.FsconfigCreate(context)); err != nil {
		return -1, err
	}
	return t.keep(unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID))
}

func setReadOnly(mount int, flags uint) error {
	return unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH|flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func attach(mount, dir int, name string) error {
	return unix.MoveMount(mount, "", dir, name, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// graft attaches a branch at its path below root, which it makes if it must.
func (t *tree) graft(root int, b branch) error {
	rel := strings.TrimPrefix(b.Path, "/")
	if b.Kind == Link {
		parent, err := t.place(root, path.Dir(rel), true)
		if err == nil {
			_ = unix.Symlinkat(b.Text, parent, path.Base(rel)) // a mounted folder has it already
		}
		return nil
	}
	target, err := t.place(root, rel, b.Dir)
	// A cache that the user has never had has no place in a read-only folder.
	if b.Source != "" && errors.Is(err, unix.EROFS) {
		return nil
	}
	if err != nil {
		return err
	}
	return attach(b.fd, target, "")
}

// place opens a path below root, making what is missing of it.
func (t *tree) place(root int, rel string, dir bool) (int, error) {
	fd, err := t.keep(openPath(root, rel))
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	parent, err := t.place(root, path.Dir(rel), true)
	if err != nil {
		return -1, err
	}
	if dir {
		err = unix.Mkdirat(parent, path.Base(rel), 0o755)
	} else {
		err = unix.Mknodat(parent, path.Base(rel), unix.S_IFREG|0o644, 0)
	}
	if err != nil {
		return -1, err
	}
	return t.keep(openPath(root, rel))
}
