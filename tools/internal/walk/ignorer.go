package walk

import (
	"os"
	"path"

	"github.com/jinn/jinn/tools/internal/gitfile"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// An Ignorer applies git's ignore rules to single paths, with no walk. It reads
// each ignore file once, so make a new one for each job. It is not safe for
// concurrent use.
type Ignorer struct {
	walker walker
	levels map[string]*level
}

// NewIgnorer returns an Ignorer for ws.
func NewIgnorer(ws *workspace.Workspace) *Ignorer {
	return &Ignorer{walker: walker{Options: Options{Root: "."}, ws: ws}, levels: map[string]*level{}}
}

// Ignored reports whether a rule matches rel and git does not track it.
func (g *Ignorer) Ignored(rel string, isDir bool) bool {
	l := g.level(path.Dir(rel))
	return (l.trackedOnly || l.rules.match(rel, isDir)) && !l.tracks(rel)
}

func (g *Ignorer) level(dir string) *level {
	if l := g.levels[dir]; l != nil {
		return l
	}
	ws := g.walker.ws
	var l level
	if dir == "." {
		l = g.walker.inherited()
	} else {
		l = *g.level(path.Dir(dir))
		l.prefix = dir + "/"
		l.trackedOnly = l.trackedOnly || l.rules.match(dir, true)
	}
	// A repository inside an ignored folder stays ignored.
	if _, err := os.Lstat(ws.Abs(l.prefix + ".git")); err == nil && !l.trackedOnly {
		l = g.walker.enterRepository(l)
	}
	content := gitfile.Read(ws.Abs(l.prefix + ".gitignore"))
	l.rules = l.rules.with(ignores{skip: len(l.prefix), foldCase: l.foldsCase()}, content)
	g.levels[dir] = &l
	return &l
}
