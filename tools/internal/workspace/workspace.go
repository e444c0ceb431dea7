// Package workspace confines paths to one folder and keeps secrets out of reach.
package workspace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/home"
)

// Workspace is an open folder. Paths are checked by name, to give good errors,
// and then opened through Root, which holds even if links change meanwhile.
type Workspace struct {
	Root *os.Root
	// Dir is the folder's absolute path, with links resolved.
	Dir string
	// StateDir is all of jinn's state, and Private this workspace's part.
	StateDir, Private string
	// Home has the folder's lasting names. Private goes by the first of them.
	Home *home.Home
	// OpenDependency, if set, opens a file outside that tools may read all the
	// same, by its absolute path.
	OpenDependency func(path string) (*os.File, bool)

	hidden string      // StateDir relative to Dir, if it is inside
	opened fs.FileInfo // of the folder that Root holds
}

// Open opens dir. stateDir need not exist yet.
func Open(dir, stateDir string) (*Workspace, error) {
	if dir == "" || stateDir == "" {
		return nil, fault.New(fault.InvalidConfig, "pass jinn.WithWorkspace(dir), and a state folder", "no workspace or no state folder was given")
	}
	resolved, err := absolute(dir)
	state, stateErr := absolute(stateDir)
	var root *os.Root
	if err = cmp.Or(err, stateErr); err == nil {
		root, err = os.OpenRoot(resolved)
	}
	if err != nil {
		return nil, fault.New(fault.InvalidConfig, "create the folder, or pass an existing one to jinn.WithWorkspace", "cannot open the workspace: %w", err)
	}
	found, err := home.Find(state, resolved)
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	sum := sha256.Sum256([]byte(found.Names[0]))
	w := &Workspace{Root: root, Dir: resolved, Home: found, StateDir: state, Private: filepath.Join(state, "workspaces", hex.EncodeToString(sum[:12]))}
	if w.hidden, _ = Within(resolved, state); w.hidden == "." {
		return nil, errors.Join(fault.New(fault.InvalidConfig, "keep state in another folder", "the workspace is jinn's state folder"), root.Close())
	}
	w.opened, err = root.Stat(".")
	if err != nil {
		return nil, errors.Join(fault.FS(resolved, err), root.Close())
	}
	return w, nil
}

// Check fails if Dir no longer names the folder that was opened. File tools
// work through Root and commands through Dir, so after a move or a removal
// they would see different files. It costs one stat.
func (w *Workspace) Check() error {
	now, err := os.Stat(w.Dir)
	if err == nil && os.SameFile(now, w.opened) {
		return nil
	}
	return fault.New(fault.WorkspaceGone, "put the folder back, or have the host make a new Runtime for it",
		"the workspace %s was moved, removed or replaced after it was opened", w.Dir)
}

func absolute(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return follow("", abs, true)
}

// Close releases the folder.
func (w *Workspace) Close() error { return w.Root.Close() }

// SpillDir holds long command output, which tools may read though it is outside.
func (w *Workspace) SpillDir() string { return filepath.Join(w.Private, "spill") }

// CacheDir holds the workspace's layers of the build caches, which commands use.
func (w *Workspace) CacheDir() string { return filepath.Join(w.Private, "cache") }

// Abs returns the absolute form of a resolved path.
//
//go:noinline
func (w *Workspace) Abs(rel string) string { return filepath.Join(w.Dir, filepath.FromSlash(rel)) }

// Sensitive reports whether no tool may touch the resolved path rel.
func (w *Workspace) Sensitive(rel string) bool {
	return w.IsState(rel) || classify.SensitivePath(rel) && !w.openKey(rel)
}

// IsState reports whether the resolved path rel is in jinn's state folder.
func (w *Workspace) IsState(rel string) bool {
	n := len(w.hidden)
	return n > 0 && len(rel) >= n && strings.EqualFold(rel[:n], w.hidden) && (len(rel) == n || rel[n] == '/')
}

// NamesState reports whether a command mentions the state folder, spills and
// caches aside.
func (w *Workspace) NamesState(command string) bool {
	command = strings.NewReplacer(w.SpillDir(), "", w.CacheDir(), "").Replace(command) + "/"
	names := []string{w.StateDir}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(w.StateDir, home+"/") {
		rest := w.StateDir[len(home):]
		names = append(names, "~"+rest, "HOME"+rest, "HOME}"+rest)
	}
	for _, name := range names {
		for rest, found := command, true; found; {
			if _, rest, found = strings.Cut(rest, name); found && strings.ContainsAny(rest[:1], "/ \t\n\"';|&)") {
				return true
			}
		}
	}
	return false
}

// File is an open regular file.
type File struct {
	*os.File
	// Path is the resolved path, as results show it.
	Path string
	Info fs.FileInfo
}

// OpenFile opens a regular file of the workspace, a spill or a dependency, for reading.
func (w *Workspace) OpenFile(path string) (*File, error) {
	if filepath.IsAbs(path) && filepath.Dir(path) == w.SpillDir() {
		f, err := os.OpenInRoot(w.SpillDir(), filepath.Base(path))
		return regular(path, f, err)
	}
	rel, err := w.Resolve(path)
	if fault.Has(err, fault.OutsideWorkspace) && filepath.IsAbs(path) && w.OpenDependency != nil {
		if f, ok := w.OpenDependency(path); ok {
			return regular(path, f, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	return w.OpenResolved(rel)
}

// OpenResolved is OpenFile for a path that Resolve returned.
func (w *Workspace) OpenResolved(rel string) (*File, error) {
	f, err := w.Root.OpenFile(rel, os.O_RDONLY|nonblock, 0)
	return regular(rel, f, err)
}

func regular(path string, f *os.File, err error) (*File, error) {
	if err != nil {
		return nil, fault.FS(path, err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fault.Irregular(path)
	}
	if err != nil {
		_ = f.Close()
		return nil, fault.FS(path, err)
	}
	return &File{File: f, Path: path, Info: info}, nil
}
