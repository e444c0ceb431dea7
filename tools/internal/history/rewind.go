package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/fileid"
	"github.com/jinn/jinn/tools/internal/txn"
)

// Plan looks at the workspace and works out how to take back the changes of span.
// overrule, if not nil, says whether to discard someone's later change of a path.
func (s *Store) Plan(ctx context.Context, span Span, overrule func(path string, now State) bool) (*Plan, error) {
	if overrule == nil {
		overrule = func(string, State) bool { return false }
	}
	plan := &Plan{}
	m, err := s.readManifest()
	if m.Version == 0 || err != nil {
		return plan, s.stateError(err)
	}
	err = s.write(ctx, func() error {
		err := s.look(ctx)
		if err == nil {
			err = s.contents.refresh()
		}
		if err != nil {
			return err
		}
		runs, err := s.runs(ctx, span)
		if err != nil {
			return err
		}
		if len(runs) > largeChange {
			s.dropListings()
		}
		plan = s.newPlan(runs, overrule)
		return nil
	})
	return plan, err
}

// Refusal returns the error for a plan that has conflicts, or nil.
func (p *Plan) Refusal(suggestion string) error {
	const named = 20
	if len(p.Conflicts) == 0 {
		return nil
	}
	var names []string
	for _, c := range p.Conflicts[:min(len(p.Conflicts), named)] {
		names = append(names, c.Name())
	}
	if more := len(p.Conflicts) - named; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fault.New(fault.StaleFile, suggestion, "no file was changed, since that would discard someone else's changes of: %s", strings.Join(names, ", "))
}

// CarryOut applies a plan that has no conflicts as one transaction, which the
// history records as the changes of call. tx was begun before the plan was made.
// It empties plan.Reversals, so that a large change is not in memory twice.
func (s *Store) CarryOut(tx *txn.Tx, plan *Plan, call Call) error {
	if len(plan.Reversals) == 0 {
		return nil
	}
	if len(plan.Reversals) > largeChange {
		s.mu.Lock()
		s.index = nil // it is loaded again once the plan has gone
		s.mu.Unlock()
	}
	swap := &txn.Swap{ID: call.ID, Steps: make([]txn.Step, len(plan.Reversals))}
	swap.Note = func(w io.Writer) error {
		err := plan.writeRecords(w, call)
		plan.Reversals = nil // the journal has them now
		return err
	}
	sums := make([]*Sum, len(plan.Reversals))
	for i, r := range plan.Reversals {
		step := txn.Step{
			Path:    r.Path,
			Remove:  r.Before.Exists() && r.replaces(),
			Expect:  txn.Expectation{EmptyFolder: r.Before.Kind == Folder, File: r.Before.IsFile(), Size: r.size, Modified: r.modified},
			Put:     r.put,
			Mode:    r.After.Mode,
			SetMode: r.After.Kind == File || r.After.Kind == Folder,
		}
		switch r.put {
		case txn.PutMoved:
			step.From = int(r.donor.step)
		case txn.PutFile, txn.PutLink:
			sums[i] = new(r.After.Sum)
		}
		swap.Steps[i] = step
	}
	return tx.Swap(swap, func(i int, w io.Writer) error {
		err := s.contents.copyTo(w, *sums[i])
		if errors.Is(err, errNotKept) {
			return fault.New(fault.IO, "leave that file out, and restore it from version control", "no file was changed: the kept content of %s is damaged", swap.Steps[i].Path)
		}
		return err
	})
}

// writeRecords writes the frames that the log is to get once p is carried out.
func (p *Plan) writeRecords(w io.Writer, call Call) error {
	var e encoder
	for batch := range slices.Chunk(p.Reversals, recordChanges) {
		e.start()
		e.record(&Record{Cause: Restore, Owners: ownersOf(call.Owner), Call: call.ID, Tool: call.Tool})
		for _, r := range batch {
			e.change(loggedChange{Change: r.Change})
		}
		_, err := w.Write(e.frame())
		if err != nil {
			return err
		}
	}
	return nil
}

// swapped records a plan that has been carried out, from what writeRecords wrote.
func (s *Store) swapped(note *io.SectionReader) error {
	return s.writeStill(func() error {
		var frame []byte
		for left := note.Size(); left > 0; left -= int64(len(frame)) {
			var err error
			frame, err = readFrame(note, frame, left)
			payload, ok := cutFrame(frame)
			if err != nil || !ok {
				return errDamaged
			}
			r, err := decodeRecord(payload)
			if err != nil {
				return err
			}
			s.identifyAll(r.Changes)
			err = s.report(*r, r.Changes)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// identifyAll notes the inodes of restored files, by which a look traces moves.
func (s *Store) identifyAll(changes []loggedChange) {
	for i, c := range changes {
		if !c.After.IsFile() {
			continue
		}
		info, err := s.ws.Root.Lstat(c.Path)
		if err == nil {
			changes[i].id = storedID(fileid.Of(info))
		}
	}
}

// Bytes returns the content of a state, if it is kept.
func (s *Store) Bytes(state State) ([]byte, bool) {
	if !state.hasContent() {
		return nil, false
	}
	data, err := s.contents.read(state.Sum)
	return data, err == nil
}
