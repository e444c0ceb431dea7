package history

import (
	"os"
	"path"
	"slices"
	"sort"

	"github.com/jinn/jinn/tools/internal/txn"
)

// An Omission is a change that a rewind or a diff leaves out, and why.
type Omission struct{ Path, Reason string }

// A Reversal is one path that a rewind changes. Before is what it holds now.
type Reversal struct {
	Net
	// Permanent is set if what it holds now is deleted, and was never kept.
	Permanent bool

	// A plan may have hundreds of thousands, so the small fields stand together.
	reused  bool // it is another's donor
	dropped bool // it has been taken out of the plan
	put     txn.Put
	step    int32 // its place in the finished plan
	// size and modified are those of the file or link that the path holds now.
	size, modified int64
	// donor is the reversal that takes away the very thing that this one needs.
	donor *Reversal
	// nextDonor is the next by path that takes away the same content as this one.
	nextDonor *Reversal
}

// replaces is false if only the mode changes.
func (r *Reversal) replaces() bool {
	return r.Before.Kind != r.After.Kind || r.Before.Sum != r.After.Sum
}

// A Plan is how to take changes back. Its lists are sorted by path.
type Plan struct {
	Reversals []*Reversal
	// Conflicts are the paths that someone else has changed since, with their
	// present state as Before. A plan that has any cannot be carried out.
	Conflicts []Change
	// Left are the changes that cannot be taken back.
	Left []Omission
}

// A planner works a Plan out from the index, just after a look.
type planner struct {
	*Store
	plan Plan
	// planned has the reversals of the runs, sorted, and added those that they
	// need besides. Either may have dropped ones.
	planned []*Reversal
	added   map[string]*Reversal
	// lostData is set if something was removed that cannot be put back.
	lostData bool
}

// newPlan plans to take back runs, which are sorted. overrule says whether to
// discard what someone else has made of a path since.
func (s *Store) newPlan(runs []*run, overrule func(path string, now State) bool) *Plan {
	p := &planner{Store: s, planned: make([]*Reversal, 0, len(runs)), added: map[string]*Reversal{}}
	for _, r := range runs {
		p.consider(r, overrule)
	}
	p.findSources()
	p.spareWhatIsNotKept()
	p.emptyFolders()
	p.provideFolders()

	p.plan.Reversals = p.sorted()
	for i, r := range p.plan.Reversals {
		r.step = int32(i)
	}
	sort.Slice(p.plan.Conflicts, func(i, j int) bool { return p.plan.Conflicts[i].Path < p.plan.Conflicts[j].Path })
	sort.Slice(p.plan.Left, func(i, j int) bool { return p.plan.Left[i].Path < p.plan.Left[j].Path })
	return new(p.plan) // a copy, so that the planner can go
}

func (p *planner) sorted() []*Reversal {
	list := append(make([]*Reversal, 0, len(p.planned)+len(p.added)), p.planned...)
	for _, r := range p.added {
		list = append(list, r)
	}
	list = slices.DeleteFunc(list, func(r *Reversal) bool { return r.dropped })
	sort.Slice(list, func(i, j int) bool { return list[i].Path < list[j].Path })
	return list
}

// find returns the plan's reversal of a path, or nil.
func (p *planner) find(rel string) *Reversal {
	r := p.added[rel]
	i := sort.Search(len(p.planned), func(i int) bool { return p.planned[i].Path >= rel })
	if r == nil && i < len(p.planned) {
		r = p.planned[i]
	}
	if r == nil || r.Path != rel || r.dropped {
		return nil
	}
	return r
}

func (p *planner) leave(r *Reversal, reason string) {
	r.dropped = true
	p.plan.Left = append(p.plan.Left, Omission{r.Name(), reason})
}

func (p *planner) conflict(r *Reversal) {
	r.dropped = true
	p.plan.Conflicts = append(p.plan.Conflicts, r.Change)
}

// consider adds the reversal of one path, unless someone has changed it since.
func (p *planner) consider(last *run, overrule func(string, State) bool) {
	now := p.index.state(last.Path)
	left := last.After
	r := &last.Reversal
	r.After = last.first().Before
	r.Before = now
	untouched := now == left && last.earlier == nil
	// A folder has no content of its own for anyone to lose.
	sameFolder := now.Kind == Folder && left.Kind == Folder && r.After.Kind != Folder
	switch {
	case now == r.After, now.Kind == Folder && r.After.Kind == Folder && left.Kind != Folder:
	case untouched, sameFolder, now.Kind == Cache, overrule(r.Path, now):
		p.accept(r)
	case left.Kind == Cache || r.After.Kind == Cache:
	case left.Kind > Folder:
		p.leave(r, "someone else has changed it since")
	default:
		p.conflict(r)
	}
}

func (p *planner) add(r *Reversal) { p.added[r.Path] = r }

// accept puts the reversal of the next run into the plan.
func (p *planner) accept(r *Reversal) {
	p.planned = append(p.planned, r)
	if r.Before.IsFile() {
		id := p.index.entries[r.Path].id
		r.size = id.Size
		r.modified = id.Modified
	}
}

// findSources decides where each thing to put back comes from. Moving it back is
// best, since that needs no copy, and works for what was never kept.
func (p *planner) findSources() {
	type content struct {
		kind Kind
		sum  Sum
	}
	all := p.sorted()
	donors := make(map[content]*Reversal, len(all)/2) // the first that is not reused yet
	for _, r := range slices.Backward(all) {
		movable := r.Before.Exists() && r.Before.Kind != Folder && r.Before.Kind != Cache
		// A donor must itself be sure to go, which it is if its own source is.
		goes := !r.After.Exists() || r.After.Kind == Folder || p.kept(r.After)
		if movable && goes && r.replaces() {
			key := content{r.Before.Kind, r.Before.Sum}
			r.nextDonor = donors[key]
			donors[key] = r
		}
	}
	for _, r := range all {
		key := content{r.After.Kind, r.After.Sum}
		switch {
		case !r.After.Exists() || !r.replaces():
		case r.After.Kind == Folder:
			r.put = txn.PutFolder
		case donors[key] != nil:
			r.put = txn.PutMoved
			r.donor = donors[key]
			r.donor.reused = true
			donors[key] = r.donor.nextDonor
		case !p.kept(r.After):
			p.leave(r, p.whyNotKept(r.Path, r.After))
			p.lostData = p.lostData || r.After.Kind != Cache && !r.Before.Exists()
		case r.After.Kind == Link:
			r.put = txn.PutLink
		default:
			r.put = txn.PutFile
		}
	}
}

func (s *Store) kept(state State) bool { return state.hasContent() && s.contents.has(state.Sum) }

func (s *Store) whyNotKept(rel string, state State) string {
	switch {
	case state.Kind == Repository:
		return "git's own data is not kept"
	case s.ws.Sensitive(rel):
		return "secrets are not kept"
	case state.Kind == Dependencies:
		return "dependency folders are not kept"
	case state.Kind == Cache:
		return "caches are not kept"
	case state.Size > s.limits.FileBytes:
		return "it is too large to keep"
	}
	return "its content is not kept: it was unreadable, or past the history's budget"
}

// spareWhatIsNotKept deals with the things whose removal could not be undone.
func (p *planner) spareWhatIsNotKept() {
	for _, r := range p.sorted() {
		recoverable := !r.Before.Exists() || r.Before.Kind == Folder || p.kept(r.Before)
		switch {
		case recoverable || r.reused || !r.replaces():
		case r.Before.Kind == Repository:
			p.spare(r, "a repository may hold work that exists nowhere else")
		case p.lostData: // as when a large file was compressed, or moved into a cache
			p.spare(r, "it may be all that remains of something that cannot be restored")
		default:
			r.Permanent = r.Before.Kind != Cache
		}
	}
}

// spare leaves a path as it is. A file that was to be moved there has nowhere
// to go then, which only the caller can settle.
func (p *planner) spare(r *Reversal, reason string) {
	if r.donor != nil {
		p.conflict(r)
	} else {
		p.leave(r, reason)
	}
}

// emptyFolders keeps the folders that would not end up empty, from the inside
// out. Caches go with their folder, whoever made them.
func (p *planner) emptyFolders() {
	for _, r := range slices.Backward(p.sorted()) {
		if r.Before.Kind != Folder || !r.replaces() {
			continue
		}
		caches, empties := p.leftovers(r.Path)
		switch {
		case empties:
			for _, cache := range caches {
				p.add(&Reversal{Net: Net{Change: Change{Path: cache, Before: State{Kind: Cache}, Ignored: true}}})
			}
		case r.After.Exists():
			p.conflict(r)
		default:
			p.leave(r, "it holds files that stay")
		}
	}
}

// leftovers returns the caches that the plan leaves in a folder, and whether
// that is all that it leaves there.
func (p *planner) leftovers(folder string) (caches []string, only bool) {
	entries, err := os.ReadDir(p.ws.Abs(folder))
	for _, entry := range entries {
		rel := folder + "/" + entry.Name()
		r := p.find(rel)
		switch {
		case r != nil && !r.After.Exists():
		case r == nil && p.index.state(rel).Kind == Cache:
			caches = append(caches, rel)
		default:
			return nil, false
		}
	}
	return caches, err == nil
}

// provideFolders sees that everything to put back has a folder to go into.
func (p *planner) provideFolders() {
	for _, r := range p.sorted() {
		if r.put != txn.PutNothing && !p.provideFolder(path.Dir(r.Path)) {
			p.conflict(r)
		}
	}
}

func (p *planner) provideFolder(dir string) bool {
	if r := p.find(dir); r != nil {
		return r.After.Kind >= Folder
	}
	if dir == "." || p.index.state(dir).Kind >= Folder {
		return true
	}
	if !p.provideFolder(path.Dir(dir)) || p.index.state(dir).Exists() {
		return false
	}
	if p.index.inBundle(dir) { // the index does not know the folders there
		info, err := p.ws.Root.Lstat(dir)
		if err == nil {
			return info.IsDir()
		}
	}
	folder := Change{Path: dir, After: State{Kind: Folder, Mode: 0o755}}
	p.add(&Reversal{Net: Net{Change: folder}, put: txn.PutFolder})
	return true
}
