package tools_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
)

// renames returns an edit of every tenth line of source(lines), in scattered order.
func renames(path string, lines int, from, to string) (a tools.MultiEditArgs) {
	for i := range lines / 10 {
		line := i * 7919 % (lines / 10) * 10
		a.Edits = append(a.Edits, tools.EditFileArgs{Path: path, OldText: fmt.Sprintf("%s%06d :=", from, line), NewText: fmt.Sprintf("%s%06d :=", to, line)})
	}
	return a
}

func TestManyEditsOfSeveralFiles(t *testing.T) {
	tree := files{"a": source(2000), "b": source(500)}
	b := newBox(t, tree)
	edits := renames("a", 2000, "value", "other").Edits
	edits = append(edits, renames("b", 500, "value", "other").Edits...)
	edits = append(edits, renames("./a", 2000, "other", "third").Edits...)

	broken := append(edits, tools.EditFileArgs{Path: "b", OldText: "value000010 :=", NewText: "x"})
	wantText(t, b.fails(tools.ErrNoMatch, "multi_edit", tools.MultiEditArgs{Edits: broken}).Error, "edit 451 of 451")
	b.wantTree(tree)

	b.ok("multi_edit", tools.MultiEditArgs{Edits: edits})
	if a, other := b.get("a"), b.get("b"); strings.Count(a, "third") != 200 || strings.ReplaceAll(a, "third", "value") != tree["a"] || strings.Count(other, "other") != 50 {
		t.Errorf("got %.200q and %.200q", a, other)
	}
}

// BenchmarkMultiEditTenTimesMore compares 10,000 edits of 100,000 lines with a
// tenth of the edits, and with a tenth of both.
func BenchmarkMultiEditTenTimesMore(b *testing.B) {
	box := newBox(b, nil)
	editor := func(path string, lines, edited int) func() {
		box.put(path, source(lines))
		there, back := renames(path, edited, "value", "other"), renames(path, edited, "other", "value")
		return func() {
			box.ok("multi_edit", there)
			there, back = back, there
		}
	}
	b.Run("edits", func(b *testing.B) {
		reportRatio(b, "x-fewer", editor("a", 100_000, 100_000), editor("b", 100_000, 10_000))
	})
	b.Run("edits-and-lines", func(b *testing.B) {
		reportRatio(b, "x-smaller", editor("c", 100_000, 100_000), editor("d", 10_000, 10_000))
	})
}

// BenchmarkReplaceAllMemory reports all that one call allocates, which is more
// than its peak, as a multiple of the file's 60 MB.
func BenchmarkReplaceAllMemory(b *testing.B) {
	reportMemory(b, func(box *box, old string) {
		box.ok("edit_file", tools.EditFileArgs{Path: "f", OldText: old, NewText: strings.ToUpper(old), ReplaceAll: true})
	})
}

func BenchmarkSearchReplaceMemory(b *testing.B) {
	reportMemory(b, func(box *box, old string) {
		box.ok("search_replace", tools.SearchReplaceArgs{Files: []string{"f"}, Pattern: old, Replacement: strings.ToUpper(old)})
	})
}

// reportMemory reports what replace allocates, against the size of the file "f".
func reportMemory(b *testing.B, replace func(box *box, old string)) {
	text := source(1_400_000)
	for name, c := range map[string]struct{ content, old string }{
		"every-line": {text, "compute"},
		"crlf":       {strings.ReplaceAll(text, "\n", "\r\n"), "compute"},
		"both-ends":  {"edge\n" + text + "edge\n", "edge"},
	} {
		b.Run(name, func(b *testing.B) {
			box := newBox(b, nil)
			var before, after runtime.MemStats
			for b.Loop() {
				box.put("f", c.content)
				runtime.ReadMemStats(&before)
				replace(box, c.old)
				runtime.ReadMemStats(&after)
			}
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(len(c.content)), "x-file-size")
		})
	}
}

func TestASaveDuringTheEditOfALargeFileIsNoticed(t *testing.T) {
	text := source(20_000)
	for _, saved := range []string{text + "more", text[:len(text)-1], text[:len(text)-1] + "!", text} {
		var b *box
		b = newBox(t, files{"f": text}, func(c *tools.Config) {
			c.Hooks = []tools.Hooks{{Review: func(context.Context, tools.Call, []tools.Edit) tools.Verdict {
				b.put("f", saved)
				return tools.Verdict{Decision: tools.Allow}
			}}}
		})
		_, err := b.Call(t.Context(), tools.Request{Tool: "search_replace", Args: tools.SearchReplaceArgs{Files: []string{"f"}, Pattern: "value000001", Replacement: "x"}})
		changed := saved != text
		if errors.Is(err, tools.ErrStaleFile) != changed || (b.get("f") == saved) != changed {
			t.Errorf("with %d bytes saved over %d: %v", len(saved), len(text), err)
		}
	}
}
