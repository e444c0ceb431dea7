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
	_, err := c.record(ctx, event.ByAgent, nil)
	return err
}

// record logs what the history has noted since the ledger last read it, and
// returns how far that is. The session's own changes are put down to by, except
// for those that a file tool's result lists already.
func (c *changes) record(ctx context.Context, by event.Author, listed []tools.Change) (tools.Mark, error) {
	ledger := &c.state().Task.Ledger
	found, mark, err := c.Tools.History().Since(ctx, c.owner(), ledger.Mark)
	if err != nil || mark == ledger.Mark {
		return 0, errHistory(err)
	}
	inResult := map[string]bool{}
	for _, change := range listed {
		inResult[change.Path] = true
	}
	authors := map[tools.Author]event.Author{tools.Owner: by, tools.Other: event.ByOutside, tools.Uncertain: event.ByUnknown}
	for _, who := range []tools.Author{tools.Other, tools.Uncertain, tools.Owner} {
		theirs := slices.DeleteFunc(slices.Clone(found), func(f tools.FileChange) bool {
			return f.By != who || who == tools.Owner && inResult[f.Path]
		})
		if len(theirs) > 0 {
			c.journal.Record(filesChanged(ledger, authors[who], theirs, mark))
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
