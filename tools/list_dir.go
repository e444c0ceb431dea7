package tools

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jinn/jinn/tools/internal/walk"
)

// ListDirArgs are the arguments of list_dir.
type ListDirArgs struct {
	Path       string `json:"path,omitempty"`
	Depth      int    `json:"depth,omitempty" jsonschema:"Default 1"`
	Pattern    string `json:"pattern,omitempty" jsonschema:"Glob"`
	MaxEntries int    `json:"max_entries,omitempty"`
	Offset     int    `json:"offset,omitempty"`
}

func (d *Dispatcher) listDir() Tool {
	return Func("list_dir", "List a folder. Folders end in /.", func(ctx context.Context, a ListDirArgs) (Result, error) {
		if min(a.Depth, a.MaxEntries, a.Offset) < 0 {
			return Result{}, invalidArgs("use positive numbers", "depth, max_entries and offset cannot be negative")
		}
		glob, err := walk.ParseGlob(a.Pattern)
		if err != nil {
			return Result{}, err
		}
		root, err := d.ws.Resolve(cmp.Or(a.Path, "."))
		if err != nil {
			return Result{}, err
		}
		entries, _, err := walk.Walk(ctx, d.ws, walk.Options{Root: root, Depth: cmp.Or(a.Depth, 1), Named: glob.Named(), Shallow: true})
		if err != nil {
			return Result{}, err
		}
		names := []string{}
		for _, e := range entries {
			if !glob.Match(root, e.Path) {
				continue
			}
			if e.Type.IsDir() {
				e.Path += "/"
			}
			names = append(names, e.Path)
		}
		shown, more := page(names, a.Offset, min(cmp.Or(a.MaxEntries, 500), 10_000))
		var notes []string
		if more {
			notes = append(notes, fmt.Sprintf("[TRUNCATED: %d of %d entries. Use 'max_entries' or 'pattern' to narrow.]", len(shown), len(names)))
		}
		result, err := jsonResult(struct {
			Entries    []string `json:"entries"`
			Truncated  bool     `json:"truncated"`
			TotalCount int      `json:"total_count"`
		}{shown, more, len(names)}, notes...)
		result.Meta.Truncated, result.Meta.TotalCount = more, len(names)
		return result, err
	}, ReadOnly())
}

// page returns up to limit items from offset, and whether more follow.
func page[T any](items []T, offset, limit int) (shown []T, more bool) {
	items = items[min(offset, len(items)):]
	return items[:min(limit, len(items))], len(items) > limit
}
