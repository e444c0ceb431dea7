package session_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/filestore"
)

// A haltingStore lets so many writes through. Every later one calls halt first.
type haltingStore struct {
	*filestore.Store
	writes int
	halt   func()
	leases []session.Lease
}

func (s *haltingStore) write() {
	s.writes--
	if s.writes < 0 {
		s.halt()
	}
}

func (s *haltingStore) Create(ctx context.Context, info session.Info) error {
	s.write()
	return s.Store.Create(ctx, info)
}

func (s *haltingStore) PutBlob(ctx context.Context, id string, content io.Reader) (string, error) {
	s.write()
	return s.Store.PutBlob(ctx, id, content)
}

func (s *haltingStore) Acquire(ctx context.Context, id string) (session.Lease, error) {
	s.write()
	lease, err := s.Store.Acquire(ctx, id)
	if err != nil {
		return nil, err
	}
	s.leases = append(s.leases, lease)
	return haltingLease{lease, s}, nil
}

type haltingLease struct {
	session.Lease
	store *haltingStore
}

// Append writes the events one by one, since a crash may keep any prefix of them.
func (l haltingLease) Append(ctx context.Context, events ...session.Record) error {
	for _, e := range events {
		l.store.write()
		if err := l.Lease.Append(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (l haltingLease) Checkpoint(ctx context.Context, snapshot session.Record, info session.Info) error {
	l.store.write()
	return l.Lease.Checkpoint(ctx, snapshot, info)
}

func (l haltingLease) Delete(ctx context.Context) error {
	l.store.write()
	return l.Lease.Delete(ctx)
}

// killFork forks "s" as "f", and dies before the write that follows so many. It
// calls meanwhile just before that, and reports whether the fork lived to its end.
func (h *host) killFork(writes int, meanwhile func()) (ended bool) {
	store := &haltingStore{Store: filestore.New(h.state), writes: writes}
	defer store.Close()
	original := h.session(jinn.WithStore(store))
	stopped, die := make(chan struct{}, 1), make(chan struct{})
	store.halt = func() {
		stopped <- struct{}{}
		<-die
		runtime.Goexit()
	}
	done := make(chan error, 1)
	go func() {
		defer close(done)
		_, err := original.Fork(h.t.Context(), session.ForkRequest{ID: "f"})
		done <- err
	}()
	select {
	case err := <-done:
		h.check(err)
		return true
	case <-stopped:
	}
	meanwhile()
	store.halt = runtime.Goexit
	close(die)
	h.check(<-done)
	for _, lease := range store.leases { // as the kernel would
		h.check(lease.Release())
	}
	return false
}

// hasFork checks that "f" is whole or absent for every reader, and says which.
func (h *host) hasFork() bool {
	h.t.Helper()
	rt := h.runtime()
	fork, err := rt.Session(h.t.Context(), "f")
	exists := err == nil
	if exists && len(eventsOf[*session.Forked](h, fork)) != 1 || !exists && !errors.Is(err, session.ErrNotFound) {
		h.t.Fatalf("the fork is partial, or gave %v", err)
	}
	var ids []string
	for filter := (session.Filter{Limit: 1}); ; {
		page, err := rt.FindSessions(h.t.Context(), filter)
		h.check(err)
		for _, listing := range page.Sessions {
			ids = append(ids, listing.ID)
		}
		if page.Next == "" {
			break
		}
		filter.Cursor = page.Next
	}
	if slices.Contains(ids, "f") != exists || !slices.Contains(ids, "s") || !slices.Contains(ids, "older") {
		h.t.Errorf("the fork exists: %t; the list has %q", exists, ids)
	}
	for wakeup, err := range rt.Wakeups(h.t.Context()) {
		h.t.Errorf("%+v is due, %v", wakeup, err)
	}
	return exists
}

func TestAKilledForkIsWholeOrAbsent(t *testing.T) {
	ctx := t.Context()
	for name, afterwards := range map[string]func(*host) error{
		"fork again": func(h *host) error {
			_, err := h.session().Fork(ctx, session.ForkRequest{ID: "f"})
			return err
		},
		"take the id": func(h *host) error {
			_, err := h.runtime().NewSessionWithID(ctx, "f")
			return err
		},
		"prune": func(*host) error { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			rt := h.runtime()
			_, err := rt.NewSessionWithID(ctx, "older")
			h.check(err)
			h.complete(script(say("Fine.")), session.Request{Text: "Go.", Attachments: []session.Attachment{{Name: "a.txt", Data: []byte("heron")}}})
			const never = 1 << 62
			prune := func() {
				_, err := rt.PruneSessions(ctx, never)
				h.check(err)
			}

			for writes, ended := 0, false; !ended; writes++ {
				ended = h.killFork(writes, func() { h.hasFork() })
				isWhole := h.hasFork()
				if ended && !isWhole {
					t.Fatal("the fork is absent")
				}
				if !isWhole {
					h.check(afterwards(h))
				}
				prune()
				fork, err := rt.Session(ctx, "f")
				if isWhole || name != "prune" {
					h.check(err)
					h.check(fork.Delete(ctx))
				}
				left, err := os.ReadDir(filepath.Join(h.state, "sessions"))
				if len(left) != 2 {
					t.Fatalf("after %d writes the store has %v, %v", writes, left, err)
				}
			}
		})
	}
}

func TestAForkUnderWayIsLeftAlone(t *testing.T) {
	h := newHost(t)
	h.complete(script(say("Fine.")), text("Go."))
	h.check(h.session().Queue(t.Context(), session.Message{Text: "This keeps it from being pruned."}))
	const untilCreated = 3
	store := &haltingStore{Store: filestore.New(h.state), writes: untilCreated}
	defer store.Close()
	store.halt = func() {
		store.halt = func() {}
		_, err := h.runtime().PruneSessions(t.Context(), 0)
		h.check(err)
		_, createErr := h.runtime().NewSessionWithID(t.Context(), "f")
		_, forkErr := h.session().Fork(t.Context(), session.ForkRequest{ID: "f"})
		if !errors.Is(createErr, session.ErrExists) || !errors.Is(forkErr, session.ErrExists) {
			t.Errorf("taking its id gave %v and %v", createErr, forkErr)
		}
	}
	fork, err := h.session(jinn.WithStore(store)).Fork(t.Context(), session.ForkRequest{ID: "f"})
	h.check(err)
	if len(eventsOf[*session.Forked](h, fork)) != 1 {
		t.Error("the fork is partial")
	}
}
