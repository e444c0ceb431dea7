package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/jinn/jinn/tools/internal/gitrepo"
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

func (s *secretFiles) find(root string) secretsNow {
	now := secretsNow{Found: s.scan(root), changed: map[string]string{}}
	repos := map[string]*gitrepo.Repo{}
	var marks []string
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
		now.list(f, t)
		if !t.same {
			marks = append(marks, markOf(f.Info))
		}
	}
	var moved secrets.Found
	for _, path := range s.updateMarks(root, marks) {
		moved.Add(path, false)
	}
	for _, f := range moved.Files {
		t := s.trackingOf(f, repos)
		t.same = t.same && !f.Info.IsDir() // a locked folder may hold more than git has
		now.redacted = append(now.redacted, f.Path)
		now.list(f, t)
	}
	return now
}

// list files one of the user's secrets under what git has of it.
func (now *secretsNow) list(f secrets.File, t tracking) {
	switch {
	case t.same:
		now.inGit = append(now.inGit, f.Path)
	case t.blob != "" && !f.Info.IsDir():
		now.changed[f.Path] = t.blob
	default:
		now.masked = append(now.masked, f.Path)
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

// adopt records the files with a secret's name that a command has made, so that
// they are not closed to it afterwards. A copy of the user's secret is no such file.
// A tracked file that the command has made differ from git's is one.
func (s *secretFiles) adopt(before secretsNow, after secrets.Found, known *secrets.Redactor) {
	repos := map[string]*gitrepo.Repo{}
	for _, f := range after.Files {
		rel, inside := workspace.Within(s.ws.Dir, f.Path)
		if inside && before.shown != nil && contains(before.inGit, f.Path) {
			if s.hasLeftGit(f, before, repos) {
				s.ws.Adopt(rel)
			}
			continue
		}
		wasUsers := before.users.Has(f.Info) || slices.ContainsFunc(before.users.Files, func(old secrets.File) bool { return old.Path == f.Path })
		if !inside || wasUsers || s.isMarked(f.Info) || !f.Info.Mode().IsRegular() {
			continue
		}
		content := s.ws.KeyContent(rel)
		isCopy := known.Redact(content) != content || slices.ContainsFunc(before.users.Files, func(old secrets.File) bool {
			original, _ := workspace.Within(s.ws.Dir, old.Path)
			return content != "" && old.Info.Size() == f.Info.Size() && s.ws.KeyContent(original) == content
		})
		wasMade := slices.ContainsFunc(before.Files, func(old secrets.File) bool { return old.Path == f.Path })
		if wasMade || !isCopy {
			s.ws.Adopt(rel)
		}
	}
}

// hasLeftGit reports whether git no longer has a file that it had before a run.
func (s *secretFiles) hasLeftGit(f secrets.File, before secretsNow, repos map[string]*gitrepo.Repo) bool {
	t := s.trackingOf(f, repos)
	isAsBefore := t.blob != "" && t.blob == before.changed[f.Path] && slices.ContainsFunc(before.Files, func(old secrets.File) bool {
		return markOf(old.Info) == markOf(f.Info)
	})
	return !t.same && !isAsBefore && f.Info.Mode().IsRegular()
}

// redactor returns the Redactor of a run. What it was granted, it may show.
func (s *station) redactor(l *launch, files []string, earlier *secrets.Redactor) *secrets.Redactor {
	granted := concat(l.Grant.Read, l.Grant.Write, s.Readable)
	files = slices.DeleteFunc(slices.Clone(files), func(path string) bool { return contains(granted, path) })
	return s.secrets.scanner.Redactor(concat(files, s.gitSettings, s.repositorySettings(l.secrets.Repositories)), earlier)
}

// Redactor returns the Redactor for output that is read after its run, as a
// routine's is.
func (b *Box) Redactor() *secrets.Redactor {
	now := b.secrets.find(b.project().root)
	return b.secrets.scanner.Redactor(concat(now.redacted, userGitSettings(b.getenv), b.repositorySettings(now.Repositories)), nil)
}

// repositorySettings returns the files that may have a remote's login.
func (b *Box) repositorySettings(repositories []string) (files []string) {
	for _, dir := range append([]string{b.project().gitData}, repositories...) {
		if info, err := os.Lstat(dir); err == nil && info.Mode().IsRegular() {
			dir = gitDataOf(filepath.Dir(dir))
		}
		if file := filepath.Join(dir, "config"); dir != "" && !contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// IsSecretName reports whether one of the user's secret files has that base name.
func (b *Box) IsSecretName(name string) bool {
	return slices.ContainsFunc(b.secrets.find(b.project().root).users.Files, func(f secrets.File) bool {
		return strings.EqualFold(filepath.Base(f.Path), name)
	})
}
