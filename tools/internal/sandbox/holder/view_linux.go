package holder

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// maxViews is enough for writing runs, read-only ones and a few grants.
const maxViews = 4

// A view is what a list of mounts is made into: a mount namespace, or a
// Landlock ruleset. It takes hundreds of system calls, so it is kept for as
// long as runs ask for the same.
type view struct {
	mounts []Mount
	// handle is the namespace or the ruleset.
	handle int
	// held keeps the mounts' files open. Their inode numbers then cannot pass
	// to new files, so an equal list of mounts means the very same files.
	held []int
	// listed has the folders whose entries were granted one by one, and when
	// each last changed.
	listed map[string]time.Time
	// runs counts those that use the view, which is not closed before they end.
	runs atomic.Int32
	// unpinned is set once a run has freed its folders. No other can use it then.
	unpinned atomic.Bool

	// root is the top folder of a namespace, or -1.
	root   int
	covers []*cover
	// mu guards what the covers hold.
	mu sync.Mutex
}

func (v *view) fits(mounts []Mount) bool {
	for dir, modified := range v.listed {
		info, err := os.Lstat(dir)
		if err != nil || !info.ModTime().Equal(modified) {
			return false
		}
	}
	return !v.unpinned.Load() && slices.Equal(v.mounts, mounts)
}

// enter moves the calling thread into a namespace's view.
func (v *view) enter() error {
	return errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(v.handle, unix.CLONE_NEWNS))
}

func (v *view) close() {
	for _, fd := range append(v.held, v.handle, v.root) {
		_ = unix.Close(fd)
	}
	for _, c := range v.covers {
		closeAll(c.file)
	}
}

// hold opens the file that a mount shows or hides.
func (v *view) hold(m Mount) (int, error) {
	path := m.Path
	if m.Source != "" {
		path = m.Source
	}
	fd, err := openPath(unix.AT_FDCWD, path)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ELOOP) {
		return -1, ErrStale
	}
	if err != nil {
		return -1, fmt.Errorf("%s: %w", path, err)
	}
	v.held = append(v.held, fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return -1, err
	}
	if m.Inode != 0 && (stat.Ino != m.Inode || uint64(stat.Dev) != m.Device) { //nolint:unconvert // narrower on some systems
		return -1, ErrStale
	}
	return fd, nil
}

// openPath follows no link, since a running command could have planted it.
//
//go:noinline
func openPath(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// views holds the latest views, the newest last.
type views []*view

func (vs *views) get(c confiner, mounts []Mount) (*view, error) {
	if i := slices.IndexFunc(*vs, func(v *view) bool { return v.fits(mounts) }); i >= 0 {
		(*vs)[i].mend()
		return (*vs)[i], nil
	}
	v, err := c.newView(mounts)
	if err != nil {
		return nil, err
	}
	unused := slices.IndexFunc(*vs, func(v *view) bool { return v.runs.Load() == 0 })
	if len(*vs) >= maxViews && unused >= 0 {
		(*vs)[unused].close()
		*vs = slices.Delete(*vs, unused, unused+1)
	}
	*vs = append(*vs, v)
	return v, nil
}

// fdPath names an open file in calls that take no descriptor.
//
//go:noinline
func fdPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }
