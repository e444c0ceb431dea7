// Package gitrepo reads the little of a git repository that scans need, without
// running git, which a repository's own settings could turn against the host.
package gitrepo

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jinn/jinn/tools/internal/gitfile"
)

// Repo is the repository that holds a folder.
type Repo struct {
	// Top is its work tree, and Prefix the folder's path in that, with a slash.
	Top, Prefix string
	// IgnoreCase is core.ignoreCase.
	IgnoreCase bool
	// IndexPath is the file that says what is tracked.
	IndexPath string

	common, excludes string
	index            func() (paths []string, blobs [][]byte)
}

func from(dir, path string) string {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

var setting = regexp.MustCompile(`(?im)^\s*(excludesfile|ignorecase|objectformat)\s*=\s*"?([^"\r\n]*?)"?\s*$`)

// Find returns nil if dir is in no repository.
func Find(dir string) *Repo {
	r := &Repo{Top: dir}
	for ; ; r.Top = filepath.Dir(r.Top) {
		if _, err := os.Lstat(filepath.Join(r.Top, ".git")); err == nil {
			break
		}
		if r.Top == filepath.Dir(r.Top) {
			return nil
		}
		r.Prefix = filepath.Base(r.Top) + "/" + r.Prefix
	}
	own := filepath.Join(r.Top, ".git")
	if link, ok := bytes.CutPrefix(gitfile.Read(own), []byte("gitdir:")); ok {
		own = from(r.Top, string(link))
	}
	r.common = from(own, string(gitfile.Read(filepath.Join(own, "commondir"))))

	home, _ := os.UserHomeDir()
	config := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	r.excludes = filepath.Join(config, "ignore")
	hashSize := 20
	for _, file := range []string{filepath.Join(config, "config"), filepath.Join(home, ".gitconfig"), filepath.Join(r.common, "config")} {
		for _, m := range setting.FindAllStringSubmatch(string(gitfile.Read(file)), -1) {
			switch name, value := strings.ToLower(m[1]), m[2]; {
			case name == "excludesfile":
				r.excludes = from(r.Top, strings.Replace(value, "~/", home+"/", 1))
			case name == "ignorecase":
				r.IgnoreCase = strings.EqualFold(value, "true")
			case value == "sha256":
				hashSize = 32
			}
		}
	}
	r.IndexPath = filepath.Join(own, "index")
	r.index = sync.OnceValues(func() ([]string, [][]byte) { return gitfile.ParseIndex(gitfile.Read(r.IndexPath), hashSize) })
	return r
}

// Excludes returns the user's and the repository's own ignore rules, in order.
func (r *Repo) Excludes() []byte {
	return slices.Concat(gitfile.Read(r.excludes), []byte("\n"), gitfile.Read(filepath.Join(r.common, "info", "exclude")))
}

// Tracks reports whether the index has rel, or a file below it. rel is relative
// to the folder that Find was given. A nil Repo tracks nothing.
func (r *Repo) Tracks(rel string) bool {
	if r == nil {
		return false
	}
	paths, _ := r.index()
	if _, found := slices.BinarySearch(paths, r.Prefix+rel); found {
		return true
	}
	i, _ := slices.BinarySearch(paths, r.Prefix+rel+"/")
	return i < len(paths) && strings.HasPrefix(paths[i], r.Prefix+rel+"/")
}

// Blob returns the hash that the index has for the file rel, or "".
func (r *Repo) Blob(rel string) string {
	paths, blobs := r.index()
	if i, found := slices.BinarySearch(paths, r.Prefix+rel); found {
		return string(blobs[i])
	}
	return ""
}

// IsBlob reports whether a hash that Blob returned is that of content.
func IsBlob(blob string, content []byte) bool {
	hash := sha1.New()
	if len(blob) == sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00%s", len(content), content)
	return string(hash.Sum(nil)) == blob
}
