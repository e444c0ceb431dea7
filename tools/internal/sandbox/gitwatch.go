package sandbox

import (
	"os"
	"slices"
	"sync"
	"time"

	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
)

// A gitWatch enforces one baseline for as long as any run could write. Runs
// share it, or a later one would take an earlier one's plant for the user's own.
type gitWatch struct {
	// repositories returns those that the project has now.
	repositories func() []string
	// routines is the folder of the routines' baselines.
	routines string

	mu       sync.Mutex
	baseline *gitguard.Baseline
	timer    *time.Timer
	// guarded has the scopes of the runs under watch, and exempt counts those
	// besides that may change git.
	guarded []*gitguard.Scope
	exempt  int
	// removed has all that was taken out since the first of those runs began.
	removed []gitguard.Removal
}

func (w *gitWatch) idle() bool { return len(w.guarded) == 0 && w.exempt == 0 }

func (w *gitWatch) enter(scope gitguard.Scope, exempt bool) (*gitguard.Baseline, func([]string) []gitguard.Removal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	isNew := w.catchUp(scope)
	if w.idle() {
		w.timer = time.AfterFunc(gitguard.MinPause, w.poll)
	}
	if exempt {
		w.exempt++
	} else {
		w.guarded = append(w.guarded, &scope)
	}
	if !isNew {
		w.renew()
	}
	earlier := len(w.removed)
	leave := func(repositories []string) []gitguard.Removal { return w.leave(&scope, repositories)[earlier:] }
	if exempt {
		return nil, leave
	}
	return w.baseline, leave
}

// catchUp readies the baseline for one more run, and reports whether it has taken a
// new one. It does not while any other run can write, a routine too.
func (w *gitWatch) catchUp(scope gitguard.Scope) bool {
	if w.idle() {
		w.baseline = routinesBaseline(w.routines)
	}
	if w.baseline == nil || w.exempt > 0 && len(w.guarded) == 0 {
		w.baseline = gitguard.Take(scope)
		return true
	}
	w.enforce(scope.Repositories, gitguard.Meanwhile)
	return false
}

// detach returns the baseline of a routine, and the file that offers it to later
// runs for as long as it is open.
func (w *gitWatch) detach(scope gitguard.Scope) (*gitguard.Baseline, *os.File, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp(scope)
	own := w.baseline.Renew(scope.Sealed)
	f, err := offerBaseline(w.routines, own)
	w.renew()
	return own, f, err
}

// renew takes in the user's changes, and seals the paths that none of the guarded
// runs and routines can write to.
func (w *gitWatch) renew() {
	scopes := slices.Clone(w.guarded)
	if routines := routinesBaseline(w.routines); routines != nil {
		scopes = append(scopes, &routines.Scope)
	}
	var sealed []string
	for i, scope := range scopes {
		if i == 0 {
			sealed = scope.Sealed
		}
		sealed = common(sealed, scope.Sealed)
	}
	w.baseline = w.baseline.Renew(sealed)
}

func (w *gitWatch) poll() {
	start := time.Now()
	repositories := w.repositories()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.idle() {
		return
	}
	w.enforce(repositories, gitguard.Meanwhile)
	w.renew()
	w.timer.Reset(gitguard.PauseAfter(start))
}

func (w *gitWatch) enforce(repositories []string, when gitguard.Moment) {
	if w.exempt == 0 {
		w.removed = append(w.removed, w.baseline.Enforce(repositories, when)...)
	}
}

func (w *gitWatch) leave(scope *gitguard.Scope, repositories []string) []gitguard.Removal {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.enforce(repositories, gitguard.AtEnd)
	i := slices.Index(w.guarded, scope)
	if i < 0 {
		w.exempt--
	} else {
		w.guarded = slices.Delete(w.guarded, i, i+1)
	}
	removed := slices.Clone(w.removed)
	if w.idle() {
		w.timer.Stop()
		w.removed = nil
		return removed
	}
	if i < 0 { // its changes are to stand
		all := w.baseline.Scope
		all.Repositories = concat(all.Repositories, repositories)
		w.baseline = gitguard.Take(all)
	}
	w.renew()
	return removed
}
