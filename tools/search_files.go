package tools

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/jinn/jinn/tools/internal/lines"
	"github.com/jinn/jinn/tools/internal/walk"
)

// SearchFilesArgs are the arguments of search_files.
type SearchFilesArgs struct {
	Pattern         string `json:"pattern" jsonschema:"Regular expression, matched against each line"`
	Path            string `json:"path,omitempty"`
	Include         string `json:"include,omitempty" jsonschema:"Glob of files"`
	Literal         bool   `json:"literal,omitempty"`
	CaseInsensitive bool   `json:"case_insensitive,omitempty"`
	MaxMatches      int    `json:"max_matches,omitempty"`
}

func (d *Dispatcher) searchFiles() Tool {
	return Func("search_files", "Find the lines that match a pattern.", func(ctx context.Context, a SearchFilesArgs) (Result, error) {
		if a.Literal {
			a.Pattern = regexp.QuoteMeta(a.Pattern)
		}
		if a.CaseInsensitive {
			a.Pattern = "(?i)" + a.Pattern
		}
		re, err := regexp.Compile(a.Pattern)
		if err != nil {
			return Result{}, invalidArgs("fix the pattern, or set literal:true", "invalid pattern: %w", err)
		}
		glob, err := walk.ParseGlob(a.Include)
		if err != nil {
			return Result{}, err
		}
		root, err := d.ws.Resolve(cmp.Or(a.Path, "."))
		if err != nil {
			return Result{}, err
		}
		entries, _, err := walk.Walk(ctx, d.ws, walk.Options{Root: root, Named: glob.Named()})
		if err != nil {
			return Result{}, err
		}
		var text strings.Builder
		total, limit := 0, cmp.Or(a.MaxMatches, 500)
		for _, e := range entries {
			if !e.Type.IsRegular() || !glob.Match(root, e.Path) {
				continue
			}
			data, err := d.ws.Root.ReadFile(e.Path)
			if err != nil || lines.IsBinary(data) {
				continue
			}
			n := 0
			for line := range bytes.Lines(data) {
				n++
				if line = bytes.TrimRight(line, "\r\n"); re.Match(line) {
					if total++; total <= limit {
						fmt.Fprintf(&text, "%s:%d:%.500s\n", e.Path, n, line)
					}
				}
			}
		}
		if total > limit {
			fmt.Fprintf(&text, "[TRUNCATED: %d of %d matches. Use a more specific pattern or increase max_matches.]", limit, total)
		}
		return Result{Text: cmp.Or(text.String(), "no matches"), Meta: Meta{Truncated: total > limit, TotalCount: total}}, ctx.Err()
	}, ReadOnly())
}
