package txn

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// tree describes every file, link and folder, with modes.
type tree map[string]string

type fixture struct {
	*Log
	t  *testing.T
	id string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFixture(t *testing.T) *fixture {
	ws := must(workspace.Open(t.TempDir(), t.TempDir()))
	t.Cleanup(func() { _ = ws.Close() })
	f := &fixture{Log: New(ws, Limits{FileBytes: 1 << 20, CallBytes: 1 << 20, Files: 100, HistoryBytes: 1 << 20, HistoryAge: time.Hour}), t: t}
	for _, rel := range []string{"a", "sub/b", "sub/gone", "becomes-dir", "becomes-file/x", "mode-only"} {
		f.put(rel, "old "+rel)
	}
	f.check(os.Chmod(ws.Abs("sub/b"), 0o750))
	f.check(os.Symlink("a", ws.Abs("link")))
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) put(rel, content string) {
	f.check(os.MkdirAll(filepath.Dir(f.ws.Abs(rel)), 0o755))
	f.check(os.WriteFile(f.ws.Abs(rel), []byte(content), 0o644))
}

func (f *fixture) tree() tree {
	all := tree{}
	f.check(fs.WalkDir(f.ws.Root.FS(), ".", func(rel string, entry fs.DirEntry, err error) error {
		if file, _, _ := f.read(rel); file != nil {
			all[rel] = fmt.Sprint(file.Mode, " ", string(file.Data))
		} else {
			all[rel] = "folder"
		}
		return err
	}))
	return all
}

// commit makes one change with every kind of entry.
func (f *fixture) commit() error {
	tx := must(f.Begin(f.t.Context()))
	defer tx.End()
	for _, rel := range []string{"sub/gone", "becomes-dir", "becomes-file/x", "link"} {
		f.check(tx.Put(rel, nil))
	}
	for _, rel := range []string{"a", "sub/b", "new/deep/c", "becomes-dir/y", "becomes-file"} {
		f.check(tx.Put(rel, must(tx.Read(rel)).With([]byte("new "+rel))))
	}
	f.check(tx.Put("mode-only", &File{Data: []byte("old mode-only"), Mode: 0o755}))
	f.id = uuid.Must(uuid.NewV7()).String()
	_, err := tx.Commit(f.id, "test", must(tx.Edits()))
	return err
}

type crash struct{}

// interrupt runs fn with its nth step replaced by act, and reports whether it
// got that far. A crash is a panic: no cleanup in this package is deferred, so
// it leaves the disk as a kill would.
func (f *fixture) interrupt(n int, act func() error, fn func()) (reached bool) {
	f.hook = func(string) error {
		if n--; n != 0 {
			return nil
		}
		reached = true
		return act()
	}
	defer func() {
		if v := recover(); v != nil && v != (crash{}) {
			panic(v)
		}
		f.Log = New(f.ws, f.limits)
	}()
	fn()
	return reached
}

func die() error { panic(crash{}) }

// recoverLocked is recovery without the lock, which a panic would not release.
func (f *fixture) recoverLocked() { f.check(f.recoverPending()) }

func outcomes(t *testing.T) (before, after tree) {
	f := newFixture(t)
	before = f.tree()
	f.check(f.commit())
	return before, f.tree()
}

// settle recovers, and checks that the tree is whole or untouched and that the
// history agrees.
func (f *fixture) settle(when string, before, after tree) (whole bool) {
	f.t.Helper()
	f.check(f.Recover(f.t.Context()))
	got := f.tree()
	_, err := f.Record(f.id)
	if whole = maps.Equal(got, after); !whole && !maps.Equal(got, before) || whole != (err == nil) {
		f.t.Fatalf("%s: record: %v, tree:\n%q", when, err, got)
	}
	if _, err := os.Stat(f.pending); err == nil {
		f.t.Fatalf("%s: the journal is still pending", when)
	}
	return whole
}

func TestAFailureAtEveryStepChangesNothing(t *testing.T) {
	before, _ := outcomes(t)
	for n := 1; ; n++ {
		f := newFixture(t)
		var err error
		if !f.interrupt(n, func() error { return syscall.ENOSPC }, func() { err = f.commit() }) {
			if n < 40 {
				t.Fatalf("only %d steps", n)
			}
			return
		}
		if got := f.tree(); !fault.Has(err, fault.DiskFull) || !maps.Equal(got, before) {
			t.Fatalf("step %d: %v, tree:\n%q", n, err, got)
		}
		f.check(f.commit())
	}
}

func TestACrashAtEveryStepEndsWholeOrUntouched(t *testing.T) {
	before, after := outcomes(t)
	seen := map[bool]int{}
	for n := 1; ; n++ {
		f := newFixture(t)
		if !f.interrupt(n, die, func() { _ = f.commit() }) {
			break
		}
		// Recovery crashes too, a step later each time, until it gets through.
		for m := 1; f.interrupt(m, die, f.recoverLocked); m++ {
		}
		seen[f.settle(fmt.Sprint("step ", n), before, after)]++
	}
	if seen[true] == 0 || seen[false] == 0 {
		t.Errorf("finished and undone: %v", seen)
	}
}

// failLast makes the last step fail, so that the rollback has all to do, and
// then calls act in place of the rollback's nth step.
func (f *fixture) failLast(n int, act func() error) (reached bool, err error) {
	failed := false
	f.interrupt(0, nil, func() {
		f.hook = func(step string) error {
			if !failed {
				if failed = step == "retire journal"; failed {
					return syscall.EIO
				}
			} else if n--; n == 0 {
				reached = true
				return act()
			}
			return nil
		}
		err = f.commit()
	})
	return reached, err
}

func TestARollbackThatCrashesOrFailsIsFinishedLater(t *testing.T) {
	before, after := outcomes(t)
	for n := 1; ; n++ {
		f := newFixture(t)
		if reached, _ := f.failLast(n, die); !reached {
			break
		}
		f.settle(fmt.Sprint("crash in rollback step ", n), before, after)

		f = newFixture(t)
		_, err := f.failLast(n, func() error { return syscall.EIO })
		if !fault.Has(err, fault.Conflict) || !strings.Contains(err.Error(), "partial apply — ") {
			t.Fatalf("failure in rollback step %d: %v", n, err)
		}
		if f.settle(fmt.Sprint("failure in rollback step ", n), before, after) && n > 1 {
			t.Fatalf("step %d: a change that was reported as failed was finished", n)
		}
	}
}

func TestRecoveryNeverOverwritesALaterChange(t *testing.T) {
	before, after := outcomes(t)
	for _, rel := range []string{"a", "sub/gone"} {
		for n := 1; ; n++ {
			f := newFixture(t)
			if !f.interrupt(n, die, func() { _ = f.commit() }) {
				break
			}
			f.put(rel, "the user's")
			before, after := maps.Clone(before), maps.Clone(after)
			before[rel], after[rel] = f.tree()[rel], f.tree()[rel]
			f.settle(fmt.Sprintf("%s, step %d", rel, n), before, after)
		}
	}
}

func TestAWriterOutsideTheLockIsNoticed(t *testing.T) {
	f := newFixture(t)
	f.hook = func(step string) error {
		if step == "mark staged" {
			f.put("sub/b", "saved in an editor")
		}
		return nil
	}
	want := f.tree()
	want["sub/b"] = "-rwxr-x--- saved in an editor"
	if err := f.commit(); !fault.Has(err, fault.StaleFile) || !maps.Equal(f.tree(), want) {
		t.Errorf("got %v, tree:\n%q", err, f.tree())
	}
}

func TestATornJournalIsDroppedAndANewerOneRefused(t *testing.T) {
	f := newFixture(t)
	before := f.tree()
	f.check(f.commit())
	whole := must(os.ReadFile(filepath.Join(f.history, f.id)))
	for _, size := range []int{0, 20, len(whole) - 5} {
		f := newFixture(t)
		f.check(errors.Join(os.MkdirAll(f.ws.Private, 0o700), os.WriteFile(f.pending, whole[:size], 0o600)))
		f.settle(fmt.Sprint(size, " bytes"), before, nil)
	}
	f.check(os.WriteFile(f.pending, []byte(`{"version":2}`+"\n"), 0o600))
	if err := f.Recover(t.Context()); !fault.Has(err, fault.Unavailable) {
		t.Errorf("got %v", err)
	}
}

func TestRetentionDropsWholeCallsOldestFirst(t *testing.T) {
	f := newFixture(t)
	f.limits.HistoryBytes = 64 << 10
	change := func(size int) string {
		tx := must(f.Begin(t.Context()))
		defer tx.End()
		id := uuid.Must(uuid.NewV7()).String()
		for _, rel := range []string{"a", "sub/b"} {
			f.check(tx.Put(rel, must(tx.Read(rel)).With([]byte(strings.Repeat("x", size)+id))))
		}
		must(tx.Commit(id, "test", must(tx.Edits())))
		return id
	}
	kept := func() (ids []string) {
		for r, err := range f.History() {
			f.check(err)
			must(r.Before(0))
			must(r.Before(1))
			ids = append(ids, r.ID)
		}
		return ids
	}
	first, last := change(3000), ""
	if f.Forgotten(first) {
		t.Error("nothing has been pruned yet")
	}
	for range 30 {
		last = change(3000)
	}
	if ids := kept(); len(ids) < 5 || len(ids) > 8 || ids[0] != last || !f.Forgotten(first) || f.Forgotten(last) {
		t.Errorf("by size, kept %d", len(ids))
	}
	change(100 << 10)
	if last = change(0); len(kept()) != 1 || kept()[0] != last {
		t.Errorf("the newest call must stay though it is over the limit; kept %d", len(kept()))
	}
	f.limits.HistoryBytes, f.limits.HistoryAge = 1<<20, time.Nanosecond
	if last = change(0); len(kept()) != 1 || kept()[0] != last {
		t.Errorf("by age, kept %d", len(kept()))
	}
}
