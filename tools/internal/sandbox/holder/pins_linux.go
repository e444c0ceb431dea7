package holder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// The host finds the files to hide by their paths, before each run. If a running
// program could move a folder above one, it could make that search miss it. So
// those folders are pinned.
//
// The kernel refuses to rename a folder that has a mount on it anywhere in the
// caller's namespace. A mount at the folder's own path would also refuse every
// rename into or out of it, so it is put on a twin that no path leads to.
//
// A run that is the only one in its workspace may still move such a folder. Each
// run takes a share of one lock before that search, and one that a move could harm
// keeps it to its end. To move a folder it takes the whole lock, and so no other
// run can start before it ends.

const (
	// pinShelf holds the twins, below pinLid, which an empty folder covers.
	pinShelf = "/dev/pins"
	pinLid   = pinShelf + "/twins"

	shareInterval = 10 * time.Millisecond
)

// pins returns the branches that pin the open folders.
func (t *tree) pins(folders []int) ([]branch, error) {
	if len(folders) == 0 {
		return nil, nil
	}
	var branches []branch
	var failure error
	add := func(name string, fd int, err error) {
		branches = append(branches, branch{Mount: Mount{Path: name, Dir: true}, fd: fd})
		failure = errors.Join(failure, err)
	}
	shelf, err := t.emptyFolder()
	add(pinShelf, shelf, err)
	for i, folder := range folders {
		for range 2 { // the twin, and a mount on it
			twin, err := t.clone(folder, true)
			add(fmt.Sprint(pinLid, "/", i), twin, err)
		}
	}
	lid, err := t.emptyFolder()
	add(pinLid, lid, err)
	return branches, failure
}

// Share returns a share of the lock at name, for one run. It waits while a run
// that has moved a pinned folder lasts. Where no such lock can be had, it
// returns nil, and the run's folders stay pinned.
func Share(ctx context.Context, name string) (*os.File, error) {
	share, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	for err == nil {
		err = lock(share, unix.F_RDLCK)
		if err == nil {
			return share, nil
		}
		if errors.Is(err, unix.EAGAIN) {
			time.Sleep(shareInterval)
			err = ctx.Err()
		}
	}
	closeAll(share)
	return nil, ctx.Err()
}

// lock keeps the share if it cannot have the whole lock, which flock would not.
func lock(f *os.File, kind int16) error {
	return unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind})
}

// unpin frees the folders of a run's view, if it is the only run.
func (r *run) unpin() {
	if lock(r.locks[0], unix.F_WRLCK) != nil || r.view.unpinned.Swap(true) {
		return
	}
	_ = onDoomedThread(func() error { // if this fails, so does the move
		if err := r.view.enter(); err != nil {
			return err
		}
		return unix.Unmount(pinShelf, unix.MNT_DETACH)
	})
}
