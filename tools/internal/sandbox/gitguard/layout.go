package gitguard

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// These methods lead a survey through a repository as git itself would go, after
// gitrepository-layout(5).

// writtenFolders are those of a git folder that git writes in. Others may be whole
// work trees that a tool keeps there.
var writtenFolders = strings.Fields(`
	logs refs reftable info objects lfs rr-cache sequencer rebase-merge rebase-apply
	lost-found notes_merge_worktree subtree-cache svn`)

// repository visits a .git entry of any kind, or a bare repository.
func (s *survey) repository(name string) {
	f := s.look(name, pointer)
	switch {
	case f.Mode.IsDir():
		s.gitDir(name, path.Dir(name))
	case f.exists() && s.isNew(step{way: "pointer", name: name}):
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
	if root, _ := s.locate(dir); root == nil || !s.isNew(step{"git folder", dir, workTree}) {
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
	case kind.IsDir() && !isHashed && s.isNew(step{way: "links", name: name}):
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
	if !s.look(dir, pointer).Mode.IsDir() || !s.isNew(step{way: "nested", name: dir}) {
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
	if !s.isNew(step{"settings", name, workTree}) {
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
	if s.onlySettings || !s.isNew(step{way: "hooks", name: dir}) {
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
