package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/gitfile"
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
// settings of the workspace's repository and its submodules, and from the logins
// of any. It fills in l.sealed.
func (s *station) gitMounts(l *launch, mounts []holder.Mount) (added []holder.Mount, err error) {
	if s.mayChangeGit(l) {
		return nil, nil
	}
	// add reports whether the path has such a mount now.
	add := func(m holder.Mount) bool {
		if mountOf(added, m.Path).Path == m.Path {
			return true
		}
		if around := mountOf(mounts, m.Path); around.Kind == holder.Hide || around.Source != "" {
			return false
		}
		info, statErr := os.Lstat(m.Path)
		if os.IsPermission(statErr) { // a running command has just locked its folder
			err = holder.ErrStale
		}
		if statErr != nil || m.Dir != info.IsDir() || !m.Dir && !info.Mode().IsRegular() {
			return false
		}
		m.Device, m.Inode = identity(info)
		added = append(added, m)
		return true
	}
	seal := func(m holder.Mount) {
		if add(m) {
			l.sealed = append(l.sealed, m.Path)
		}
	}
	// A mount cannot be renamed, so the folders that lead to a seal become mounts too.
	own := s.gitDir()
	writes := !l.ReadOnly && add(holder.Mount{Path: own, Kind: holder.Write, Dir: true})
	for _, dir := range s.foldersToSeal(l) {
		fixed := writes
		for above := dir; fixed && above != own; above = filepath.Dir(above) {
			fixed = add(holder.Mount{Path: above, Kind: holder.Write, Dir: true})
		}
		if fixed {
			seal(holder.Mount{Path: filepath.Join(dir, "hooks"), Kind: holder.Read, Dir: true})
		}
		if fixed && s.backend == Namespaces {
			seal(holder.Mount{Path: filepath.Join(dir, "config"), Kind: holder.Settings})
		}
	}
	if s.backend != Namespaces {
		return added, err
	}
	excludes := filepath.Join(own, "info", "exclude")
	if patterns := s.maskPatterns(l); writes && patterns != "" && realpath.Of(excludes) == excludes {
		add(holder.Mount{Path: excludes, Kind: holder.Hide, Text: string(gitfile.Read(excludes)) + patterns})
	}
	for _, path := range l.secrets.logins {
		switch around := mountOf(mounts, path); {
		case around.Path == path: // it is masked, or granted
		case around.Kind == holder.Write && !l.ReadOnly:
			add(holder.Mount{Path: path, Kind: holder.Settings})
		default:
			add(holder.Mount{Path: path, Kind: holder.Hide, Text: gitguard.WithoutLogins(string(gitfile.Read(path)))})
		}
	}
	return added, err
}

// foldersToSeal returns the git folders of the workspace's repository and of its
// submodules that are checked out. Others are left out, since a folder with a mount
// in it cannot be removed.
func (s *station) foldersToSeal(l *launch) []string {
	folders := []string{s.gitDir()}
	for _, name := range l.secrets.Repositories {
		dir := gitDataOf(filepath.Dir(name))
		if within(filepath.Join(s.gitDir(), "modules"), dir) && !contains(folders, dir) {
			folders = append(folders, dir)
		}
	}
	return folders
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
	scope.Sealed = l.sealed
	scope.Home = s.getenv("HOME")
	scope.HooksPaths = s.hooksPaths
	return scope
}

// guardGit puts a run under the watch. The caller must call leave when it has
// ended, with the repositories that there are then.
func (s *station) guardGit(l *launch) (_ *gitguard.Baseline, leave func([]string) []gitguard.Removal) {
	if l.ReadOnly || !s.Confines() {
		return nil, func([]string) []gitguard.Removal { return nil }
	}
	return s.git.enter(s.gitScope(l), s.mayChangeGit(l))
}
