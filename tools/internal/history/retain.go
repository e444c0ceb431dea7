package history

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"time"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/txn"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// logBytes caps the log, at about two million changes.
const logBytes = 256 << 20

func errExpired() error {
	return fault.New(fault.NotFound, "choose a later point, or use version control", "the workspace's history no longer reaches back that far")
}

// tidy enforces the limits if that is due. A failure loses nothing, and the
// next write tries again.
func (s *Store) tidy() {
	segments, _ := s.log.segments()
	var expired []segment
	for _, seg := range segments[:max(len(segments)-1, 0)] {
		tooMuch := segments[len(segments)-1].end-seg.start > logBytes
		if !tooMuch && time.Since(seg.written) <= s.limits.Age {
			break
		}
		expired = append(expired, seg)
	}
	// Present files are never dropped, so collecting again at once would be futile.
	overBudget := s.contents.size() > max(s.limits.Bytes, s.collected+s.limits.Bytes/16)
	if len(expired) == 0 && !overBudget {
		return
	}
	if s.expire(expired) == nil {
		_ = s.collect(overBudget)
	}
}

// expire removes the oldest segments of the log, and notes whose they were.
func (s *Store) expire(segments []segment) error {
	if len(segments) == 0 {
		return nil
	}
	m, err := s.readManifest()
	if err != nil {
		return err
	}
	if m.Expired == nil {
		m.Expired = map[string]int64{}
	}
	err = s.log.read(0, segments[len(segments)-1].end, func(r *Record, position int64) error {
		for _, owner := range r.Owners {
			if r.Cause == Forgotten {
				delete(m.Expired, owner)
			} else if len(r.Changes) > 0 {
				m.Expired[owner] = position
			}
		}
		return nil
	})
	if err == nil {
		s.step("note expiry")
		err = s.writeManifest(m)
	}
	if err == nil {
		s.step("save index")
		err = s.index.save(s.indexPath())
	}
	for _, seg := range segments {
		if err == nil {
			s.step("remove segment")
			err = os.Remove(seg.path)
		}
	}
	return err
}

// owners returns who has records in the log and has not been forgotten since,
// and the position at which each of the others was forgotten.
func (s *Store) owners() (present map[string]bool, forgotten map[string]int64, _ error) {
	present = map[string]bool{}
	forgotten = map[string]int64{}
	err := s.log.read(0, 0, func(r *Record, position int64) error {
		for _, owner := range r.Owners {
			if r.Cause == Forgotten {
				delete(present, owner)
				forgotten[owner] = position
			} else {
				present[owner] = true
			}
		}
		return nil
	})
	return present, forgotten, err
}

// collect drops the contents that nothing needs, and then earlier versions until
// an eighth of the budget is free: data before source, and the oldest first.
func (s *Store) collect(thorough bool) error {
	_, forgotten, err := s.owners()
	if err == nil {
		err = s.contents.refresh()
	}
	if err != nil {
		return err
	}
	type use struct {
		size, position int64
		source         bool
	}
	earlier := map[Sum]use{}
	touched := map[string]bool{}
	err = s.log.read(0, 0, func(r *Record, position int64) error {
		if position < forgotten[r.owner()] {
			return nil
		}
		for _, c := range r.Changes {
			touched[c.Path] = true
			for _, side := range []State{c.Before, c.After} {
				if side.hasContent() && s.contents.has(side.Sum) {
					earlier[side.Sum] = use{side.Size, position, isSource(side.Size, c.Ignored)}
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	wanted := map[Sum]bool{}
	room := s.limits.Bytes / 8 * 7
	for path, e := range s.index.entries {
		if !e.Exists() && !touched[path] {
			delete(s.index.entries, path)
		}
		if e.hasContent() && !wanted[e.Sum] && s.contents.has(e.Sum) {
			wanted[e.Sum] = true
			room -= e.Size
		}
	}
	mostWanted := slices.Collect(maps.Keys(earlier))
	sort.Slice(mostWanted, func(i, j int) bool {
		x, y := earlier[mostWanted[i]], earlier[mostWanted[j]]
		return cmp.Or(trueFirst(x.source, y.source), cmp.Compare(y.position, x.position)) < 0
	})
	for _, sum := range mostWanted {
		if size := earlier[sum].size; !wanted[sum] && size <= room {
			wanted[sum] = true
			room -= size
		}
	}
	s.step("prune contents")
	err = s.contents.prune(wanted, thorough)
	s.collected = s.contents.size()
	return err
}

// Forget drops the contents that only the changes of owners need, and ends their
// claim on the files that they made. With the last owner, all of the history goes.
func (s *Store) Forget(ctx context.Context, owners []string) error {
	m, err := s.readManifest()
	if m.Version == 0 || len(owners) == 0 || err != nil {
		return s.stateError(err)
	}
	return s.write(ctx, func() error {
		err := s.append(&Record{Cause: Forgotten, Owners: owners, Time: time.Now()})
		if err != nil {
			return err
		}
		present, _, err := s.owners()
		if err != nil {
			return err
		}
		if len(present) == 0 && !s.watched() {
			return s.purge()
		}
		return s.collect(true)
	})
}

// purge drops everything but the log's end, so that positions go on growing.
func (s *Store) purge() error {
	segments, err := s.log.segments()
	if err != nil || len(segments) == 0 {
		return err
	}
	// The extra position makes every other process load the empty index.
	next := s.log.segmentAt(segments[len(segments)-1].end + 1)
	err = os.WriteFile(next.path, nil, 0o600)
	if err == nil {
		err = txn.SyncDir(s.log.dir)
	}
	if err != nil {
		return err
	}
	_ = os.Remove(s.sparePath()) // it names the last owner
	s.index = newIndex()
	s.index.position = next.start
	err = s.expire(segments)
	if err != nil {
		s.index = nil
		return err
	}
	return s.collect(true)
}

// expireNeighbours empties the histories of other workspaces in the state folder
// that have outlived their age limit. A workspace that is never opened again,
// such as a temp folder, could not do that for itself.
func (s *Store) expireNeighbours() {
	parent := filepath.Dir(s.ws.Private)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		ws := &workspace.Workspace{StateDir: s.ws.StateDir, Private: filepath.Join(parent, entry.Name())}
		n := New(ws, txn.New(ws, txn.Limits{}), Limits{}, nil)
		if !n.abandoned() {
			continue
		}
		release, ok := n.files.TryStill()
		if ok {
			_ = n.purge() // the next new workspace tries again
			release()
		}
	}
}

// abandoned reports whether the history has records, all of which are past the
// age limit in its manifest. It takes that limit as its own.
func (s *Store) abandoned() bool {
	segments, _ := s.log.segments()
	if len(segments) == 0 || len(segments) == 1 && segments[0].start == segments[0].end {
		return false
	}
	m, err := s.readManifest()
	s.limits.Age = m.Age
	return err == nil && m.Age > 0 && time.Since(segments[len(segments)-1].written) > m.Age
}
