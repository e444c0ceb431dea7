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
	w.baseline = w.baselineFor(scope)
	if w.idle() {
		w.timer = time.AfterFunc(gitguard.MinPause, w.poll)
	}
	if exempt {
		w.exempt++
	} else {
		w.guarded = append(w.guarded, &scope)
	}
	earlier := len(w.removed)
	leave := func(repositories []string) []gitguard.Removal { return w.leave(&scope, repositories)[earlier:] }
	if exempt {
		return nil, leave
	}
	return w.baseline, leave
}

// baselineFor returns the baseline for one more run. While any other can write, a
// routine too, that is the other's.
func (w *gitWatch) baselineFor(scope gitguard.Scope) *gitguard.Baseline {
	earlier := w.baseline
	if w.idle() {
		earlier = routinesBaseline(w.routines)
	}
	if earlier == nil || w.exempt > 0 && len(w.guarded) == 0 {
		return gitguard.Take(scope)
	}
	if w.exempt == 0 {
		w.removed = append(w.removed, earlier.Enforce(scope.Repositories)...)
	}
	return earlier.Renew(scope.Sealed)
}

// detach returns the baseline of a routine, and the file that offers it to later
// runs for as long as it is open.
func (w *gitWatch) detach(scope gitguard.Scope) (*gitguard.Baseline, *os.File, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.baseline = w.baselineFor(scope)
	f, err := offerBaseline(w.routines, w.baseline)
	return w.baseline, f, err
}

// sealed returns the paths that none of the guarded runs can write to.
func (w *gitWatch) sealed() []string {
	if len(w.guarded) == 0 {
		return nil
	}
	paths := slices.Clone(w.guarded[0].Sealed)
	for _, scope := range w.guarded[1:] {
		paths = slices.DeleteFunc(paths, func(path string) bool { return !contains(scope.Sealed, path) })
	}
	return paths
}

// take accepts all that there is now, also in more repositories.
func (w *gitWatch) take(more []string) {
	scope := w.baseline.Scope
	scope.Repositories = concat(scope.Repositories, more)
	scope.Sealed = w.sealed()
	w.baseline = gitguard.Take(scope)
}

func (w *gitWatch) poll() {
	start := time.Now()
	repositories := w.repositories()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.idle() {
		return
	}
	w.enforce(repositories)
	w.baseline = w.baseline.Renew(w.baseline.Sealed)
	w.timer.Reset(gitguard.PauseAfter(start))
}

func (w *gitWatch) enforce(repositories []string) {
	if w.exempt == 0 {
		w.removed = append(w.removed, w.baseline.Enforce(repositories)...)
	}
}

func (w *gitWatch) leave(scope *gitguard.Scope, repositories []string) []gitguard.Removal {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.enforce(repositories)
	i := slices.Index(w.guarded, scope)
	if i < 0 {
		w.exempt--
	} else {
		w.guarded = slices.Delete(w.guarded, i, i+1)
	}
	removed := slices.Clone(w.removed)
	switch {
	case w.idle():
		w.timer.Stop()
		w.removed = nil
	case i < 0: // its changes are to stand
		w.take(repositories)
	}
	return removed
}
