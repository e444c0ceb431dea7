package memory

import (
	"os"
	"path/filepath"
)

// Global is the scope that all projects share. Any other is an absolute path.
const Global = "global"

// Project returns the scope of an absolute path: with links resolved, the
// nearest folder at or above it that has a .git, or else the path itself.
func Project(path string) string {
	path = resolve(filepath.Clean(path))
	for dir := path; ; dir = filepath.Dir(dir) {
		// A worktree's or submodule's .git is a file.
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return path
		}
	}
}

// resolve follows links as far as path exists, so that a deleted project's
// keys can still be reached.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(resolve(parent), filepath.Base(path))
}
