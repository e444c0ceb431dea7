// Package journal makes a session's events durable: it loads the state, appends
// under a lease, takes snapshots, and feeds those who watch.
//
// An event is folded into the state only as a reader of the log will see it.
// That is why a snapshot with the log's tail always equals a full replay, and
// why an observer never sees more than the log holds.
package journal

import (
	"context"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/session/internal/lists"
	"github.com/jinn/jinn/session/internal/state"
)

const (
	// checkpointAfter is the least that the log grows between two snapshots
	// of a run. Larger snapshots wait longer, so their cost per step is flat.
	checkpointAfter = 1 << 20
	// writeTimeout bounds a write that goes on after its run was cancelled.
	writeTimeout = time.Minute
)

// A Lease is the right to write one session. Package session has the contract.
type Lease interface {
	Append(ctx context.Context, events ...event.Record) error
	Seal(ctx context.Context, seen int64, events ...event.Record) (sealed bool, err error)
	// Save replaces the snapshot, and what listings show of s.
	Save(ctx context.Context, snapshot event.Record, s *state.State) error
	Discarded() int64
	Release() error
}

// A Journal is a leased session: its state, and the events not yet durable.
// One goroutine uses it at a time.
type Journal struct {
	archive *Archive
	id      string
	lease   Lease
	// origin is the context that events carry to observers.
	origin context.Context

	state *state.State
	// events and records are the same events, folded but not yet durable.
	events  []event.Event
	records []event.Record
	// leads has, by number, the live event that goes out just before one of them.
	leads map[int64]event.Payload
	// broken is the first failed write. Nothing is written or started after it.
	broken error

	// grown is what has been logged since the last snapshot, in bytes.
	grown, snapshotSize int
}

// ID returns the session's id.
func (j *Journal) ID() string { return j.id }

// State returns the fold of all that has been recorded. It must not be written.
//
//go:noinline
func (j *Journal) State() *state.State { return j.state }

// Err returns the first failure to write, if there has been one.
func (j *Journal) Err() error { return j.broken }

// Break ends all writing, as if a write had failed with err. The next run
// recovers from where the log ends, as it does after a crash.
func (j *Journal) Break(err error) {
	if j.broken == nil {
		j.broken = err
	}
}

// Record folds events now, and leaves them for the next Commit to make durable.
func (j *Journal) Record(events ...event.Payload) {
	for _, data := range events {
		e, record, err := j.encode(data)
		if err != nil {
			j.Break(err)
			return
		}
		j.fold(e, record)
	}
}

func (j *Journal) fold(e event.Event, record event.Record) {
	lead := j.state.Step(e)
	if lead != nil {
		lists.Put(&j.leads, e.Seq, lead)
	}
	j.events = append(j.events, e)
	j.records = append(j.records, record)
}

// encode returns the next event, exactly as a reader of the log will see it.
func (j *Journal) encode(data event.Payload) (event.Event, event.Record, error) {
	data, err := j.withoutPictures(data)
	if err != nil {
		return event.Event{}, event.Record{}, err
	}
	record, err := event.Encode(event.Event{Seq: j.state.Seq + 1, Time: time.Now().UTC(), Data: data})
	if err != nil {
		return event.Event{}, record, fail.Errorf(event.ErrInternal, "cannot encode a %s event: %w", data.Type(), err)
	}
	record.Data = j.archive.Secrets.JSON(record.Data)
	e, err := event.Decode(j.id, record)
	return e, record, err
}

// Commit records events, and makes all that is recorded durable. It goes on
// when ctx has ended: a result must never be lost to a cancellation.
func (j *Journal) Commit(ctx context.Context, events ...event.Payload) error {
	j.Record(events...)
	if j.broken != nil || len(j.records) == 0 {
		return j.broken
	}
	ctx, cancel := Detach(ctx)
	defer cancel()
	if err := j.lease.Append(ctx, j.records...); err != nil {
		j.Break(fail.Store(err))
		return j.broken
	}
	j.written(ctx)
	return nil
}

// CommitIfQuiet commits an event unless a new message is in the inbox.
func (j *Journal) CommitIfQuiet(ctx context.Context, data event.Payload) error {
	if err := j.Commit(ctx); err != nil {
		return err
	}
	e, record, err := j.encode(data)
	if err != nil {
		return err
	}
	ctx, cancel := Detach(ctx)
	defer cancel()
	sealed, err := j.lease.Seal(ctx, j.state.Inbox.Seen, record)
	if err != nil {
		j.Break(fail.Store(err))
		return j.broken
	}
	if sealed {
		j.fold(e, record)
		j.written(ctx)
	}
	return nil
}

// Detach returns a context for work that has to end properly after ctx has ended.
func Detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
}

// written announces the events that have just become durable.
func (j *Journal) written(ctx context.Context) {
	listed := false
	for i, e := range j.events {
		j.grown += len(j.records[i].Data)
		switch e.Data.(type) {
		case *event.Requested, *event.Stopped, *event.ApprovalDecided, *event.Rewound, *event.Forked:
			listed = true // listings show the status, and whether the session can go on
		}
	}
	if listed || j.grown > max(checkpointAfter, j.snapshotSize) {
		// The log is the truth, so a failed snapshot only costs time later.
		if err := j.checkpoint(ctx); err != nil {
			j.archive.Log.WarnContext(ctx, "cannot save a snapshot", "session", j.id, "error", err)
		}
	}
	for _, e := range j.events {
		e.Parent = j.state.Parent
		if lead := j.leads[e.Seq]; lead != nil {
			live := event.Event{Session: j.id, Parent: e.Parent, Time: e.Time, Data: lead}
			j.archive.Feed.publish(Item{Event: live.WithContext(j.origin), Follows: e.Seq - 1})
		}
		j.archive.Feed.publish(Item{Event: e.WithContext(j.origin)})
	}
	clear(j.leads)
	j.events = j.events[:0]
	j.records = j.records[:0]
}

func (j *Journal) checkpoint(ctx context.Context) error {
	data, err := provider.Marshal(j.state)
	if err != nil {
		return err
	}
	j.grown = 0
	j.snapshotSize = len(data)
	return fail.Store(j.lease.Save(ctx, event.Record{Seq: j.state.Seq, Data: data}, j.state))
}

// Announce sends a live event, which is not logged.
func (j *Journal) Announce(data event.Payload) {
	if !j.archive.Feed.watched() {
		return
	}
	e, err := j.archive.Secrets.event(event.Event{Session: j.id, Time: time.Now().UTC(), Data: data})
	if err == nil {
		e.Parent = j.state.Parent
		j.archive.Feed.publish(Item{Event: e.WithContext(j.origin), Follows: j.state.Seq - int64(len(j.events))})
	}
}

// Release ends the lease.
func (j *Journal) Release() {
	if err := j.lease.Release(); err != nil {
		j.archive.Log.Warn("cannot release the session", "session", j.id, "error", err)
	}
}
