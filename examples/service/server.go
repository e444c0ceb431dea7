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

	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

// maxBody leaves room for the page's 20 MB of attachments, in base64.
const maxBody = 32 << 20

// policy lets the page run only its own scripts and reach only this service. The
// one way for a string to become markup is the policy in page/markdown.js.
const policy = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types markdown"

// exchange is an authenticated request, with its session if the path names one.
type exchange struct {
	*http.Request
	in      input
	w       http.ResponseWriter
	tenant  *tenant
	session *session.Session
}

func (l *lab) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			x := &exchange{Request: r, w: w, tenant: l.tenantOf(r)}
			err := x.read()
			if err == nil {
				err = handle(x)
			}
			if err != nil {
				x.fail(err)
			}
		})
	}
	page, _ := fs.Sub(embedded, "page")
	mux.Handle("GET /", http.FileServerFS(page))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// tenantOf returns the tenant whose token the request has, or nil.
func (l *lab) tenantOf(r *http.Request) *tenant {
	sent := []byte(r.Header.Get("Authorization"))
	for _, t := range l.tenants {
		if subtle.ConstantTimeCompare(sent, []byte("Bearer "+t.token)) == 1 {
			return t
		}
	}
	return nil
}

// read decodes the body and opens the session.
func (x *exchange) read() error {
	if x.tenant == nil {
		return &problem{http.StatusUnauthorized, "unauthorized", "Open the link that the service printed. It has your token."}
	}
	err := json.NewDecoder(http.MaxBytesReader(x.w, x.Body, maxBody)).Decode(&x.in)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &problem{http.StatusRequestEntityTooLarge, session.ErrInvalidRequest, "That is too much to send at once. Attach up to 20 MB."}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return badRequest("The request is not the JSON that this service takes. Reload the page.")
	}
	id := x.PathValue("id")
	if id == "" {
		return nil
	}
	x.session, err = x.tenant.Session(x.Context(), id) // another tenant's is not found
	return err
}

// number reads a count or a position from the request. An empty text is 0.
func number(text string) (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, badRequest("A number in the request is malformed. Reload the page.")
	}
	return n, nil
}

func (x *exchange) reply(body any) error {
	x.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(x.w).Encode(body) // the client may have gone
	return nil
}

// A problem is a failure in words for the person at the page.
type problem struct {
	Status int            `json:"-"`
	Reason session.Reason `json:"reason"`
	Text   string         `json:"result"`
}

func (p *problem) Error() string { return p.Text }

func badRequest(text string) *problem {
	return &problem{http.StatusBadRequest, session.ErrInvalidRequest, text}
}

func (x *exchange) fail(err error) {
	p := x.explain(err)
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(p.Status)
	_ = x.reply(p)
}

// explain words an error for a person. What only the operator can mend goes to
// the log instead, since it may name the server's own files.
func (x *exchange) explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if file, ok := errors.AsType[*session.AttachmentError](err); ok {
		return badRequest(explainFile(file))
	}
	refusal, ok := errors.AsType[*session.Error](err)
	if !ok {
		refusal = &session.Error{Reason: session.ErrInternal}
	}
	switch refusal.Reason {
	case session.ErrInvalidRequest:
		if errors.Is(err, tools.ErrClosed) {
			return &problem{http.StatusServiceUnavailable, session.ErrStorage, "The service is stopping. Try again in a moment."}
		}
		return badRequest("That was not accepted: " + refusal.Message + ".")
	case session.ErrNotFound:
		return &problem{http.StatusNotFound, refusal.Reason, "There is no such session or file in this lab. Pick a session from the list."}
	case session.ErrBusy:
		return &problem{http.StatusConflict, refusal.Reason, "The assistant is working on this session. Pause it, or wait until it is done."}
	case session.ErrConflict:
		return &problem{http.StatusConflict, refusal.Reason, "Someone else has just changed these files, so nothing was rewound. Look at the changes again."}
	}
	if x.Context().Err() == nil { // else the client has merely gone
		x.tenant.log.Error("request failed", "path", x.URL.Path, "error", err)
	}
	return &problem{http.StatusInternalServerError, refusal.Reason, "Something went wrong in the service. Try again, or ask its operator to look at the log."}
}

func explainFile(e *session.AttachmentError) string {
	name := fmt.Sprintf("“%.100s”", e.Name)
	switch e.Fault {
	case session.TooManyAttachments:
		return "That is too many files for one message. Send them a few at a time."
	case session.AttachmentTooLarge:
		return name + " is too large. Attach a smaller file."
	case session.AttachmentSecret:
		return name + " is named like a file of passwords or keys, so nothing was sent. Remove it, or rename it if it has none."
	case session.AttachmentBadPicture:
		return name + " could not be opened as a picture. It may be damaged or too large. Remove it, or attach another copy."
	}
	return name + " could not be attached. Remove it, or rename it and attach it again."
}
