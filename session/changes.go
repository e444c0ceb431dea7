package session

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/session/internal/tree"
	"github.com/jinn/jinn/tools"
)

// An Author is who changed files that no file tool did.
type Author string

// The authors.
const (
	ByAgent   Author = "agent"   // a command or a host's tool
	ByCheck   Author = "check"   // a test or a build
	ByOutside Author = "outside" // someone else, between calls
)

// FilesChanged lists changes that were found by looking at the workspace.
type FilesChanged struct {
	By      Author         `json:"by"`
	Changes []tools.Change `json:"changes"`
}

// Type implements [Payload].
func (*FilesChanged) Type() string { return "files_changed" }

func (e *FilesChanged) apply(s *state, _ time.Time) {
	l := &s.Task.Ledger
	for _, c := range e.Changes {
		if e.By == ByOutside {
			delete(l.Originals, c.Path) // they have taken the file over
			if _, ours := l.Files[c.Path]; !ours {
				continue
			}
		} else if seen, ok := s.Seen[c.Path]; ok && seen == c.Before {
			s.Seen[c.Path] = c.After
		}
		l.noteChange(c, e.By != ByAgent)
	}
	// Someone else's log, which may be the host's own, would never let a pass stand.
	notLog := func(c tools.Change) bool { return !slices.Contains([]string{".log", ".out"}, filepath.Ext(c.Path)) }
	if e.By == ByAgent || e.By == ByOutside && slices.ContainsFunc(e.Changes, notLog) {
		l.goStale()
	}
}

// watched reports whether a call can change files without saying which.
func (r *run) watched(call *tools.Call) bool {
	return !call.ReadOnly && !call.Composite && !call.Journaled && !r.state.Task.ReadOnly
}

// view is the workspace as a run last saw it.
type view struct {
	files tree.Tree
	at    time.Time
}

func (r *run) scan(ctx context.Context) (view, error) {
	known := r.view.files
	if last := r.lastTree.Load(); known == nil && last != nil {
		known = *last
	}
	at := time.Now()
	files, err := tree.Scan(ctx, r.tools.Workspace(), r.tools.Private, known)
	if ctx.Err() != nil {
		return view{}, ctx.Err()
	} else if err != nil {
		return view{}, errorf(ErrStorage, "cannot look at the workspace: %w", err)
	}
	r.lastTree.Store(&files)
	return view{files, at}, nil
}

// survey records what has changed since the run last looked. What changed
// after started is the doing of by; with a zero started, nothing was running.
// It returns the paths of those changes.
func (r *run) survey(ctx context.Context, started time.Time, by Author) (changed []string, _ error) {
	now, err := r.scan(ctx)
	if err != nil {
		return nil, err
	}
	l, before := &r.state.Task.Ledger, r.view
	if r.view = now; len(l.Jobs) > 0 && before.files != nil { // a job may write at any time
		started, by = before.at, ByAgent
	}
	found := map[Author][]tools.Change{}
	for _, c := range r.differences(before.files, now.files, started) {
		// A time before the last look is that of a file that was moved here.
		f := now.files[c.Path]
		author := by
		if started.IsZero() || f != nil && !f.After(started) && (before.files == nil || f.After(before.at)) {
			author = ByOutside
		} else {
			changed = append(changed, c.Path)
		}
		if len(found[author]) < maxLedgerFiles {
			found[author] = append(found[author], c)
		}
	}
	r.keepOriginals(changed, before.files)
	for _, author := range []Author{ByOutside, ByCheck, ByAgent} {
		if len(found[author]) > 0 {
			r.record(&FilesChanged{By: author, Changes: found[author]})
		}
	}
	if before.files == nil {
		r.pinTests()
	}
	return changed, nil
}

const unknownSum = "unknown"

// differences compares the disk with what the ledger, or else the earlier
// tree, has. With no earlier tree, as after a crash, it goes by change times.
func (r *run) differences(before, now tree.Tree, started time.Time) (changes []tools.Change) {
	sum := func(f *tree.File) string {
		if f == nil {
			return ""
		}
		return f.Sum
	}
	ledger, found := r.state.Task.Ledger.Files, map[string]tools.Change{}
	compare := func(path, was string) {
		if entry, ok := ledger[path]; ok {
			was = entry.After
		}
		modeOnly := before[path] != nil && now[path] != nil && before[path].Mode != now[path].Mode && before[path].Sum == now[path].Sum
		if modeOnly {
			was = unknownSum // chmod is a change too
		}
		if was != sum(now[path]) {
			found[path] = tools.Change{Path: path, Before: was, After: sum(now[path])}
		}
	}
	for path, f := range now {
		if _, noted := ledger[path]; before != nil && f != before[path] || noted {
			compare(path, sum(before[path]))
		} else if before == nil && !started.IsZero() && f.After(started) {
			compare(path, unknownSum)
		}
	}
	for path, f := range before {
		if now[path] == nil && (!strings.HasSuffix(path, "/") || !r.exists(path)) {
			compare(path, f.Sum)
		}
	}
	for _, path := range slices.Concat(slices.Collect(maps.Keys(ledger)), r.pinnedIf(before == nil && !started.IsZero())) {
		// A file tool can write where scans do not look.
		if now[path] == nil && before[path] == nil && !r.exists(path) {
			compare(path, unknownSum)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		changes = append(changes, found[path])
	}
	return changes
}

func (r *run) exists(path string) bool {
	_, err := os.Lstat(filepath.Join(r.tools.Workspace(), filepath.FromSlash(path)))
	return err == nil
}
