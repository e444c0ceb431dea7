package walk

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/jinn/jinn/tools/internal/gitfile"
	"github.com/jinn/jinn/tools/internal/gitrepo"
)

var (
	// generated are the folders that a scan skips, at any depth, unless it is
	// asked for them or git tracks something in them.
	generated = []string{"node_modules", "vendor", "__pycache__", ".cache", "dist", "build"}
	// outputs are the folders at the top that [Options.SkipOutputs] is about.
	outputs = []string{"artifacts", "outputs", "private"}
)

// level is what holds for everything in a folder.
type level struct {
	prefix string
	depth  int
	rules  *ignores
	// repo is the nearest repository, or nil. It was found from the folder
	// whose prefix is repoPrefix.
	repo       *gitrepo.Repo
	repoPrefix string
	// asked is set inside a skipped folder that was asked for, where no rule
	// applies. trackedOnly is set inside one that is entered only for the sake
	// of its tracked files.
	asked, trackedOnly bool
}

func (l *level) foldsCase() bool { return l.repo != nil && l.repo.IgnoreCase }

func (l *level) tracks(rel string) bool { return l.repo.Tracks(rel[len(l.repoPrefix):]) }

// A skip is an entry that the walk left out.
type skip struct {
	Entry
	// ignored is false if only its name spoke against it.
	ignored bool
}

// judge reports whether to skip an entry of the folder l. If it is kept, inner
// holds below it.
func (w *walker) judge(e Entry, l *level) (skipped bool, inner level) {
	inner = *l
	if l.asked {
		return false, inner
	}
	name := e.Path[len(l.prefix):]
	isDir := e.Type.IsDir()
	ignored := l.trackedOnly || l.rules.match(e.Path, isDir)
	output := isDir && w.SkipOutputs && slices.Contains(outputs, e.Path)
	built := isDir && slices.Contains(generated, name)
	switch {
	case !ignored && !output && !built:
	case slices.Contains(w.Named, name):
		inner.asked = true
		inner.trackedOnly = false
	case l.tracks(e.Path):
		// A tracked src/build is an ordinary folder, new files included.
		inner.trackedOnly = ignored || output
	default:
		w.mu.Lock()
		w.skips = append(w.skips, skip{e, ignored})
		w.mu.Unlock()
		return true, inner
	}
	return false, inner
}

// skippedPaths orders what was skipped by how likely it is to be missed: what
// the user's own rules do not ignore, then folders, then the shallowest.
func skippedPaths(skips []skip) []string {
	rank := func(s skip) int {
		switch {
		case !s.ignored:
			return 0
		case s.Type.IsDir():
			return 1
		}
		return 2
	}
	sort.Slice(skips, func(i, j int) bool {
		a, b := skips[i], skips[j]
		depths := strings.Count(a.Path, "/") - strings.Count(b.Path, "/")
		return cmp.Or(rank(a)-rank(b), depths, strings.Compare(a.Path, b.Path)) < 0
	})
	paths := make([]string, len(skips))
	for i, s := range skips {
		paths[i] = s.Name()
	}
	return paths
}

// inherited returns the level of the root, from the folders above it.
func (w *walker) inherited() level {
	l := level{depth: 1, repo: gitrepo.Find(w.ws.Dir)}
	if l.repo != nil {
		l.rules = rulesAbove(l.repo)
	}
	if w.Root == "." {
		return l
	}
	for name := range strings.SplitSeq(w.Root, "/") {
		if _, err := w.ws.Root.Lstat(l.prefix + ".git"); err == nil {
			l = w.enterRepository(l)
		}
		content := gitfile.Read(w.ws.Abs(l.prefix + ".gitignore"))
		l.rules = l.rules.with(ignores{skip: len(l.prefix), foldCase: l.foldsCase()}, content)
		l.asked = l.asked || slices.Contains(generated, name) || l.rules.match(l.prefix+name, true)
		l.prefix += name + "/"
	}
	return l
}

// rulesAbove returns the rules that reach the workspace from outside it.
func rulesAbove(repo *gitrepo.Repo) *ignores {
	above := repo.Prefix
	fold := repo.IgnoreCase
	excludes := repo.Excludes()
	// The rules are also matched from the repository's top, to see whether they
	// ignore the whole workspace, as those of a home folder's repository may.
	var rules, fromTop *ignores
	fromTop = fromTop.with(ignores{foldCase: fold}, excludes)
	rules = rules.with(ignores{prefix: above, foldCase: fold}, excludes)
	for at := 0; at < len(above); {
		content := gitfile.Read(filepath.Join(repo.Top, above[:at], ".gitignore"))
		fromTop = fromTop.with(ignores{skip: at, foldCase: fold}, content)
		rules = rules.with(ignores{prefix: above[at:], foldCase: fold}, content)
		at += strings.IndexByte(above[at:], '/') + 1
		if fromTop.match(above[:at-1], true) {
			return nil
		}
	}
	return rules
}

// enterRepository starts afresh in a folder that has a .git of its own.
func (w *walker) enterRepository(l level) level {
	if l.prefix != "" {
		l.rules = nil
		l.trackedOnly = false
		l.repo = gitrepo.Find(w.ws.Abs(l.prefix))
		l.repoPrefix = l.prefix
	}
	return l
}

// enter adds a folder's own rules.
func (w *walker) enter(f *Folder, l level, found listing) level {
	if found.repository {
		l = w.enterRepository(l)
	}
	if l.asked || !found.rules {
		return l
	}
	file, err := f.Open(".gitignore")
	if err != nil {
		return l
	}
	defer file.Close()
	content, _ := io.ReadAll(io.NewSectionReader(file, 0, 4<<20))
	l.rules = l.rules.with(ignores{skip: len(l.prefix), foldCase: l.foldsCase()}, content)
	// A folder that ignores all of itself, as a Python environment does.
	l.asked = l.depth == 1 && l.prefix != "" && l.rules.match(l.prefix+"any-name", false)
	return l
}
