package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// checkpointAfter is the least that the log grows between two snapshots
	// of a run. Larger snapshots wait longer, so their cost per step is flat.
	checkpointAfter = 1 << 20
	// writeTimeout bounds a write that goes on after its run was cancelled.
	writeTimeout = time.Minute
)

// journal is a leased session: its state, and the events not yet durable.
type journal struct {
	*Manager
	id    string
	lease Lease
	// origin is the context that events carry to observers.
	origin context.Context

	// mu guards the fields below while calls run concurrently.
	mu      sync.Mutex
	state   *state
	events  []Event
	records []Record
	// broken is the first failed write. Nothing is written or started after it.
	broken error

	grown, snapshotSize int
}

// open takes the lease first, so that the state cannot be stale.
func (m *Manager) open(ctx context.Context, id string) (*journal, error) {
	lease, err := m.store.Acquire(ctx, id)
	if err != nil {
		return nil, storeError(err)
	}
	j := &journal{Manager: m, id: id, lease: lease, origin: context.WithoutCancel(ctx)}
	if j.state, err = m.load(ctx, id); err != nil {
		return nil, errors.Join(err, lease.Release())
	}
	if n := lease.Discarded(); n > 0 {
		m.log.WarnContext(ctx, "cut a torn event from the log", "session", id, "bytes", n)
		j.record(&Repaired{Bytes: n})
	}
	return j, nil
}

// load folds the log's tail onto the snapshot.
func (m *Manager) load(ctx context.Context, id string) (*state, error) {
	snapshot, err := m.store.Snapshot(ctx, id)
	if err != nil {
		return nil, storeError(err)
	}
	s := &state{}
	if snapshot.Seq > 0 {
		err := json.Unmarshal(snapshot.Data, s)
		if s.Version > formatVersion {
			return nil, errorf(ErrTooNew, "session %s has format %d; this version reads up to %d", id, s.Version, formatVersion)
		}
		if err != nil || s.Seq != snapshot.Seq {
			return nil, errorf(ErrCorrupt, "session %s: the snapshot is malformed", id)
		}
	}
	return s, m.replay(ctx, id, s, 0)
}

// replay folds the events after s into it, up to the event last if not 0.
func (m *Manager) replay(ctx context.Context, id string, s *state, last int64) error {
	// Reading starts one early, to see that the log still reaches the snapshot.
	reached := s.Seq == 0
	for e, err := range m.events(ctx, id, max(0, s.Seq-1)) {
		if err != nil {
			return err
		}
		if reached = true; e.Seq > s.Seq {
			s.fold(e)
		}
		if e.Seq == last {
			break
		}
	}
	if !reached {
		return errorf(ErrCorrupt, "session %s: the log ends before event %d, which the snapshot has", id, s.Seq)
	}
	return nil
}

// record folds an event now, and leaves it for the next commit to make durable.
func (j *journal) record(data Payload) {
	e, record, err := j.encode(data)
	if err != nil {
		j.broken = errorf(ErrInternal, "cannot encode a %s event: %w", data.Type(), err)
		return
	}
	j.state.fold(e)
	j.events, j.records = append(j.events, e), append(j.records, record)
}

// encode returns the event exactly as a reader of the log will see it: with no
// secret, NUL or invalid UTF-8, any of which could poison every later request.
func (j *journal) encode(data Payload) (Event, Record, error) {
	e := Event{Session: j.id, Seq: j.state.Seq + 1, Time: time.Now().UTC(), Data: data}
	record, err := encodeEvent(e)
	if err != nil {
		return e, record, err
	}
	if !slices.ContainsFunc(j.scrub.triggers, func(t []byte) bool { return bytes.Contains(record.Data, t) }) {
		return e, record, nil
	}
	record.Data = json.RawMessage(j.scrub.Replace(string(record.Data)))
	e, err = decodeEvent(j.id, record)
	return e, record, err
}

// A scrubber cleans JSON text that has one of its triggers.
type scrubber struct {
	*strings.Replacer
	triggers [][]byte
}

// newScrubber passes over placeholders such as "none", which are not secrets.
func newScrubber(secrets []string) scrubber {
	pairs, triggers := []string{`\\`, `\\`, `\u0000`, `\u2400`}, [][]byte{[]byte(`\u0000`), []byte(`\ufffd`)}
	for _, secret := range secrets {
		if quoted, _ := marshal(secret); len(secret) >= 8 {
			escaped := quoted[1 : len(quoted)-1]
			pairs, triggers = append(pairs, string(escaped), "[redacted]"), append(triggers, escaped)
		}
	}
	return scrubber{strings.NewReplacer(pairs...), triggers}
}

// commit records events, and makes all that is recorded durable. It goes on
// when ctx has ended: a result must never be lost to a cancellation.
func (j *journal) commit(ctx context.Context, events ...Payload) error {
	for _, data := range events {
		j.record(data)
	}
	if j.broken != nil || len(j.records) == 0 {
		return j.broken
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	if j.broken = storeError(j.lease.Append(ctx, j.records...)); j.broken == nil {
		j.written(ctx)
	}
	return j.broken
}

// commitIfQuiet commits an event unless a new message is in the inbox.
func (j *journal) commitIfQuiet(ctx context.Context, data Payload) (committed bool, _ error) {
	if err := j.commit(ctx); err != nil {
		return false, err
	}
	e, record, err := j.encode(data)
	if err != nil {
		return false, err
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	committed, err = j.lease.Seal(ctx, j.state.InboxSeen, record)
	if j.broken = storeError(err); committed {
		j.state.fold(e)
		j.events, j.records = append(j.events, e), append(j.records, record)
		j.written(ctx)
	}
	return committed, j.broken
}

func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
}

// written announces the events that have just become durable.
func (j *journal) written(ctx context.Context) {
	due := false
	for i, e := range j.events {
		j.grown += len(j.records[i].Data)
		switch e.Data.(type) {
		case *Requested, *Stopped: // listings show the status
			due = true
		}
	}
	if due || j.grown > max(checkpointAfter, j.snapshotSize) {
		// The log is the truth, so a failed snapshot only costs time later.
		if err := j.checkpoint(ctx); err != nil {
			j.log.WarnContext(ctx, "cannot save a snapshot", "session", j.id, "error", err)
		}
	}
	for _, e := range j.events {
		e.ctx = j.origin
		j.feed.publish(e)
	}
	j.events, j.records = j.events[:0], j.records[:0]
}

func (j *journal) checkpoint(ctx context.Context) error {
	data, err := marshal(j.state)
	if err != nil {
		return err
	}
	j.grown, j.snapshotSize = 0, len(data)
	return storeError(j.lease.Checkpoint(ctx, Record{Seq: j.state.Seq, Data: data}, j.state.info(j.id)))
}

// announce sends a live event, which is not logged.
func (j *journal) announce(data Payload) {
	j.feed.publish(Event{Session: j.id, Time: time.Now().UTC(), Data: data, follows: j.state.Seq, ctx: j.origin})
}

// scrubText returns text as the log would hold it.
func (m *Manager) scrubText(text string) string {
	quoted, _ := marshal(text)
	_ = json.Unmarshal([]byte(m.scrub.Replace(string(quoted))), &text) // still a JSON string
	return text
}
