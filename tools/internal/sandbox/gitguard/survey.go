package gitguard

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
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
	seen  map[step]bool
	// trusted is that of the baseline, if there is one.
	trusted map[string]bool
	// byUser is set while the file being visited is one that only the user can have changed.
	byUser bool
	// onlySettings spares the visits to hooks and links.
	onlySettings bool
	// visit may change the file, and returns its state after that.
	visit func(name string, r role, f File) File
}

func (s *survey) run(repositories []string) {
	s.roots = map[string]*os.Root{}
	s.seen = map[step]bool{}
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

// destination returns the path that the pointer at name holds.
func (f File) destination(name string) string {
	if f.isLink() {
		return f.Content
	}
	text := strings.TrimRight(f.Content, "\r\n")
	if strings.EqualFold(path.Base(name), "commondir") {
		return text
	}
	return strings.TrimPrefix(text, "gitdir: ")
}

// follow resolves a path that git would use, from the folder dir. If it leads out
// of reach, the links that take it there are visited.
func (s *survey) follow(dir, name string) string {
	if !path.IsAbs(name) {
		name = dir + "/" + name
	}
	resolved, links := realpath.Follow(name)
	if s.InRoots(resolved) {
		return resolved
	}
	for _, link := range links {
		after := s.look(link.Path, pointer)
		if s.InRoots(link.Path) && after.Content != link.Target { // it was taken out, and the rest of the way with it
			return realpath.Of(name)
		}
	}
	return resolved
}

// followSetting is follow for a setting in which git expands "~/".
func (s *survey) followSetting(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = s.Home + "/" + rest
	}
	return s.follow(dir, name)
}

// A step is one path, taken in one way. The same may be reached again by a pointer.
type step struct{ way, name, workTree string }

// isNew reports whether the survey takes a step for the first time.
func (s *survey) isNew(next step) bool {
	seen := s.seen[next]
	s.seen[next] = true
	return !seen
}

// entries lists a folder of git's, which a command may have locked.
func (s *survey) entries(dir string) []fs.DirEntry {
	list, err := os.ReadDir(dir + "/.") // which also needs the right to search it
	if root, rel := s.locate(dir); os.IsPermission(err) && root != nil && root.Chmod(rel, 0o755) == nil {
		list, _ = os.ReadDir(dir)
	}
	return list
}
