// Package secrets finds a project's secret files, and takes their values out of
// what commands print.
package secrets

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fileid"
	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
)

// minShare is the least number of folders that is worth a goroutine.
const minShare = 128

// packageFolders hold installed packages, one in each subfolder.
var packageFolders = []string{"node_modules", "site-packages"}

// manifests tell which package managers a project uses.
var manifests = []string{"go.mod", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "pnpm-lock.yaml"}

// A File is a secret file, or a folder of them such as .ssh.
type File struct {
	Path string
	Info fs.FileInfo
	// Installed is set inside a package, a Python environment or a build cache.
	Installed bool
}

// Found is the result of a scan. Its paths are absolute.
type Found struct {
	Files []File
	// Repositories are the .git entries, and the folders that look like git's own.
	Repositories []string
	// Manifests has the names of the package managers' files that were seen.
	Manifests map[string]bool
}

// A Scanner scans one folder again and again, at the cost of one stat for each
// folder below it that has not changed. It is safe for concurrent use.
//
// Every command waits for a scan, which is why package walk does not do it.
// That opens every folder and visits every entry, and stays in the workspace.
type Scanner struct {
	mu sync.Mutex
	// folders are those of the last walk, and notable those of them that hold
	// more than subfolders.
	folders, notable []*folder
	// values has what each file held when it was last read.
	values map[string]fileValues
	// redactor is the last one made, for the next run to use again.
	redactor *Redactor
}

// folder is what a scan needs of one folder's entries.
type folder struct {
	path string
	// id is zero if the folder must be read again.
	id                                     fileid.ID
	subs, secrets, repositories, manifests []string
	// generated is set if what its subfolders hold was installed or built.
	generated bool
	// installed is set below such a folder.
	installed bool
	// inSecret is set in and below a folder that is a secret as a whole.
	inSecret bool
}

// Scan looks below root, but not in the folder skip. Both are the same each time.
func (s *Scanner) Scan(root, skip string) Found {
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.stillCurrent(); len(current) == 0 || slices.Contains(current, nil) {
		s.walk(root, skip, current)
	}
	found := Found{Manifests: map[string]bool{}}
	for _, f := range s.notable {
		found.Repositories = append(found.Repositories, f.repositories...)
		if f.inSecret {
			continue
		}
		for _, path := range f.secrets {
			found.Add(path, f.installed)
		}
		for _, name := range f.manifests {
			found.Manifests[name] = found.Manifests[name] || !f.installed
		}
	}
	return found
}

// stillCurrent returns s.folders with nil for each one that has changed. A large
// tree is shared out.
func (s *Scanner) stillCurrent() []*folder {
	current := slices.Clone(s.folders)
	check := func(part []*folder) {
		for i, f := range part {
			if info, err := os.Lstat(f.path); err != nil || fileid.Of(info).ID != f.id {
				part[i] = nil
			}
		}
	}
	share := min(len(current), max(len(current)/runtime.GOMAXPROCS(0)+1, minShare))
	var others sync.WaitGroup
	for part := range slices.Chunk(current[share:], max(share, 1)) {
		others.Go(func() { check(part) })
	}
	check(current[:share])
	others.Wait()
	return current
}

// walk reads the folders that are not among current.
func (s *Scanner) walk(root, skip string, current []*folder) {
	known := make(map[string]*folder, len(current))
	for _, f := range current {
		if f != nil {
			known[f.path] = f
		}
	}
	s.folders = nil
	s.notable = nil
	var visit func(path string, installed, inSecret bool)
	visit = func(path string, installed, inSecret bool) {
		f := known[path]
		if f == nil {
			f = read(path)
		}
		f.installed = installed
		f.inSecret = inSecret
		s.folders = append(s.folders, f)
		if len(f.secrets)+len(f.repositories)+len(f.manifests) > 0 {
			s.notable = append(s.notable, f)
		}
		for _, sub := range f.subs {
			if sub != skip {
				visit(sub, installed || f.generated && path != root, inSecret || slices.Contains(f.secrets, sub))
			}
		}
	}
	visit(root, false, false)
}

// Add adds the file or folder at path, if there is one.
func (found *Found) Add(path string, installed bool) {
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		// A link named .env holds secrets whatever its target is called.
		path, _ = filepath.EvalSymlinks(path)
		info, err = os.Lstat(path)
		if err == nil && info.IsDir() {
			return
		}
	}
	if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		found.Files = append(found.Files, File{Path: path, Info: info, Installed: installed})
	}
}

// Has reports whether that very file was found, under any name.
func (found *Found) Has(info fs.FileInfo) bool {
	return slices.ContainsFunc(found.Files, func(f File) bool { return os.SameFile(f.Info, info) })
}

func read(dir string) *folder {
	f := &folder{path: dir}
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return f
	}
	f.id = SettledID(info)
	entries := gitguard.List(dir)
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if gitguard.IsGitDir(entries) {
		f.repositories = []string{dir}
	}
	// Python's environments and build caches mark themselves.
	f.generated = has("pyvenv.cfg") || has("CACHEDIR.TAG") || slices.Contains(packageFolders, filepath.Base(dir))
	for _, entry := range entries {
		name := entry.Name()
		path := func() string { return filepath.Join(dir, name) }
		switch {
		case strings.EqualFold(name, ".git"):
			f.repositories = append(f.repositories, path())
		case classify.SensitivePath(name) && (!entry.IsDir() || classify.SensitivePath(name+"/file")):
			f.secrets = append(f.secrets, path())
			if entry.IsDir() { // it may hold a repository
				f.subs = append(f.subs, path())
			}
		case entry.IsDir():
			f.subs = append(f.subs, path())
		case slices.Contains(manifests, name):
			f.manifests = append(f.manifests, name)
		}
	}
	return f
}

// SettledID returns a file's ID, or zero if its next change may not move that.
func SettledID(info fs.FileInfo) fileid.ID {
	if id := fileid.Of(info).ID; id.Settled() {
		return id
	}
	return fileid.ID{}
}
