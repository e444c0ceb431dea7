package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/gitfile"
	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// A project is what holds a workspace, which may be only a part of it.
type project struct {
	// root is readable. It is the workspace, or the top of the repository or of
	// the group of packages that the workspace is in.
	root string
	// gitData is the repository's git folder if it is outside the workspace.
	gitData string
	// cargoRoot is set if the workspace is a member of a Cargo workspace above it.
	cargoRoot string
}

var cargoWorkspace = regexp.MustCompile(`(?m)^\s*\[workspace[.\]]`)

// findProject looks above dir, up to the top of its repository. A home folder
// is no project, even if it is a repository, and nor is one that the host hides.
func findProject(dir string, hidden []string) *project {
	p := &project{root: dir}
	for top := dir; top == dir || !holdsHome(top); top = filepath.Dir(top) {
		has := func(name string) bool { return exists(filepath.Join(top, name)) }
		isHidden := slices.ContainsFunc(hidden, func(h string) bool { return realpath.Of(h) == top })
		if top != dir && (isHidden || isShared(top)) {
			break
		}
		if top != dir && p.cargoRoot == "" && cargoWorkspace.Match(gitfile.Read(filepath.Join(top, "Cargo.toml"))) {
			p.cargoRoot = top
		}
		if has(".git") || has("go.work") || has("pnpm-workspace.yaml") || top == p.cargoRoot {
			p.root = top
		}
		if has(".git") {
			if data := gitDataOf(top); !within(dir, data) {
				p.gitData = data
			}
			break
		}
		if top == filepath.Dir(top) {
			break
		}
	}
	return p
}

// isShared reports whether anyone can put files in dir, as in /tmp.
func isShared(dir string) bool {
	info, err := os.Stat(dir)
	return err != nil || info.Mode()&os.ModeSticky != 0 || dir == filepath.Dir(dir)
}

// gitDataOf returns the git folder of the work tree at top, or "". A command can
// write a .git file, so one counts only if the folder that it names points back.
func gitDataOf(top string) string {
	link := filepath.Join(top, ".git")
	if info, err := os.Lstat(link); err == nil && info.IsDir() {
		return link
	}
	text := func(path string) string { return strings.TrimSpace(string(gitfile.Read(path))) }
	own := realpath.From(top, strings.TrimPrefix(text(link), "gitdir: "))
	if within(top, own) || !exists(filepath.Join(own, "HEAD")) {
		return ""
	}
	shared := filepath.Dir(filepath.Dir(own))
	isLinkedWorktree := filepath.Base(filepath.Dir(own)) == "worktrees" && exists(filepath.Join(shared, "HEAD"))
	if isLinkedWorktree && realpath.From(own, text(filepath.Join(own, "gitdir"))) == link {
		return shared
	}
	settings, _ := gitguard.Parse(text(filepath.Join(own, "config")))
	for _, setting := range settings {
		if setting.Key() == "core.worktree" && realpath.From(own, setting.Value) == top { // a submodule
			return own
		}
	}
	return ""
}

// folders returns the root, and then the git folder if that is elsewhere.
func (p *project) folders() []string {
	if p.gitData == "" || within(p.root, p.gitData) {
		return []string{p.root}
	}
	return []string{p.root, p.gitData}
}

// writable returns what a run needs to write outside the workspace.
func (p *project) writable(l *launch) []string {
	paths := []string{p.gitData}
	if p.cargoRoot == "" {
		return paths
	}
	// Cargo builds nothing unless it can write the lock file. The sandbox can
	// open only a file that exists, and Cargo fills in one that has no packages.
	lock := filepath.Join(p.cargoRoot, "Cargo.lock")
	if !l.ReadOnly && strings.Contains(l.Script, "cargo") {
		if f, err := os.OpenFile(lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
			_, _ = f.WriteString("version = 3\n")
			_ = f.Close()
		}
	}
	if info, err := os.Lstat(lock); err == nil && info.Mode().IsRegular() {
		paths = append(paths, lock)
	}
	return paths
}
