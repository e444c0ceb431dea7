package storetest

import (
	"errors"
	"fmt"
	"time"

	"github.com/jinn/jinn/session"
)

func inbox(f *fixture) {
	want := numbered(1, 3, 0)
	want[2].Data = want[1].Data // equal messages are still two
	f.wantInbox(id, 5)
	f.ok(f.a.Enqueue(f.Context(), id, want[0].Data))
	f.lease(f.a, id)
	f.ok(f.b.Enqueue(f.Context(), id, want[1].Data))
	f.ok(f.a.Enqueue(f.Context(), id, want[2].Data))
	for after := range len(want) + 2 {
		f.wantInbox(id, int64(after), want[min(after, len(want)):]...)
	}
	f.wantEvents(id, 0)

	f.ok(f.a.Create(f.Context(), info("second", workspace, 1)))
	f.ok(f.a.Enqueue(f.Context(), "second", record(1).Data))
	f.wantInbox("second", 0, record(1))
	f.wantInbox(id, 0, want...)
}

func concurrentEnqueue(f *fixture) {
	const each = 12
	var got []session.Record
	f.watch(f.background(func() error {
		return errors.Join(f.race(func(i int, store session.Store) (err error) {
			for n := 0; n < each && err == nil; n++ {
				err = store.Enqueue(f.Context(), id, fmt.Appendf(nil, "[%d,%d]", i, n))
			}
			return err
		})...)
	}), func() {
		more, err := f.b.Inbox(f.Context(), id, int64(len(got)))
		f.ok(err)
		for _, m := range more {
			if got = append(got, m); m.Seq != int64(len(got)) {
				f.Fatalf("message %d became visible in place of %d", m.Seq, len(got))
			}
		}
	})
	var next [racers]int
	for _, m := range got {
		var i, n int
		if _, err := fmt.Sscanf(string(m.Data), "[%d,%d]", &i, &n); err != nil || i < 0 || i >= racers || n != next[i] {
			f.Fatalf("message %d is %q, out of its sender's order", m.Seq, m.Data)
		}
		next[i]++
	}
	if len(got) != racers*each {
		f.Fatalf("got %d messages, want %d", len(got), racers*each)
	}
	f.wantInbox(id, 0, got...)
}

func seal(f *fixture) {
	lease := f.lease(f.a, id)
	try := func(seen int64, want bool, events ...session.Record) {
		f.Helper()
		if got, err := lease.Seal(f.Context(), seen, events...); got != want || err != nil {
			f.Fatalf("Seal, having seen %d: got %v, %v; want %v", seen, got, err, want)
		}
	}
	try(0, true, record(1))
	f.ok(f.b.Enqueue(f.Context(), id, record(1).Data))
	f.ok(f.b.Enqueue(f.Context(), id, record(2).Data))
	try(0, false, record(2), record(3))
	try(1, false, record(2), record(3))
	f.wantEvents(id, 0, record(1))
	try(2, true, record(2), record(3))
	f.ok(lease.Append(f.Context(), record(4)))
	if sealed, err := lease.Seal(f.Context(), 2, record(6)); sealed || err == nil {
		f.Errorf("Seal with a gap: got %v, %v", sealed, err)
	}
	f.wantEvents(id, 0, numbered(1, 4, 0)...)
	f.wantInbox(id, 0, record(1), record(2))
}

// sealRace has a sender read the log once its message is in. If Seal succeeded
// it came first, so the sender must see its event; otherwise the message would
// wait for a runner that has gone.
func sealRace(f *fixture) {
	lease, last := f.lease(f.a, id), int64(0)
	for seen := range int64(100) {
		// Each side gets a range of head starts.
		lead := time.Duration(seen%20-10) * 100 * time.Microsecond
		var visible []session.Record
		sent := f.background(func() (err error) {
			time.Sleep(lead)
			if err = f.b.Enqueue(f.Context(), id, record(seen+1).Data); err == nil {
				visible, err = collect(f.b.Read(f.Context(), id, last))
			}
			return err
		})
		time.Sleep(-lead)
		sealed, err := lease.Seal(f.Context(), seen, record(last+1))
		f.ok(errors.Join(err, <-sent))
		if sealed != (len(visible) == 1) {
			f.Fatalf("Seal returned %v, but a sender saw %d new events after its Enqueue", sealed, len(visible))
		}
		if sealed {
			last++
		}
	}
	f.wantEvents(id, 0, numbered(1, last, 0)...)
}
