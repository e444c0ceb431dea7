package gitguard

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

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

// isTracked reports whether the nearest repository above a file has it in its
// index, or, meanwhile, is writing that.
func isTracked(name string, when Moment) bool {
	for top := path.Dir(name); top != "/"; top = path.Dir(top) {
		dir := top + "/.git"
		info, err := os.Stat(dir)
		if err != nil {
			continue
		}
		if !info.IsDir() {
			dir = realpath.From(top, File{Content: string(gitfile.Read(dir))}.destination(dir))
		}
		entries, _ := os.ReadDir(dir)
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			file := entry.Name()
			isIndex := file == "index" || strings.HasPrefix(file, "sharedindex.")
			return file == "index.lock" && when == Meanwhile || isIndex && hasPath(dir+"/"+file, name[len(top)+1:])
		})
	}
	return false
}

// hasPath reports whether an index, of SHA-1 or of SHA-256, has the path rel.
func hasPath(index, rel string) bool {
	content := gitfile.Read(index)
	for _, hashSize := range []int{20, 32} {
		if paths, _ := gitfile.ParseIndex(content, hashSize); slices.Contains(paths, rel) {
			return true
		}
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
