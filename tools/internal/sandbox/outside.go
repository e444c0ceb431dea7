package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// absolute returns a path as a command in dir would mean it.
func (b *Box) absolute(dir, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return b.getenv("HOME") + path[1:]
	}
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

// neverOpen reports whether a resolved path is one that no grant opens.
func (b *Box) neverOpen(path string) bool {
	hidden := slices.ContainsFunc(b.Hidden, func(dir string) bool { return within(realpath.Of(dir), path) })
	return within(b.ws.StateDir, path) || hidden && !within(b.ws.Dir, path) || withinAny([]string{"/proc", "/dev"}, path)
}

// Grantable checks a path that a command in dir asks for, and resolves it.
func (b *Box) Grantable(dir, path string) (string, error) {
	if path == "" || len(path) > 4096 || strings.ContainsRune(path, 0) {
		return "", fault.New(fault.InvalidArgs, "name a file or a folder", "invalid path %.80q", path)
	}
	resolved, links := realpath.Follow(b.absolute(dir, path))
	switch {
	case b.plantable(links): // it could lead elsewhere by the time that someone agrees
		return "", fault.New(fault.InvalidArgs, "ask for the path that the link leads to", "%s leads through a link in the workspace", path)
	case resolved == "" || b.neverOpen(resolved):
		return "", fault.New(fault.Blocked, "do without it", "blocked: %s cannot be granted", path)
	}
	return resolved, nil
}

// OpenDependency opens a file of a toolchain or a dependency that commands may
// read, by the path that they know it by. It reports false for any other file.
func (b *Box) OpenDependency(path string) (*os.File, bool) {
	resolved := realpath.Of(path)
	if b.Launch != nil || classify.SensitivePath(path) || classify.SensitivePath(resolved) {
		return nil, false
	}
	for _, place := range b.dependencyPlaces(resolved) {
		if f, err := openBelow(place.dir, place.rel, os.O_RDONLY); err == nil {
			return f, true
		}
	}
	return nil, false
}

// openBelow opens a file in a folder that commands can write to. It follows no
// link out of dir, and does not wait for a pipe.
func openBelow(dir, rel string, flag int) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(rel, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || info.Mode()&os.ModeNamedPipe != 0 {
		_ = f.Close()
		return nil, os.ErrInvalid
	}
	return f, nil
}

type dependencyPlace struct{ dir, rel string }

// dependencyPlaces returns where on the host a command's resolved path may be.
func (b *Box) dependencyPlaces(path string) (places []dependencyPlace) {
	add := func(dir, base string) {
		places = append(places, dependencyPlace{dir, filepath.Join(".", path[len(base):])})
	}
	if layers := b.ws.CacheDir(); within(layers, path) {
		add(layers, layers)
		return places
	}
	if b.neverOpen(path) && !withinAny(b.Readable, path) {
		return nil
	}
	for _, c := range slices.Backward(b.caches()) {
		base := realpath.Of(c.path)
		if c.path == "" || !within(base, path) {
			continue
		}
		add(filepath.Join(b.ws.CacheDir(), "0", c.name), base)
		if b.showsUsers(c) {
			add(base, base)
		}
	}
	// The settings in /etc and in the home folder are readable too, but are no source.
	sources := concat(b.toolchains(), b.Readable, []string{filepath.Join(b.project().root, "node_modules")})
	rules := concat(b.installedRules(), rulesFor(holder.Read, sources...))
	for _, home := range homes() {
		rules = append(rules, slices.DeleteFunc(homeRules(home), func(r rule) bool { return r.kind != holder.Hide })...)
	}
	var mounts []holder.Mount
	for _, r := range rules {
		if resolved, links := realpath.Follow(r.path); !b.plantable(links) {
			mounts = append(mounts, holder.Mount{Path: resolved, Kind: r.kind})
		}
	}
	if mountOf(mounts, path).Kind == holder.Read && !within("/etc", path) {
		add(filepath.Dir(path), filepath.Dir(path))
	}
	return places
}
