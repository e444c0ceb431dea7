package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/jinn/jinn/tools/internal/fileid"
	"github.com/jinn/jinn/tools/internal/gitfile"
	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
)

// A command cannot move a masked file, but it can move or lock the folder that
// holds it, or remove the link that gave it its name. So each masked file gets a
// mark in the state folder, which keeps it a secret wherever it ends up, for later
// Runtimes too. A mark is an empty file named by what a move does not change.

// marksFolder has the format's version in its name.
const marksFolder = "masked-1"

func markOf(info fs.FileInfo) string {
	id := fileid.Of(info).ID
	return fmt.Sprint(id.Inode, "-", id.Modified)
}

// settingsMark is the mark of git settings with a login. The sandbox writes to
// such a file in place, so its time does not last.
func settingsMark(info fs.FileInfo) string {
	return fmt.Sprint(fileid.Of(info).Inode, "-", info.Name())
}

// markAmong returns the one of marks that the file at path has, or "".
func markAmong(marks []string, path string, info fs.FileInfo) string {
	if mark := markOf(info); contains(marks, mark) {
		return mark
	}
	if mark := settingsMark(info); contains(marks, mark) {
		content := gitfile.Read(path)
		if content == nil || gitguard.HasLogin(string(content)) {
			return mark
		}
	}
	return ""
}

//go:noinline
func (s *secretFiles) markPath(mark string) string {
	return filepath.Join(s.ws.Private, marksFolder, mark)
}

func (s *secretFiles) isMarked(info fs.FileInfo) bool { return exists(s.markPath(markOf(info))) }

// updateMarks records the marks of the files that a scan of roots has found. It
// returns what else to mask, for the marked files that have been put elsewhere.
// Unless steady is set, one that is not found is not taken to be gone.
func (s *secretFiles) updateMarks(roots, marks []string, steady bool) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	withMoved := slices.Clone(marks)
	for _, path := range s.moved {
		if info, err := os.Lstat(path); err == nil {
			withMoved = append(withMoved, markAmong(s.marks, path, info))
		}
	}
	if s.marks != nil && slices.Equal(s.marks, withMoved) {
		return s.moved
	}
	var lost []string
	entries, _ := os.ReadDir(s.markPath(""))
	for _, entry := range entries {
		if !contains(marks, entry.Name()) {
			lost = append(lost, entry.Name())
		}
	}
	for _, mark := range marks {
		_ = os.MkdirAll(s.markPath(""), 0o700)
		_ = os.WriteFile(s.markPath(mark), nil, 0o600) // it is masked for this run all the same
	}
	moved, movedMarks, locked := search(roots, lost)
	s.moved = moved
	s.marks = nil
	if len(locked) > 0 || !steady && len(lost) > 0 {
		return concat(moved, locked)
	}
	for _, mark := range lost {
		if !contains(movedMarks, mark) { // the user has changed or removed the file
			_ = os.Remove(s.markPath(mark))
		}
	}
	s.marks = append(append([]string{}, marks...), movedMarks...)
	return moved
}

// search returns the files below roots that have one of the wanted marks, and the
// mark of each. locked are the folders that it could not search, and a command could.
func search(roots, wanted []string) (paths, marks, locked []string) {
	if len(wanted) == 0 {
		return nil, nil, nil
	}
	visit := func(path string, _ fs.DirEntry, listErr error) error {
		info, err := os.Lstat(path)
		switch {
		case os.IsNotExist(err):
		case err != nil:
			locked = append(locked, filepath.Dir(path))
		case listErr != nil && isOwnFolder(info):
			locked = append(locked, path)
		default:
			if mark := markAmong(wanted, path, info); mark != "" {
				paths = append(paths, path)
				marks = append(marks, mark)
			}
		}
		return nil
	}
	for _, root := range roots {
		_ = filepath.WalkDir(root, visit)
	}
	return paths, marks, locked
}
