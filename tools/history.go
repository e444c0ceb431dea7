package tools

import (
	"context"
	"os"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/history"
	"github.com/jinn/jinn/tools/internal/txn"
)

// Own makes the calls under ctx, nested ones too, belong to owner. The
// workspace's [History] then records what they change, commands included. A
// session does this with its id; a host with its own loop may use any name.
func Own(ctx context.Context, owner string) context.Context { return txn.Own(ctx, owner) }

// A History knows what a workspace held and who changed it. It is safe for
// concurrent use, also from inside a hook, and processes that share a state
// folder share it. Its errors are of type [*Error].
type History struct{ d *Dispatcher }

// History returns the workspace's history. It costs nothing until a call under
// [Own] changes something.
func (d *Dispatcher) History() *History { return &History{d} }

// A Mark is a position in a [History]. Marks only grow, and 0 is the start.
type Mark int64

// An Author is who made a change, from one owner's point of view.
type Author string

// The authors.
const (
	// Owner is a file tool of the owner, or its command while no other ran.
	Owner Author = "owner"
	// Other is another owner, the host, or a person.
	Other Author = "other"
	// Uncertain may be either: commands overlapped, only the owner's job was
	// running, or the host died during the owner's command.
	Uncertain Author = "uncertain"
)

var authors = [...]Author{history.ByOwner: Owner, history.ByOther: Other, history.ByUncertain: Uncertain}

// A FileChange is what one author did to one path, all steps taken together.
type FileChange struct {
	// Path is relative to the workspace. A folder's ends in a slash.
	Path string `json:"path"`
	// Before and After are the SHA-256 of the content in hex, or "" for no file.
	// For a link, a folder, or a file that is known only by its identity, they
	// are some other text that changes when it does.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// ModeChanged is set if the path has other permissions than it had.
	ModeChanged bool   `json:"modeChanged,omitempty"`
	By          Author `json:"by"`
	// ByCommand is set if a command, a job or a host's tool had a part in it.
	ByCommand bool `json:"byCommand,omitempty"`
	// Ignored is set if git ignores the path, or it is or lies in a dependency
	// folder. A path that was not ignored when it was first seen never is.
	Ignored bool `json:"ignored,omitempty"`
}

func fileChangeOf(n *history.Net) FileChange {
	return FileChange{
		Path:        n.Name(),
		Before:      n.Before.Label(),
		After:       n.After.Label(),
		ModeChanged: n.Before.Kind == n.After.Kind && n.Before.Mode != n.After.Mode,
		By:          authors[n.By],
		ByCommand:   n.ByCommand,
		Ignored:     n.Ignored,
	}
}

// inHistory runs fn as the dispatcher runs a call: after any change that a crash
// interrupted is settled, with Close waiting for it, and with a code for its error.
func inHistory[T any](ctx context.Context, h *History, fn func(context.Context, *history.Store) (T, error)) (T, error) {
	var none T
	ctx, leave, err := h.d.enter(ctx)
	if err != nil {
		return none, coded(err)
	}
	defer leave()
	err = h.d.files.Recover(ctx)
	if err != nil {
		return none, coded(err)
	}
	value, err := fn(ctx, h.d.history)
	if err != nil {
		return value, coded(err)
	}
	return value, nil
}

// Mark returns the present position. It does not look at the workspace, and
// starts no history where there is none.
func (h *History) Mark(ctx context.Context) (Mark, error) {
	return inHistory(ctx, h, func(_ context.Context, s *history.Store) (Mark, error) {
		position, err := s.Mark()
		return Mark(position), err
	})
}

// Sync looks at the workspace, records what has changed since the last look,
// and returns the position after that. It costs one stat for each file.
func (h *History) Sync(ctx context.Context) (Mark, error) {
	return inHistory(ctx, h, func(ctx context.Context, s *history.Store) (Mark, error) {
		position, err := s.Sync(ctx)
		return Mark(position), err
	})
}

// Changes returns all that was recorded between two marks, sorted by path. An
// until of 0 is now. A path that several authors changed appears once for each.
// Caches are left out, and so is a new or removed folder that has files to show
// for it.
//
// Changes does not look at the workspace. Someone else's change is recorded
// when a look finds it, which may be long after it was made.
func (h *History) Changes(ctx context.Context, owner string, after, until Mark) ([]FileChange, error) {
	return inHistory(ctx, h, func(ctx context.Context, s *history.Store) ([]FileChange, error) {
		nets, err := s.Changes(ctx, owner, int64(after), int64(until))
		return fileChangesOf(nets), err
	})
}

// Since is [History.Changes] up to now, for a caller that follows the history:
// it also returns where to go on from. That is cheaper than a [History.Mark] for
// each call, but no start for a [History.Checkout].
func (h *History) Since(ctx context.Context, owner string, after Mark) (changes []FileChange, next Mark, err error) {
	next, err = inHistory(ctx, h, func(ctx context.Context, s *history.Store) (Mark, error) {
		nets, end, err := s.Since(ctx, owner, int64(after))
		changes = fileChangesOf(nets)
		return Mark(end), err
	})
	return changes, next, err
}

func fileChangesOf(nets []*history.Net) []FileChange {
	if len(nets) == 0 {
		return nil
	}
	changes := make([]FileChange, len(nets))
	for i, n := range nets {
		changes[i] = fileChangeOf(n)
		nets[i] = nil // so that a large list is not in memory twice
	}
	return changes
}

// Content returns the bytes that a [FileChange] names. It fails with
// [ErrNotFound] if they were never kept, or have expired.
func (h *History) Content(ctx context.Context, sum string) ([]byte, error) {
	return inHistory(ctx, h, func(_ context.Context, s *history.Store) ([]byte, error) { return s.Content(sum) })
}

// Made reports whether owner created the file at path, and nobody else has
// changed it since, as far as the last look shows. Moving a file, or removing
// it and putting one in its place, does not count as creating it.
func (h *History) Made(ctx context.Context, owner, path string) (bool, error) {
	return inHistory(ctx, h, func(_ context.Context, s *history.Store) (bool, error) { return s.Made(owner, path) })
}

// Checkout makes a scratch copy of the workspace as it was at a mark, without
// secrets, caches or git's data. Dependency folders and unchanged large files
// are links into the workspace, so run commands there under a read-only [Policy].
//
// dir is directly inside the sandbox's temp folder, which a command may see
// under another path: it finds the copy at $TMPDIR/ and the base name of dir.
// Call remove when done with it.
func (h *History) Checkout(ctx context.Context, at Mark) (dir string, remove func(), err error) {
	remove = func() {}
	dir, err = inHistory(ctx, h, func(ctx context.Context, s *history.Store) (string, error) {
		temp, err := h.d.box.Temp()
		if err != nil {
			return "", err
		}
		dir, err := os.MkdirTemp(temp, "checkout-")
		if err != nil {
			return "", fault.FS("the temp folder", err)
		}
		remove = func() { _ = os.RemoveAll(dir) } // Close removes whatever this cannot
		return dir, s.Checkout(ctx, int64(at), dir)
	})
	if err != nil {
		remove()
		return "", func() {}, err
	}
	return dir, remove, nil
}
