package walk

import (
	"context"
	"runtime"
	"strings"
	"sync"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// A Sweeper gets the folders of a [Sweep]. Its methods are called concurrently.
type Sweeper interface {
	// Visit gets one entry of the open folder in; name is the last part of its
	// path. For a folder, it returns the Sweeper of what is inside, or nil to
	// stay out.
	Visit(e Entry, name string, in *Folder) Sweeper
	// Unreadable is told of a folder that could not be listed.
	Unreadable(path string)
}

// Sweep visits everything in the workspace, with no rule applied: ignored and
// sensitive paths too. It is for bookkeeping, and never for what a model sees.
// It does not follow links. listings must be used for nothing but sweeps.
func Sweep(ctx context.Context, ws *workspace.Workspace, listings *Listings, s Sweeper) error {
	root, err := openRoot(ws, ".")
	if err != nil {
		return fault.FS("the workspace", err)
	}
	w := &walker{Options: Options{Listings: listings}, ws: ws, ctx: ctx}
	w.wake.L = &w.mu
	err = w.sweep(root, "", s)
	root.release()
	var wg sync.WaitGroup
	if len(w.tasks) > 0 {
		for range min(runtime.GOMAXPROCS(0), 12) {
			wg.Go(w.sweepTasks)
		}
	}
	wg.Wait()
	if err != nil {
		return fault.FS("the workspace", err)
	}
	return ctx.Err()
}

func (w *walker) sweepTasks() {
	for t, ok := w.next(0); ok; t, ok = w.next(1) {
		sub, err := t.in.sub(t.name)
		t.in.release()
		if err == nil {
			err = w.sweep(sub, t.prefix, t.sweeper)
			sub.release()
		}
		if err != nil {
			t.sweeper.Unreadable(strings.TrimSuffix(t.prefix, "/"))
		}
	}
}

// sweep visits the entries of f, and turns its subfolders into tasks.
func (w *walker) sweep(f *Folder, prefix string, s Sweeper) error {
	if w.ctx.Err() != nil {
		return nil
	}
	entries, err := w.Listings.all(f, prefix)
	var tasks []task
	for _, e := range entries {
		name := e.Path[len(prefix):]
		if inner := s.Visit(e, name, f); inner != nil {
			tasks = append(tasks, task{in: f, name: name, sweeper: inner, level: level{prefix: e.Path + "/"}})
		}
	}
	if len(tasks) > 0 {
		w.push(tasks...)
	}
	return err
}

// all returns every entry of a folder. The caller must not modify them.
func (c *Listings) all(f *Folder, prefix string) ([]Entry, error) {
	stat := f.stat()
	c.mu.RLock()
	known := c.folders[prefix]
	c.mu.RUnlock()
	if known.stat == stat && stat.Inode != 0 {
		return known.entries, nil
	}
	settled := stat.Settled()
	entries, err := f.list(prefix)
	if settled && err == nil {
		c.put(prefix, listing{stat: stat, entries: entries})
	}
	return entries, err
}
