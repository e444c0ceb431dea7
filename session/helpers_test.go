package session_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

var (
	say    = providertest.Say
	call   = providertest.Call
	script = providertest.New
)

func shell(command string) providertest.Step {
	return call("run_shell", tools.RunShellArgs{Command: command})
}

func write(path, content string) providertest.Step {
	return call("write_file", tools.WriteFileArgs{Path: path, Content: content})
}

func edit(path, old, replacement string) providertest.Step {
	return call("edit_file", tools.EditFileArgs{Path: path, OldText: old, NewText: replacement})
}

func read(path string) providertest.Step { return call("read_file", tools.ReadFileArgs{Path: path}) }

// host is a workspace and a state folder, on which Runtimes come and go as
// they would across restarts. Its one session is called "s".
type host struct {
	t          testing.TB
	dir, state string
	options    []jinn.Option
}

func newHost(t testing.TB, options ...jinn.Option) *host {
	return &host{t: t, dir: t.TempDir(), state: t.TempDir(), options: options}
}

func (h *host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) runtime(options ...jinn.Option) *jinn.Runtime {
	h.t.Helper()
	rt, err := jinn.New(append(append([]jinn.Option{jinn.WithWorkspace(h.dir), jinn.WithStateDir(h.state)}, h.options...), options...)...)
	h.check(err)
	h.t.Cleanup(func() { _ = rt.Close() })
	return rt
}

// session opens "s" on a new Runtime, and creates it the first time.
func (h *host) session(options ...jinn.Option) *session.Session {
	h.t.Helper()
	rt := h.runtime(options...)
	s, err := rt.Session(h.t.Context(), "s")
	if errors.Is(err, session.ErrNotFound) {
		s, err = rt.NewSessionWithID(h.t.Context(), "s")
	}
	h.check(err)
	return s
}

// run resumes the session, and checks that it ends for the given reason and
// that every part of the outcome agrees on that.
func (h *host) run(want session.Reason, model provider.Provider, req session.Request, options ...jinn.Option) session.Result {
	h.t.Helper()
	out, err := h.session(append([]jinn.Option{jinn.WithProvider(model)}, options...)...).Resume(h.t.Context(), req)
	completed := want == session.ReasonCompleted
	if out.Reason != want || out.OK != completed || (err == nil) != completed || !completed && (!errors.Is(err, want) || out.Stopped == out.Failed) {
		h.t.Fatalf("got %+v, %v; want %s", out, err, want)
	}
	return out
}

func (h *host) complete(model provider.Provider, req session.Request, options ...jinn.Option) session.Result {
	h.t.Helper()
	return h.run(session.ReasonCompleted, model, req, options...)
}

func text(s string) session.Request { return session.Request{Text: s} }

func (h *host) report() session.Report {
	h.t.Helper()
	r, err := h.session().Report(h.t.Context())
	h.check(err)
	return r
}

func (h *host) put(rel, content string) {
	h.t.Helper()
	path := filepath.Join(h.dir, rel)
	h.check(os.MkdirAll(filepath.Dir(path), 0o755))
	h.check(os.WriteFile(path, []byte(content), 0o644))
}

// get returns a workspace file's content, or "" if there is none.
func (h *host) get(rel string) string {
	data, _ := os.ReadFile(filepath.Join(h.dir, rel))
	return string(data)
}

func (h *host) stored(name string) string { return filepath.Join(h.state, "sessions", "s", name) }

// transcript is all the text of the model's last request.
func transcript(model *providertest.Script) string {
	requests := model.Requests()
	return requestText(&requests[len(requests)-1])
}

func requestText(req *provider.Request) string {
	var b strings.Builder
	for _, m := range req.Messages {
		b.WriteString(m.Text + "\n")
	}
	return b.String()
}

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%.3000q lacks %q", got, part)
		}
	}
}
