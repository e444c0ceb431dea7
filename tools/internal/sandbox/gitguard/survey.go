package gitguard

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// maxContent is far above any real configuration file or hook script.
const maxContent = 4 << 20

// A role is what a file means to git.
type role int

const (
	pointer role = iota // it says where other files are
	config
	hook
	// projectHook is a hook in a folder of the work tree, as core.hooksPath allows.
	projectHook
)

// A File is the state of one guarded path.
type File struct {
	Mode fs.FileMode
	// Content is the text of a file or a link. For anything else, and for a
	// very large file, Opaque is set and Content only identifies it.
	Content string
	Opaque  bool
}

func (f File) isLink() bool { return f.Mode&fs.ModeSymlink != 0 }
func (f File) exists() bool { return f != File{} }

// A survey visits the files that make git run programs. It reads and writes
// only below its roots, wherever links that a command has planted may lead.
type survey struct {
	*Scope
	roots map[string]*os.Root
	seen  map[string]bool
	// onlySettings spares the visits to hooks and links.
	onlySettings bool
	// visit may change the file, and returns its state after that.
	visit func(name string, r role, f File) File
}

func (s *survey) run(repositories []string) {
	s.roots = map[string]*os.Root{}
	s.seen = map[string]bool{}
	for _, dir := range s.Roots {
		if root, err := os.OpenRoot(dir); err == nil {
			defer root.Close()
			s.roots[dir] = root
		}
	}
	for _, name := range repositories {
		s.repository(name)
	}
}

// locate returns the root that holds name, or nil, and name's path in it.
func (s *survey) locate(name string) (*os.Root, string) {
	for dir, root := range s.roots {
		if realpath.Within(dir, name) {
			return root, path.Join(".", name[len(dir):])
		}
	}
	return nil, ""
}

// read returns the zero File if there is nothing at name.
func (s *survey) read(name string) File {
	info, err := os.Lstat(name)
	root, rel := s.locate(name)
	if err != nil || root == nil {
		return File{}
	}
	f := File{Mode: info.Mode()}
	switch {
	case info.IsDir():
		return File{Mode: fs.ModeDir, Opaque: true}
	case f.isLink():
		f.Content, err = root.Readlink(rel)
	case info.Mode().IsRegular() && info.Size() <= maxContent:
		f.Content, err = readFile(root, rel)
	default:
		err = fs.ErrInvalid
	}
	if err != nil {
		return File{Mode: f.Mode, Content: fmt.Sprint(info.Size(), info.ModTime().UnixNano()), Opaque: true}
	}
	return f
}

func readFile(root *os.Root, rel string) (string, error) {
	f, err := root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxContent))
	return string(content), err
}

// look visits the file at name, if there is one.
func (s *survey) look(name string, r role) File {
	f := s.read(name)
	if !f.exists() || f.Mode.IsDir() {
		return f
	}
	return s.visit(name, r, f)
}

// target returns where the pointer at name leads.
func target(name string, f File) string {
	text := f.Content
	if !f.isLink() {
		text = strings.TrimRight(strings.TrimPrefix(text, "gitdir: "), "\r\n")
	}
	return realpath.From(path.Dir(name), text)
}

// repository visits a .git entry of any kind, or a bare repository.
func (s *survey) repository(name string) {
	f := s.look(name, pointer)
	switch {
	case f.Mode.IsDir():
		s.gitDir(name, path.Dir(name))
	case f.exists() && !s.seen[name]:
		s.seen[name] = true
		next := target(name, f)
		if s.read(next).Mode.IsDir() {
			s.gitDir(next, path.Dir(name))
		} else {
			s.repository(next)
		}
	}
}

func (s *survey) gitDir(dir, workTree string) {
	if root, _ := s.locate(dir); root == nil || s.seen[dir] {
		return
	}
	s.seen[dir] = true
	for _, entry := range entries(dir) {
		name := path.Join(dir, entry.Name())
		switch strings.ToLower(entry.Name()) { // as some file systems match names
		case "commondir":
			if f := s.look(name, pointer); f.exists() {
				s.gitDir(target(name, f), workTree)
			}
		case "config", "config.worktree":
			s.config(name, workTree)
		case "hooks":
			s.hooks(name, hook)
		case "worktrees", "modules":
			s.nested(name)
		case "logs", "refs", "reftable", "info", "objects", "lfs", "rr-cache", "sequencer", "rebase-merge", "rebase-apply":
			s.links(name, entry)
		default:
			if !entry.IsDir() {
				s.links(name, entry)
			}
		}
	}
}

// links visits the symbolic links at name and below it. Git would follow one, and
// write a commit's message or its log to any file of the user's.
func (s *survey) links(name string, entry fs.DirEntry) {
	// What git writes in the many folders such as objects/3f is named by its hash.
	isHashed := len(entry.Name()) == 2 && path.Base(path.Dir(name)) == "objects"
	switch {
	case s.onlySettings:
	case entry.Type()&fs.ModeSymlink != 0:
		s.look(name, pointer)
	case entry.IsDir() && !isHashed:
		for _, inner := range entries(name) {
			if !inner.Type().IsRegular() {
				s.links(name+"/"+inner.Name(), inner)
			}
		}
	}
}

// nested visits the git folders below dir. A submodule's name may have slashes.
func (s *survey) nested(dir string) {
	f := s.look(dir, pointer)
	if _, err := os.Lstat(dir + "/HEAD"); err == nil && f.Mode.IsDir() {
		s.gitDir(dir, dir)
		return
	}
	if f.Mode.IsDir() {
		for _, entry := range entries(dir) {
			if !entry.Type().IsRegular() {
				s.nested(path.Join(dir, entry.Name()))
			}
		}
	}
}

func (s *survey) config(name, workTree string) {
	if s.seen[name] {
		return
	}
	s.seen[name] = true
	f := s.look(name, config)
	if f.isLink() {
		s.config(target(name, f), workTree)
		return
	}
	settings, _ := Parse(f.Content)
	for _, setting := range settings {
		switch {
		case setting.Key() == "core.hookspath":
			s.hooks(realpath.From(workTree, setting.Value), projectHook)
		case setting.Name == "path" && strings.HasPrefix(setting.Section, "include"):
			s.config(realpath.From(path.Dir(name), setting.Value), workTree)
		}
	}
}

func (s *survey) hooks(dir string, r role) {
	if s.onlySettings || slices.Contains(s.Sealed, dir) || s.seen[dir] {
		return
	}
	s.seen[dir] = true
	f := s.look(dir, hook)
	if f.isLink() {
		s.hooks(target(dir, f), projectHook)
	}
	if !f.Mode.IsDir() {
		return
	}
	for _, entry := range entries(dir) {
		if !strings.Contains(entry.Name(), ".") { // no hook has a dot, as pre-commit.sample does
			s.look(path.Join(dir, entry.Name()), r)
		}
	}
}

// entries lists a folder. Git can use one that it may not list, so a command
// could hide files that way.
func entries(dir string) []fs.DirEntry {
	list, err := os.ReadDir(dir + "/.") // which also needs the right to search it
	if os.IsPermission(err) && os.Chmod(dir, 0o755) == nil {
		list, _ = os.ReadDir(dir)
	}
	return list
}
