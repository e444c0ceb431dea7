package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/jinn/jinn/session"
)

// lease is a token in the session's row. Every write names it, so a runner
// that has been replaced changes nothing.
type lease struct {
	*Store
	id, token string
	// held ends when the lease does.
	held    context.Context
	end     context.CancelFunc
	renewed chan struct{} // closed once renew has returned
}

// Acquire implements session.Store. A killed runner's lease ends after LeaseTime.
func (s *Store) Acquire(ctx context.Context, id string) (session.Lease, error) {
	l := &lease{Store: s, id: id, token: uuid.NewString(), renewed: make(chan struct{})}
	var taken bool
	err := s.row(ctx, id, `
		WITH taken AS (
			UPDATE jinn_sessions SET lease = $2, lease_ends = clock_timestamp() + $3
			WHERE id = $1 AND (lease IS NULL OR lease = $2 OR lease_ends < clock_timestamp()) RETURNING id)
		SELECT EXISTS (SELECT FROM taken) FROM jinn_sessions WHERE id = $1`, []any{l.token, s.leaseTime}, &taken)
	if err != nil {
		return nil, err
	}
	if !taken {
		return nil, fmt.Errorf("%w: %s is being run", session.ErrBusy, id)
	}
	l.held, l.end = context.WithCancel(context.Background())
	go l.renew()
	return l, nil
}

func (l *lease) renew() {
	defer close(l.renewed)
	for tick := time.Tick(l.leaseTime / 4); l.held.Err() == nil; {
		select {
		case <-tick:
			_ = l.update(l.held, "") // a lost lease ends held; other failures get another try
		case <-l.held.Done():
		}
	}
}

// Lost implements session.Expiring.
func (l *lease) Lost() <-chan struct{} { return l.held.Done() }

func (l *lease) lost() error {
	l.end()
	return fmt.Errorf("%w: the lease on %s has ended", session.ErrBusy, l.id)
}

// update renews the lease and makes more assignments, whose arguments start at $4.
func (l *lease) update(ctx context.Context, assignments string, args ...any) error {
	err := l.row(ctx, l.id, `UPDATE jinn_sessions SET lease_ends = clock_timestamp() + $3`+assignments+` WHERE id = $1 AND lease = $2 RETURNING true`,
		append([]any{l.token, l.leaseTime}, args...), new(bool))
	if errors.Is(err, session.ErrNotFound) {
		return l.lost()
	}
	return err
}

func (l *lease) Append(ctx context.Context, events ...session.Record) error {
	_, err := l.Seal(ctx, math.MaxInt64, events...)
	return err
}

func (l *lease) Seal(ctx context.Context, seen int64, events ...session.Record) (sealed bool, _ error) {
	var previous *int64 // with no events, any
	data := make([][]byte, len(events))
	for i, e := range events {
		if previous, data[i] = new(events[0].Seq-1), e.Data; e.Seq != events[0].Seq+int64(i) {
			return false, fmt.Errorf("event %d does not follow event %d", e.Seq, events[i-1].Seq)
		}
	}
	start := time.Now()
	err := l.retry(ctx, func(again bool) error {
		if l.held.Err() != nil {
			return l.lost()
		}
		err := l.pool.QueryRow(ctx, `
			WITH fenced AS (
				UPDATE jinn_sessions SET last_event = last_event + cardinality($5::bytea[]), lease_ends = clock_timestamp() + $3
				WHERE id = $1 AND lease = $2 AND last_event = coalesce($4, last_event) AND last_message <= $6 RETURNING id),
			added AS (
				INSERT INTO jinn_events SELECT id, $4::bigint + n, data FROM fenced, unnest($5::bytea[]) WITH ORDINALITY AS e (data, n))
			SELECT EXISTS (SELECT FROM fenced)`, l.id, l.token, l.leaseTime, previous, data, seen).Scan(&sealed)
		if err == nil && !sealed {
			sealed, err = l.explain(ctx, previous, len(events), again)
		}
		return err
	})
	// An intent is leave to start an effect, and a stall may have outlasted that.
	if err == nil && time.Since(start) > l.leaseTime/2 {
		err = l.update(ctx, "")
	}
	return sealed && err == nil, err
}

// explain finds out why nothing was written. It returns true if that is because
// an earlier try had been.
func (l *lease) explain(ctx context.Context, previous *int64, count int, again bool) (bool, error) {
	var last int64
	switch err := l.row(ctx, l.id, `SELECT last_event FROM jinn_sessions WHERE id = $1 AND lease = $2`, []any{l.token}, &last); {
	case errors.Is(err, session.ErrNotFound):
		return false, l.lost()
	case err != nil || previous == nil || last == *previous: // a message has come
		return false, err
	case again && last == *previous+int64(count):
		return true, nil
	}
	return false, fmt.Errorf("event %d does not follow event %d", *previous+1, last)
}

func (l *lease) Checkpoint(ctx context.Context, snapshot session.Record, info session.Info) error {
	if l.held.Err() != nil {
		return l.lost()
	}
	return l.update(ctx, `, snapshot_seq = $4, snapshot = $5, updated = $6, revision = $7, status = $8, reason = $9, goal_hash = $10`,
		snapshot.Seq, []byte(snapshot.Data), info.Updated, info.Revision, string(info.Status), string(info.Reason), info.GoalHash)
}

// Discarded is always 0, since a statement is never torn.
func (l *lease) Discarded() int64 { return 0 }

func (l *lease) Delete(ctx context.Context) error {
	err := l.row(ctx, l.id, `DELETE FROM jinn_sessions WHERE id = $1 AND lease = $2 RETURNING true`, []any{l.token}, new(bool))
	if errors.Is(err, session.ErrNotFound) {
		return l.lost()
	}
	return err
}

// Release waits for the database no longer than the lease would last anyway.
func (l *lease) Release() error {
	l.end()
	<-l.renewed
	ctx, cancel := context.WithTimeout(context.Background(), l.leaseTime)
	defer cancel()
	return l.retry(ctx, func(bool) error {
		_, err := l.pool.Exec(ctx, `UPDATE jinn_sessions SET lease = NULL WHERE id = $1 AND lease = $2`, l.id, l.token)
		return err
	})
}
