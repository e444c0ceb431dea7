// Package walk visits a workspace's files, in parallel and by git's ignore
// rules, for every tool that scans it.
package walk

import (
	"context"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/gitrepo"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// generated are the folders that a scan skips unless it is asked for them.
var generated = []string{"node_modules", "vendor", "__pycache__", ".cache", "dist", "build"}

// batch is how many files of one folder make a task.
const batch = 48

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
	// Named are files and folders that the caller's pattern names, and so wants.
	Named []string
	// Shallow lists the skipped folders and ignored files without entering them.
	Shallow bool
	// MaxEntries and Deadline end the walk early, if they are set.
	MaxEntries int
	Deadline   time.Time
	// Listings, if set, spares reading the folders that have not changed.
	Listings *Listings
}

// Summary says what a walk left out.
type Summary struct {
	Excluded, Unreadable, Private int
	// Partial is set if a bound ended the walk.
	Partial bool
}

// A Visitor gets each entry, with the folder to open it by. Only one goroutine
// uses it at a time. It returns false to end the walk.
type Visitor func(Entry, *Folder) bool

// Walk returns the entries below o.Root, or o.Root if it is a file, sorted. It
// does not follow links.
func Walk(ctx context.Context, ws *workspace.Workspace, o Options) ([]Entry, Summary, error) {
	return Select(ctx, ws, o, func(Entry) bool { return true })
}

// Select is Walk for the entries that keep, called concurrently, wants.
func Select(ctx context.Context, ws *workspace.Workspace, o Options, keep func(Entry) bool) ([]Entry, Summary, error) {
	var lists []*[]Entry
	summary, err := Visit(ctx, ws, o, func() Visitor {
		list := new([]Entry)
		lists = append(lists, list)
		return func(e Entry, _ *Folder) bool {
			if keep(e) {
				*list = append(*list, e)
			}
			return true
		}
	})
	var entries []Entry
	for _, list := range lists {
		entries = append(entries, *list...)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, summary, err
}

type walker struct {
	Options
	ws   *workspace.Workspace
	repo *gitrepo.Repo
	ctx  context.Context

	mu      sync.Mutex
	wake    sync.Cond
	tasks   []task // a stack, which keeps few folders open
	pending int

	entries, excluded, unreadable, private atomic.Int64
	stopped                                atomic.Bool
}

// A task is a subfolder of in to list or, with no name, some of its entries to visit.
type task struct {
	in      *Folder
	name    string
	entries []Entry
	level
}

// level is what holds for everything in a folder.
type level struct {
	prefix string
	depth  int
	rules  *ignores
	// asked is set inside a skipped folder that was asked for, where no rule
	// applies. trackedOnly is set inside an ignored one that has tracked files.
	asked, trackedOnly bool
}

// Visit walks with a Visitor for each of its goroutines, in no fixed order.
func Visit(ctx context.Context, ws *workspace.Workspace, o Options, visitor func() Visitor) (Summary, error) {
	info, err := ws.Root.Stat(o.Root)
	if err != nil {
		return Summary{}, fault.FS(o.Root, err)
	}
	dir := o.Root
	if !info.IsDir() {
		dir = path.Dir(dir)
	}
	root, err := openRoot(ws, dir)
	if err != nil {
		return Summary{}, fault.FS(o.Root, err)
	}
	w := &walker{Options: o, ws: ws, ctx: ctx}
	if w.wake.L = &w.mu; o.Listings != nil {
		o.Listings.walks.Add(1)
	}
	if info.IsDir() {
		w.repo = gitrepo.Find(ws.Dir)
		err = fault.FS(o.Root, w.list(root, w.inherited()))
	} else {
		w.push(task{in: root, entries: []Entry{{Path: o.Root, Type: info.Mode().Type()}}})
	}
	root.release()
	var wg sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 12) {
		visit := visitor()
		wg.Go(func() { w.work(visit) })
	}
	if wg.Wait(); err == nil {
		err = ctx.Err()
	}
	return Summary{Excluded: int(w.excluded.Load()), Unreadable: int(w.unreadable.Load()), Private: int(w.private.Load()), Partial: w.stopped.Load()}, err
}

// inherited returns the level of the root, from the folders above it.
func (w *walker) inherited() level {
	l, above := level{depth: 1}, ""
	fold := w.repo != nil && w.repo.IgnoreCase
	if w.repo != nil {
		above = w.repo.Prefix
		// The rules above are matched from the repository's top, to see whether they
		// ignore the whole workspace, as those of a home folder's repository may.
		fromTop := (*ignores)(nil).with(ignores{foldCase: fold}, w.repo.Excludes())
		l.rules = l.rules.with(ignores{prefix: above, foldCase: fold}, w.repo.Excludes())
		for at := 0; at < len(above); {
			content := gitrepo.Read(filepath.Join(w.repo.Top, above[:at], ".gitignore"))
			fromTop, l.rules = fromTop.with(ignores{skip: at, foldCase: fold}, content), l.rules.with(ignores{prefix: above[at:], foldCase: fold}, content)
			if at += strings.IndexByte(above[at:], '/') + 1; fromTop.match(above[:at-1], true) {
				l.rules = nil
				break
			}
		}
	}
	for name := range strings.SplitSeq(w.Root, "/") {
		if name != "." {
			l.rules = l.rules.with(ignores{skip: len(l.prefix), foldCase: fold}, gitrepo.Read(w.ws.Abs(l.prefix+".gitignore")))
			l.asked = l.asked || slices.Contains(generated, name) || l.rules.match(l.prefix+name, true)
			l.prefix += name + "/"
		}
	}
	return l
}

func (w *walker) push(tasks ...task) {
	for _, t := range tasks {
		t.in.users.Add(1)
	}
	w.mu.Lock()
	w.tasks, w.pending = append(w.tasks, tasks...), w.pending+len(tasks)
	w.mu.Unlock()
	w.wake.Broadcast()
}

// next returns false once there is no task, and none that could add one.
func (w *walker) next(finished int) (task, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending -= finished; w.pending == 0 {
		w.wake.Broadcast()
	}
	for len(w.tasks) == 0 && w.pending > 0 {
		w.wake.Wait()
	}
	if len(w.tasks) == 0 {
		return task{}, false
	}
	t := w.tasks[len(w.tasks)-1]
	w.tasks = w.tasks[:len(w.tasks)-1]
	return t, true
}

func (w *walker) work(visit Visitor) {
	for t, ok := w.next(0); ok; t, ok = w.next(1) {
		if w.ctx.Err() != nil || !w.Deadline.IsZero() && time.Now().After(w.Deadline) {
			w.stopped.Store(true)
		}
		if w.MaxEntries > 0 && w.entries.Add(int64(len(t.entries))) > int64(w.MaxEntries) {
			w.stopped.Store(true)
		}
		for _, e := range t.entries {
			if w.stopped.Load() || !visit(e, t.in) {
				w.stopped.Store(true)
				break
			}
		}
		if t.name != "" && !w.stopped.Load() {
			sub, err := t.in.sub(t.name)
			if err == nil {
				err = w.list(sub, t.level)
				sub.release()
			}
			if err != nil {
				w.unreadable.Add(1)
			}
		}
		t.in.release()
	}
}

// list turns a folder's entries into tasks.
func (w *walker) list(f *Folder, l level) error {
	found, err := w.read(f, l.prefix)
	if found.private > 0 {
		w.private.Add(found.private)
	}
	l = w.enter(f, l, found)
	var tasks []task
	kept := found.entries[:0:0]
	for i, e := range found.entries {
		name, inner := e.Path[len(l.prefix):], l
		skipped := e.Type.IsDir() && slices.Contains(generated, name) && !l.asked
		if ignored := !l.asked && (l.trackedOnly || l.rules.match(e.Path, e.Type.IsDir())); slices.Contains(w.Named, name) {
			skipped, inner.asked, inner.trackedOnly = false, l.asked || ignored || skipped, false
		} else if ignored && !skipped {
			skipped, inner.trackedOnly = !w.repo.Tracks(e.Path), true
		}
		if shown := !skipped || w.Shallow; shown && len(kept) == i { // no copy until one is left out
			kept = found.entries[: i+1 : i+1]
		} else if shown {
			kept = append(kept, e)
		}
		if skipped {
			w.excluded.Add(1)
		} else if e.Type.IsDir() && l.depth != w.Depth {
			inner.prefix, inner.depth = e.Path+"/", l.depth+1
			tasks = append(tasks, task{in: f, name: name, level: inner})
		}
	}
	for chunk := range slices.Chunk(kept, batch) {
		tasks = append(tasks, task{in: f, entries: chunk})
	}
	w.push(tasks...)
	return err
}

// enter adds a folder's own rules.
func (w *walker) enter(f *Folder, l level, found listing) level {
	if l.prefix != "" && found.repository { // another one
		l.rules, l.trackedOnly = nil, false
	}
	if l.asked || !found.rules {
		return l
	}
	file, err := f.Open(".gitignore")
	if err != nil {
		return l
	}
	defer file.Close()
	content, _ := io.ReadAll(io.NewSectionReader(file, 0, 4<<20))
	l.rules = l.rules.with(ignores{skip: len(l.prefix), foldCase: w.repo != nil && w.repo.IgnoreCase}, content)
	// A folder that ignores all of itself, as a Python environment does.
	l.asked = l.depth == 1 && l.prefix != "" && l.rules.match(l.prefix+"any-name", false)
	return l
}

// Folder is an open folder.
type Folder struct {
	handle
	users atomic.Int32
}

func newFolder(h handle) *Folder {
	f := &Folder{handle: h}
	f.users.Store(1)
	return f
}

func (f *Folder) release() {
	if f.users.Add(-1) == 0 {
		f.close()
	}
}
