package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A mirror shows the user's downloads in the layer where there is no overlay.
type mirror struct {
	// manifest is the project file that calls for it.
	manifest string
	// from is absolute, and to is relative to the layer.
	from, to string
}

// unchanging are the kinds of file that no package manager writes twice.
var unchanging = strings.Fields(".zip .ziphash .mod .info .crate .jar .aar .pom .module .sha1 .pack .idx")

// seed makes the mirrors that a project with those manifests needs.
func (l *layer) seed(manifests map[string]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unseeded = slices.DeleteFunc(l.unseeded, func(m mirror) bool {
		needed := manifests[m.manifest] || manifests[m.manifest+".kts"]
		if needed {
			l.inside(m.fill)
		}
		return needed
	})
}

// fill adds what the layer lacks. A tool fetches whatever fails here by itself.
func (m mirror) fill(layer *os.Root) {
	entries, err := os.ReadDir(m.from)
	if err != nil || layer.MkdirAll(m.to, 0o755) != nil {
		return
	}
	dir, err := layer.OpenRoot(m.to)
	if err != nil {
		return
	}
	defer dir.Close()
	for _, entry := range entries {
		name := entry.Name()
		source := filepath.Join(m.from, name)
		switch {
		case entry.IsDir():
			mirror{from: source, to: name}.fill(dir)
		case !entry.Type().IsRegular() || strings.HasSuffix(name, ".lock"):
		case contains(unchanging, filepath.Ext(name)) && !strings.Contains(name, "SNAPSHOT"):
			_ = dir.Symlink(source, name)
		default:
			copyIfNewer(dir, entry, source)
		}
	}
}

func copyIfNewer(dir *os.Root, entry fs.DirEntry, source string) {
	info, err := entry.Info()
	if err != nil {
		return
	}
	own, err := dir.Lstat(entry.Name())
	if err == nil && (!own.Mode().IsRegular() || !own.ModTime().Before(info.ModTime())) {
		return
	}
	if content, err := os.ReadFile(source); err == nil {
		_ = dir.WriteFile(entry.Name(), content, info.Mode().Perm()|0o600)
	}
}
