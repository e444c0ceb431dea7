package holder

import (
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
)

// Git changes its settings by writing config.lock and renaming that to config.
// The guard stops a run at each rename, and takes the settings that run a
// program out of such a file before it counts.
//
// A program can deceive this check, or write the file in another way. Where a
// cover of Settings lies on the file, that gains it nothing: the kernel refuses
// the rename, and only the holder writes to the real file.

// maxSettings is far above any real file of git settings.
const maxSettings = 4 << 20

// isNewSettings reports whether a file is named like git's new settings.
func isNewSettings(base string) bool {
	return base == "config.lock" || base == "config.worktree.lock"
}

// vetRename vets the new settings in lock, which a call renames. It reports
// whether it has answered the call itself.
func (g *guard) vetRename(call *trapped, lock string) (answered bool, _ error) {
	if !g.run.Git.InRoots(lock) {
		return false, nil
	}
	// The holder can reach more than the run, so it goes through the run's view.
	root, err := os.Open(fmt.Sprint("/proc/", call.pid, "/root"))
	if err != nil {
		return false, nil
	}
	defer root.Close()
	dir, err := openPath(int(root.Fd()), path.Dir(lock)[1:])
	if err != nil {
		return false, nil
	}
	defer unix.Close(dir)
	isGitDir := path.Base(path.Dir(lock)) == ".git" || unix.Faccessat(dir, "HEAD", unix.F_OK, 0) == nil
	fresh := openFile(dir, path.Base(lock), os.O_RDWR)
	defer closeAll(fresh)
	if !isGitDir || fresh == nil {
		return false, nil
	}
	name := strings.TrimSuffix(lock, ".lock")
	current := openFile(dir, path.Base(name), os.O_RDONLY)
	defer closeAll(current)

	v := g.run.view
	v.mu.Lock()
	defer v.mu.Unlock()
	if c := v.coverThatIs(current); c != nil {
		if err := c.store(g.run, name, textOf(fresh)); err != nil {
			return true, err
		}
		return true, unix.Unlinkat(dir, path.Base(lock), 0)
	}
	text, err := g.run.vet(name, textOf(current), textOf(fresh))
	if err == nil {
		err = overwrite(fresh, text)
	}
	return err != nil, err
}

// vet returns text without the settings that the run may not add to old. The
// caller must hold the lock of the run's view.
func (r *run) vet(name, old, text string) (string, error) {
	text, removed, ok := r.Git.Vet(name, old, text)
	if !ok {
		r.removed = append(r.removed, gitguard.Removal{Path: name})
		return "", unix.EPERM
	}
	r.removed = append(r.removed, removed...)
	return text, nil
}

// coverThatIs returns the cover of Settings that f is, or nil.
func (v *view) coverThatIs(f *os.File) *cover {
	info, _ := f.Stat()
	for _, c := range v.covers {
		own, err := c.file.Stat()
		if err == nil && os.SameFile(own, info) {
			return c
		}
	}
	return nil
}

// store gives the real file, which is now at name, what a run wants its cover
// to hold. It writes in place, since a new file would have no cover.
func (c *cover) store(r *run, name, text string) error {
	file := openFile(unix.AT_FDCWD, name, os.O_RDWR)
	defer closeAll(file)
	if file == nil || textOf(file) != c.original { // someone else's change wins
		c.refresh()
		return unix.EBUSY
	}
	text, err := r.vet(name, c.original, gitguard.WithLogins(text, c.original))
	if err == nil {
		err = overwrite(file, text)
	}
	if err == nil {
		c.show(text)
	}
	return err
}

// refresh makes a cover of Settings follow the real file.
func (c *cover) refresh() {
	file := openFile(unix.AT_FDCWD, c.Path, os.O_RDONLY)
	defer closeAll(file)
	if text := textOf(file); file != nil && text != c.original {
		c.show(text)
	}
}

func (c *cover) show(original string) {
	c.original = original
	c.Text = gitguard.WithoutLogins(original)
	_ = overwrite(c.file, c.Text) // it is in memory
}

// carryOver stores what has been written straight into the covers of a run that
// has ended, and returns all that the run was kept from leaving.
func (r *run) carryOver() []gitguard.Removal {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	for _, c := range r.view.covers {
		if c.Kind != Settings {
			continue
		}
		if text := textOf(c.file); text != c.Text && c.store(r, c.Path, text) != nil {
			c.show(c.original)
		}
	}
	return r.removed
}

// openFile returns nil unless name is a regular file, reached through no link.
func openFile(dir int, name string, flag int) *os.File {
	how := &unix.OpenHow{Flags: uint64(flag | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(dir, name, how)
	if err != nil {
		return nil
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Size > maxSettings {
		_ = unix.Close(fd)
		return nil
	}
	return os.NewFile(uintptr(fd), name)
}

// textOf returns what a file holds, or "" for nil.
func textOf(f *os.File) string {
	content, _ := io.ReadAll(io.NewSectionReader(f, 0, maxSettings))
	return string(content)
}

// overwrite replaces all of the old text with one write, so that the file is
// whole at every moment.
func overwrite(f *os.File, text string) error {
	padding := strings.Repeat("\n", max(0, len(textOf(f))-len(text)))
	if _, err := f.WriteAt([]byte(text+padding), 0); err != nil {
		return err
	}
	return f.Truncate(int64(len(text)))
}
