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
	"maps"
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
	// Home is the user's folder, and HooksPaths what their own settings give core.hooksPath.
	Home       string
	HooksPaths []string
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
}

// maxNamed is how many removals [Describe] names.
const maxNamed = 5

// A Removal is something that was taken out of a file.
type Removal struct {
	// Path is the file, and Setting the key if it was only that.
	Path, Setting string
}

// Take returns the baseline of a scope. No command may be running that could write.
func Take(scope Scope) *Baseline {
	b := &Baseline{Scope: scope, Files: map[string]File{}, Trusted: map[string]bool{}}
	s := &survey{Scope: &scope, visit: b.accept}
	s.run(scope.Repositories)
	return b
}

// Renew returns b with the user's changes to its sealed paths, and with
// other seals from now on. Unlike Take, it is safe while commands run.
func (b *Baseline) Renew(sealed []string) *Baseline {
	fresh := &Baseline{Scope: b.Scope, Files: maps.Clone(b.Files), Trusted: maps.Clone(b.Trusted)}
	fresh.Sealed = sealed
	s := &survey{Scope: &b.Scope, trusted: b.Trusted}
	s.visit = func(name string, r role, f File) File {
		if s.byUser {
			fresh.accept(name, r, f)
		}
		return f
	}
	s.run(b.Repositories)
	return fresh
}

func (b *Baseline) accept(name string, r role, f File) File {
	b.Files[name] = f
	if r != config {
		b.Trusted[fileID(name, r, f)] = true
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
// those of them that hold a login and are no part of the project's source.
func Settings(scope Scope) (files, withLogins []string) {
	s := &survey{Scope: &scope, onlySettings: true}
	s.visit = func(name string, r role, f File) File {
		if r != config || slices.Contains(files, name) {
			return f
		}
		files = append(files, name)
		isGitsOwn := path.Base(name) == "config" || path.Base(name) == "config.worktree"
		if !f.isLink() && HasLogin(f.Content) && (isGitsOwn || !isTracked(name, AtEnd)) {
			withLogins = append(withLogins, name)
		}
		return f
	}
	s.run(scope.Repositories)
	return files, withLogins
}

// fileID tells a hook or a pointer from others, wherever it is.
//
//go:noinline
func fileID(name string, r role, f File) string {
	return fmt.Sprint(path.Base(name), r == pointer, f)
}

// A Moment is when a baseline is enforced.
type Moment int

const (
	// Meanwhile is while runs go on. It spares the hooks in a work tree that git is
	// checking out, since its index is written last.
	Meanwhile Moment = iota
	// AtEnd is when a run has ended.
	AtEnd
)

// Enforce takes out what has been planted since the baseline, in its own
// repositories and in more. A hook in the work tree stays if git tracks it. A nil
// Baseline does nothing.
func (b *Baseline) Enforce(more []string, when Moment) []Removal {
	if b == nil {
		return nil
	}
	e := &enforcer{Baseline: b, when: when, survey: &survey{Scope: &b.Scope, trusted: b.Trusted}}
	e.survey.visit = e.visit
	e.survey.run(slices.Concat(b.Repositories, more))
	return e.removals
}

// EnforceEverywhere is Enforce for a caller that does not know which
// repositories are new, and so reads every folder below the roots.
func (b *Baseline) EnforceEverywhere(when Moment) []Removal {
	if b == nil {
		return nil
	}
	var repositories []string
	for queue := slices.Clone(b.Roots); len(queue) > 0; queue = queue[1:] {
		list := List(queue[0])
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
	return b.Enforce(repositories, when)
}

type enforcer struct {
	*Baseline
	when     Moment
	survey   *survey
	removals []Removal
}

func (e *enforcer) visit(name string, r role, f File) File {
	if f == e.Files[name] || e.survey.byUser {
		return f
	}
	allowed := false
	switch r {
	case pointer: // what it leads to is visited next, if it is in reach
		plain := !f.Opaque && !f.isLink() && !strings.ContainsRune(f.Content, 0)
		allowed = plain && e.InRoots(realpath.From(path.Dir(name), f.destination(name))) || e.Trusted[fileID(name, r, f)]
	case hook:
		allowed = e.Trusted[fileID(name, r, f)]
	case projectHook:
		allowed = e.Trusted[fileID(name, r, f)] || isTracked(name, e.when)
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
		allowed := !s.RunsProgram() || b.Trusted[s.id()]
		// Git itself sets the work tree of a submodule. What it means depends on its place.
		if s.Key() == "core.worktree" {
			isPlain := !strings.ContainsAny(s.Value, "\x00\t\r") // versions of git differ on these
			allowed = isPlain && b.InRoots(realpath.From(path.Dir(name), s.Value))
		}
		if allowed || had[s.id()] {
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
