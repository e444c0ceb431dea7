package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/jinn/jinn/tools/internal/gitrepo"
	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
	"github.com/jinn/jinn/tools/internal/sandbox/secrets"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// secretFiles decides which of a project's secret files commands may not read.
type secretFiles struct {
	ws      *workspace.Workspace
	scanner *secrets.Scanner
	// tracked has each path's last tracking, and checkouts the results of
	// [station.checkedOut].
	tracked, checkouts sync.Map

	mu sync.Mutex
	// marks are those in the state folder, or nil if that is not known.
	marks []string
	// moved are the marked files that a scan does not find.
	moved []string
}

// secretsNow are the secret files at the start of one run.
type secretsNow struct {
	secrets.Found
	// users are the files that the agent did not make.
	users secrets.Found
	// masked read as their text in shown, or as empty, where the back end can do
	// that. The values of redacted are taken out of the output.
	masked, redacted []string
	shown            map[string]string
	// inGit are open since git has the same. changed has the blobs of the tracked
	// files that differ.
	inGit   []string
	changed map[string]string
	// settings are git's files of them, and logins those that hold one.
	settings, logins []string
}

func (s *secretFiles) scan(root string) secrets.Found {
	found := s.scanner.Scan(root, s.ws.StateDir)
	// A folder such as .aws that git tracks a part of is judged file by file.
	var files []secrets.File
	repos := map[string]*gitrepo.Repo{}
	for i := 0; i < len(found.Files); i++ {
		f := found.Files[i]
		switch {
		case !within(root, f.Path):
		case f.Info.IsDir() && s.trackingOf(f, repos).same:
			entries, _ := os.ReadDir(f.Path)
			for _, entry := range entries {
				found.Add(filepath.Join(f.Path, entry.Name()), f.Installed)
			}
		default:
			files = append(files, f)
		}
	}
	found.Files = files
	return found
}

// find returns the secret files as they are now. steady says that the caller has
// a share of the runs' lock, so that no command can move one meanwhile.
func (s *secretFiles) find(p *project, steady bool) secretsNow {
	now := secretsNow{Found: s.scan(p.root), changed: map[string]string{}}
	repos := map[string]*gitrepo.Repo{}
	marks := now.findLogins(p)
	for _, f := range now.Files {
		rel, inside := workspace.Within(s.ws.Dir, f.Path)
		made := inside && s.ws.Made(rel)
		if !made || s.ws.Sensitive(rel) {
			now.redacted = append(now.redacted, f.Path)
		}
		if made {
			continue
		}
		now.users.Files = append(now.users.Files, f)
		isOpen := s.isFixture(f) && !s.isMarked(f.Info)
		if isOpen {
			continue
		}
		t := s.trackingOf(f, repos)
		now.list(f.Path, t)
		if !t.same {
			marks = append(marks, markOf(f.Info))
		}
	}
	for _, path := range s.updateMarks(p.folders(), marks, steady) {
		var t tracking // a locked folder may hold more than git has
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			t = s.trackingOf(secrets.File{Path: path, Info: info}, repos)
		}
		now.redacted = append(now.redacted, path)
		now.list(path, t)
	}
	return now
}

// findLogins finds the files of git's settings, and returns the marks of those
// with a login.
func (now *secretsNow) findLogins(p *project) (marks []string) {
	var withLogins []string
	now.settings, withLogins = gitguard.Settings(gitguard.Scope{Roots: p.folders(), Repositories: concat([]string{p.gitData}, now.Repositories)})
	for _, path := range withLogins {
		if info, err := os.Lstat(path); err == nil {
			now.logins = append(now.logins, path)
			marks = append(marks, settingsMark(info))
		}
	}
	return marks
}

// list files one of the user's secrets under what git has of it.
func (now *secretsNow) list(path string, t tracking) {
	switch {
	case t.same:
		now.inGit = append(now.inGit, path)
	case t.blob != "":
		now.changed[path] = t.blob
	default:
		now.masked = append(now.masked, path)
	}
}

// isFixture reports whether a file is a test's key, or seems to have come with a
// package. Many packages have keys for their tests, and a folder with a masked
// file cannot be removed, as npm ci must do. Settings such as .env that hold a
// secret are no part of a package, except among its tests.
func (s *secretFiles) isFixture(f secrets.File) bool {
	rel := strings.TrimPrefix(f.Path, s.ws.Dir)
	if !f.Installed {
		return strings.Contains(rel, "/testdata/") && workspace.IsKeyFile(f.Path)
	}
	isSettings := strings.HasPrefix(filepath.Base(rel), ".")
	return !isSettings || strings.Contains(rel, "/test") || !s.scanner.HasValues(f.Path)
}

// redactor returns the Redactor of a run. What it was granted, it may show.
func (s *station) redactor(l *launch, files []string, earlier *secrets.Redactor) *secrets.Redactor {
	granted := concat(l.Grant.Read, l.Grant.Write, s.Readable)
	files = slices.DeleteFunc(slices.Clone(files), func(path string) bool { return contains(granted, path) })
	return s.secrets.scanner.Redactor(concat(files, s.gitSettings, l.secrets.settings), earlier)
}

// Redactor returns the Redactor for output that is read after its run, as a
// routine's is.
func (b *Box) Redactor() *secrets.Redactor {
	now := b.secrets.find(b.project(), false)
	return b.secrets.scanner.Redactor(concat(now.redacted, userGitSettings(b.getenv), now.settings), nil)
}

// IsSecretName reports whether one of the user's secret files has that base name.
func (b *Box) IsSecretName(name string) bool {
	return slices.ContainsFunc(b.secrets.find(b.project(), false).users.Files, func(f secrets.File) bool {
		return strings.EqualFold(filepath.Base(f.Path), name)
	})
}
