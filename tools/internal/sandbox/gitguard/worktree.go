package gitguard

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/jinn/jinn/tools/internal/gitfile"
	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// List lists a folder of a work tree. Git can use one that may be searched but not
// listed, so a command could hide a repository there. Such a folder is made readable.
func List(dir string) []fs.DirEntry {
	list, err := os.ReadDir(dir)
	if !os.IsPermission(err) {
		return list
	}
	parent, err := os.OpenRoot(path.Dir(dir))
	if err != nil {
		return nil
	}
	defer parent.Close()
	info, err := parent.Lstat(path.Base(dir))
	if err == nil && info.IsDir() && info.Mode()&0o100 != 0 && parent.Chmod(path.Base(dir), info.Mode()|0o400) == nil {
		list, _ = os.ReadDir(dir)
	}
	return list
}

// isTracked reports whether the nearest repository above a file has it in its index.
func isTracked(name string) bool {
	for top := path.Dir(name); top != "/"; top = path.Dir(top) {
		dir := top + "/.git"
		info, err := os.Stat(dir)
		if err != nil {
			continue
		}
		if !info.IsDir() {
			dir = realpath.From(top, File{Content: string(gitfile.Read(dir))}.destination())
		}
		index := gitfile.Read(dir + "/index")
		return slices.ContainsFunc([]int{20, 32}, func(hashSize int) bool { // SHA-1 or SHA-256
			paths, _ := gitfile.ParseIndex(index, hashSize)
			return slices.Contains(paths, name[len(top)+1:])
		})
	}
	return false
}

// IsGitDir reports whether a folder with those entries looks like git's own.
func IsGitDir(entries []fs.DirEntry) bool {
	var hasHead, hasData bool
	for _, entry := range entries {
		hasHead = hasHead || entry.Name() == "HEAD"
		hasData = hasData || entry.Name() == "objects" || entry.Name() == "commondir"
	}
	return hasHead && hasData
}
