package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jinn/jinn/patch"
	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/history"
	"github.com/jinn/jinn/tools/internal/txn"
)

// undoCommand is undo's preview and restore for a command or a rewind, whose
// changes are in the workspace's history and not in a file tool's record.
func (d *Dispatcher) undoCommand(ctx context.Context, a UndoArgs, target *history.Undoable) (Result, error) {
	tx, err := d.files.Begin(ctx)
	if err != nil {
		return Result{}, err
	}
	defer tx.End()
	plan, err := d.planUndo(ctx, a, target.Call)
	if err != nil {
		return Result{}, err
	}
	refusal := plan.Refusal(overruling(plan.Conflicts))
	edits, diff := d.editsOf(plan)
	notes := notesOf(plan)
	switch {
	case a.Action == "preview":
		if refusal != nil {
			notes = append(notes, "note: "+refusal.Error())
		}
		return diffResult(joinLines("dry run: nothing was written", notes...)+"\n", diff), nil
	case refusal != nil:
		return Result{}, refusal
	case len(plan.Reversals) == 0 && len(plan.Left) > 0:
		return Result{}, fault.New(fault.NotFound, "get it from version control or a backup, or tell the user", "%s", strings.Join(notes, "; "))
	case len(plan.Reversals) == 0:
		return Result{Text: "no file needed to change"}, nil
	}
	err = d.review(ctx, edits, func() string { return diff })
	if err != nil {
		return Result{}, err
	}
	var changes []history.Change
	for _, r := range plan.Reversals {
		changes = append(changes, r.Change)
	}
	// When the host undoes an owner's call, that owner's diff should show it.
	call := authorityOf(ctx).call
	owner := cmp.Or(txn.OwnerOf(ctx), target.Owner)
	err = d.history.CarryOut(tx, plan, history.Call{ID: call.ID, Tool: call.Tool, Owner: owner})
	if err != nil {
		return Result{}, err
	}
	result := restoredResult(call.ID, changes)
	result.Text = joinLines(result.Text, notes...)
	if len(diff) <= maxMetaDiff {
		result.Meta.Diff = diff
	}
	return result, nil
}

// planUndo plans to take back a call, and checks the checksums that a names.
func (d *Dispatcher) planUndo(ctx context.Context, a UndoArgs, callID string) (*history.Plan, error) {
	checksums := map[string]string{}
	for name, sum := range a.IfChecksums {
		rel, err := d.ws.Resolve(name)
		if err != nil {
			return nil, err
		}
		checksums[rel] = normalSum(sum)
	}
	span := history.Span{Call: callID}
	if a.Path != "" {
		span.Skip = func(rel string) bool { return rel != a.Path && !strings.HasPrefix(rel, a.Path+"/") }
	}
	single := normalSum(a.IfChecksum)
	plan, err := d.history.Plan(ctx, span, func(rel string, now history.State) bool {
		// As for a file tool's change, a file that is gone has nothing to lose.
		return !now.Exists() || now.Label() == single || now.Label() == checksums[rel]
	})
	if err != nil {
		return nil, err
	}
	matched := single == "" || len(plan.Reversals) == 0
	for _, r := range plan.Reversals {
		have := r.Before.Label()
		if want := checksums[r.Path]; want != "" && want != have {
			return nil, fault.Stale(r.Path, have, want)
		}
		matched = matched || have == single
	}
	if !matched {
		return nil, fault.Stale(plan.Reversals[0].Path, plan.Reversals[0].Before.Label(), single)
	}
	return plan, nil
}

// overruling says how to restore in spite of conflicts.
func overruling(conflicts []history.Change) string {
	if len(conflicts) == 1 && conflicts[0].Before.Kind == history.File {
		return fmt.Sprintf("read it first; to discard that change too, pass if_checksum=%q", conflicts[0].Before.Label())
	}
	return "restore the other files by path; or read these, and pass if_checksums to discard those changes too"
}

func notesOf(plan *history.Plan) []string {
	var notes []string
	for _, o := range plan.Left {
		notes = append(notes, fmt.Sprintf("not restored: %s: %s", o.Path, o.Reason))
	}
	for _, r := range plan.Reversals {
		if r.Permanent {
			notes = append(notes, fmt.Sprintf("note: removing %s cannot be undone", r.Name()))
		}
	}
	if more := len(notes) - maxListedFiles; more > 0 {
		notes = append(notes[:maxListedFiles], fmt.Sprintf("and %d more notes", more))
	}
	return notes
}

// editsOf returns a plan's changes of files, for review, and their diff. A
// content that is not kept, or is past the limits of a call, is only described.
func (d *Dispatcher) editsOf(plan *history.Plan) ([]Edit, string) {
	room := min(d.limits.CallBytes, 64<<20)
	sideOf := func(rel string, state history.State) patch.File {
		f := patch.File{Path: rel, Mode: state.FileMode()}
		if !state.IsFile() {
			return f
		}
		var kept bool
		if state.Size <= room {
			f.Data, kept = d.history.Bytes(state)
			room -= state.Size
		}
		if !kept {
			f.Data = fmt.Appendf(nil, "[%d bytes, not shown: %s]\n", state.Size, state.Label())
		}
		return f
	}
	var edits []Edit
	var diff strings.Builder
	for _, r := range plan.Reversals {
		before, after := sideOf(r.Path, r.Before), sideOf(r.Path, r.After)
		if before.Data == nil && after.Data == nil {
			continue
		}
		edits = append(edits, Edit{Path: r.Path, Before: before.Data, After: after.Data})
		// A secret has kept content only if it was moved there, but it is not shown.
		if diff.Len() <= maxMetaDiff && !d.ws.Sensitive(r.Path) {
			diff.WriteString(patch.Diff(before, after))
		}
	}
	return edits, diff.String()
}

// restoredResult describes the changes that undoCommand made as the call id.
func restoredResult(id string, changes []history.Change) Result {
	meta := Meta{UndoID: id, Checksums: map[string]string{}}
	var lines []string
	for _, c := range changes {
		if !c.WorthListing() {
			continue
		}
		lines = append(lines, verbOf(c)+" "+c.Name())
		if c.Before.IsFile() || c.After.IsFile() {
			meta.Changes = append(meta.Changes, Change{Path: c.Path, Before: c.Before.Label(), After: c.After.Label()})
		}
		if c.After.Kind == history.File && !c.After.Token {
			meta.Checksums[c.Path] = c.After.Label()
		}
	}
	if len(meta.Changes) == 1 {
		meta.SHA256 = meta.Checksums[meta.Changes[0].Path]
	}
	if more := len(lines) - maxListedFiles; more > 0 {
		lines = append(lines[:maxListedFiles], fmt.Sprintf("and %d more files", more))
	}
	return Result{OK: true, Text: strings.Join(lines, "\n"), Meta: meta}
}

func verbOf(c history.Change) string {
	switch {
	case !c.Before.Exists():
		return "created"
	case !c.After.Exists():
		return "deleted"
	}
	return "updated"
}

// undoneOutcome returns the result of a call that went through undoCommand, if
// its change was made.
func (d *Dispatcher) undoneOutcome(ctx context.Context, call Call) (Result, bool) {
	if call.Tool != "undo" {
		return Result{}, false
	}
	found, _ := d.history.Undoables(ctx, call.ID, "", 1, d.limits.FilesPerCall)
	if len(found) == 0 {
		return Result{}, false
	}
	return restoredResult(call.ID, found[0].Changes), true
}
