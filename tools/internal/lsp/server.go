package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// startGrace is how long a new server has to announce that it is loading.
const startGrace = 200 * time.Millisecond

const capabilities = `{
	"general": {"positionEncodings": ["utf-16"]},
	"window": {"workDoneProgress": true},
	"experimental": {"serverStatusNotification": true},
	"workspace": {"configuration": true, "workspaceFolders": true, "workspaceEdit": {"documentChanges": true},
		"didChangeWatchedFiles": {"dynamicRegistration": true}},
	"textDocument": {
		"hover": {"contentFormat": ["plaintext", "markdown"]},
		"documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
		"publishDiagnostics": {"versionSupport": true, "relatedInformation": true},
		"diagnostic": {}, "definition": {}, "references": {}, "rename": {}}}`

// A server is one running language server. It serves one query at a time.
type server struct {
	project
	*conn
	ws      *workspace.Workspace
	process *sandbox.Process
	pipes   []*os.File
	stderr  chan string

	offers gjson.Result // its capabilities
	warm   bool
	hung   bool
	files  map[string]stamp
	docs   map[string]*document
	unread []string // documents that it may not have parsed yet
	// clock is the last version given out, and edited its value at the last change.
	clock, edited int
	// checked is the value of edited at the last compiler run, plus one.
	checked int
	partial bool // some files that it needs are not open

	news chan struct{}
	lock sync.Mutex // guards state
	state
}

// state is what the server has told unasked.
type state struct {
	loading bool
	tasks   map[string]bool
	// began counts the times that loading began, and checks the ended compiler runs.
	began, checks int
	trouble       string
	pushed        map[string]push
}

func (p *Pool) start(ctx context.Context, at project) (*server, error) {
	s := &server{
		project: at, ws: p.ws, docs: map[string]*document{}, news: make(chan struct{}, 1), stderr: make(chan string, 1),
		state: state{loading: at.lang.reportsStatus, tasks: map[string]bool{}, pushed: map[string]push{}},
	}
	// Before the server reads anything, so that no change falls between the two.
	var err error
	if s.files, err = s.scan(ctx); err != nil {
		return nil, err
	}
	var env []string
	if at.lang.cargo && !p.box.Network {
		env = []string{"CARGO_NET_OFFLINE=true"} // or it spends seconds on retries
	}
	inR, inW, err1 := os.Pipe()
	outR, outW, err2 := os.Pipe()
	errR, errW, err3 := os.Pipe()
	s.pipes = []*os.File{inW, outR, errR}
	if err = fault.FS("a pipe", errors.Join(err1, err2, err3)); err == nil {
		s.process, err = p.box.Start(ctx, sandbox.Spec{
			Script: cmp.Or(at.lang.script, `exec "$@"`), Args: at.lang.command, Dir: p.ws.Abs(at.root),
			Stdin: inR, Stdout: outW, Stderr: errW, Env: env, ReadOnly: true,
		})
	}
	if closeAll(inR, outW, errW); err != nil {
		closeAll(s.pipes...)
		return nil, err
	}
	go func() { s.stderr <- tail(errR) }()
	s.conn = dial(outR, inW, s.handle)
	if err := s.initialize(ctx); err != nil {
		if s.stop(); errors.Is(err, errGone) {
			err = s.obituary()
		}
		return nil, err
	}
	return s, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

func tail(r io.Reader) string {
	var kept []byte
	for chunk := make([]byte, 4096); ; {
		n, err := r.Read(chunk)
		kept = append(kept, chunk[:n]...)
		if kept = kept[max(0, len(kept)-1000):]; err != nil {
			return strings.TrimSpace(strings.ToValidUTF8(string(kept), ""))
		}
	}
}

func (s *server) initialize(ctx context.Context) error {
	dir := s.ws.Abs(s.root)
	result, err := s.call(ctx, "initialize", object{
		// No process id: the server may be in a namespace where ours means nothing.
		"processId": nil, "clientInfo": object{"name": "jinn"}, "capabilities": json.RawMessage(capabilities),
		"rootUri": toURI(dir), "workspaceFolders": []object{{"uri": toURI(dir), "name": filepath.Base(dir)}},
		"initializationOptions": json.RawMessage(s.options()),
	})
	if err != nil {
		return err
	}
	s.offers = gjson.GetBytes(result, "capabilities")
	if s.notify("initialized", object{}); s.lang.config != "" {
		s.notify("workspace/didChangeConfiguration", object{"settings": json.RawMessage(s.lang.config)})
	}
	return nil
}

func (s *server) options() string {
	if s.lang.headers == nil {
		return cmp.Or(s.lang.options, "{}")
	}
	for rel := range s.files {
		if s.lang.ids[extension(rel)] == "cpp" {
			return "{}"
		}
	}
	// Left to guess, clangd reads a header as C++, whose functions are not those of the C files.
	return `{"fallbackFlags":["-xc"]}`
}

// stop skips the protocol's shutdown, since a server here has nothing to save.
func (s *server) stop() {
	s.process.Stop()
	s.process.Sweep()
	select { // for its last words
	case text := <-s.stderr:
		s.stderr <- text
	case <-time.After(time.Second):
	}
	closeAll(s.pipes...)
}

// obituary says why a stopped server ended.
func (s *server) obituary() error {
	if s.process.Status() == 127 {
		return fault.New(fault.Unavailable, "install it with: "+s.lang.install, "%s is not installed, or not on the PATH", s.lang.name())
	}
	var words string
	select {
	case words = <-s.stderr:
	default:
	}
	return fault.New(fault.Unavailable, "ask again, or install it anew with: "+s.lang.install, "%s ended with status %d: %s", s.lang.name(), s.process.Status(), words)
}

func (s *server) handle(m message) (any, *refusal) {
	s.lock.Lock()
	defer s.lock.Unlock()
	defer signal(s.news)
	p := gjson.ParseBytes(m.Params)
	switch m.Method {
	case "window/workDoneProgress/create":
		s.progress(p.Get("token").String(), "begin")
	case "$/progress":
		s.progress(p.Get("token").String(), p.Get("value.kind").Str)
	case "experimental/serverStatus":
		if s.loading, s.trouble = !p.Get("quiescent").Bool(), ""; s.loading {
			s.began++
		}
		if p.Get("health").Str != "ok" {
			s.trouble = troubleIn(p.Get("message").Str)
		}
	case "language/status":
		s.loading = s.loading && p.Get("type").Str != "ServiceReady"
	case "textDocument/publishDiagnostics":
		s.pushed[fromURI(p.Get("uri").Str)] = push{items: p.Get("diagnostics"), version: p.Get("version"), at: time.Now()}
	case "workspace/configuration":
		values := []any{}
		for _, item := range p.Get("items").Array() {
			values = append(values, gjson.Get(s.lang.config, item.Get("section").Str).Value())
		}
		return values, nil
	case "workspace/workspaceFolders":
		return []object{{"uri": toURI(s.ws.Abs(s.root)), "name": s.root}}, nil
	case "client/registerCapability", "client/unregisterCapability", "window/showMessageRequest", "workspace/diagnostic/refresh":
	default: // workspace/applyEdit among them
		return nil, &refusal{Code: methodNotFound, Message: "not supported"}
	}
	return nil, nil
}

// troubleIn shortens rust-analyzer's warnings. Offline it always lacks the
// standard library's own dependencies, which a project cannot name anyway.
func troubleIn(status string) string {
	var kept []string
	harmless := false
	for part := range strings.SplitSeq(status, "\n\n") {
		part = oneLine(part)
		harmless = strings.HasPrefix(part, "Failed to read Cargo metadata with dependencies for sysroot") || harmless && strings.HasPrefix(part, "Caused by:")
		if !harmless && part != "" {
			kept = append(kept, part)
		}
	}
	return fmt.Sprintf("%.400s", strings.Join(kept, " "))
}

func (s *state) progress(token, kind string) {
	switch kind {
	case "begin":
		s.tasks[token] = true
		s.began++
	case "end":
		if delete(s.tasks, token); strings.Contains(token, "/flycheck") {
			s.checks++
		}
	}
}

func (s *state) ready() bool { return !s.loading && len(s.tasks) == 0 }

func (s *server) loaded() bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.ready()
}

// await returns once met, which is called under the lock, is true.
func (s *server) await(ctx context.Context, met func() bool) error {
	tick := time.NewTicker(20 * time.Millisecond) // some conditions are about time
	defer tick.Stop()
	for {
		s.lock.Lock()
		ok := met()
		s.lock.Unlock()
		if ok {
			return nil
		}
		select {
		case <-s.news:
		case <-tick.C:
		case <-s.done:
			return errGone
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ask returns an answer that the server gave while it was not loading.
func (s *server) ask(ctx context.Context, method string, params object) (gjson.Result, error) {
	for try := 0; ; try++ {
		var began int
		after := time.Now().Add(time.Duration(min(try, 10)) * 10 * time.Millisecond)
		if err := s.await(ctx, func() bool { began = s.began; return s.ready() && !time.Now().Before(after) }); err != nil {
			return gjson.Result{}, err
		}
		result, err := s.call(ctx, method, params)
		s.lock.Lock()
		// pylsp reports progress on the request itself, so once is enough for
		// work that has ended by the time of the answer.
		disturbed := s.began != began && (try == 0 || !s.ready())
		s.lock.Unlock()
		if !disturbed && !refusedWith(err, contentModified) && !refusedWith(err, serverCancelled) {
			return gjson.ParseBytes(result), err
		}
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
