package main

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/jinn/jinn/session"
)

// input is the body of every POST; each uses the fields that it needs.
type input struct {
	Text        string `json:"text"`
	Check       string `json:"check"`
	AfterFinish bool   `json:"afterFinish"`
	Cancel      bool   `json:"cancel"`
	Call        string `json:"call"`
	Allow       bool   `json:"allow"`
}

// exchange is an authenticated request, with its session if the path names one.
type exchange struct {
	*http.Request
	input
	w       http.ResponseWriter
	tenant  *tenant
	session *session.Session
}

func (l *lab) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*exchange) error{
		"GET /api/sessions":               list,
		"POST /api/sessions":              start,
		"GET /api/sessions/{id}":          show,
		"GET /api/sessions/{id}/events":   stream,
		"POST /api/sessions/{id}/resume":  resume,
		"POST /api/sessions/{id}/queue":   queue,
		"POST /api/sessions/{id}/approve": approve,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { l.serve(&exchange{Request: r, w: w}, handle) })
	}
	page, _ := fs.Sub(embedded, "page")
	mux.Handle("GET /", http.FileServerFS(page))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

func (l *lab) serve(x *exchange, handle func(*exchange) error) {
	for _, t := range l.tenants {
		if subtle.ConstantTimeCompare([]byte(x.Header.Get("Authorization")), []byte("Bearer "+t.token)) == 1 {
			x.tenant = t
		}
	}
	if x.tenant == nil {
		x.reply(http.StatusUnauthorized, session.Result{Failed: true, Reason: "unauthorized", Text: "Open the link that the service printed; it has your token."})
		return
	}
	err := json.NewDecoder(http.MaxBytesReader(x.w, x.Body, 1<<20)).Decode(&x.input)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if id := x.PathValue("id"); err == nil && id != "" {
		x.session, err = x.tenant.Session(x.Context(), id) // another tenant's is not found
	}
	if err == nil {
		err = handle(x)
	}
	if err != nil {
		refusal := session.Refusal(x.PathValue("id"), err)
		statuses := map[session.Reason]int{session.ErrInvalidRequest: http.StatusBadRequest, session.ErrNotFound: http.StatusNotFound, session.ErrBusy: http.StatusConflict}
		x.reply(cmp.Or(statuses[refusal.Reason], http.StatusInternalServerError), refusal)
	}
}

func (x *exchange) reply(status int, body any) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_ = json.NewEncoder(x.w).Encode(body) // the client may have gone
}

func list(x *exchange) error {
	reports := []session.Report{}
	for info, err := range x.tenant.Sessions(x.Context()) {
		var s *session.Session
		var r session.Report
		if err == nil {
			s, err = x.tenant.Session(x.Context(), info.ID)
		}
		if err == nil {
			r, err = s.Report(x.Context())
		}
		if err != nil {
			x.tenant.log.Warn("cannot list a session", "error", err)
		} else if reports = append(reports, r); len(reports) == 50 {
			break
		}
	}
	x.reply(http.StatusOK, struct {
		Tenant   string           `json:"tenant"`
		Sessions []session.Report `json:"sessions"`
	}{x.tenant.name, reports})
	return nil
}

func show(x *exchange) error {
	report, err := x.session.Report(x.Context())
	if err == nil {
		x.reply(http.StatusOK, report)
	}
	return err
}

func start(x *exchange) (err error) {
	if strings.TrimSpace(x.Text) == "" {
		return errors.New("say what to do, in text")
	}
	if x.session, err = x.tenant.NewSession(x.Context()); err != nil {
		return err
	}
	return resume(x)
}

func resume(x *exchange) error {
	req := session.Request{Text: x.Text}
	if strings.TrimSpace(x.Check) != "" {
		req.Require = []session.Check{session.CommandPasses(x.Check)}
	}
	if err := launch(x.Context(), x.session, req); err != nil {
		return err
	}
	return show(x)
}

func queue(x *exchange) error {
	if err := x.session.Queue(x.Context(), session.Message{Text: x.Text, AfterFinish: x.AfterFinish, Cancel: x.input.Cancel}); err != nil {
		return err
	}
	// A runner reads the inbox by itself. Without one, the message needs a run.
	if report, err := x.session.Report(x.Context()); err == nil && report.Status != session.Active && !x.input.Cancel {
		if err := launch(x.Context(), x.session, session.Request{}); err != nil && !errors.Is(err, session.ErrBusy) {
			return err
		}
	}
	return show(x)
}

func approve(x *exchange) error {
	answer := x.session.Deny
	if x.Allow {
		answer = x.session.Approve
	}
	if err := answer(x.Context(), x.Call); err != nil {
		return err
	}
	x.input = input{}
	return resume(x)
}

// stream sends server-sent events. Logged ones have their number as id, so a
// client that comes back with Last-Event-ID misses none.
func stream(x *exchange) error {
	after, err := strconv.ParseInt(cmp.Or(x.Header.Get("Last-Event-ID"), "0"), 10, 64)
	if err != nil || after < 0 {
		return errors.New("the Last-Event-ID must be the number of an event")
	}
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("Cache-Control", "no-store")
	control := http.NewResponseController(x.w)
	_ = control.Flush()
	for e, err := range x.session.Watch(x.Context(), after) {
		if err != nil {
			x.tenant.log.Warn("cannot watch a session", "error", err)
			break
		}
		if e.Seq > 0 {
			fmt.Fprintf(x.w, "id: %d\n", e.Seq)
		}
		data, _ := json.Marshal(e) // as the log has it, on one line
		if fmt.Fprintf(x.w, "data: %s\n\n", data); control.Flush() != nil {
			break
		}
	}
	return nil
}
