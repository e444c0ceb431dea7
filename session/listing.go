package session

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"iter"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jinn/jinn/session/internal/fail"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000

	// maxMetaText is the limit on a title, and on a label's key or value.
	maxMetaText = 4 << 10
	maxLabels   = 100
)

// SetMeta replaces the session's title and labels. It works from any process,
// whether or not the session is running, and does not move it in listings.
// [Session.Report] has the present ones.
func (s *Session) SetMeta(ctx context.Context, meta Meta) error {
	if !validMetaText(meta.Title) || !validLabels(meta.Labels) {
		return errInvalidMeta
	}
	if _, err := s.m.stat(ctx, s.id); err != nil {
		return err
	}
	// A title is often the start of a request, which may have a key in it.
	meta.Title = s.m.archive.Secrets.Text(meta.Title)
	return fail.Store(s.m.store.SetMeta(ctx, s.id, meta))
}

var errInvalidMeta = invalid("a title, and a label's key and value, are UTF-8 with no NUL, of up to %d bytes; a key is not empty; and there are up to %d labels", maxMetaText, maxLabels)

func validMetaText(text string) bool {
	return len(text) <= maxMetaText && utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}

func validLabels(labels map[string]string) bool {
	for key, value := range labels {
		if key == "" || !validMetaText(key) || !validMetaText(value) {
			return false
		}
	}
	return len(labels) <= maxLabels
}

// A Filter asks for one page of sessions. A session must meet every field that
// is set.
type Filter struct {
	Status Status
	// Labels must all be on the session, with these values.
	Labels map[string]string
	// Parent lists the sessions of that session's sub-agents, which are
	// otherwise left out.
	Parent string

	// Limit is the size of the page. The default is 50, and the most is 1,000.
	Limit int
	// Cursor is [Page.Next] of the page before, or empty for the first.
	Cursor string
}

// A Page is part of a list of sessions, the last updated first. No session is on
// two pages, but one that is updated between them moves to the front.
type Page struct {
	Sessions []Listing `json:"sessions"`
	// Next is the cursor of the next page, or empty if this is the last.
	Next string `json:"next,omitempty"`
}

// Find returns a page of the workspace's sessions. If some sessions cannot be
// read, it returns the others along with the error.
func (m *Manager) Find(ctx context.Context, f Filter) (Page, error) {
	q, err := f.query()
	if err != nil {
		return Page{}, err
	}
	page := Page{Sessions: []Listing{}}
	size := q.Limit
	q.Limit++ // one more tells whether there is a next page
	var failure error
	for listing, err := range m.find(ctx, q) {
		switch {
		case err != nil:
			failure = cmp.Or(failure, err)
		case len(page.Sessions) < size:
			page.Sessions = append(page.Sessions, listing)
		default:
			page.Next = cursorOf(page.Sessions[size-1].Position())
		}
	}
	return page, failure
}

func (f Filter) query() (Query, error) {
	switch f.Status {
	case "", Active, Completed, Paused, Failed:
	default:
		return Query{}, invalid("unknown status %.80q; use active, completed, paused or failed", f.Status)
	}
	switch {
	case f.Limit < 0 || f.Limit > maxPageSize:
		return Query{}, invalid("a page has up to %d sessions; use zero for the default", maxPageSize)
	case f.Parent != "" && !ValidID(f.Parent):
		return Query{}, invalid("invalid session id %.140q", f.Parent)
	case !validLabels(f.Labels):
		return Query{}, errInvalidMeta
	}
	after, err := positionOf(f.Cursor)
	return Query{Status: f.Status, Labels: f.Labels, Parent: f.Parent, After: after, Limit: cmp.Or(f.Limit, defaultPageSize)}, err
}

func cursorOf(p Position) string {
	return base64.RawURLEncoding.EncodeToString([]byte(p.Updated.UTC().Format(time.RFC3339Nano) + " " + p.ID))
}

func positionOf(cursor string) (Position, error) {
	if cursor == "" {
		return Position{}, nil
	}
	text, decodeErr := base64.RawURLEncoding.DecodeString(cursor)
	at, id, _ := strings.Cut(string(text), " ")
	updated, parseErr := time.Parse(time.RFC3339Nano, at)
	if errors.Join(decodeErr, parseErr) != nil || !ValidID(id) {
		return Position{}, invalid("invalid cursor %.80q; pass the Next of a page, or none", cursor)
	}
	return Position{Updated: updated, ID: id}, nil
}

// List yields the workspace's sessions, the last updated first. It leaves out
// those of sub-agents.
func (m *Manager) List(ctx context.Context) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		for listing, err := range m.find(ctx, Query{}) {
			if !yield(listing.Info, err) {
				return
			}
		}
	}
}

// find runs a query on the workspace's sessions. It yields its errors last.
func (m *Manager) find(ctx context.Context, q Query) iter.Seq2[Listing, error] {
	q.Workspaces = m.tools.Names()
	return func(yield func(Listing, error) bool) {
		listings, failures := m.collectWhole(ctx, q)
		for _, listing := range listings {
			listing.Workspace = m.tools.Workspace() // the store has its lasting name
			if !yield(listing, nil) {
				return
			}
		}
		for _, err := range failures {
			if !yield(Listing{}, fail.Store(err)) {
				return
			}
		}
	}
}

// collectWhole is collect without the forks that are not whole.
func (m *Manager) collectWhole(ctx context.Context, q Query) (whole []Listing, failures []error) {
	for {
		listings, unreadable := m.collect(ctx, q)
		failures = append(failures, unreadable...)
		hidden := 0
		for _, listing := range listings {
			unfinished, err := m.isUnfinished(ctx, listing.Info)
			switch {
			case err != nil && !errors.Is(err, ErrNotFound):
				failures = append(failures, err)
				hidden++
			case err != nil || unfinished:
				hidden++
			default:
				whole = append(whole, listing)
			}
		}
		if hidden == 0 || len(listings) != q.Limit {
			return whole, failures
		}
		// The hidden ones took up places on the page.
		q.After = listings[len(listings)-1].Position()
		q.Limit = hidden
	}
}

// collect reads a list to its end, so that the Store can be used meanwhile even if
// it has only one connection.
func (m *Manager) collect(ctx context.Context, q Query) (listings []Listing, failures []error) {
	for listing, err := range m.store.Find(ctx, q) {
		if err != nil {
			failures = append(failures, err)
			continue
		}
		listings = append(listings, listing)
	}
	return listings, failures
}
