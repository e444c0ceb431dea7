package walk

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignores is the rules of one ignore file, on top of those that it overrides.
type ignores struct {
	outer *ignores
	dir   string // the folder that the rules are relative to, with its slash
	rules []rule
}

type rule struct {
	glob                       string
	negated, dirOnly, anchored bool
}

func (outer *ignores) with(dir string, content []byte) *ignores {
	inner := &ignores{outer: outer, dir: dir}
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		var r rule
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.dirOnly = strings.CutSuffix(line, "/")
		if r.anchored = strings.Contains(line, "/"); strings.HasSuffix(line, "/**") {
			line += "/*" // what is inside, not the folder itself
		}
		r.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
		inner.rules = append(inner.rules, r)
	}
	if len(inner.rules) == 0 {
		return outer
	}
	return inner
}

// match applies git's order: the deepest file wins, and in it the last rule.
func (outer *ignores) match(rel string, isDir bool) bool {
	for level := outer; level != nil; level = level.outer {
		for _, r := range slices.Backward(level.rules) {
			name := path.Base(rel)
			if r.anchored {
				name = rel[len(level.dir):]
			}
			if (isDir || !r.dirOnly) && doublestar.MatchUnvalidated(r.glob, name) {
				return !r.negated
			}
		}
	}
	return false
}
