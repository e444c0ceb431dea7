package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/jinn/jinn/patch"
	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/txn"
)

const (
	maxMetaDiff    = 1 << 20
	maxPreviewDiff = 128 << 10
	maxListedFiles = 100
)

// fileTool makes a tool whose only effects are those of [Dispatcher.mutate].
func fileTool[A any](name, description string, fn func(context.Context, A) (Result, error)) Tool {
	t := Func(name, description, fn)
	t.journaled = true
	return t
}

// A change is one call's transaction, with what the model should hear about it.
type change struct {
	*txn.Tx
	d     *Dispatcher
	notes []string
}

func (c *change) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// open resolves path and returns the file as the change has it so far, or nil.
// checksum, if given, must be that of the file on disk.
func (c *change) open(path, checksum string) (string, *txn.File, error) {
	rel, err := c.d.ws.Resolve(path)
	if err != nil {
		return "", nil, err
	}
	if err := c.guard(rel, checksum); err != nil {
		return "", nil, err
	}
	f, err := c.Read(rel)
	return rel, f, err
}

func (c *change) guard(rel, checksum string) error {
	if checksum = strings.ToLower(strings.TrimSpace(checksum)); checksum == "" {
		return nil
	}
	f, err := c.Original(rel)
	if err == nil && f.Sum() != checksum {
		return fault.Stale(rel, f.Sum(), checksum)
	}
	return err
}

// mutate is the one way in which tools change files: build puts the change
// together in memory, and then all of it lands or none does.
func (d *Dispatcher) mutate(ctx context.Context, dryRun bool, build func(*change) error) (Result, error) {
	tx, err := d.files.Begin(ctx)
	if err != nil {
		return Result{}, err
	}
	defer tx.End()
	c := &change{Tx: tx, d: d}
	if err := build(c); err != nil {
		return Result{}, err
	}
	edits, err := tx.Edits()
	if err != nil {
		return Result{}, err
	}
	if dryRun || len(edits) == 0 {
		return c.preview(edits), nil
	}
	a := authorityOf(ctx)
	if a.supervisor != nil {
		proposed := make([]Edit, len(edits))
		for i, e := range edits {
			proposed[i] = Edit{Path: e.Path, Before: e.Before.Bytes(), After: e.After.Bytes()}
		}
		if err := a.supervisor.Review(ctx, a.call, proposed); err != nil {
			return Result{}, err
		}
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	record, err := tx.Commit(a.call.ID, a.call.Tool, edits)
	if err != nil {
		return Result{}, err
	}
	return c.report(record, edits), nil
}

func (c *change) preview(edits []*txn.Edit) Result {
	if len(edits) == 0 {
		return Result{Text: joinLines("no change: the content is already as asked", c.notes...)}
	}
	diff := diffOf(edits, maxMetaDiff)
	result := Result{Text: joinLines("dry run: nothing was written", c.notes...) + "\n"}
	if len(diff) <= maxMetaDiff {
		result.Meta.Diff = diff
	}
	if len(diff) > maxPreviewDiff {
		diff = diff[:strings.LastIndexByte(diff[:maxPreviewDiff], '\n')+1] + fmt.Sprintf("[TRUNCATED: the diff of %d files goes on.]", len(edits))
		result.Meta.Truncated = true
	}
	result.Text += diff
	return result
}

func (c *change) report(record *txn.Record, edits []*txn.Edit) Result {
	for _, e := range edits {
		if e.Before != nil && e.After != nil && e.Before.Links > 1 {
			c.note("note: %s had other hard links, which keep the old content", e.Path)
		}
	}
	result := resultOf(record)
	result.Text = joinLines(result.Text, c.notes...)
	if diff := diffOf(edits, maxMetaDiff); len(diff) <= maxMetaDiff {
		result.Meta.Diff = diff
	}
	return result
}

// resultOf describes a committed change.
func resultOf(record *txn.Record) Result {
	meta := Meta{UndoID: record.ID, Checksums: map[string]string{}}
	var text []string
	for i, e := range record.Entries {
		meta.Changes = append(meta.Changes, Change{Path: e.Path, Before: e.Before.Sum(), After: e.After.Sum(), UndoID: record.EntryID(i)})
		if e.After != nil {
			meta.Checksums[e.Path] = e.After.SHA256
		}
		if i < maxListedFiles {
			text = append(text, verb(e)+" "+e.Path)
		}
	}
	if n := len(record.Entries); n == 1 {
		meta.SHA256 = record.Entries[0].After.Sum()
	} else if n > maxListedFiles {
		text = append(text, fmt.Sprintf("and %d more files", n-maxListedFiles))
	}
	return Result{OK: true, Text: strings.Join(text, "\n"), Meta: meta}
}

func verb(e txn.Entry) string {
	switch {
	case e.Before == nil:
		return "created"
	case e.After == nil:
		return "deleted"
	}
	return "updated"
}

// diffOf stops once it has more than limit bytes.
func diffOf(edits []*txn.Edit, limit int) string {
	var diff strings.Builder
	for _, e := range edits {
		if diff.Len() > limit {
			break
		}
		diff.WriteString(patch.Diff(e.Path, e.Before.Bytes(), e.After.Bytes()))
	}
	return diff.String()
}

func joinLines(first string, rest ...string) string {
	return strings.Join(append([]string{first}, rest...), "\n")
}

// Outcome tells what became of a call that a crash interrupted. For a file
// tool it returns the real result, which is not OK if nothing was changed. For
// other tools, known is false.
func (d *Dispatcher) Outcome(ctx context.Context, call Call) (result Result, known bool, err error) {
	if tool := d.byName[call.Tool]; tool == nil || !tool.journaled {
		return Result{}, false, nil
	}
	if err := d.files.Recover(ctx); err != nil {
		return Result{}, false, coded(err)
	}
	record, err := d.files.Record(call.ID)
	if err != nil {
		return Result{}, fault.Has(err, fault.NotFound) && !d.files.Forgotten(call.ID), nil
	}
	return resultOf(record), true, nil
}
