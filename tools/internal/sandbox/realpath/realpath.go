// Package realpath resolves Unix paths and tells which links they lead through.
// It does without path/filepath for the reason that package holder gives.
package realpath

import (
	"os"
	"path"
	"strings"
)

// maxLinks is how many links one path may lead through, as on Linux.
const maxLinks = 40

// A Link is a symbolic link and its text.
type Link struct{ Path, Target string }

// Follow resolves an absolute path as the kernel would, though its end need
// not exist. It returns "" for a loop of links.
func Follow(name string) (resolved string, links []Link) {
	resolved = "/"
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		if len(links) == maxLinks {
			return "", nil
		}
		links = append(links, Link{Path: next, Target: target})
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	return resolved, links
}

// Of is Follow without the links.
func Of(name string) string {
	resolved, _ := Follow(name)
	return resolved
}

// From resolves name, which is absolute or relative to dir.
func From(dir, name string) string {
	if path.IsAbs(name) {
		return Of(name)
	}
	return Of(dir + "/" + name)
}

// Within reports whether name is dir or below it. Both must be clean.
//
//go:noinline
func Within(dir, name string) bool {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return ok && dir != "" && (rest == "" || rest[0] == '/')
}
