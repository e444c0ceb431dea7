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

// writtenFolders are those of a git folder that git writes in. Others may be whole
// work trees that a tool keeps there.
var writtenFolders = strings.Fields(`
	logs refs reftable info objects lfs rr-cache sequencer rebase-merge rebase-apply
	lost-found notes_merge_worktree subtree-cache svn`)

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
	for _, link := range links {
		if !s.InRoots(resolved) && s.look(link.Path, pointer).Content != link.Target && s.InRoots(link.Path) {
			return realpath.Of(name) // the rest of the way was only that link's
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

// isNew reports whether the survey sees key for the first time.
func (s *survey) isNew(key string) bool {
	seen := s.seen[key]
	s.seen[key] = true
	return !seen
}

// repository visits a .git entry of any kind, or a bare repository.
func (s *survey) repository(name string) {
	f := s.look(name, pointer)
	switch {
	case f.Mode.IsDir():
		s.gitDir(name, path.Dir(name))
	case f.exists() && s.isNew(name):
		next := s.follow(path.Dir(name), f.destination(name))
		if s.read(next).Mode.IsDir() {
			s.gitDir(next, path.Dir(name))
		} else {
			s.repository(next)
		}
	}
}

// gitDir visits a git folder. Its settings are visited for each work tree, since
// they can name a folder of hooks in that.
func (s *survey) gitDir(dir, workTree string) {
	if root, _ := s.locate(dir); root == nil || !s.isNew(dir+"\x00"+workTree) {
		return
	}
	for _, hooks := range s.HooksPaths {
		s.hooks(s.followSetting(workTree, hooks), projectHook)
	}
	for _, entry := range s.entries(dir) {
		name := path.Join(dir, entry.Name())
		switch strings.ToLower(entry.Name()) { // as some file systems match names
		case "commondir":
			if f := s.look(name, pointer); f.exists() {
				s.gitDir(s.follow(dir, f.destination(name)), workTree)
			}
		case "config", "config.worktree":
			s.config(name, workTree)
		case "hooks":
			s.hooks(name, hook)
		case "worktrees", "modules":
			s.nested(name)
		default:
			if !entry.IsDir() || slices.Contains(writtenFolders, strings.ToLower(entry.Name())) {
				s.links(dir, entry.Name(), entry.Type())
			}
		}
	}
}

// links visits the symbolic links at rel in a git folder, and below it. Git would
// follow one, and write a commit's message or its log to any file of the user's.
func (s *survey) links(dir, rel string, kind fs.FileMode) {
	name := dir + "/" + rel
	// What git writes in the many folders such as objects/3f is named by its hash.
	isHashed := len(path.Base(rel)) == 2 && (path.Dir(rel) == "objects" || path.Dir(rel) == "lfs/objects")
	switch {
	case s.onlySettings || kind.IsRegular():
	case kind&fs.ModeSymlink != 0:
		s.link(name)
	case kind.IsDir() && !isHashed && s.isNew(name+"/"):
		for _, entry := range s.entries(name) {
			s.links(dir, rel+"/"+entry.Name(), entry.Type())
		}
	}
}

// link visits a link among git's own files, unless it is one that git itself makes
// under core.preferSymlinkRefs.
func (s *survey) link(name string) {
	text, _ := os.Readlink(name)
	if !strings.HasPrefix(text, "refs/") || text != path.Clean(text) {
		s.look(name, pointer)
	}
}

// nested visits the git folders below dir. A submodule's name may have slashes,
// but git refuses one whose folder would be inside another's.
func (s *survey) nested(dir string) {
	if !s.look(dir, pointer).Mode.IsDir() || !s.isNew(dir+"//") {
		return
	}
	for _, entry := range s.entries(dir) {
		name := path.Join(dir, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			s.link(name)
		}
		if !entry.IsDir() {
			continue
		}
		if _, err := os.Lstat(name + "/HEAD"); err == nil {
			s.gitDir(name, name)
		}
		if !s.isWhole(name) {
			s.nested(name)
		}
	}
}

// isWhole reports whether git is sure to take dir for a git folder.
func (s *survey) isWhole(dir string) bool {
	head := s.read(dir + "/HEAD")
	isHash := len(head.Content) > 40 && strings.Trim(head.Content[:40], "0123456789abcdef") == ""
	hasHead := head.Mode.IsRegular() && !head.Opaque && (isHash || strings.HasPrefix(head.Content, "ref: refs/"))
	return hasHead && s.read(dir+"/objects").Mode.IsDir() && s.read(dir+"/refs").Mode.IsDir() && !s.read(dir+"/commondir").exists()
}

func (s *survey) config(name, workTree string) {
	if !s.isNew(name + "\x00" + workTree) {
		return
	}
	inherited := s.byUser
	defer func() { s.byUser = inherited }()
	sealed := slices.Contains(s.Sealed, name)
	s.byUser = inherited || sealed
	f := s.look(name, config)
	if f.isLink() {
		s.config(s.follow(path.Dir(name), f.Content), workTree)
		return
	}
	settings, _ := Parse(f.Content)
	for _, setting := range settings {
		// What a new setting of the user's leads to is theirs too.
		s.byUser = inherited || sealed && !s.trusted[setting.id()]
		switch {
		case setting.Key() == "core.worktree": // commands can set it
			s.byUser = inherited
			s.follow(path.Dir(name), setting.Value)
		case setting.Key() == "core.hookspath":
			s.hooks(s.followSetting(workTree, setting.Value), projectHook)
		case setting.Name == "path" && strings.HasPrefix(setting.Section, "include"):
			s.config(s.followSetting(path.Dir(name), setting.Value), workTree)
		}
	}
}

func (s *survey) hooks(dir string, r role) {
	if s.onlySettings || !s.isNew(dir) {
		return
	}
	inherited := s.byUser
	defer func() { s.byUser = inherited }()
	s.byUser = inherited || slices.Contains(s.Sealed, dir)
	f := s.look(dir, hook)
	if f.isLink() {
		s.hooks(s.follow(path.Dir(dir), f.Content), projectHook)
	}
	if !f.Mode.IsDir() {
		return
	}
	for _, entry := range s.entries(dir) {
		if !strings.Contains(entry.Name(), ".") { // no hook has a dot, as pre-commit.sample does
			s.hook(path.Join(dir, entry.Name()), r)
		}
	}
}

// hook visits one hook, and the file that it is a link to.
func (s *survey) hook(name string, r role) {
	f := s.look(name, r)
	if !f.isLink() {
		return
	}
	inherited := s.byUser
	defer func() { s.byUser = inherited }()
	s.byUser = inherited && !s.trusted[fileID(name, r, f)]
	s.look(s.follow(path.Dir(name), f.Content), projectHook)
}

// entries lists a folder of git's, which a command may have locked.
func (s *survey) entries(dir string) []fs.DirEntry {
	list, err := os.ReadDir(dir + "/.") // which also needs the right to search it
	if root, rel := s.locate(dir); os.IsPermission(err) && root != nil && root.Chmod(rel, 0o755) == nil {
		list, _ = os.ReadDir(dir)
	}
	return list
}
