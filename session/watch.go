package session

import (
	"context"
	"iter"
	"time"
)

// pollInterval is how often Watch looks for what other processes have logged.
const pollInterval = 250 * time.Millisecond

// Watch yields the events numbered above after, and then each new one, until
// ctx ends or the Runtime closes. No logged event is missed or repeated, however
// slow the reader, and a reader never holds up a run. Live events come only
// from runs on the same Runtime, and only while the reader keeps up.
func (s *Session) Watch(ctx context.Context, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		reader := s.m.feed.subscribe(s.id)
		defer s.m.feed.unsubscribe(reader)
		poll := time.NewTicker(pollInterval)
		defer poll.Stop()
		for last, behind := after, true; ; {
			for _, e := range s.m.feed.take(reader) {
				switch {
				case e.Seq == 0 && e.follows == last, e.Seq == last+1:
					if last = max(last, e.Seq); !yield(e, nil) {
						return
					}
				case e.Seq > last:
					behind = true
				}
			}
			if behind {
				for e, err := range s.Events(ctx, last) {
					if last = e.Seq; ctx.Err() != nil || !yield(e, err) || err != nil {
						return
					}
				}
			}
			select {
			case <-reader.ready:
				behind = false
			case <-poll.C:
				behind = true
			case <-ctx.Done():
				return
			case <-s.m.life.Done():
				return
			}
		}
	}
}
