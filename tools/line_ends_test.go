package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
)

// A file gives the same answers and edits however its lines end, whether it
// fits one buffer or not.
func TestLineEnds(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		for _, filler := range []int{0, 60_000} {
			t.Run(fmt.Sprintf("%q/%d", end, filler), func(t *testing.T) {
				saved := func(text string) string {
					return "\ufeff" + strings.ReplaceAll(text+strings.Repeat("filler\n", filler)+"last\n", "\n", end)
				}
				b := newBox(t, files{"f": saved("one\ntwo\nthree\n")})
				for _, c := range []struct {
					tool string
					args any
					want string
				}{
					{"read_file", tools.ReadFileArgs{Path: "f", StartLine: 2, EndLine: 3}, "2\ttwo\n3\tthree\n"},
					{"read_file", tools.ReadFileArgs{Path: "f", Tail: 1}, fmt.Sprintf("%d\tlast\n", filler+4)},
					{"read_file", tools.ReadFileArgs{Path: "f", EndLine: 1, LineNumbers: new(false)}, "one" + end},
					{"search_files", tools.SearchFilesArgs{Pattern: "^two$", ContextLines: 1}, "f-1-one\nf:2:two\nf-3-three"},
					{"search_files", tools.SearchFilesArgs{Pattern: "^last$"}, fmt.Sprintf("f:%d:last", filler+4)},
				} {
					if got := b.ok(c.tool, c.args).Text; got != c.want {
						t.Errorf("%s %+v: got %.200q, want %q", c.tool, c.args, got, c.want)
					}
				}
				wantText(t, b.ok("stat_file", tools.StatFileArgs{Path: "f"}).Text, fmt.Sprintf(`"lines":%d`, filler+4))

				b.ok("edit_file", tools.EditFileArgs{Path: "f", OldText: "one\ntwo", NewText: "one\nmore\ntwo"})
				b.ok("search_replace", tools.SearchReplaceArgs{Pattern: "^two$", Replacement: "2\nII", Files: []string{"f"}})
				b.ok("apply_patch", tools.ApplyPatchArgs{Patch: "--- a/f\n+++ b/f\n@@ -4,2 +4,2 @@\n II\n-three\n+3\n"})
				if got := b.get("f"); got != saved("one\nmore\n2\nII\n3\n") {
					t.Errorf("the file is %.200q", got)
				}
			})
		}
	}
}

func TestLoneCRBeforeALateLFIsContent(t *testing.T) {
	b := newBox(t, files{"log": strings.Repeat("50%\r", 100_000) + "\ndone\n"})
	wantText(t, b.ok("read_file", tools.ReadFileArgs{Path: "log", Tail: 1}).Text, "2\tdone")
	wantText(t, b.ok("search_files", tools.SearchFilesArgs{Pattern: "done"}).Text, "log:2:done")
}

func TestReplacingLineEndsSaysWhyNothingChanged(t *testing.T) {
	b := newBox(t, files{"f": "a\r\n"})
	result := b.ok("search_replace", tools.SearchReplaceArgs{Pattern: `\r\n`, Replacement: "\n", Files: []string{"f"}})
	wantText(t, result.Text, "0 replacements", "convert line ends")
}
