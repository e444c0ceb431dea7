package history

import (
	"context"
	"sync"
)

// A turn is a caller's wish for a look, and for something to be done right after.
type turn struct {
	then func() error
	// settle lets either a look serve the turn or its caller give it up, not both.
	settle sync.Once
	err    error
	// dismiss ends the caller's wait for a look of its own.
	dismiss context.CancelFunc
}

// turns are those that wait for the next look.
type turns struct {
	mu      sync.Mutex
	waiting []*turn
}

func (q *turns) add(t *turn) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, t)
}

func (q *turns) take() []*turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.waiting
	q.waiting = nil
	return taken
}

// afterLook has the workspace looked at, and runs then while it is still held
// still. One look serves all who were waiting when it began, so that a thousand
// sessions do not queue for a thousand looks.
func (s *Store) afterLook(ctx context.Context, then func() error) error {
	ctx, dismiss := context.WithCancel(ctx)
	defer dismiss()
	own := &turn{then: then, dismiss: dismiss}
	s.turns.add(own)
	err := s.write(ctx, func() error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// own is missing from these if a look that took it has failed.
		waiting := append(s.turns.take(), own)
		err := s.look(ctx)
		if err != nil {
			return err
		}
		for _, t := range waiting {
			t.settle.Do(func() { t.err = s.stateError(t.then()) })
			t.dismiss()
		}
		return nil
	})
	own.settle.Do(func() { own.err = err })
	return own.err
}
