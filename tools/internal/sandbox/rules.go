package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// A rule sets the access to a path and all below it, until a deeper rule does.
// Of two rules for one path the later wins. Whatever no rule covers is closed.
type rule struct {
	// path may have links in it, and need not exist.
	path string
	kind holder.Kind
	// source is a folder of ours to show at path, which needs namespaces.
	source string
	// empty is set if source shows nothing of what the machine has at path.
	empty bool
	// text is what a hidden file holds instead.
	text string
}

func rulesFor(kind holder.Kind, paths ...string) (rules []rule) {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			rules = append(rules, rule{path: filepath.Clean(path), kind: kind})
		}
	}
	return rules
}

//go:noinline
func within(dir, path string) bool {
	return realpath.Within(filepath.ToSlash(dir), filepath.ToSlash(path))
}

//go:noinline
func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, path) })
}

// standingRules returns the rules that do not change from run to run.
func (s *station) standingRules(temp string) []rule {
	_ = os.MkdirAll(s.ws.StateDir, 0o700) // it must exist to be covered
	temps := rulesFor(holder.Write, temp)
	if s.backend == Namespaces {
		temps = []rule{{path: "/tmp", kind: holder.Write, source: temp, empty: true}}
	}
	return concat(
		s.machineRules(), s.layer.rules, temps, rulesFor(holder.Read, s.project().root),
		rulesFor(holder.Hide, s.ws.StateDir), rulesFor(holder.Hide, s.Hidden...),
		rulesFor(holder.Read, s.Readable...), rulesFor(holder.Write, s.Writable...),
	)
}

// runRules returns all the rules of one run.
func (s *station) runRules(l *launch) []rule {
	work := holder.Write
	if l.ReadOnly {
		work = holder.Read
	}
	rules := concat(s.rules, rulesFor(work, s.project().writable(l)...), rulesFor(work, s.ws.Dir))
	if spills := s.ws.SpillDir(); strings.Contains(l.Script, spills) {
		rules = append(rules, rulesFor(holder.Read, spills)...)
	}
	for _, path := range l.secrets.masked {
		// Landlock cannot close a path inside a writable one. In a read-only run
		// it would then not see the files that are added next to a secret.
		if s.backend != Landlock || !within(s.ws.Dir, path) {
			rules = append(rules, rule{path: path, kind: holder.Hide, text: l.secrets.shown[path]})
		}
	}
	return concat(rules, rulesFor(holder.Read, l.Grant.Read...), rulesFor(holder.Write, l.Grant.Write...))
}

// A place is a rule whose path has been found.
type place struct {
	holder.Mount
	empty bool
}

// mounts returns a run's rules for the paths that exist now, parents first.
func (s *station) mounts(l *launch) ([]holder.Mount, error) {
	var places []place
	var links []realpath.Link
	for _, r := range s.runRules(l) {
		found, ok := s.resolved.get(r)
		if !ok || r.kind != holder.Hide && s.plantable(found.links) {
			continue
		}
		p := place{Mount: found.mount, empty: r.empty}
		if p.Kind == holder.Write && l.ReadOnly && p.Source == "" && within(s.ws.Dir, p.Path) && !within(s.ws.StateDir, p.Path) {
			p.Kind = holder.Read
		}
		// A toolchain in the workspace, such as its Python environment, stays writable.
		if p.Kind == holder.Read && !l.ReadOnly && within(s.ws.Dir, p.Path) && !s.opensHidden(l, r.path) {
			continue
		}
		places = append(slices.DeleteFunc(places, func(old place) bool { return old.Path == p.Path }), p)
		if r.kind != holder.Hide {
			links = append(links, found.links...)
		}
	}
	sort.SliceStable(places, func(i, j int) bool { return len(places[i].Path) < len(places[j].Path) })
	mounts := withoutRedundant(places)
	if s.backend == Landlock {
		return mounts, s.checkNesting(mounts, l.ReadOnly)
	}
	added, err := s.gitMounts(l, mounts)
	if err != nil {
		return nil, err
	}
	mounts = append(mounts, added...)
	sort.SliceStable(mounts, func(i, j int) bool { return len(mounts[i].Path) < len(mounts[j].Path) })
	if s.backend == Namespaces {
		for _, link := range links {
			m := holder.Mount{Kind: holder.Link, Path: link.Path, Text: link.Target}
			if !slices.Contains(mounts, m) {
				mounts = append(mounts, m)
			}
		}
	}
	return mounts, nil
}

// opensHidden reports whether the host or a grant has named path for reading.
func (s *station) opensHidden(l *launch, path string) bool {
	named := contains(s.Readable, path) || contains(l.Grant.Read, path) || path == s.ws.SpillDir()
	return named && (s.ws.Sensitive(strings.TrimPrefix(path, s.ws.Dir+"/")) || withinAny(s.Hidden, path))
}

// plantable reports whether a command could have made one of the links, to gain
// what it leads to.
func (b *Box) plantable(links []realpath.Link) bool {
	return slices.ContainsFunc(links, func(link realpath.Link) bool {
		return within(b.ws.Dir, link.Path) || within(b.ws.StateDir, link.Path) || withinAny(b.Writable, filepath.Dir(link.Path))
	})
}

// withoutRedundant drops the places that repeat the one above them.
func withoutRedundant(places []place) (mounts []holder.Mount) {
	var kept []place
	for _, p := range places {
		above := place{Mount: holder.Mount{Kind: holder.Hide}}
		for _, k := range kept {
			if within(k.Path, p.Path) {
				above = k
			}
		}
		// Folders that are made in a writable one only to lead to a mount could be
		// renamed, and a fake put in the mount's place. The first is made a mount.
		first, _, deeper := strings.Cut(strings.TrimPrefix(p.Path, above.Path+"/"), "/")
		shows := p.Kind != holder.Hide || p.Text != ""
		if above.empty && deeper && p.Source == "" && shows {
			kept = append(kept, place{Mount: holder.Mount{Kind: holder.Hide, Path: filepath.Join(above.Path, first), Dir: true}})
		}
		shown := above.Kind
		if above.empty {
			shown = holder.Hide
		}
		if p.Kind != shown || p.Source != "" || p.Text != "" {
			kept = append(kept, p)
		}
	}
	for _, k := range kept {
		mounts = append(mounts, k.Mount)
	}
	return mounts
}

// checkNesting refuses what Landlock cannot do: its rights only add up, so
// nothing inside a writable folder can have fewer.
func (s *station) checkNesting(mounts []holder.Mount, readOnly bool) error {
	for i, outer := range mounts {
		for _, inner := range mounts[i+1:] {
			needsFewer := inner.Kind == holder.Hide || readOnly && inner.Path == s.ws.Dir
			if outer.Kind == holder.Write && needsFewer && within(outer.Path, inner.Path) {
				return fault.New(fault.Unavailable, "use a folder that does not hold it, or a machine with user namespaces",
					"Landlock cannot protect %s inside the writable %s", inner.Path, outer.Path)
			}
		}
	}
	return nil
}

// A resolution is where a rule's path leads.
type resolution struct {
	mount holder.Mount
	links []realpath.Link
	info  os.FileInfo
}

// resolutions remembers where paths lead, for as long as it is to the same file.
type resolutions struct{ known sync.Map }

// get reports false if there is nothing for the rule to apply to.
func (c *resolutions) get(r rule) (resolution, bool) {
	info, err := os.Stat(cmp.Or(r.source, r.path))
	// A command can lock a folder above the path, and the next can unlock it.
	if r.kind == holder.Hide && os.IsPermission(err) && r.path != filepath.Dir(r.path) {
		return c.get(rule{path: filepath.Dir(r.path), kind: holder.Hide})
	}
	if err != nil {
		return resolution{}, false
	}
	if value, ok := c.known.Load(r); ok {
		known := value.(resolution)
		if os.SameFile(known.info, info) && known.mount.Dir == info.IsDir() && (r.source != "" || isAt(known.mount.Path, info)) {
			return known, true
		}
	}
	found := resolution{info: info, mount: holder.Mount{Kind: r.kind, Source: r.source, Text: r.text, Dir: info.IsDir()}}
	found.mount.Path, found.links = realpath.Follow(r.path)
	if r.source == "" || r.empty { // an overlay has another identity than its folder
		found.mount.Device, found.mount.Inode = identity(info)
	}
	c.known.Store(r, found)
	return found, found.mount.Path != ""
}

func isAt(path string, info os.FileInfo) bool {
	now, err := os.Lstat(path)
	return err == nil && os.SameFile(now, info)
}

// mountOf returns the mount that decides on a resolved path.
func mountOf(mounts []holder.Mount, path string) holder.Mount {
	deciding := holder.Mount{Kind: holder.Hide}
	for _, m := range mounts {
		if m.Kind != holder.Link && within(m.Path, path) && len(m.Path) >= len(deciding.Path) {
			deciding = m
		}
	}
	return deciding
}
