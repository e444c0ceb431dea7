package sandbox

import (
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/gitrepo"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// maxScanned bounds the folders in which secrets are looked for, nearest first.
const maxScanned = 1000

// secretScan finds the workspace's secret files, at the cost of one stat for
// each folder that has not changed.
type secretScan struct {
	mu      sync.Mutex
	folders map[string]folder
	// masked keeps the first verdict on a path, so that git add cannot lift it.
	masked map[string]bool
}

type folder struct {
	modified      time.Time
	subs, secrets []string
}

// find returns rules that hide the secret files that git does not track.
// Tracked ones, such as a test's key, are in the history anyway, and a commit
// would record their masks.
func (s *secretScan) find(ws *workspace.Workspace) (rules []rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masked == nil {
		s.masked = map[string]bool{}
	}
	repo := sync.OnceValue(func() *gitrepo.Repo { return gitrepo.Find(ws.Dir) })
	queue, folders := []string{"."}, map[string]folder{}
	for i := 0; i < min(len(queue), maxScanned); i++ {
		f := s.read(ws, queue[i])
		folders[queue[i]], queue = f, append(queue, f.subs...)
		for _, rel := range f.secrets {
			if _, judged := s.masked[rel]; !judged {
				s.masked[rel] = !repo().Tracks(rel)
			}
			if info, err := os.Lstat(ws.Abs(rel)); s.masked[rel] && err == nil && (info.IsDir() || info.Mode().IsRegular()) {
				rules = append(rules, rule{path: ws.Abs(rel), access: hidden, info: info})
			}
		}
	}
	s.folders = folders
	return rules
}

func (s *secretScan) read(ws *workspace.Workspace, rel string) folder {
	info, err := os.Lstat(ws.Abs(rel))
	if err != nil || !info.IsDir() {
		return folder{}
	}
	f, ok := s.folders[rel]
	if ok && f.modified.Equal(info.ModTime()) {
		return f
	}
	f = folder{modified: settledTime(info)}
	entries, _ := os.ReadDir(ws.Abs(rel))
	for _, entry := range entries {
		name := path.Join(rel, entry.Name())
		switch {
		case slices.Contains([]string{".git", "node_modules", "vendor", "target", ".venv", "venv", "__pycache__", "testdata"}, entry.Name()):
		case entry.IsDir() && entry.Name() == ".env": // a Python environment
		case classify.SensitivePath(name):
			f.secrets = append(f.secrets, name)
		case entry.IsDir():
			f.subs = append(f.subs, name)
		}
	}
	return f
}

// settledTime returns the time of the last change, unless it is so recent that
// it may not move with the next.
func settledTime(info os.FileInfo) time.Time {
	if time.Since(info.ModTime()) < 50*time.Millisecond {
		return time.Time{}
	}
	return info.ModTime()
}
