package main

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/filestore"
	"github.com/jinn/jinn/tools"
)

//go:embed page lab
var embedded embed.FS

type lab struct {
	store   *filestore.Store
	tenants []*tenant
}

type tenant struct {
	*jinn.Runtime
	name, token string
	log         *slog.Logger
}

func openLab(data string, names []string, chain demo.Chain, log *slog.Logger) (*lab, error) {
	data, err := filepath.Abs(data)
	if err != nil {
		return nil, err
	}
	l := &lab{store: filestore.New(data)}
	for _, name := range names {
		t := &tenant{name: name, log: log.With("tenant", name)}
		dir := filepath.Join(data, "tenants", name)
		if err = t.settle(dir); err == nil {
			t.Runtime, err = jinn.New(append(chain.Options(),
				jinn.WithWorkspace(filepath.Join(dir, "work")), jinn.WithStore(l.store), jinn.WithLogger(t.log),
				// These two keep memory, undo history, files and builds apart.
				jinn.WithStateDir(filepath.Join(dir, "state")), jinn.WithSandbox(tools.Sandbox{Hidden: []string{data}, PrivateCaches: true}),
				jinn.WithApprover(func(context.Context, tools.Call) tools.Decision { return tools.Ask }),
				jinn.WithInstructions("You are a laboratory's assistant. Never change the raw measurements in data/."))...)
		}
		if err != nil {
			return nil, errors.Join(err, l.close())
		}
		l.tenants = append(l.tenants, t)
		t.pickUp()
	}
	return l, nil
}

// settle gives a new tenant a sample workspace and a token.
func (t *tenant) settle(dir string) error {
	if !session.ValidID(t.name) {
		return fmt.Errorf("invalid tenant name %q; use letters, digits and dashes", t.name)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, "work")); errors.Is(err, fs.ErrNotExist) {
		sample, _ := fs.Sub(embedded, "lab")
		if err := os.CopyFS(filepath.Join(dir, "work"), sample); err != nil {
			return err
		}
	}
	token, _ := os.ReadFile(filepath.Join(dir, "token"))
	if t.token = strings.TrimSpace(string(token)); t.token != "" {
		return nil
	}
	t.token = rand.Text()
	return os.WriteFile(filepath.Join(dir, "token"), []byte(t.token), 0o600)
}

// pickUp resumes the sessions that a shutdown or a crash interrupted.
func (t *tenant) pickUp() {
	ctx := context.Background()
	for info, err := range t.Sessions(ctx) {
		if err == nil && (info.Status == session.Active || info.Reason == session.ErrInterrupted) {
			var s *session.Session
			if s, err = t.Session(ctx, info.ID); err == nil {
				err = launch(ctx, s, session.Request{})
			}
		}
		if err != nil {
			t.log.Warn("cannot pick up a session", "session", info.ID, "error", err)
		}
	}
}

// launch runs a session in the background. It returns once the request is
// durable, or with the reason why it was refused.
func launch(ctx context.Context, s *session.Session, req session.Request) error {
	before, err := s.Report(ctx)
	if err != nil {
		return err
	}
	req.ID = rand.Text() // another caller's request may be taken first
	waiting, ended := context.WithCancelCause(ctx)
	defer ended(nil)
	go func() {
		_, err := s.Resume(context.WithoutCancel(ctx), req) // the Runtime's Close ends it
		ended(err)
	}()
	for e, err := range s.Watch(waiting, before.Seq) {
		if taken, ok := e.Data.(*session.Requested); ok && taken.RequestID == req.ID || err != nil {
			return err
		}
	}
	<-waiting.Done() // a shutdown ends the watch first
	if refusal, ok := errors.AsType[*session.Error](context.Cause(waiting)); ok && slices.Contains(refusals, refusal.Reason) {
		return refusal
	}
	return ctx.Err()
}

// refusals are the reasons that mean that a request never ran.
var refusals = []session.Reason{session.ErrInvalidRequest, session.ErrBusy, session.ErrNotFound, session.ErrCorrupt, session.ErrTooNew, session.ErrStorage}

func (l *lab) close() (err error) {
	for _, t := range l.tenants {
		err = errors.Join(err, t.Close())
	}
	return errors.Join(err, l.store.Close())
}
