package txn

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/jinn/jinn/tools/internal/fault"
)

// Commit writes edits, which came from Edits, as the change id. On an error
// the workspace is as it was, unless the code is fault.Conflict.
func (tx *Tx) Commit(id, tool string, edits []*Edit) (*Record, error) {
	l := tx.log
	unlock, err := l.lock(tx.ctx, l.landing)
	if err != nil {
		return nil, err
	}
	defer unlock()
	r, err := tx.plan(id, tool, edits)
	if err != nil {
		return nil, err
	}
	if err := l.journal(r, edits); err != nil {
		_ = os.Remove(l.pending) // recovery discards it otherwise
		return nil, l.stateError(err)
	}
	if err := l.carryOut(r, edits); err != nil {
		return nil, l.abort(r, err)
	}
	return r, nil
}

// plan names the temp files and the new folders.
func (tx *Tx) plan(id, tool string, edits []*Edit) (*Record, error) {
	r := &Record{Version: formatVersion, ID: id, Tool: tool, Owner: OwnerOf(tx.ctx), Tidy: tx.Tidy, Time: time.Now().UTC(), file: tx.log.pending}
	for i, e := range edits {
		dir := path.Dir(e.Path)
		if e.Before == nil {
			var err error
			if dir, err = tx.existingParent(e.Path, r); err != nil {
				return nil, err
			}
		}
		temp := path.Join(dir, fmt.Sprintf(".jinn-%s-%d.tmp", id, i))
		r.Entries = append(r.Entries, Entry{Path: e.Path, Before: stateOf(e.Before), After: stateOf(e.After), Temp: temp})
	}
	slices.Sort(r.Dirs)
	r.Dirs = slices.Compact(r.Dirs)
	return r, nil
}

// existingParent returns the nearest folder above rel, and notes the missing ones.
func (tx *Tx) existingParent(rel string, r *Record) (string, error) {
	for dir := path.Dir(rel); ; dir = path.Dir(dir) {
		info, err := tx.log.lstat(dir)
		if err != nil || info == nil && dir == "." {
			return "", fault.FS(rel, cmp.Or(err, fs.ErrNotExist))
		}
		if info != nil && info.IsDir() {
			return dir, nil
		}
		if e := tx.files[dir]; info != nil && (e == nil || e.After != nil) {
			return "", fault.New(fault.NotADirectory, "use another path, or delete that file first", "cannot create %s: %s is a file", rel, dir)
		}
		r.Dirs = append(r.Dirs, dir)
	}
}

func (l *Log) journal(r *Record, edits []*Edit) error {
	var f *os.File
	err := l.do("create journal", func() (err error) {
		f, err = os.OpenFile(l.pending, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	defer f.Close()
	if err := l.do("write journal", func() error { return r.writeTo(f, edits) }); err != nil {
		return err
	}
	if err := l.do("sync journal", func() error { return l.sync(f) }); err != nil {
		return err
	}
	return l.syncState()
}

func (l *Log) carryOut(r *Record, edits []*Edit) error {
	for i, e := range edits {
		if err := l.stage(r.Entries[i].Temp, e.After, e.Path); err != nil {
			return fault.FS(e.Path, err)
		}
	}
	if err := l.do("mark staged", func() error { return r.setMark(stagedMark) }); err != nil {
		return l.stateError(err)
	}
	for _, e := range edits {
		if err := l.recheck(e); err != nil {
			return fault.FS(e.Path, err)
		}
	}
	return l.finish(r, r.Entries)
}

// stage writes f to temp, ready to be renamed to target.
func (l *Log) stage(temp string, f *File, target string) error {
	if f.IsLink() {
		return l.do("stage link", func() error { return l.ws.Root.Symlink(string(f.Data), temp) })
	}
	perm := fs.FileMode(0o666)
	if f != nil && f.Mode != 0 {
		perm = 0o600 // never more open than the file, even for a moment
	} else if f != nil && f.Executable {
		perm = 0o777
	}
	var out *os.File
	err := l.do("create temp", func() (err error) {
		out, err = l.ws.Root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
		return err
	})
	if err != nil {
		return err
	}
	defer out.Close()
	if f == nil {
		return nil
	}
	if err := l.do("write temp", func() error { _, err := out.Write(f.Data); return err }); err != nil {
		return err
	}
	if f.Mode != 0 {
		if err := l.do("set identity", func() error { return setIdentity(out, f, l.ws.Abs(target)) }); err != nil {
			return err
		}
	}
	return l.do("sync temp", func() error { return l.sync(out) })
}

// recheck catches a writer that does not take our lock, such as an editor.
func (l *Log) recheck(e *Edit) error {
	return l.do("recheck", func() error {
		if l.stillHolds(e.Path, e.Before) {
			return nil
		}
		now, _, err := l.read(e.Path)
		if err == nil && !now.equal(e.Before) {
			return fault.Stale(e.Path, now.Sum(), e.Before.Sum())
		}
		return err
	})
}

// stillHolds reports whether rel is surely the regular file f. It compares a piece
// at a time, so that a large file is not in memory once more.
func (l *Log) stillHolds(rel string, f *File) bool {
	const pieceSize = 256 << 10
	if len(f.Bytes()) <= pieceSize {
		return false // reading it whole costs no more
	}
	info, _ := l.lstat(rel)
	if info == nil || info.Mode() != f.Mode {
		return false
	}
	src, err := l.ws.OpenResolved(rel)
	if err != nil {
		return false
	}
	defer src.Close()
	piece := make([]byte, pieceSize)
	for rest := f.Data; ; {
		n, err := src.Read(piece)
		if !bytes.HasPrefix(rest, piece[:n]) {
			return false
		}
		rest = rest[n:]
		if err != nil {
			return errors.Is(err, io.EOF) && len(rest) == 0
		}
	}
}

// finish applies the staged entries and retires the record.
func (l *Log) finish(r *Record, entries []Entry) error {
	// Removals go first: a folder may replace a file, or a file a folder.
	for _, e := range entries {
		if e.After == nil {
			if err := l.remove(e.Path, e.Temp); err != nil {
				return fault.FS(e.Path, err)
			}
		}
	}
	for _, e := range entries {
		if e.After != nil {
			if err := l.place(e.Temp, e.Path, e.Before == nil); err != nil {
				return fault.FS(e.Path, err)
			}
		}
	}
	l.removeEmptyDirs(r.Tidy)
	if err := l.syncFolders(r); err != nil {
		return err
	}
	if l.Landed != nil {
		if err := l.Landed(r); err != nil {
			return err
		}
	}
	done := filepath.Join(l.history, r.ID)
	err := l.do("retire journal", func() error {
		err := os.Rename(l.pending, done)
		if errors.Is(err, fs.ErrNotExist) && os.Mkdir(l.history, 0o700) == nil {
			err = os.Rename(l.pending, done)
		}
		return err
	})
	if err != nil {
		return l.stateError(err)
	}
	// A record that a power cut made pending again would be rolled back if any
	// of its files had changed since. It is too late to fail the change here.
	_ = l.syncDir(os.Open(l.ws.Private))
	r.file = done
	l.retain(r)
	return nil
}

func (l *Log) remove(paths ...string) error {
	for _, rel := range paths {
		err := l.do("remove", func() error {
			if info, err := l.lstat(rel); info == nil || info.IsDir() {
				return err
			}
			return l.ws.Root.Remove(rel)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// place renames temp to target. For a new file it first makes the way.
func (l *Log) place(temp, target string, isNew bool) error {
	if isNew {
		err := l.do("make folders", func() error {
			if info, _ := l.lstat(target); info != nil && info.IsDir() {
				return l.removeEmptyTree(target)
			}
			return l.ws.Root.MkdirAll(path.Dir(target), 0o777)
		})
		if err != nil {
			return err
		}
	}
	return l.do("rename", func() error { return l.ws.Root.Rename(temp, target) })
}

// removeEmptyTree fails rather than remove a file.
func (l *Log) removeEmptyTree(dir string) error {
	entries, err := fs.ReadDir(l.ws.Root.FS(), dir)
	for _, entry := range entries {
		if entry.IsDir() {
			err = cmp.Or(err, l.removeEmptyTree(path.Join(dir, entry.Name())))
		}
	}
	return cmp.Or(err, l.ws.Root.Remove(dir))
}

// removeEmptyDirs removes those of dirs, given parents first, that are empty.
func (l *Log) removeEmptyDirs(dirs []string) {
	for _, dir := range slices.Backward(dirs) {
		if info, _ := l.lstat(dir); info != nil && info.IsDir() {
			_ = l.ws.Root.Remove(dir) // fails if someone has put a file there
		}
	}
}

func (l *Log) syncFolders(r *Record) error {
	var dirs []string
	for _, e := range r.Entries {
		dirs = append(dirs, path.Dir(e.Path))
	}
	for _, dir := range r.Dirs {
		dirs = append(dirs, path.Dir(dir))
	}
	slices.Sort(dirs)
	return l.syncEach(slices.Compact(dirs))
}

// syncEach syncs those of dirs that exist.
func (l *Log) syncEach(dirs []string) error {
	for _, dir := range dirs {
		err := l.do("sync folder", func() error {
			if info, err := l.lstat(dir); info == nil || !info.IsDir() {
				return err
			}
			return l.syncDir(l.ws.Root.Open(dir))
		})
		if err != nil {
			return fault.FS(dir, err)
		}
	}
	return nil
}
