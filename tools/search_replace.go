package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/jinn/jinn/patch"
	"github.com/jinn/jinn/tools/internal/charset"
	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/lines"
	"github.com/jinn/jinn/tools/internal/notebook"
	"github.com/jinn/jinn/tools/internal/pattern"
	"github.com/jinn/jinn/tools/internal/walk"
)

const (
	defaultReplaceFiles = 50
	maxReplacements     = 2_000_000 // in one file
)

// SearchReplaceArgs are the arguments of search_replace.
type SearchReplaceArgs struct {
	Pattern         string            `json:"pattern" jsonschema:"Regular expression"`
	Replacement     string            `json:"replacement" jsonschema:"$1 is a group, $$ a dollar sign"`
	Files           []string          `json:"files" jsonschema:"Paths, folders or globs, relative to the workspace"`
	Include         string            `json:"include,omitempty" jsonschema:"Glob that narrows files"`
	Literal         bool              `json:"literal,omitempty" jsonschema:"Take pattern and replacement as plain text"`
	CaseInsensitive bool              `json:"case_insensitive,omitempty"`
	Multiline       *bool             `json:"multiline,omitempty" jsonschema:"^ and $ match at each line; default true"`
	MaxFiles        int               `json:"max_files,omitempty" jsonschema:"Most files that may change, default 50"`
	Encoding        string            `json:"encoding,omitempty" jsonschema:"Only if not UTF-8, such as shift_jis"`
	IfChecksums     map[string]string `json:"if_checksums,omitempty" jsonschema:"SHA-256 by path" audience:"host"`
	DryRun          bool              `json:"dry_run,omitempty" jsonschema:"Show the diff and write nothing"`
}

// Rate makes a dry run read-only.
func (a SearchReplaceArgs) Rate() Rating { return Rating{ReadOnly: a.DryRun} }

// sedGroup is how other tools refer to a group.
var sedGroup = regexp.MustCompile(`\\[1-9]`)

// replacer is one call of search_replace.
type replacer struct {
	*change
	pattern  *pattern.Pattern
	template pattern.Template
	encoding charset.Encoding
	counts   []string
	total    int
	skipped  []Skipped
	// garbled lists the files in which the pattern may miss text, for want of their encoding.
	garbled []string
}

func (d *Dispatcher) searchReplace() Tool {
	return fileTool("search_replace", "Replace a pattern across files. Preview wide changes with dry_run.", func(ctx context.Context, a SearchReplaceArgs) (Result, error) {
		p, err := pattern.Compile(a.Pattern, pattern.Options{Literal: a.Literal, IgnoreCase: a.CaseInsensitive, Multiline: a.Multiline == nil || *a.Multiline})
		if err != nil {
			return Result{}, err
		}
		encoding, err := charset.Lookup(a.Encoding)
		if err != nil {
			return Result{}, err
		}
		r := &replacer{pattern: p, encoding: encoding, template: pattern.Literal(a.Replacement)}
		if !a.Literal {
			if r.template, err = p.Template(a.Replacement); err != nil {
				return Result{}, err
			}
		}
		result, err := d.mutate(ctx, a.DryRun, func(c *change) error {
			r.change = c
			return r.run(ctx, a)
		})
		result.Meta.Skipped, result.Meta.TotalCount = r.skipped, r.total
		return result, err
	})
}

func (r *replacer) run(ctx context.Context, a SearchReplaceArgs) error {
	if err := r.guardAll(a.IfChecksums); err != nil {
		return err
	}
	paths, err := r.expand(ctx, a)
	if err != nil {
		return err
	}
	limit, changing := cmp.Or(max(a.MaxFiles, 0), defaultReplaceFiles), 0
	for _, rel := range paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		before, after, count, err := r.replaceIn(rel)
		if err != nil {
			return err
		}
		if bytes.Equal(before, after) {
			continue
		}
		// Only files that change enter the transaction, and count toward its limits.
		changing++
		if changing > limit {
			continue
		}
		if err := r.put(rel, after, count); err != nil {
			return err
		}
	}
	if changing > limit {
		return fault.New(fault.LimitExceeded, fmt.Sprintf("narrow files, or set max_files to %d", changing), "%d files would change; the limit is %d", changing, limit)
	}
	r.note("%d replacements in %d of %d files", r.total, changing, len(paths))
	if changing == 0 && (strings.Contains(a.Pattern, `\r`) || strings.Contains(a.Pattern, "\r")) {
		r.note(`note: every line end is matched as \n and kept as it is; convert line ends with run_shell`)
	}
	if changing > 0 && !a.Literal && sedGroup.MatchString(a.Replacement) {
		r.note(`note: \1 in a replacement is plain text; a group is $1`)
	}
	r.notes = append(r.notes, garbledNote(r.garbled, r.encoding)...)
	r.notes = append(r.notes, r.counts[:min(len(r.counts), maxListedFiles)]...)
	for _, s := range r.skipped[:min(len(r.skipped), 10)] {
		r.note("skipped [%s]: %s", s.Code, s.Error)
	}
	if len(r.skipped) > 10 {
		r.note("and %d more skipped files", len(r.skipped)-10)
	}
	return nil
}

// replaceIn returns a file's bytes before and after the replacement. A file that
// cannot be read as text is skipped. One that cannot take the replacement fails
// the call, since half a rename is worse than none.
func (r *replacer) replaceIn(rel string) (before, after []byte, count int, err error) {
	before, err = r.peek(rel)
	if err == nil && lines.IsBinary(r.encoding.Decode(before[:min(len(before), lines.SniffSize)])) {
		err = fault.Binary(rel)
	}
	if err == nil {
		w := &rewrite{path: rel, encoding: r.encoding}
		after, err = w.run(before, func(text []byte) ([]byte, error) { return r.replaceText(w, text) })
		if !errors.Is(err, patch.ErrSyntax) { // which here means broken UTF-16
			return before, after, w.count, err
		}
	}
	e := coded(err)
	r.skipped = append(r.skipped, Skipped{Path: rel, Code: e.Code, Error: e.Message})
	return nil, nil, 0, nil
}

func (r *replacer) replaceText(w *rewrite, text []byte) ([]byte, error) {
	if r.pattern.BeyondASCII() && !lines.IsUTF16(text) && r.encoding.Garbles(text) {
		r.garbled = append(r.garbled, w.path)
	}
	splice := w.step(func(text []byte) (patch.Result, error) {
		return patch.SpliceSeq(text, func(text []byte) (iter.Seq[patch.Span], error) {
			spans, err := r.find(text)
			if err != nil {
				return nil, fault.New(fault.LimitExceeded, "simplify the pattern, or leave that file out", "%s: %s", w.path, coded(err).Message)
			}
			return spans, nil
		})
	})
	if book := notebook.Parse(w.path, text); book != nil {
		return book.EditEach(splice)
	}
	return splice(text)
}

// peek returns the bytes of a file that the walk has found.
func (r *replacer) peek(rel string) ([]byte, error) {
	_, err := r.d.ws.Resolve(rel) // which refuses what no tool may read
	if err != nil {
		return nil, err
	}
	f, err := r.Peek(rel)
	if err == nil && (f == nil || f.IsLink()) {
		err = fault.Missing(rel)
	}
	return f.Bytes(), err
}

func (r *replacer) put(rel string, after []byte, count int) error {
	f, err := r.Read(rel)
	if err != nil {
		return err
	}
	r.total += count
	r.counts = append(r.counts, fmt.Sprintf("%s: %d matches", rel, count))
	r.encodings[rel] = r.encoding
	return r.Put(rel, f.With(after))
}

// find returns the replacements in text. Each is expanded only when it is reached.
func (r *replacer) find(text []byte) (iter.Seq[patch.Span], error) {
	matches, err := r.pattern.Matches(text, maxReplacements+1)
	if err != nil {
		return nil, err
	}
	spans := func(yield func(patch.Span) bool) {
		var expanded []byte
		for m := range matches.All {
			// There is no line after the last line end for ^ or $ to match.
			if m[0] == len(text) && matches.Count > 1 && bytes.HasSuffix(text, []byte("\n")) {
				return
			}
			expanded = r.template.Expand(expanded[:0], text, m)
			if !yield(patch.Span{Start: m[0], End: m[1], Text: expanded}) {
				return
			}
		}
	}
	count, size := 0, int64(0)
	for span := range spans {
		count++
		size += int64(len(span.Text))
		if size > r.d.limits.FileBytes || count > maxReplacements {
			return nil, fault.New(fault.LimitExceeded, "narrow the pattern", "more than %d matches, or %d bytes of replacements, in one file", maxReplacements, r.d.limits.FileBytes)
		}
	}
	return spans, nil
}

// expand returns the regular files that the arguments name, each once.
func (r *replacer) expand(ctx context.Context, a SearchReplaceArgs) ([]string, error) {
	include, err := walk.ParseGlob(a.Include)
	if err != nil {
		return nil, err
	}
	var paths []string
	var left walk.Summary
	for _, item := range a.Files {
		root, glob, err := r.d.splitGlob(item)
		if err != nil {
			return nil, err
		}
		entries, summary, err := walk.Walk(ctx, r.d.ws, walk.Options{
			Root: root, Named: append(glob.Named(), include.Named()...), SkipOutputs: true, MaxEntries: r.d.limits.ScanFiles,
		})
		if err != nil {
			return nil, err
		}
		if summary.Partial {
			return nil, fault.New(fault.LimitExceeded, "name a narrower folder", "%s has more than %d files", root, r.d.limits.ScanFiles)
		}
		match := func(root, rel string) bool { return glob.Match(root, rel) && include.Match(root, rel) }
		for _, e := range entries {
			if e.Type.IsRegular() && match(root, e.Path) {
				paths = append(paths, e.Path)
			}
		}
		left.Skipped = append(left.Skipped, summary.Skipped...)
		left.Links = append(left.Links, r.d.unreadLinks(summary.Links, root, match)...)
		left.Unreadable += summary.Unreadable
		left.Private += summary.Private
	}
	// Several globs may have walked the same folder.
	left.Skipped = distinct(left.Skipped)
	left.Links = distinct(left.Links)
	// A rename may be owed to a sensitive file too, so those are always counted.
	notes := omissions(left, 0)
	if len(paths) == 0 {
		return nil, fault.New(fault.FileNotFound, "check files and include with list_dir; name an ignored folder to include it",
			"%s", joinLines(fmt.Sprintf("no file matches %q", a.Files), notes...))
	}
	r.notes = append(r.notes, notes...)
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// distinct removes repeated items, and keeps the order.
func distinct(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
