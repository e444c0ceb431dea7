package session

import (
	"log/slog"
	"sync"
	"time"
)

const (
	// queueSize is how far a reader may fall behind before it misses events.
	queueSize = 1 << 16
	// drainTimeout is how long Close waits for a slow observer.
	drainTimeout = 5 * time.Second
)

// feed hands events to readers without ever making a run wait for one.
type feed struct {
	mu      sync.Mutex
	readers map[*reader]struct{}
}

// A reader is a bounded queue of one session's events, or of all.
type reader struct {
	session string
	queue   []Event
	ready   chan struct{}
}

func (f *feed) subscribe(session string) *reader {
	r := &reader{session: session, ready: make(chan struct{}, 1)}
	f.mu.Lock()
	defer f.mu.Unlock()
	put(&f.readers, r, struct{}{})
	return r
}

func (f *feed) unsubscribe(r *reader) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.readers, r)
}

func (f *feed) publish(e Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for r := range f.readers {
		limit := queueSize
		if e.Seq == 0 {
			limit /= 2 // live text goes first
		}
		if r.session != "" && r.session != e.Session || len(r.queue) >= limit {
			continue
		}
		r.queue = append(r.queue, e)
		select {
		case r.ready <- struct{}{}:
		default:
		}
	}
}

func (f *feed) take(r *reader) []Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	events := r.queue
	r.queue = nil
	return events
}

// observe calls fn with each event, on a goroutine of its own, until stop.
func (f *feed) observe(fn func(Event), log *slog.Logger) (stop func()) {
	r, quit, done := f.subscribe(""), make(chan struct{}), make(chan struct{})
	deliver := func(e Event) {
		defer func() {
			if v := recover(); v != nil {
				log.Error("observer panicked", "panic", v)
			}
		}()
		fn(e)
	}
	go func() {
		defer close(done)
		for last := false; !last; {
			select {
			case <-r.ready:
			case <-quit:
				last = true
			}
			for _, e := range f.take(r) {
				deliver(e)
			}
		}
	}()
	return func() {
		close(quit)
		select {
		case <-done:
		case <-time.After(drainTimeout):
		}
	}
}
