package holder

import (
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// mendInterval is the longest that a replaced file stays uncovered. It is also
// how long a run lasts before it gets a watch, which is slow to close.
const mendInterval = 100 * time.Millisecond

// A cover is a file of the holder's that a view shows in the place of a real one.
type cover struct {
	Mount
	// file is open for a cover of Settings. original is what the real file held
	// when the cover was last filled, and Text what the cover got of that.
	file     *os.File
	original string
}

// makeCovers returns a mount for each cover, attached nowhere yet. The calling
// thread must have a mount namespace of its own.
func (t *tree) makeCovers(covers []*cover) (mounts []int, _ error) {
	if len(covers) == 0 {
		return nil, nil
	}
	// Older kernels clone only from a mount that is attached.
	if err := unix.Mount("tmpfs", stage, "tmpfs", 0, ""); err != nil {
		return nil, err
	}
	for i, c := range covers {
		name := fmt.Sprint(stage, "/", i)
		if err := c.create(name); err != nil {
			return nil, err
		}
		source, err := t.keep(openPath(unix.AT_FDCWD, name))
		if err != nil {
			return nil, err
		}
		mount, err := t.clone(source, c.Kind != Settings)
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

func (c *cover) create(name string) error {
	mode := os.FileMode(0o644)
	if info, err := os.Lstat(c.Path); err == nil {
		mode |= info.Mode() & 0o111 // git would see another mode as a change
	}
	if c.Kind != Settings {
		return os.WriteFile(name, []byte(c.Text), mode)
	}
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, mode)
	if err != nil {
		return err
	}
	closeAll(c.file)
	c.file = file
	c.original = ""
	c.Text = ""
	c.refresh()
	return nil
}

// keepCovered mends a view until its run has ended. Editors and git save a file
// by putting a new one in its place, and the kernel then drops what covered it.
func (v *view) keepCovered(ended <-chan struct{}) {
	select {
	case <-ended:
		return
	case <-time.After(mendInterval):
	}
	// If the user has no watches left, events is -1 and only the timeout works.
	events, _ := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	defer unix.Close(events)
	for _, c := range v.covers {
		_, _ = unix.InotifyAddWatch(events, path.Dir(c.Path), unix.IN_CREATE|unix.IN_MOVED_TO)
	}
	buffer := make([]byte, 16<<10)
	for {
		select {
		case <-ended:
			return
		default:
		}
		v.mend()
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(events), Events: unix.POLLIN}}, int(mendInterval.Milliseconds()))
		_, _ = unix.Read(events, buffer) // mend looks for itself
	}
}

// mend covers the files that have been replaced, and brings the copies of
// settings up to date. What fails is tried again by the next call.
func (v *view) mend() {
	v.mu.Lock()
	defer v.mu.Unlock()
	var lost []*cover
	for _, c := range v.covers {
		var stat unix.Statx_t
		err := unix.Statx(v.root, c.Path[1:], unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &stat)
		isFile := err == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG
		if isFile && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
			lost = append(lost, c)
		} else if c.Kind == Settings {
			c.refresh()
		}
	}
	if len(lost) > 0 {
		_ = onDoomedThread(func() error { return v.coverAgain(lost) })
	}
}

func (v *view) coverAgain(covers []*cover) error {
	t := &tree{view: v}
	defer t.close()
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	mounts, err := t.makeCovers(covers)
	if err != nil {
		return err
	}
	if err := unix.Setns(v.handle, unix.CLONE_NEWNS); err != nil {
		return err
	}
	for i, c := range covers {
		target, openErr := t.keep(openPath(v.root, c.Path[1:]))
		err = errors.Join(err, openErr, attach(mounts[i], target, ""))
	}
	return err
}
