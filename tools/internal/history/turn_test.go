//go:build linux || darwin

package history

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
)

// awaitTurns returns once count callers wait for a look.
func (f *fixture) awaitTurns(count int) {
	for waiting := 0; waiting < count; runtime.Gosched() {
		f.turns.mu.Lock()
		waiting = len(f.turns.waiting)
		f.turns.mu.Unlock()
	}
}

func TestWaitingCallsShareALook(t *testing.T) {
	f := newFixture(t, tree{"a": "a"})
	ending := must(f.Open(t.Context(), newCall("ending")))
	f.put(tree{"a": "changed"})
	release := must(f.files.Still(t.Context()))
	looks := f.looks

	var callers sync.WaitGroup
	opened := make([]*Window, 5)
	for i := range opened {
		callers.Go(func() { opened[i] = must(f.Open(t.Context(), newCall("starting"))) })
	}
	callers.Go(func() { must(0, ending.Close(t.Context())) })
	f.awaitTurns(len(opened) + 1)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.Open(cancelled, newCall("cancelled")); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call got %v", err)
	}
	release()
	callers.Wait()

	if names := must(f.windowNames()); f.looks != looks+1 || len(names) != len(opened) {
		t.Errorf("%d looks left the windows %q", f.looks-looks, names)
	}
	f.put(tree{"b": "new"})
	for _, w := range opened {
		f.check(w.Close(t.Context()))
	}
	nets := must(f.Changes(t.Context(), "ending", 0, 0))
	if len(nets) != 2 || nets[0].By != ByOwner || nets[1].By != ByOther {
		t.Errorf("the call that ended has %+v", nets)
	}
}

func TestACallerWhoseSharedLookFailedLooksItself(t *testing.T) {
	f := newFixture(t, tree{"a": "a"})
	f.idle()
	release := must(f.files.Still(t.Context()))
	var callers sync.WaitGroup
	callers.Go(func() { must(f.Sync(t.Context())) })
	f.awaitTurns(1)
	f.turns.take() // as a look does, before it fails
	f.put(tree{"a": "changed"})
	release()
	callers.Wait()
	if nets := must(f.Changes(t.Context(), "me", 0, 0)); len(nets) != 1 {
		t.Errorf("the caller that was left over found %+v", nets)
	}
}
