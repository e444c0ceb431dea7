// Package walk lists a workspace's files for every tool that scans it.
package walk

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// generated are the folders that a scan skips unless it is asked for them.
var generated = []string{"node_modules", "vendor", "__pycache__", ".cache", "dist", "build"}

// An Entry is something found below the root.
type Entry struct {
	// Path is relative to the workspace.
	Path string
	Type fs.FileMode
}

// Options choose what to walk.
type Options struct {
	// Root is a resolved path. It is walked even if the rules would skip it.
	Root string
	// Depth limits how deep to go; 0 is no limit.
	Depth int
	// Named are folders that the caller's pattern names, and so wants.
	Named []string
	// Shallow lists the skipped folders and ignored files without entering them.
	Shallow bool
}

// Summary says what a walk left out.
type Summary struct {
	Excluded, Unreadable int
}

// Walk returns the entries below o.Root, or o.Root if it is a file, sorted
// within each folder. It does not follow links.
func Walk(ctx context.Context, ws *workspace.Workspace, o Options) ([]Entry, Summary, error) {
	info, err := ws.Root.Stat(o.Root)
	if err != nil {
		return nil, Summary{}, fault.FS(o.Root, err)
	}
	if !info.IsDir() {
		return []Entry{{Path: o.Root, Type: info.Mode().Type()}}, Summary{}, nil
	}
	w := walker{Options: o, ctx: ctx, ws: ws}
	err = w.dir(o.Root, w.inherited(), 1)
	return w.entries, w.summary, err
}

type walker struct {
	Options
	ctx     context.Context
	ws      *workspace.Workspace
	entries []Entry
	summary Summary
}

// inherited returns the rules of the folders above the root.
func (w *walker) inherited() (rules *ignores) {
	rules = w.load(rules, "", ".git/info/exclude")
	dir := ""
	for name := range strings.SplitSeq(w.Root, "/") {
		if name != "." {
			rules = w.load(rules, dir, dir+".gitignore")
			dir += name + "/"
		}
	}
	return rules
}

func (w *walker) load(rules *ignores, dir, file string) *ignores {
	if info, err := w.ws.Root.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return rules
	}
	content, _ := w.ws.Root.ReadFile(file)
	return rules.with(dir, content)
}

func (w *walker) dir(rel string, rules *ignores, depth int) error {
	children, err := fs.ReadDir(w.ws.Root.FS(), rel)
	if err != nil && depth == 1 {
		return fault.FS(rel, err)
	}
	if err != nil {
		w.summary.Unreadable++
	}
	prefix := strings.TrimPrefix(rel+"/", "./")
	rules = w.load(rules, prefix, prefix+".gitignore")
	for _, child := range children {
		e := Entry{Path: path.Join(rel, child.Name()), Type: child.Type()}
		if child.Name() == ".git" || e.Path == ".jinn" || w.ws.Sensitive(e.Path) {
			continue
		}
		skip := !slices.Contains(w.Named, child.Name()) && (child.IsDir() && slices.Contains(generated, child.Name()) || rules.match(e.Path, child.IsDir()))
		if !skip || w.Shallow {
			w.entries = append(w.entries, e)
		}
		if skip {
			w.summary.Excluded++
		} else if child.IsDir() && depth != w.Depth {
			if err := w.dir(e.Path, rules, depth+1); err != nil {
				return err
			}
		}
	}
	return w.ctx.Err()
}
