package runner

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/evidence"
	"github.com/jinn/jinn/session/internal/fail"
	"github.com/jinn/jinn/tools"
)

// changes copies into the log what the workspace's history has found, as far as
// the evidence needs it. The history itself keeps all of it.
type changes struct{ *env }

// owner is whose changes count as the session's.
func (c *changes) owner() string { return c.request.lineage.owner }

// look has the history look at the workspace, and records what it finds.
func (c *changes) look(ctx context.Context) error {
	if _, err := c.Tools.History().Sync(ctx); err != nil {
		return errHistory(err)
	}
	_, err := c.record(ctx, noPath, nil)
	return err
}

func noPath(string) bool    { return false }
func everyPath(string) bool { return true }

// record logs what the history has noted since the ledger last read it, and
// returns how far that is. The session's own changes are its work, except for the
// byproducts of tests and builds. Those that a file tool's result lists already
// are left out.
func (c *changes) record(ctx context.Context, isByproduct func(path string) bool, listed []tools.Change) (tools.Mark, error) {
	ledger := &c.state().Task.Ledger
	found, mark, err := c.Tools.History().Since(ctx, c.owner(), ledger.Mark)
	if err != nil || mark == ledger.Mark {
		return 0, errHistory(err)
	}
	inResult := map[string]bool{}
	for _, change := range listed {
		inResult[change.Path] = true
	}
	byAuthor := map[event.Author][]tools.FileChange{}
	for _, f := range found {
		by := event.ByAgent
		switch {
		case f.By == tools.Other:
			by = event.ByOutside
		case f.By == tools.Uncertain:
			by = event.ByUnknown
		case inResult[f.Path]:
			continue
		case isByproduct(f.Path):
			by = event.ByCheck
		}
		byAuthor[by] = append(byAuthor[by], f)
	}
	for _, by := range []event.Author{event.ByOutside, event.ByUnknown, event.ByAgent, event.ByCheck} {
		if theirs := byAuthor[by]; len(theirs) > 0 {
			c.journal.Record(filesChanged(ledger, by, theirs, mark))
		}
	}
	return mark, nil
}

// filesChanged lists the files that the ledger follows, and then as many others
// as it has room for, source before ignored files.
func filesChanged(ledger *evidence.Ledger, by event.Author, found []tools.FileChange, mark tools.Mark) *event.FilesChanged {
	e := &event.FilesChanged{By: by, Mark: mark}
	e.Idle = by != event.ByAgent && !slices.ContainsFunc(found, mayAffectTests)
	room := 0
	if by == event.ByAgent || by == event.ByUnknown {
		room = evidence.MaxCommandFiles - len(ledger.Files)
	}
	for _, ignored := range []bool{false, true} {
		for _, f := range found {
			_, followed := ledger.Files[f.Path]
			switch {
			case f.Ignored != ignored:
			case followed:
				e.Changes = append(e.Changes, fileChange(f))
			case room > 0:
				e.Changes = append(e.Changes, fileChange(f))
				room--
			default:
				e.More++
			}
		}
	}
	return e
}

func fileChange(f tools.FileChange) event.FileChange {
	return event.FileChange{Path: f.Path, Before: f.Before, After: f.After, ModeChanged: f.ModeChanged}
}

// mayAffectTests ignores log files. A host or a server that logs into the
// workspace would otherwise make every test result stale.
func mayAffectTests(f tools.FileChange) bool {
	return path.Ext(f.Path) != ".log" && path.Ext(f.Path) != ".out"
}

// since returns the changes after a mark that are, or may be, the session's.
func (c *changes) since(ctx context.Context, mark tools.Mark) ([]tools.FileChange, error) {
	found, err := c.Tools.History().Changes(ctx, c.owner(), mark, 0)
	return slices.DeleteFunc(found, func(f tools.FileChange) bool { return f.By == tools.Other }), errHistory(err)
}

// content returns the bytes that a change names: nil for no file, and not ok if
// they were not kept.
func (c *changes) content(ctx context.Context, sum string) (data []byte, ok bool) {
	if sum == "" {
		return nil, true
	}
	data, err := c.Tools.History().Content(ctx, sum)
	return append([]byte{}, data...), err == nil
}

// errHistory gives a failure of the workspace's history its reason.
func errHistory(err error) error {
	if err == nil || errors.Is(err, tools.ErrCanceled) {
		return err
	}
	return fail.Errorf(event.ErrStorage, "cannot keep the workspace's history: %w", err)
}
