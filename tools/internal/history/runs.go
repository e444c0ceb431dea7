package history

import (
	"context"
	"slices"
	"sort"
	"strings"
	"time"
)

// A Span chooses some of an owner's changes.
type Span struct {
	Owner string
	// After and Until are positions. An Until of 0 is the end.
	After, Until int64
	// Call, if set, chooses the changes of that call, whoever its owner is.
	Call string
	// Skip, if set, leaves paths out.
	Skip func(path string) bool
}

func (span Span) includes(r *Record) bool {
	if span.Call != "" {
		return r.Call == span.Call && (r.Cause == Command || r.Cause == Restore)
	}
	return span.Owner != "" && r.owner() == span.Owner
}

// A run is an owner's changes of one path, with nobody else's in between, taken
// together.
type run struct {
	// Only the Net is filled in. A plan turns that round in place, so that a large
	// change is not in memory twice.
	Reversal
	// earlier is the run before someone else changed the path, if there is one.
	earlier *run
}

// first returns the earliest run of the path.
func (r *run) first() *run {
	for r.earlier != nil {
		r = r.earlier
	}
	return r
}

// runs returns the last run of each path, sorted. A run that came to nothing is
// dropped, which may join its neighbours.
func (s *Store) runs(ctx context.Context, span Span) ([]*run, error) {
	m, err := s.readManifest()
	if err != nil {
		return nil, s.stateError(err)
	}
	if span.Call == "" && span.After < m.Expired[span.Owner] {
		return nil, errExpired()
	}
	last := map[string]*run{}
	err = s.scan(ctx, span.After, span.Until, func(r *Record) {
		if r.Cause == Forgotten && slices.Contains(r.Owners, span.Owner) {
			clear(last)
		}
		if !span.includes(r) {
			return
		}
		for _, c := range r.Changes {
			if span.Skip == nil || !span.Skip(c.Path) {
				extend(last, c.Change, r.Cause == Command)
			}
		}
	})
	list := make([]*run, 0, len(last))
	for _, r := range last {
		list = append(list, r)
	}
	sort.Slice(list, func(i, j int) bool { return list[i].Path < list[j].Path })
	return list, err
}

func extend(last map[string]*run, c Change, byCommand bool) {
	r := last[c.Path]
	if r == nil || r.After != c.Before {
		r = &run{earlier: r}
		r.Change = c
		last[c.Path] = r
	}
	r.After = c.After
	r.Ignored = r.Ignored && c.Ignored
	r.ByCommand = r.ByCommand || byCommand
	switch {
	case r.Before != r.After:
	case r.earlier != nil:
		last[c.Path] = r.earlier
	default:
		delete(last, c.Path)
	}
}

// An Undoable is a command or a rewind that changed something.
type Undoable struct {
	Call, Tool, Owner string
	Time              time.Time
	// Count is how many paths it changed. Changes has the first of those that
	// were asked for.
	Count   int
	Changes []Change
}

// Undoables returns up to limit commands and rewinds, the newest first, each with
// up to shown changes. If call or path is not empty, it must match.
func (s *Store) Undoables(ctx context.Context, call, path string, limit, shown int) ([]*Undoable, error) {
	var list []*Undoable
	var current *Undoable // a call's records mostly follow each other
	err := s.scan(ctx, 0, 0, func(r *Record) {
		if r.Cause == Forgotten {
			list = slices.DeleteFunc(list, func(u *Undoable) bool { return slices.Contains(r.Owners, u.Owner) })
		}
		if r.Call == "" || r.Cause == Edit || call != "" && r.Call != call {
			return
		}
		if current == nil || current.Call != r.Call {
			current = &Undoable{Call: r.Call, Tool: r.Tool, Owner: r.owner(), Time: r.Time}
			if i := slices.IndexFunc(list, func(u *Undoable) bool { return u.Call == r.Call }); i >= 0 {
				current = list[i]
			}
		}
		for _, c := range r.Changes {
			if !c.WorthListing() {
				continue
			}
			current.Count++
			if len(current.Changes) == shown || path != "" && c.Path != path && !strings.HasPrefix(c.Path, path+"/") {
				continue
			}
			if len(current.Changes) == 0 {
				list = append(list[max(0, len(list)-limit+1):], current)
			}
			current.Changes = append(current.Changes, c.Change)
		}
	})
	slices.Reverse(list)
	return list, err
}

// WorthListing is false for a change that concerns only caches or git's data.
func (c Change) WorthListing() bool { return visible(c.Before) != visible(c.After) }
