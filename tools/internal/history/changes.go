package history

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/jinn/jinn/tools/internal/fault"
)

// A Net is what one author did to one path over a stretch of the history.
type Net struct {
	Change
	By Author
	// ByCommand is set if any step of it was not a file tool's.
	ByCommand bool
}

// scan visits the records between two positions.
func (s *Store) scan(ctx context.Context, after, until int64, visit func(*Record)) error {
	if after < 0 || until < 0 {
		return fault.New(fault.InvalidArgs, "pass a mark that the history gave", "a mark is negative")
	}
	_, err := s.readManifest()
	if err == nil {
		err = s.log.read(after, until, func(r *Record, _ int64) error {
			visit(r)
			return ctx.Err()
		})
	}
	return s.stateError(err)
}

// Changes returns what each author changed between two positions, from the
// point of view of owner, sorted by path. It leaves out caches and git's data,
// and a new or removed folder if a change inside it says as much.
func (s *Store) Changes(ctx context.Context, owner string, after, until int64) ([]*Net, error) {
	return s.net(ctx, owner, after, until, ByOwner, ByOther, ByUncertain)
}

// Uncertain is Changes for the uncertain ones alone.
func (s *Store) Uncertain(ctx context.Context, owner string, after int64) ([]*Net, error) {
	return s.net(ctx, owner, after, 0, ByUncertain)
}

func (s *Store) net(ctx context.Context, owner string, after, until int64, authors ...Author) ([]*Net, error) {
	var nets []*Net
	byPath := [...]map[string]*Net{ByOwner: {}, ByOther: {}, ByUncertain: {}}
	err := s.scan(ctx, after, until, func(r *Record) {
		by := r.author(owner)
		if !slices.Contains(authors, by) {
			return
		}
		for _, c := range r.Changes {
			n := byPath[by][c.Path]
			if n == nil {
				n = &Net{Change: c.Change, By: by}
				byPath[by][c.Path] = n
				nets = append(nets, n)
			} else {
				n.After = c.After
				n.Ignored = n.Ignored && c.Ignored
			}
			n.ByCommand = n.ByCommand || r.Cause == Command || r.Cause == Uncertain
		}
	})
	if err != nil {
		return nil, err
	}
	sort.Slice(nets, func(i, j int) bool {
		a, b := nets[i], nets[j]
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.By, b.By)) < 0
	})
	return noteworthy(nets), nil
}

func noteworthy(nets []*Net) []*Net {
	for _, n := range nets {
		n.Before = visible(n.Before)
		n.After = visible(n.After)
	}
	nets = slices.DeleteFunc(nets, func(n *Net) bool { return n.Before == n.After })
	parents := [...]map[string]bool{ByOwner: {}, ByOther: {}, ByUncertain: {}}
	for _, n := range nets {
		parents[n.By][path.Dir(n.Path)] = true
	}
	return slices.DeleteFunc(nets, func(n *Net) bool {
		added := !n.Before.Exists() && n.After.Kind == Folder
		removed := n.Before.Kind == Folder && !n.After.Exists()
		return (added || removed) && parents[n.By][n.Path]
	})
}

// visible takes caches and git's data as absent.
func visible(s State) State {
	if s.Kind == Cache || s.Kind == Repository {
		return State{}
	}
	return s
}

// Name returns the path, with a slash at the end if it is a folder's.
func (c Change) Name() string {
	cacheFile := (c.Before.Kind == Cache || c.After.Kind == Cache) && isCacheFile(path.Base(c.Path))
	if c.Before.IsFile() || c.After.IsFile() || cacheFile {
		return c.Path
	}
	return c.Path + "/"
}
