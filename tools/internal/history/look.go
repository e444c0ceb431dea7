package history

import (
	"context"
	"iter"
	"os"
	"slices"
	"sort"
	"time"

	"github.com/jinn/jinn/tools/internal/fileid"
	"github.com/jinn/jinn/tools/internal/walk"
)

// largeChange is the number of changes past which a look saves on memory.
const largeChange = 10_000

// look brings the history up to date with the workspace. What has changed
// belongs to the windows that are open.
func (s *Store) look(ctx context.Context) error {
	open, err := s.openWindows()
	if err != nil {
		return err
	}
	w := s.newSweep()
	defer w.release()
	err = w.run(ctx, &s.listings)
	if err != nil {
		return err
	}
	if len(w.gone) > largeChange {
		s.dropListings()
	}
	s.traceMoves(w)
	ignorer := walk.NewIgnorer(s.ws)
	err = s.examine(ctx, w.findings, ignorer)
	if err != nil {
		return err
	}

	var changed, unchanged []*finding
	for _, f := range w.findings {
		// The first look finds what was there all along.
		wasThere := !s.index.complete && s.index.entries[f.Path] == nil
		if wasThere || f.After == f.Before {
			unchanged = append(unchanged, f)
		} else {
			changed = append(changed, f)
		}
	}
	found := len(changed) > 0 || len(w.gone) > 0
	recording := found || s.mustRecordLook(open)
	if recording {
		r := Record{Cause: Outside}
		if found { // else there is no need to name all who are running
			r = open.blame()
		}
		r.endsLook = true
		err = s.record(r, s.index.changesOf(&r, changed, w.gone, ignorer))
		if err != nil {
			return err
		}
		s.index.lookRecorded = time.Now()
	}
	for _, path := range open.over {
		_ = os.Remove(path) // if it stays, later changes are only uncertain
	}
	err = s.remember(unchanged)
	if err == nil && recording {
		s.tidy()
	}
	return err
}

// dropListings frees what speeds the next look up. A large change makes most of
// that stale, and needs the memory.
func (s *Store) dropListings() {
	s.listings = walk.Listings{MaxBytes: listingBytes}
	s.index.top = nil
	for _, e := range s.index.entries {
		e.inside = nil
	}
}

// changesOf yields the changes that a look has found, with the cause r. Those of
// the paths that are gone are made one at a time, which keeps a large move small.
func (x *index) changesOf(r *Record, changed []*finding, gone []string, ignorer *walk.Ignorer) iter.Seq[loggedChange] {
	sort.Slice(changed, func(i, j int) bool { return changed[i].Path < changed[j].Path })
	slices.Sort(gone)
	creditor := x.creditor(r)
	for _, rel := range gone {
		if e := x.entries[rel]; !e.moved {
			creditor.noteRemoval(rel, e.State)
		}
	}
	for _, f := range changed {
		creditor.credit(&f.loggedChange, f.movedFrom)
	}
	return func(yield func(loggedChange) bool) {
		for _, rel := range gone {
			c := loggedChange{Change: Change{Path: rel, Before: x.state(rel)}}
			c.Ignored = x.ignores(ignorer, c.Change)
			creditor.credit(&c, nil)
			if !yield(c) {
				return
			}
		}
		for _, f := range changed {
			if !yield(f.loggedChange) {
				return
			}
		}
	}
}

// examine reads the files that a sweep has found.
func (s *Store) examine(ctx context.Context, findings []*finding, ignorer *walk.Ignorer) error {
	var files []*finding
	for _, f := range findings {
		f.Ignored = s.index.ignores(ignorer, f.Change)
		if f.After.hasContent() {
			files = append(files, f)
		}
	}
	if len(files) == 0 {
		return nil
	}
	err := s.contents.refresh()
	if err != nil {
		return err
	}
	s.allot(files)
	return s.readAll(ctx, files)
}

// remember puts into the index what needs no record, and saves it if that is due.
func (s *Store) remember(unchanged []*finding) error {
	x := s.index
	for _, f := range unchanged {
		if !f.After.Exists() {
			continue
		}
		e := x.entries[f.Path]
		if e == nil {
			e = &entry{State: f.After}
			x.entries[f.Path] = e
		}
		e.id = f.id
		e.settled = f.settled
		e.ignored = f.Ignored
		x.debt += 1024 + f.After.Size/8
	}
	if x.complete && !x.due() {
		return nil
	}
	s.step("save index")
	x.complete = true
	err := x.save(s.indexPath())
	if err != nil {
		s.index = nil // no other process could follow on from this one
	}
	return err
}

// ignores reports whether the path of c counts as ignored. A path that was not
// ignored when first seen never is, so a new ignore rule cannot hide a change.
func (x *index) ignores(ignorer *walk.Ignorer, c Change) bool {
	if e := x.entries[c.Path]; e != nil && !e.ignored {
		return false
	}
	kind := c.After.Kind
	if kind == Absent {
		kind = c.Before.Kind
	}
	if kind > Folder {
		return true
	}
	return ignorer.Ignored(c.Path, kind == Folder)
}

// traceMoves marks the entries of the files that a sweep found changed or gone,
// and gives each finding the entry of the file that it was moved from.
func (s *Store) traceMoves(w *sweep) {
	departed := map[uint64]*entry{}
	leave := func(rel string, inodeNow uint64) {
		e := s.index.entries[rel]
		if e == nil {
			return
		}
		e.leaving = true
		if e.IsFile() && e.id.Inode != 0 && e.id.Inode != inodeNow {
			departed[e.id.Inode] = e
		}
	}
	for _, rel := range w.gone {
		leave(rel, 0)
	}
	for _, f := range w.findings {
		leave(f.Path, f.id.Inode)
	}
	for _, f := range w.findings {
		e := departed[f.id.Inode]
		if e == nil {
			continue
		}
		// A new file often gets the inode of one that was just removed.
		sameTimes := e.id.Modified == f.id.Modified && e.id.Size == f.id.Size
		if sameTimes || fileid.Born(s.ws.Abs(f.Path)) <= e.id.Changed {
			f.movedFrom = e
			e.moved = true
		}
	}
}
