package walk

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignores is the rules of one ignore file, on top of those that it overrides.
type ignores struct {
	outer *ignores
	// A path is made relative to the file's folder by dropping skip bytes and
	// adding prefix, for a folder above the workspace.
	skip     int
	prefix   string
	foldCase bool
	rules    []rule
}

type rule struct {
	glob                       string
	negated, dirOnly, anchored bool
	// head and tail are the glob's literal ends, which rule out most names.
	head, tail string
}

var (
	// Braces mean nothing to git, and it knows the POSIX classes.
	dialect = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:alnum:]", "a-zA-Z0-9", "[:upper:]", "A-Z", "[:lower:]", "a-z", "[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t", "[:blank:]", " \t")
	stars = regexp.MustCompile(`\*\*+`)
)

// with adds the rules of a file on top of outer, which may be nil.
func (outer *ignores) with(inner ignores, content []byte) *ignores {
	inner.outer = outer
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if inner.foldCase {
			line = strings.ToLower(line)
		}
		if line != "" && line[0] != '#' {
			inner.rules = append(inner.rules, parseRule(line))
		}
	}
	if len(inner.rules) == 0 {
		return outer
	}
	return &inner
}

func parseRule(line string) (r rule) {
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	parts := strings.Split(dialect.Replace(strings.TrimPrefix(line, "/")), "/")
	for i, part := range parts {
		if parts[i] = stars.ReplaceAllString(part, "*"); parts[i] == "*" && part != "*" && r.anchored {
			parts[i] = "**" // only a whole part crosses folders
		}
	}
	if parts[len(parts)-1] == "**" {
		parts = append(parts, "*") // what is inside, not the folder itself
	}
	r.glob = strings.Join(parts, "/")
	const special = `*?[]\`
	r.head, r.tail = r.glob, r.glob[strings.LastIndexAny(r.glob, special+"/")+1:]
	if i := strings.IndexAny(r.glob, special); i >= 0 {
		r.head = r.glob[:i]
	}
	return r
}

// match applies git's order: the deepest file wins, and in it the last rule.
func (outer *ignores) match(rel string, isDir bool) bool {
	for level := outer; level != nil; level = level.outer {
		whole := level.prefix + rel[level.skip:]
		if level.foldCase {
			whole = strings.ToLower(whole)
		}
		base := whole[strings.LastIndexByte(whole, '/')+1:]
		for _, r := range slices.Backward(level.rules) {
			name := base
			if r.anchored {
				name = whole
			}
			if (isDir || !r.dirOnly) && strings.HasSuffix(name, r.tail) && strings.HasPrefix(name, r.head) && doublestar.MatchUnvalidated(r.glob, name) {
				return !r.negated
			}
		}
	}
	return false
}
