package tools_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/jinn/jinn/tools"
)

func numbered(count int) string {
	var b strings.Builder
	for i := range count {
		fmt.Fprintf(&b, "L%d.\n", i+1)
	}
	return b.String()
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestReadGivesTheSameHoweverAFileWasSaved(t *testing.T) {
	const text = "één\n\nthree\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	b := newBox(t, files{"lf": text, "crlf": crlf, "bom": "\ufeff" + crlf, "le": utf16(crlf, unicode.LittleEndian), "be": utf16(text, unicode.BigEndian)})
	for path := range b.tree() {
		if got := b.ok("read_file", tools.ReadFileArgs{Path: path}).Text; got != "1\téén\n2\t\n3\tthree\n" {
			t.Errorf("%s: %q", path, got)
		}
		wantText(t, b.ok("stat_file", tools.StatFileArgs{Path: path}).Text, `"lines":3`)
	}
	if got := b.ok("read_file", `{"path":"crlf","line_numbers":false}`).Text; got != crlf {
		t.Errorf("without numbers the text must be exact: %q", got)
	}
}

func TestWindowsAgreeWithSplitting(t *testing.T) {
	rng, b, plain := rand.New(rand.NewPCG(1, 2)), newBox(t, nil), false
	for range 60 {
		var lines []string
		for range 1 + rng.IntN(900) {
			lines = append(lines, strings.Repeat("x", rng.IntN(250))+"\n")
		}
		if rng.IntN(2) == 0 {
			lines[len(lines)-1] = "no line end"
		}
		b.put("f", strings.Join(lines, ""))
		a := tools.ReadFileArgs{Path: "f", LineNumbers: &plain, StartLine: 1 + rng.IntN(len(lines)), Tail: rng.IntN(2) * rng.IntN(600)}
		a.EndLine = a.StartLine + rng.IntN(800)
		want := lines[a.StartLine-1 : min(a.EndLine, len(lines))]
		if a.Tail > 0 {
			want = want[max(0, len(want)-a.Tail):]
		}
		if r := b.ok("read_file", a); r.Text != strings.Join(want, "") || r.Meta.TotalCount != len(lines) || r.Meta.Truncated {
			t.Fatalf("%+v of %d lines: got %d bytes, %+v", a, len(lines), len(r.Text), r.Meta)
		}
	}
}

func TestTruncationStrategies(t *testing.T) {
	block := "func f() {\n\tif x {\n\t\ty()\n\t}\n\tz()\n\tz()\n}\n"
	b := newBox(t, files{"f": numbered(5000), "f.go": strings.Repeat(block, 400), "huge": numbered(50_000)})
	for _, c := range []struct{ args, has, lacks, hint string }{
		{`"f"`, "2000\tL2000.", "L2001.", `[Showing lines 1-2000 of 5000. Continue with read_file path="f" start_line=2001]`},
		{`"f","start_line":2001`, "4000\tL4000.", "L2000.", "start_line=4001"},
		{`"f","truncate":"tail"`, "5000\tL5000.", "L3000.", "end_line=3000"},
		{`"f","tail":3000`, "3001\tL3001.", "L3000.", "lines 3001-5000"},
		{`"f","truncate":"middle"`, "L1000.\n[… lines 1001-4000 left out …]\n4001\tL4001.", "L2500.", "start_line=1001"},
		{`"f.go","truncate":"smart"`, "1995\t}\n[Showing", "1996\t", "start_line=1996"},
		{`"f","truncate":"smart"`, "L2000.", "L2001.", "start_line=2001"},
		{`"huge","truncate":"none"`, "L5000.", "L20000.", "Continue with"},
	} {
		r := b.ok("read_file", `{"path":`+c.args+`}`)
		if wantText(t, r.Text, c.has, c.hint); strings.Contains(r.Text, c.lacks) || !r.Meta.Truncated {
			t.Errorf("%s shows %q, or is not marked as truncated", c.args, c.lacks)
		}
	}
	if r := b.ok("read_file", `{"path":"f","truncate":"none"}`); r.Meta.Truncated || !strings.HasSuffix(r.Text, "L5000.\n") {
		t.Error("none left something out")
	}
}

func TestALongLineIsClippedAtACharacter(t *testing.T) {
	b := newBox(t, files{"f": "x" + strings.Repeat("語", 1_000_000) + "\nnext\n"})
	r := b.ok("read_file", `{"path":"f"}`)
	if wantText(t, r.Text, "語… [line clipped", "2\tnext"); len(r.Text) > 5000 || !r.Meta.Truncated {
		t.Errorf("got %d bytes", len(r.Text))
	}
	if got := len(b.ok("read_file", `{"path":"f","end_line":1}`).Text); got < 100<<10 || got > 130<<10 {
		t.Errorf("the line alone gave %d bytes", got)
	}
}

func TestReadSuggestions(t *testing.T) {
	b := newBox(t, files{"d/f": "one\n", "bin": "a\x00b", "big": numbered(1000), ".env": ""}, func(c *tools.Config) { c.Limits.FileBytes = 1000 })
	for _, c := range []struct {
		args string
		code tools.Code
		next string
	}{
		{`"absent"`, tools.ErrFileNotFound, "list_dir"},
		{`"d"`, tools.ErrNotAFile, "list_dir"},
		{`"d/f/x"`, tools.ErrNotADirectory, "list_dir"},
		{`"big"`, tools.ErrFileTooLarge, "start_line/end_line"},
		{`"bin"`, tools.ErrBinaryFile, "stat_file"},
		{`"d/f","start_line":2`, tools.ErrWindowPastEnd, "reduce start_line"},
		{`"d/f","start_line":3,"end_line":2`, tools.ErrInvalidArgs, "end_line"},
		{`".env"`, tools.ErrSensitivePath, "from the user"},
		{`"../x"`, tools.ErrOutsideWorkspace, "inside the workdir"},
	} {
		wantText(t, b.fails(c.code, "read_file", `{"path":`+c.args+`}`).Suggestion, c.next)
	}
	if r := b.ok("read_file", `{"path":"big","tail":1,"include_checksum":true}`); r.Text != "1000\tL1000.\n" || r.Meta.SHA256 != sum(numbered(1000)) {
		t.Errorf("got %+v", r)
	}
}

func TestAHugeLogIsReadInConstantMemory(t *testing.T) {
	b := newBox(t, files{"log": numbered(5000)})
	f, err := os.OpenFile(b.path("log"), os.O_WRONLY, 0)
	b.check(err)
	_, err = f.WriteAt([]byte("\nlast but one\nthe end\n"), 5<<30) // a sparse file
	b.check(err)
	b.check(f.Close())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	window, tail := b.ok("read_file", `{"path":"log","start_line":7,"end_line":8}`), b.ok("read_file", `{"path":"log","tail":2}`)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; window.Text != "7\tL7.\n8\tL8.\n" || tail.Text != "last but one\nthe end\n" || used > 2<<20 {
		t.Errorf("got %q and %q, using %d bytes", window.Text, tail.Text, used)
	}
}

func TestAnImageComesBackAsAnImage(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
	r := newBox(t, files{"shot.dat": png}).ok("read_file", `{"path":"shot.dat"}`)
	if len(r.Images) != 1 || r.Images[0].MediaType != "image/png" || string(r.Images[0].Data) != png {
		t.Errorf("got %+v", r)
	}
}

func TestMultiRead(t *testing.T) {
	b := newBox(t, files{"a": "one\ntwo\nthree\n", "long": numbered(3000)})
	r := b.ok("multi_read", `{"include_checksum":true,"files":[{"path":"a","end_line":1},{"path":"a","tail":1},{"path":"long"},{"path":"gone"}]}`)
	var got struct {
		Files, Checksums map[string]string
		Errors           map[string]struct{ Suggestion string }
		Truncation       map[string]struct{ Truncated bool }
	}
	b.check(json.Unmarshal([]byte(r.Text), &got))
	if got.Files["a"] != "1\tone\n[…]\n3\tthree\n" || got.Errors["gone"].Suggestion == "" || !got.Truncation["long"].Truncated || got.Checksums["a"] != sum(b.get("a")) {
		t.Errorf("got %.400v", got)
	}
	b.fails(tools.ErrLimitExceeded, "multi_read", tools.MultiReadArgs{Files: make([]tools.ReadFileArgs, 21)})
}

func TestStatAndDiff(t *testing.T) {
	b := newBox(t, files{"a": "one\ntwo\n", "b": "one\n2\n", "bin": "\x00"})
	b.check(os.Symlink("a", b.path("link")))
	wantText(t, b.ok("stat_file", `{"path":"link","include_checksum":true}`).Text, `"path":"link","type":"file","size":8,"mode":"0644"`, `"target":"a"`, sum("one\ntwo\n"))
	wantText(t, b.ok("stat_file", `{"path":"bin"}`).Text, `"binary":true`)
	wantText(t, b.ok("stat_file", `{"path":"."}`).Text, `"type":"directory"`)
	wantText(t, b.ok("diff_files", `{"path_a":"a","path_b":"link"}`).Text, "identical")
	b.gitApply(b.ok("diff_files", `{"path_a":"a","path_b":"b"}`).Text)
	if b.get("a") != b.get("b") {
		t.Errorf("after git apply, a is %q", b.get("a"))
	}
}

func TestMultiReadTakesBarePaths(t *testing.T) {
	b := newBox(t, files{"a": "one\n", "b": "two\n"})
	wantText(t, b.ok("multi_read", `{"files":["a",{"path":"b"}]}`).Text, `"a":"1\tone\n"`, `"b":"1\ttwo\n"`)
	b.fails(tools.ErrInvalidArgs, "multi_edit", `{"edits":["a"]}`)
}
