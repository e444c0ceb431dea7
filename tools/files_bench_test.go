package tools_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jinn/jinn/tools"
)

// reportRatio alternates ours and the baseline, and reports the ratio of their
// median times under unit.
func reportRatio(b *testing.B, unit string, ours, baseline func()) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, fn := range []func(){ours, baseline} {
			start := time.Now()
			fn()
			times[i] = append(times[i], time.Since(start))
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	middle := len(times[0]) / 2
	b.ReportMetric(float64(times[0][middle]), "ns/op")
	b.ReportMetric(float64(times[0][middle])/float64(times[1][middle]), unit)
}

// source returns lines of about 43 bytes, so that 3,000 make 130 KB.
func source(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "\tvalue%06d := compute(input, %06d) // x\n", i, i)
	}
	return text.String()
}

func BenchmarkRead200Lines(b *testing.B) {
	box := newBox(b, files{"pkg/f.go": source(3000)})
	args := tools.ReadFileArgs{Path: "pkg/f.go", StartLine: 1400, EndLine: 1599}
	reportRatio(b, "x-ReadFile", func() { box.ok("read_file", args) }, func() {
		_, err := os.ReadFile(box.path(args.Path))
		box.check(err)
	})
}

// toggler returns a function that edits one line of a file, back and forth.
func toggler(box *box, path string) func() {
	args := tools.EditFileArgs{Path: path, OldText: "value000020 :=", NewText: "other000020 :="}
	return func() {
		box.ok("edit_file", args)
		args.OldText, args.NewText = args.NewText, args.OldText
	}
}

func BenchmarkEdit(b *testing.B) {
	for _, c := range []struct{ lines, earlier int }{{100, 0}, {3000, 0}, {100, 10_000}} {
		b.Run(fmt.Sprintf("lines=%d/earlier=%d", c.lines, c.earlier), func(b *testing.B) {
			content := source(c.lines)
			box := newBox(b, files{"pkg/f.go": content, "pkg/bare.go": content})
			edit := toggler(box, "pkg/f.go")
			for range c.earlier {
				edit()
			}
			reportRatio(b, "x-bare-write", edit, func() {
				f, err := os.Create(box.path("pkg/bare.tmp"))
				box.check(err)
				_, err = f.WriteString(content)
				box.check(errors.Join(err, f.Sync(), f.Close(), os.Rename(f.Name(), box.path("pkg/bare.go"))))
			})
		})
	}
}

func BenchmarkPatchTenTimesLarger(b *testing.B) {
	box := newBox(b, nil)
	patcher := func(lines int) func() {
		path := fmt.Sprint(lines)
		box.put(path, source(lines))
		var turns [2][]string
		for i := 50; i < lines; i += 100 {
			line := fmt.Sprintf("\tvalue%06d := compute(input, %06d) // ", i, i)
			turns[0], turns[1] = append(turns[0], "@@", "-"+line+"x", "+"+line+"y"), append(turns[1], "@@", "-"+line+"y", "+"+line+"x")
		}
		return func() {
			box.ok("apply_patch", codex("*** Update File: "+path, strings.Join(turns[0], "\n")))
			turns[0], turns[1] = turns[1], turns[0]
		}
	}
	reportRatio(b, "x-smaller", patcher(200_000), patcher(20_000))
}
