// Package gitguard takes out the git hooks, and the git settings that run a
// program, that commands leave behind. The user's own git would run them
// outside the sandbox. It also takes out the links that git would write through.
//
// The sandbox cannot simply refuse these writes. Git replaces its configuration
// as a whole for harmless changes too, and a command can make new repositories.
// Package holder has [Baseline.Vet] judge new settings before they count, and
// [Baseline.Enforce] finds what was written in any other way.
package gitguard

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// MinPause is the time between two looks at a project while a run lasts.
const MinPause = 100 * time.Millisecond

// PauseAfter returns how long to wait after a look that began at start. Looking
// at a very large project is to take no more than a twentieth of the time.
func PauseAfter(start time.Time) time.Duration { return max(MinPause, 20*time.Since(start)) }

// A Scope is what to guard. Its paths are absolute, with links resolved.
type Scope struct {
	// Roots are the workspace, and the git data outside it that commands can write.
	Roots []string
	// Repositories are .git folders, files and links, and bare repositories.
	Repositories []string
	// Sealed are the folders of hooks and the files of settings that commands
	// cannot write to, so that any change there is the user's.
	Sealed []string
	// Quarantine gets a copy of each file before it is mended.
	Quarantine string
}

// A Baseline is what the repositories held before commands ran. Its fields are
// exported only so that it can be sent to another process.
type Baseline struct {
	Scope
	Files map[string]File
	// Trusted has the hooks and settings that were there, without their place,
	// so that a repository may be moved or copied.
	Trusted map[string]bool
	// Tracked tells, for each folder of hooks in a work tree, whether git tracked
	// anything in it.
	Tracked map[string]bool
}

// maxNamed is how many removals [Describe] names.
const maxNamed = 5

// A Removal is something that was taken out of a file.
type Removal struct {
	// Path is the file, and Setting the key if it was only that.
	Path, Setting string
}

// Take returns the baseline of a scope. tracked tells whether git has a path.
func Take(scope Scope, tracked func(name string) bool) *Baseline {
	b := &Baseline{Scope: scope, Files: map[string]File{}, Trusted: map[string]bool{}, Tracked: map[string]bool{}}
	s := &survey{Scope: &scope}
	s.visit = func(name string, r role, f File) File {
		b.Files[name] = f
		if _, known := b.Tracked[path.Dir(name)]; r == projectHook && !known {
			b.Tracked[path.Dir(name)] = tracked(path.Dir(name))
		}
		if r != config {
			b.Trusted[hookID(name, f)] = true
			return f
		}
		settings, _ := Parse(f.Content)
		for _, setting := range settings {
			if setting.RunsProgram() {
				b.Trusted[setting.id()] = true
			}
		}
		return f
	}
	s.run(scope.Repositories)
	return b
}

// Describe tells a model what has been taken out of the workspace dir.
func Describe(removals []Removal, dir string) string {
	var names []string
	for _, removal := range removals {
		name := fmt.Sprintf("%.100q", cmp.Or(removal.Setting, strings.TrimPrefix(removal.Path, dir+"/")))
		if len(names) < maxNamed && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return "commands cannot leave git hooks, links in .git, or git settings that run a program, so these were undone: " + strings.Join(names, ", ")
}

// Settings returns the files of settings that a scope's repositories use, and
// those of them that hold a login.
func Settings(scope Scope) (files, withLogins []string) {
	s := &survey{Scope: &scope, onlySettings: true}
	s.visit = func(name string, r role, f File) File {
		if r != config {
			return f
		}
		files = append(files, name)
		if !f.isLink() && HasLogin(f.Content) {
			withLogins = append(withLogins, name)
		}
		return f
	}
	s.run(scope.Repositories)
	return files, withLogins
}

//go:noinline
func hookID(name string, f File) string { return fmt.Sprint(path.Base(name), f) }

// Enforce takes out what has been planted since the baseline, in its own
// repositories and in more. A hook in the work tree stays if tracked says that
// it is part of the project. A nil Baseline does nothing.
func (b *Baseline) Enforce(more []string, tracked func(name string) bool) []Removal {
	if b == nil {
		return nil
	}
	e := &enforcer{Baseline: b, survey: &survey{Scope: &b.Scope}, tracked: tracked}
	e.survey.visit = e.visit
	e.survey.run(slices.Concat(b.Repositories, more))
	return e.removals
}

// EnforceEverywhere is Enforce for a caller that knows only the baseline. It reads
// every folder below the roots, and leaves the hooks in folders that git tracked.
func (b *Baseline) EnforceEverywhere() []Removal {
	if b == nil {
		return nil
	}
	var repositories []string
	for queue := slices.Clone(b.Roots); len(queue) > 0; queue = queue[1:] {
		list, _ := os.ReadDir(queue[0])
		for _, entry := range list {
			name := path.Join(queue[0], entry.Name())
			switch {
			case strings.EqualFold(entry.Name(), ".git"):
				repositories = append(repositories, name)
			case entry.IsDir():
				queue = append(queue, name)
			case entry.Name() == "HEAD" && IsGitDir(list):
				repositories = append(repositories, queue[0])
			}
		}
	}
	return b.Enforce(repositories, func(name string) bool { return b.Tracked[path.Dir(name)] })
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

// Outdated reports whether the user has added a program to sealed settings. It
// may lead to more hooks or settings, which only a new baseline would guard.
func (b *Baseline) Outdated() bool {
	return slices.ContainsFunc(b.Sealed, func(name string) bool {
		content, _ := os.ReadFile(name)
		_, added, _ := b.Vet(name, b.Files[name].Content, string(content))
		return len(added) > 0
	})
}

type enforcer struct {
	*Baseline
	survey   *survey
	tracked  func(string) bool
	removals []Removal
}

func (e *enforcer) visit(name string, r role, f File) File {
	if f == e.Files[name] || slices.Contains(e.Sealed, name) {
		return e.Files[name]
	}
	allowed := false
	switch r {
	case pointer: // what it leads to is visited next, if it is in reach
		plain := !f.Opaque && !f.isLink() && !strings.ContainsRune(f.Content, 0)
		allowed = plain && e.InRoots(target(name, f)) || e.Trusted[hookID(name, f)]
	case hook:
		allowed = e.Trusted[hookID(name, f)]
	case projectHook:
		allowed = e.Trusted[hookID(name, f)] || e.tracked(name)
	case config:
		text, removals, ok := e.Vet(name, e.Files[name].Content, f.Content)
		if ok && !f.Opaque && !f.isLink() {
			if len(removals) == 0 {
				return f
			}
			e.removals = append(e.removals, removals...)
			return e.replace(name, f, File{Mode: f.Mode, Content: text})
		}
	}
	if allowed {
		return f
	}
	e.removals = append(e.removals, Removal{Path: name})
	return e.replace(name, f, e.Files[name])
}

// InRoots reports whether a resolved path is one to guard.
//
//go:noinline
func (s *Scope) InRoots(name string) bool {
	return slices.ContainsFunc(s.Roots, func(dir string) bool { return realpath.Within(dir, name) })
}

// Vet takes the planted settings out of a new text for the file name, and puts
// back those of old that they replaced. ok is false if git could not read the text.
func (b *Baseline) Vet(name, old, text string) (_ string, removals []Removal, ok bool) {
	settings, ok := Parse(text)
	before, _ := Parse(old)
	had := ids(before)
	var planted []Setting
	plantedKeys := map[string]bool{}
	for _, s := range settings {
		if !s.RunsProgram() || b.Trusted[s.id()] || had[s.id()] {
			continue
		}
		// Git itself sets the work tree of a submodule.
		if s.Key() == "core.worktree" && b.InRoots(realpath.From(path.Dir(name), s.Value)) {
			continue
		}
		planted = append(planted, s)
		plantedKeys[s.Key()] = true
		removals = append(removals, Removal{Path: name, Setting: s.Key()})
	}
	text = Without(text, planted)
	present := ids(settings)
	for _, s := range before {
		if plantedKeys[s.Key()] && !present[s.id()] {
			text += "\n\n" + s.header + "\n\t" + old[s.start:s.end]
		}
	}
	return text, removals, ok
}

func ids(settings []Setting) map[string]bool {
	set := map[string]bool{}
	for _, s := range settings {
		set[s.id()] = true
	}
	return set
}

// replace puts wanted in the place of found, or nothing if wanted has no
// content to put there. It returns what is there afterwards.
func (e *enforcer) replace(name string, found, wanted File) File {
	if os.MkdirAll(e.Quarantine, 0o700) == nil && !found.Opaque {
		saved := fmt.Sprintf("%s/%s-%s", e.Quarantine, time.Now().UTC().Format("20060102T150405.000000"), path.Base(name))
		_ = os.WriteFile(saved, []byte(found.Content), 0o600) // safety comes before the copy
	}
	root, rel := e.survey.locate(name)
	if info, err := root.Stat(path.Dir(rel)); err == nil && info.Mode().Perm()&0o300 != 0o300 {
		_ = root.Chmod(path.Dir(rel), info.Mode()|0o700)
	}
	if !wanted.exists() || wanted.Opaque {
		_ = root.Remove(rel)
		return e.survey.read(name)
	}
	fresh := fmt.Sprint(rel, ".jinn-", time.Now().UnixNano())
	var err error
	if wanted.isLink() {
		err = root.Symlink(wanted.Content, fresh)
	} else {
		err = root.WriteFile(fresh, []byte(wanted.Content), wanted.Mode.Perm())
		_ = root.Chmod(fresh, wanted.Mode.Perm()) // whatever the umask is
	}
	if err == nil {
		err = root.Rename(fresh, rel)
	}
	if err != nil { // on a full disk, say; nothing at all is safer than what is there
		_ = root.Remove(fresh)
		_ = root.Remove(rel)
	}
	return e.survey.read(name)
}
