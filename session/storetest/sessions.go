package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/session"
)

func create(f *fixture) {
	for _, name := range []string{"7", "A.b_c-9", strings.Repeat("z", 128)} {
		want := info(name, `/srv/it's "é" 100%`, 1)
		f.ok(f.a.Create(f.Context(), want))
		f.fails("Create again", f.b.Create(f.Context(), info(name, "/other", 2)), session.ErrExists)
		got, err := f.b.Stat(f.Context(), name)
		f.ok(err)
		if got.ID != name || got.Workspace != want.Workspace || !got.Created.Equal(want.Created) || got.Location == "" {
			f.Errorf("Stat: got %+v, want %+v with a Location", got, want)
		}
		f.wantEmpty(name)
	}
}

func (f *fixture) wantEmpty(id string) {
	f.Helper()
	f.wantEvents(id, 0)
	f.wantInbox(id, 0)
	f.wantSnapshot(id, session.Record{})
}

func concurrentCreate(f *fixture) {
	winner := f.winner(f.race(func(i int, store session.Store) error {
		return store.Create(f.Context(), info("contested", fmt.Sprint("/w", i), 1))
	}), session.ErrExists)
	f.wantList(fmt.Sprint("/w", winner), "contested")
}

func notFound(f *fixture) {
	for _, name := range []string{"absent", "firs", "firs_", "FIRST"} {
		f.wantAbsent(name)
	}
}

func (f *fixture) wantAbsent(id string) {
	f.Helper()
	ctx := f.Context()
	f.fails("Enqueue to "+id, f.b.Enqueue(ctx, id, record(1).Data), session.ErrNotFound)
	f.fails("Acquire of "+id, errOf(f.try(f.b, id)), session.ErrNotFound)
	f.fails("Stat of "+id, errOf(f.b.Stat(ctx, id)), session.ErrNotFound)
	f.fails("Snapshot of "+id, errOf(f.b.Snapshot(ctx, id)), session.ErrNotFound)
	f.fails("Read of "+id, errOf(collect(f.b.Read(ctx, id, 0))), session.ErrNotFound)
	f.fails("Inbox of "+id, errOf(f.b.Inbox(ctx, id, 0)), session.ErrNotFound)
}

func (f *fixture) wantList(workspace string, want ...string) []session.Info {
	f.Helper()
	infos, err := collect(f.b.List(f.Context(), workspace))
	f.ok(err)
	var got []string
	for _, info := range infos {
		got = append(got, info.ID)
	}
	if !slices.Equal(got, want) {
		f.Fatalf("List of %s: got %q, want %q", workspace, got, want)
	}
	return infos
}

func list(f *fixture) {
	f.ok(f.a.Create(f.Context(), info("newest", workspace, 2)))
	f.ok(f.a.Create(f.Context(), info("between", workspace, 1)))
	for i, other := range []string{workspace + "/sub", "/srv", "/srv/APP", "/srv/%", "/srv/ap_"} {
		f.wantList(other)
		name := fmt.Sprint("other", i)
		f.ok(f.a.Create(f.Context(), info(name, other, 3)))
		f.wantList(other, name)
	}
	f.wantList(workspace, "newest", "between", id)

	// A checkpoint's Info need not repeat what Create was told.
	want := session.Info{ID: id, Updated: info(id, workspace, 9).Updated, Revision: 3, Status: session.Paused, Reason: session.ErrMaxSteps, GoalHash: "abc"}
	lease := f.lease(f.a, id)
	f.ok(lease.Append(f.Context(), record(1)))
	f.ok(lease.Checkpoint(f.Context(), record(1), want))
	got := f.wantList(workspace, id, "newest", "between")[0]
	want.Workspace, want.Created, want.Location = workspace, info(id, workspace, 0).Created, got.Location
	if got.Created, got.Updated = got.Created.UTC(), got.Updated.UTC(); got != want {
		f.Errorf("List: got %+v, want %+v", got, want)
	}
	for _, err := range f.b.List(f.Context(), workspace) {
		f.ok(err)
		break // an iterator that goes on panics
	}
}

func remove(f *fixture) {
	f.ok(f.a.Create(f.Context(), info("kept", workspace, 1)))
	for _, name := range []string{"kept", id} {
		lease := f.lease(f.a, name)
		f.ok(lease.Append(f.Context(), record(1)))
		f.ok(lease.Checkpoint(f.Context(), record(1), info(name, workspace, 2)))
		f.ok(f.a.Enqueue(f.Context(), name, record(1).Data))
		if name == id {
			f.ok(lease.Delete(f.Context()))
		}
		f.ok(lease.Release())
	}
	f.wantAbsent(id)
	f.wantList(workspace, "kept")
	f.wantEvents("kept", 0, record(1))
	f.wantInbox("kept", 0, record(1))
	f.wantSnapshot("kept", record(1))

	f.ok(f.a.Create(f.Context(), info(id, "/other", 3)))
	f.wantEmpty(id)
	f.wantList("/other", id)
	f.ok(f.lease(f.b, id).Append(f.Context(), record(1)))
	f.ok(f.a.Enqueue(f.Context(), id, record(1).Data))
	f.wantInbox(id, 0, record(1))
}

func acquire(f *fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	lease, err := f.a.Acquire(ctx, id)
	cancel()
	f.ok(err)
	f.Cleanup(func() { _ = lease.Release() })
	f.ok(lease.Append(f.Context(), record(1)))
	for _, store := range []session.Store{f.a, f.b} {
		ctx, cancel := context.WithTimeout(f.Context(), 10*time.Second)
		second, err := store.Acquire(ctx, id)
		if err == nil {
			_ = second.Release()
		}
		f.fails("a second Acquire", err, session.ErrBusy)
		if ctx.Err() != nil {
			f.Error("a second Acquire waited")
		}
		cancel()
	}
	f.ok(lease.Append(f.Context(), record(2)))

	f.ok(f.a.Create(f.Context(), info("second", workspace, 1)))
	f.ok(f.lease(f.a, "second").Append(f.Context(), record(1)))
	f.ok(lease.Release())
	if n := f.lease(f.b, id).Discarded(); n != 0 {
		f.Errorf("Discarded is %d for a whole log", n)
	}
	f.wantEvents(id, 0, record(1), record(2))
	f.wantEvents("second", 0, record(1))
}

func concurrentAcquire(f *fixture) {
	const rounds = 20
	for n := int64(1); n <= rounds; n++ {
		var leases [racers]session.Lease
		lease := &leases[f.winner(f.race(func(i int, store session.Store) (err error) {
			leases[i], err = f.try(store, id)
			return err
		}), session.ErrBusy)]
		f.ok(errors.Join((*lease).Append(f.Context(), record(n)), (*lease).Release()))
	}
	f.wantEvents(id, 0, numbered(1, rounds, 0)...)
}

func released(f *fixture) {
	ctx, old := f.Context(), f.lease(f.a, id)
	f.ok(old.Append(ctx, record(1)))
	f.ok(old.Release())
	powerless := func() {
		f.fails("Append", old.Append(ctx, record(2)), session.ErrBusy)
		f.fails("Seal", errOf(old.Seal(ctx, 0, record(2))), session.ErrBusy)
		f.fails("Checkpoint", old.Checkpoint(ctx, record(1), info(id, workspace, 1)), session.ErrBusy)
		f.fails("Delete", old.Delete(ctx), session.ErrBusy)
		f.ok(old.Release())
		f.wantEvents(id, 0, record(1))
		f.wantSnapshot(id, session.Record{})
	}
	powerless()
	next := f.lease(f.a, id)
	powerless()
	f.fails("Acquire after a stale Release", errOf(f.try(f.b, id)), session.ErrBusy)
	f.ok(next.Append(ctx, record(2)))
}
