package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/gitrepo"
	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// gitDir returns the git folder of the workspace's own repository, if it has one.
func (b *Box) gitDir() string {
	if data := b.project().gitData; data != "" {
		return data
	}
	return filepath.Join(b.ws.Dir, ".git")
}

// mayChangeGit reports whether the host or a grant lets a run change hooks and settings.
func (b *Box) mayChangeGit(l *launch) bool {
	return slices.ContainsFunc(concat(l.Grant.Write, b.Writable), func(path string) bool {
		inGit := within(b.gitDir(), path) || strings.Contains(path+"/", "/.git/")
		isHooksOrConfig := filepath.Base(path) == "config" || strings.Contains(path+"/", "/hooks/")
		return inGit && (isHooksOrConfig || contains(l.Grant.Write, path))
	})
}

// gitMounts returns what to add to a run's mounts, to keep it from the hooks and
// settings of the workspace's repository, and from the logins of any.
func (s *station) gitMounts(l *launch, mounts []holder.Mount) (added []holder.Mount) {
	if s.mayChangeGit(l) {
		return nil
	}
	add := func(m holder.Mount) bool {
		info, err := os.Lstat(m.Path)
		if err != nil || m.Dir != info.IsDir() || !m.Dir && !info.Mode().IsRegular() {
			return false
		}
		m.Device, m.Inode = identity(info)
		added = append(added, m)
		return true
	}
	// A mount cannot be renamed, so the git folder becomes one too.
	sealed := !l.ReadOnly && add(holder.Mount{Path: s.gitDir(), Kind: holder.Write, Dir: true})
	if sealed {
		add(holder.Mount{Path: filepath.Join(s.gitDir(), "hooks"), Kind: holder.Read, Dir: true})
	}
	if s.backend != Namespaces {
		return added
	}
	if patterns := s.maskPatterns(l); sealed && patterns != "" {
		excludes := filepath.Join(s.gitDir(), "info", "exclude")
		if realpath.Of(excludes) == excludes {
			add(holder.Mount{Path: excludes, Kind: holder.Hide, Text: string(gitrepo.Read(excludes)) + patterns})
		}
	}
	for _, path := range s.repositorySettings(l.secrets.Repositories) {
		around := mountOf(mounts, path)
		if around.Kind == holder.Hide || around.Source != "" || around.Path == path {
			continue
		}
		// A folder with a mount in it cannot be removed, so another repository's
		// settings are covered only for a login's sake.
		if sealed && filepath.Dir(path) == s.gitDir() {
			add(holder.Mount{Path: path, Kind: holder.Settings})
			continue
		}
		text := string(gitrepo.Read(path))
		shown := gitguard.WithoutLogins(text)
		switch {
		case shown == text || realpath.Of(path) != path:
		case around.Kind == holder.Write && !l.ReadOnly:
			add(holder.Mount{Path: path, Kind: holder.Settings})
		default:
			add(holder.Mount{Path: path, Kind: holder.Hide, Text: shown})
		}
	}
	return added
}

var patternEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// maskPatterns returns ignore rules for a run's masked files. Without them,
// git add -A would record an empty file for one that the user does not ignore.
func (s *station) maskPatterns(l *launch) (patterns string) {
	top := s.ws.Dir
	if s.project().gitData != "" {
		top = s.project().root
	}
	for _, path := range l.secrets.masked {
		if within(top, path) {
			patterns += "\n" + patternEscapes.Replace(path[len(top):])
		}
	}
	return patterns
}

// gitScope returns what to guard from a run that can write.
func (s *station) gitScope(l *launch) gitguard.Scope {
	scope := gitguard.Scope{Roots: []string{s.ws.Dir}, Repositories: []string{filepath.Join(s.ws.Dir, ".git")}, Quarantine: s.privateDir("removed")}
	if data := s.project().gitData; data != "" {
		scope.Roots = append(scope.Roots, data)
		scope.Repositories = append(scope.Repositories, data)
	}
	scope.Repositories = append(scope.Repositories, l.secrets.Repositories...)
	for _, m := range l.mounts {
		isHooks := m.Kind == holder.Read && m.Path == filepath.Join(s.gitDir(), "hooks")
		isSettings := m.Kind == holder.Settings && m.Path == filepath.Join(s.gitDir(), "config")
		if isHooks || isSettings {
			scope.Sealed = append(scope.Sealed, m.Path)
		}
	}
	return scope
}

// gitBaseline returns the baseline of a detached run, or nil if it needs none.
func (s *station) gitBaseline(l *launch) *gitguard.Baseline {
	if l.ReadOnly || !s.Confines() || s.mayChangeGit(l) {
		return nil
	}
	return gitguard.Take(s.gitScope(l))
}

// guardGit puts a run under the watch. The caller must call leave when it has
// ended, with the repositories that there are then.
func (s *station) guardGit(l *launch) (_ *gitguard.Baseline, leave func([]string) []gitguard.Removal) {
	if l.ReadOnly || !s.Confines() {
		return nil, func([]string) []gitguard.Removal { return nil }
	}
	return s.git.enter(s.gitScope(l), s.mayChangeGit(l))
}
