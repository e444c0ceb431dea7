package tools

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/jinn/jinn/tools/internal/walk"
)

// maxListingBytes keeps a listing from filling a model's context, unless the
// call has set its own limit.
const maxListingBytes = 128 << 10

// scanOf returns the options of a bounded walk below path, and the glob to match.
func (d *Dispatcher) scanOf(path, pattern string) (o walk.Options, glob walk.Glob, err error) {
	if filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "../") {
		o.Root, glob, err = d.splitGlob(pattern)
	} else if o.Root, err = d.ws.Resolve(cmp.Or(path, ".")); err == nil {
		glob, err = walk.ParseGlob(pattern)
	}
	o.Named, o.MaxEntries, o.Deadline = glob.Named(), d.limits.ScanFiles, time.Now().Add(d.limits.ScanTime)
	o.Listings = &d.listings
	return o, glob, err
}

// splitGlob returns where to walk for a path or a glob, and what to match there.
func (d *Dispatcher) splitGlob(item string) (root string, glob walk.Glob, err error) {
	root, err = d.ws.Resolve(item)
	if _, statErr := d.ws.Root.Stat(root); !strings.ContainsAny(item, "*?[{") || err == nil && statErr == nil {
		return root, "", err
	}
	base, rest := doublestar.SplitPattern(item)
	if root, err = d.ws.Resolve(base); err != nil {
		return "", "", err
	}
	if strings.Contains(item, "/") {
		rest = "/" + rest
	}
	glob, err = walk.ParseGlob(rest)
	return root, glob, err
}

// omissions says what a scan left out, so that nothing is taken to be absent.
// Sensitive paths, which no call can reach, matter only if nothing was found.
func omissions(s walk.Summary, found int) (notes []string) {
	if s.Partial {
		notes = append(notes, "[PARTIAL: the scan reached its limit of files, bytes or time. Give a narrower path.]")
	}
	if s.Unreadable > 0 {
		notes = append(notes, fmt.Sprintf("[%d paths could not be read.]", s.Unreadable))
	}
	if s.Excluded > 0 {
		notes = append(notes, fmt.Sprintf("[%d ignored or generated paths were skipped. Give one as path to look inside.]", s.Excluded))
	}
	if s.Private > 0 && found == 0 {
		notes = append(notes, fmt.Sprintf("[%d sensitive paths, such as .env or keys, were left out.]", s.Private))
	}
	return notes
}

// page returns up to limit items from offset, and whether more follow.
func page[T any](items []T, offset, limit int) (shown []T, more bool) {
	items = items[min(offset, len(items)):]
	return items[:min(limit, len(items))], len(items) > limit
}

// pathsOf returns the entries' paths, with a slash after each folder's.
func pathsOf(entries []walk.Entry) []string {
	paths := make([]string, len(entries))
	for i, e := range entries {
		if paths[i] = e.Path; e.Type.IsDir() {
			paths[i] += "/"
		}
	}
	return paths
}

// listing completes the result of a tool that returns JSON and then notes.
func listing(v any, meta Meta, notes []string) (Result, error) {
	result, err := jsonResult(v, notes...)
	result.Meta = meta
	return result, err
}
