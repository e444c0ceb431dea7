package storetest

import (
	"bytes"
	"math"
	"runtime"
	"slices"

	"github.com/jinn/jinn/session"
)

func appendInOrder(f *fixture) {
	lease := f.lease(f.a, id)
	f.ok(lease.Append(f.Context()))
	f.ok(lease.Append(f.Context(), record(1), record(2)))
	for _, seq := range []int64{0, 1, 2, 4} {
		f.ok(lease.Release())
		lease = f.lease(f.a, id)
		if lease.Append(f.Context(), session.Record{Seq: seq, Data: []byte(`"stray"`)}) == nil {
			f.Errorf("Append took event %d after event 2", seq)
		}
		f.wantEvents(id, 0, record(1), record(2))
	}
	f.ok(lease.Release())
	lease = f.lease(f.a, id)
	f.ok(lease.Append(f.Context(), record(3)))
	f.wantEvents(id, 0, numbered(1, 3, 0)...)
	if lease.Append(f.Context(), record(4), record(6)) == nil {
		f.Error("Append took a batch with a gap")
	}
}

func byteForByte(f *fixture) {
	lease := f.lease(f.a, id)
	var want []session.Record
	for i, text := range []string{
		`{"z":1,"a":2,"z":3}`,
		" { \"spaced\" :\t[ 1 , 2 ] } ",
		`[1.0,1e2,-0,12345678901234567890123456789]`,
		`"\u0000 \ud800 \u00e9 \/ \n \\ '); --"`,
		"\"<&> é 😀 \u2028\"",
		`null`,
		string(numbered(1, 1, 12<<20)[0].Data),
		`{}`,
	} {
		r := session.Record{Seq: int64(i + 1), Data: []byte(text)}
		want = append(want, r)
		f.ok(lease.Append(f.Context(), r))
		f.ok(lease.Checkpoint(f.Context(), r, info(id, workspace, 1)))
		f.ok(f.a.Enqueue(f.Context(), id, r.Data))
		f.wantSnapshot(id, r)
		f.wantEvents(id, r.Seq-1, r)
		f.ok(lease.Release())
		lease = f.lease(f.a, id)
	}
	f.wantEvents(id, 0, want...)
	f.wantInbox(id, 0, want...)
}

func readFromAnywhere(f *fixture) {
	var want []session.Record
	for n := int64(1); n <= 60; n++ {
		want = append(want, numbered(n, n, []int{0, 90, 5000, 1, 70000, 300}[n%6])...)
	}
	f.ok(f.lease(f.a, id).Append(f.Context(), want...))
	for after := range len(want) + 3 {
		f.wantEvents(id, int64(after), want[min(after, len(want)):]...)
	}
	f.wantEvents(id, math.MaxInt64)
	for range 50 { // enough to drain a pool, if stopping early leaks a connection
		for _, err := range f.b.Read(f.Context(), id, 0) {
			f.ok(err)
			break
		}
	}
}

// readCost counts allocation, which unlike time is steady on a busy machine.
// It cannot see work that a server does.
func readCost(f *fixture) {
	const events, size = 2500, 4 << 10
	want, lease := numbered(1, events, size), f.lease(f.a, id)
	for batch := range slices.Chunk(want, 500) {
		f.ok(lease.Append(f.Context(), batch...))
	}
	least := uint64(math.MaxUint64)
	for range 5 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f.wantEvents(id, events-2, want[events-2:]...)
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	if least > events*size/4 {
		f.Errorf("reading the last 2 events allocated %d bytes, for a log of %d", least, events*size)
	}
	f.wantEvents(id, 0, want...)
}

// watch calls look until the writer is done, and once more.
func (f *fixture) watch(done <-chan error, look func()) {
	for len(done) == 0 {
		look()
		runtime.Gosched()
	}
	f.ok(<-done)
	look()
}

func readWhileWriting(f *fixture) {
	want, lease := numbered(1, 90, 9000), f.lease(f.a, id)
	var got []session.Record
	f.watch(f.background(func() error {
		for batch := range slices.Chunk(want, 3) {
			if err := lease.Append(f.Context(), batch...); err != nil {
				return err
			}
		}
		return nil
	}), func() {
		more, err := collect(f.b.Read(f.Context(), id, int64(len(got))))
		f.ok(err)
		got = append(got, more...)
	})
	f.same("a reader that follows the log", got, want)
}

func checkpoint(f *fixture) {
	const last = 20
	events, snapshots, lease := numbered(1, last, 0), numbered(1, last, 100000), f.lease(f.a, id)
	f.ok(lease.Append(f.Context(), events...))
	f.ok(lease.Checkpoint(f.Context(), snapshots[0], info(id, workspace, 1)))
	seen := int64(1)
	f.watch(f.background(func() error {
		for _, snapshot := range snapshots {
			if err := lease.Checkpoint(f.Context(), snapshot, info(id, workspace, 1)); err != nil {
				return err
			}
		}
		return nil
	}), func() {
		got, err := f.b.Snapshot(f.Context(), id)
		f.ok(err)
		if got.Seq < seen || got.Seq > last || !bytes.Equal(got.Data, snapshots[got.Seq-1].Data) {
			f.Fatalf("after snapshot %d, got %d: %.60q", seen, got.Seq, got.Data)
		}
		seen = got.Seq
	})
	f.wantSnapshot(id, snapshots[last-1])
	// A repair writes another snapshot with the same number.
	f.ok(lease.Checkpoint(f.Context(), record(last), info(id, workspace, 2)))
	f.ok(lease.Release())
	f.wantSnapshot(id, record(last))
	f.wantEvents(id, 0, events...)
}
