//go:build linux || darwin

package history

import (
	"os"
	"path/filepath"
	"testing"
)

// another returns a second Store of the same history, as another process has.
func (f *fixture) another() *fixture {
	other := *f
	other.restart()
	return &other
}

func (f *fixture) end() int64 {
	_, end, err := f.log.bounds()
	f.check(err)
	return end
}

func (f *fixture) idle() { f.command("me", func() {}) }

func TestALookThatFindsNothingWritesNothing(t *testing.T) {
	f := newFixture(t, tree{"a": "a"})
	f.idle()
	end := f.end()
	f.hook = func(step string) { t.Errorf("a look came to %q", step) }
	for range 3 {
		f.idle()
		nets, next, err := f.Since(t.Context(), "me", end)
		if len(nets) > 0 || next != end || err != nil {
			t.Fatalf("since %d: %v, %d, %v", end, nets, next, err)
		}
	}

	f.hook = nil
	f.log.pause = 0
	f.idle()
	if f.end() == end {
		t.Error("a history in use would come to count as abandoned")
	}
}

func TestAnotherProcessesChangesAreSyncedByTheNextLook(t *testing.T) {
	f := newFixture(t, tree{"a": "a"})
	other := f.another()
	f.idle()
	other.idle()
	appends := 0
	f.hook = func(step string) {
		if step == "append record" {
			appends++
		}
	}
	f.idle()
	if appends != 0 {
		t.Errorf("%d records follow one that has no changes", appends)
	}
	other.command("other", func() { f.put(tree{"a": "theirs"}) })
	f.idle()
	if appends != 1 {
		t.Errorf("%d records follow one that has changes", appends)
	}
}

func TestCheckoutFindsTheFirstLookAfterAMark(t *testing.T) {
	lookers := map[string]func(f, other *fixture){
		"the same process": func(f, _ *fixture) { f.idle() },
		"another process":  func(_, other *fixture) { other.idle() },
		"after a power cut": func(f, _ *fixture) {
			for _, name := range must(f.windowNames()) {
				f.check(os.Remove(filepath.Join(f.windowsDir(), name)))
			}
			f.restart()
			f.idle()
		},
	}
	for name, look := range lookers {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, tree{"a": "a"})
			other := f.another()
			f.idle()
			other.idle()
			mark := must(f.Mark())
			look(f, other)
			f.put(tree{"later": "l"})

			dir := t.TempDir()
			f.check(f.Checkout(t.Context(), mark, dir))
			if got := must(os.ReadDir(dir)); len(got) != 1 || got[0].Name() != "a" {
				t.Errorf("checked out %v", got)
			}
		})
	}
}

func TestAMarkIsNoCall(t *testing.T) {
	f := newFixture(t, tree{"a": "a"})
	f.idle()
	for position := range int64(12) {
		f.check(f.leaveMark(position))
	}
	if names := must(f.windowNames()); len(names) != 1 || f.watched() {
		t.Errorf("marks left %q; watched is %v", names, f.watched())
	}
	f.command("me", func() {
		must(f.Mark())
		f.put(tree{"a": "mine"})
	})
	if nets := must(f.Changes(t.Context(), "me", 0, 0)); len(nets) != 1 || nets[0].By != ByOwner {
		t.Errorf("got %+v", nets)
	}
}

func TestAReusedWindowNamesOnlyItsOwnCall(t *testing.T) {
	for _, powerCut := range []bool{false, true} {
		f := newFixture(t, tree{"a": "a"})
		f.command("an earlier owner", func() {})
		earlier := must(os.ReadFile(f.sparePath()))
		w := must(f.Open(t.Context(), newCall("me")))
		f.put(tree{"a": "mine"})
		w.Abandon()
		want := ByUncertain
		if powerCut { // the new name reached the disk, and the new content did not
			f.check(os.WriteFile(w.lock.Path(), earlier, 0o600))
			want = ByOther
		}
		f.restart()
		must(f.Sync(t.Context()))
		mine := must(f.Changes(t.Context(), "me", 0, 0))
		theirs := must(f.Changes(t.Context(), "an earlier owner", 0, 0))
		if mine[0].By != want || theirs[0].By != ByOther {
			t.Errorf("with a power cut %v, the authors are %v and %v", powerCut, mine[0].By, theirs[0].By)
		}
	}
}

func TestAnyPositionCanBeReadFrom(t *testing.T) {
	f := newFixture(t, tree{"a": "a"})
	f.command("me", func() { f.put(tree{"first": "1"}) })
	first := f.end()
	f.command("me", func() { f.put(tree{"second": "2"}) })
	for after := range f.end() {
		want := 2
		if after >= first {
			want = 1
		}
		if nets := must(f.Changes(t.Context(), "me", after, 0)); len(nets) != want {
			t.Fatalf("%d changes follow position %d, want %d", len(nets), after, want)
		}
	}
}
