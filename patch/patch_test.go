package patch_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/jinn/jinn/patch"
)

// outcome is the content expected, or with an error a part of its message.
type outcome struct {
	want string
	err  error
	note string
}

func (o outcome) check(t *testing.T, r patch.Result, err error) {
	t.Helper()
	if !errors.Is(err, o.err) {
		t.Fatalf("got %q, %v; want error %v", r.Data, err, o.err)
	}
	if err != nil {
		if !strings.Contains(err.Error(), o.want) {
			t.Fatalf("error %q lacks %q", err, o.want)
		}
		return
	}
	if r.Data == nil || string(r.Data) != o.want {
		t.Errorf("got %q, want %q", r.Data, o.want)
	}
	if notes := strings.Join(r.Notes, "\n"); !strings.Contains(notes, o.note) || o.note == "" && notes != "" {
		t.Errorf("notes %q, want %q", notes, o.note)
	}
}

func gives(s string) outcome               { return outcome{want: s} }
func noted(s, note string) outcome         { return outcome{want: s, note: note} }
func fails(err error, part string) outcome { return outcome{want: part, err: err} }

func TestReplace(t *testing.T) {
	for name, c := range map[string]struct {
		file, old, new string
		outcome
	}{
		"crlf":            {"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", gives("a\r\nx\r\nb\r\nc\r\n")},
		"cr":              {"a\rb\rc\r", "a\nb", "a\nx\nb", gives("a\rx\rb\rc\r")},
		"cr one line":     {"a\rb", "b", "b\r\nc", gives("a\rb\rc")},
		"cr spelled":      {"a\rb\r", "a\rb\r", "a\nb\n", gives("a\nb\n")},
		"cr loose":        {"a \rb\r", "a\nb", "a\nc", noted("a \rc\r", "trailing")},
		"cr several":      {"x\ry\rx\r", "x", "z", fails(patch.ErrAmbiguous, "lines: 1, 3")},
		"cr utf16":        {"\xfe\xff\x00a\x00\r\x00b", "a\nb", "b\na", gives("\xfe\xff\x00b\x00\r\x00a")},
		"cr as content":   {"1%\r2%\nb\n", "b", "b\nc", gives("1%\r2%\nb\nc\n")},
		"cr mixed":        {"z\na\rb\n", "a\nb", "c", fails(patch.ErrNoMatch, "line 2, but the file mixes lone carriage returns")},
		"crlf last line":  {"a\r\nb", "b", "b\nc", gives("a\r\nb\r\nc")},
		"mixed":           {"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nx\nb\nc\nD", gives("A\r\nx\r\nb\nc\r\nD\n")},
		"explicit ends":   {"a\r\nb\r\n", "a\r\n", "a\n", gives("a\nb\r\n")},
		"crlf text":       {"a\nb\n", "a\r\nb", "a\r\nc", gives("a\nc\n")},
		"bom and latin1":  {"\ufeffone\n\xe9", "one", "$1\\t", gives("\ufeff$1\\t\n\xe9")},
		"utf16":           {"\xff\xfea\x00\r\x00\n\x00", "a", "b\nc", gives("\xff\xfeb\x00\r\x00\n\x00c\x00\r\x00\n\x00")},
		"utf16 big":       {"\xfe\xff\x00a", "a", "é", gives("\xfe\xff\x00\xe9")},
		"utf16 broken":    {"\xff\xfea\x00\x00\xd8", "a", "b", fails(patch.ErrSyntax, "UTF-16")},
		"empty file":      {"", "", "a", gives("a")},
		"emptied":         {"a", "a", "", gives("")},
		"empty old":       {"a", "", "b", fails(patch.ErrSyntax, "empty")},
		"several":         {"x\ny\nx\n", "x", "z", fails(patch.ErrAmbiguous, "old_text matches 2 locations (lines: 1, 3) — must be unique. Add surrounding context to disambiguate")},
		"overlapping":     {strings.Repeat("a\n", 13), "a\na", "z", fails(patch.ErrAmbiguous, "12 locations (lines: 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)")},
		"strictest":       {"a \nb\na\nb\n", "a\nb", "c", gives("a \nb\nc\n")},
		"trailing":        {"a  \nb\n", "a\nb", "a\nc", noted("a  \nc\n", "trailing")},
		"final newline":   {"a\nb", "b\n", "c\n", noted("a\nc", "trailing")},
		"tabs":            {"f {\n\tif x {\n\t}\n}\n", "    if x {\n    }\n", "    if x {\n        y\n    }\n", noted("f {\n\tif x {\n\t\ty\n\t}\n}\n", "indentation")},
		"three spaces":    {"f:\n   a\n   b\n", "    a\n    b", "    a\n    if:\n        b", noted("f:\n   a\n   if:\n      b\n", "indentation")},
		"dedented":        {"c:\n    f:\n        a\n", "f:\n    a", "f:\n    a\ng:\n    b", noted("c:\n    f:\n        a\n    g:\n        b\n", "indentation")},
		"inside a line":   {"x = “a” + y\n", `"a" +`, "b -", noted("x = b - y\n", "punctuation")},
		"not inside word": {"prefix\n", "  fix", "y", fails(patch.ErrNoMatch, "line 1")},
		"miss":            {"one\ntotal := 10\nreturn total\n", "total := 11\nreturn total", "", fails(patch.ErrNoMatch, `Line 2 differs: the file has "total := 10", not "total := 11"`)},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := patch.Replace([]byte(c.file), patch.Edit{Old: c.old, New: c.new})
			c.check(t, r, err)
		})
	}
}

func TestReplaceAll(t *testing.T) {
	r, err := patch.Replace([]byte("aaa\r\naa\n"), patch.Edit{Old: "aa", New: "b\n", All: true})
	gives("b\r\na\r\nb\n\n").check(t, r, err)
	if r.Count != 2 {
		t.Errorf("count %d", r.Count)
	}
}

func TestSpliceRefusesBadSpans(t *testing.T) {
	r, err := patch.Splice([]byte("abc"), func([]byte) ([]patch.Span, error) {
		return []patch.Span{{Start: 0, End: 2}, {Start: 1, End: 3}}, nil
	})
	fails(patch.ErrSyntax, "span 2").check(t, r, err)
}

func update(body string) string {
	return "*** Begin Patch\n*** Update File: f\n" + body + "\n*** End Patch\n"
}

const names = "--- a/f\n+++ b/f\n"

var applyCases = map[string]struct {
	file, patch string
	outcome
}{
	"anchor as context": {"f {\na\nf2 {\na\n", update("@@ f {\n f {\n-a\n+b"), gives("f {\nb\nf2 {\na\n")},
	"anchor picks twin": {"f\na\ng\na\nh\na\n", update("@@ g\n-a\n+b"), gives("f\na\ng\nb\nh\na\n")},
	"anchor reused":     {"f\na\nb\n", update("@@ f\n-a\n+A\n@@ f\n-b\n+B"), gives("f\nA\nB\n")},
	"anchor twins":      {"f\na\nf\na\n", update("@@ f\n-a\n+b"), fails(patch.ErrAmbiguous, "lines: 2, 4")},
	"anchor missing":    {"func f() {\n", update("@@ func f\n+b"), fails(patch.ErrNoMatch, "func f() {")},
	"stacked":           {"A\n f\n  x\nB\n f\n  x\n", update("@@ A\n@@  f\n-  x\n+  y"), gives("A\n f\n  y\nB\n f\n  x\n")},
	"insert":            {"a\nb\n", update("@@ a\n+x\n"), noted("a\nx\nb\n", "after line 1")},
	"append":            {"a\r\nb", update("@@\n+x"), noted("a\r\nb\r\nx", "after line 2")},
	"append first":      {"a\n", update("@@\n+x\n@@\n-a\n+b"), noted("b\nx\n", "after line 1")},
	"twins":             {"a\nb\na\n", update("-a\n+x"), fails(patch.ErrAmbiguous, "lines: 1, 3")},
	"order settles":     {"a\nb\na\n", update("-a\n+x\n@@\n-b\n+y"), gives("x\ny\na\n")},
	"both twins":        {"a\nb\na\n", update("-a\n+x\n@@\n-a\n+y"), gives("x\nb\ny\n")},
	"end settles":       {"a\nb\na\n", update("-a\n+x\n*** End of File"), gives("a\nb\nx\n")},
	"numbers settle":    {"a\nb\na\n", update("@@ -3 +3 @@\n-a\n+x"), gives("a\nb\nx\n")},
	"out of order":      {"a\nb\n", update("-b\n+x\n@@\n-a\n+y"), fails(patch.ErrNoMatch, "file order")},
	"bom mixed unended": {"\ufeffa\r\nb\nc", update("-a\n-b\n+A\n+B\n c\n+d"), gives("\ufeffA\r\nB\nc\nd")},
	"lf diff on cr":     {"a\rb\r", names + "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", gives("a\rc\r")},
	"git diff on cr":    {"a\rb\r", names + "@@ -1 +1 @@\n-a\rb\r\n\\ No newline at end of file\n+a\rc\n", gives("a\rc\n")},
	"cr mixed":          {"a\rb\rc\n", update("-b\n+x"), fails(patch.ErrNoMatch, "lone carriage returns")},
	"lone cr":           {"a\rb\r", update(" a\n-b\n+c"), gives("a\rc\r")},
	"utf16":             {"\xff\xfea\x00\n\x00", update("-a\n+b"), gives("\xff\xfeb\x00\n\x00")},
	"blank at end":      {"a\n", update("-a\n+b\n "), gives("b\n")},
	"punctuation":       {"“q” — x\na\n", update(" \"q\" - x\n-a\n+b"), noted("“q” — x\nb\n", "punctuation")},
	"makefile":          {"all:\n\ta\n", update(" all:\n-    a\n+    b\n+        c"), noted("all:\n\tb\n\t\tc\n", "indentation")},
	"wrapped":           {"a\n", "```sh\r\napply_patch <<'X'\r\n" + strings.ReplaceAll(update("-a\n+b"), "\n", "\r\n") + "X\r\n```", gives("b\n")},
	"add":               {"z", "*** Begin Patch\n*** Add File: f\n+a\n\n+b\n\n*** End Patch", gives("a\n\nb\n")},
	"cut short":         {"a\n", "*** Begin Patch\n*** Update File: f\n-a\n", fails(patch.ErrSyntax, "cut short")},
	"no sections":       {"", "*** Begin Patch\n*** End Patch", fails(patch.ErrSyntax, "no file")},
	"no hunk":           {"", update(""), fails(patch.ErrSyntax, "no hunk")},
	"lf diff on crlf":   {"a\r\nb\r\n", names + "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", gives("a\r\nc\r\n")},
	"crlf in transit":   {"a\n", strings.ReplaceAll(names+"@@ -1 +1 @@\n-a\n+b\n", "\n", "\r\n"), gives("b\n")},
	"counts too small":  {"a\nb\n", names + "@@ -7 +7 @@\n-a\n+A\n-b\n+B\n", gives("A\nB\n")},
	"counts too large":  {"a\n", names + "@@ -1,2 +1,2 @@\n-a\n+A\n--- a/g\n+++ b/g\n@@\n-x\n", gives("A\n")},
	"no context":        {"a\r\nb\r\n", names + "@@ -1,0 +2 @@\n+x\n", gives("a\r\nx\r\nb\r\n")},
	"mail":              {"a\n", "From 1 Mon\nSubject: x\n\n- why\n---\n f | 2 +-\n\ndiff --git a/f b/f\n" + names + "@@ -1 +1 @@\n-a\n+b\n-- \n2.40\n", gives("b\n")},
	"broken hunk":       {"a\nb\nc\n", names + "@@ -1,3 +1,3 @@\n-a\n+A\nb\n-c\n+C\n", fails(patch.ErrSyntax, "broke off")},
	"delete":            {"a\r\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", gives("")},
	"delete changed":    {"a\nb\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", fails(patch.ErrNoMatch, "does not remove")},
	"binary":            {"", "diff --git a/f b/f\nindex 1..2 100644\nBinary files a/f and b/f differ\n", fails(patch.ErrSyntax, "binary")},
	"submodule":         {"", "diff --git a/f b/f\nindex 1..2 160000\n", fails(patch.ErrSyntax, "submodule")},
}

func apply(file, text string) (patch.Result, error) {
	sections, err := patch.Parse(text)
	if err != nil {
		return patch.Result{}, err
	}
	return sections[0].Apply([]byte(file))
}

func TestApply(t *testing.T) {
	for name, c := range applyCases {
		t.Run(name, func(t *testing.T) {
			r, err := apply(c.file, c.patch)
			c.check(t, r, err)
		})
	}
}

func TestHeaders(t *testing.T) {
	type header struct {
		op       patch.Op
		path, to string
		copy     bool
		mode     fs.FileMode
	}
	const hunk = "@@ -1 +1 @@\n-a\n+b\n"
	for _, c := range []struct {
		text string
		want header
	}{
		{"cd 'x y' && apply_patch <<E\n" + update("*** Move to: g") + "E", header{op: patch.Update, path: "x y/f", to: "x y/g"}},
		{update("*** Move to: ./f"), header{op: patch.Update, path: "f"}},
		{"diff --git a/x y b/z\ncopy from x y\ncopy to z\n", header{op: patch.Update, path: "x y", to: "z", copy: true}},
		{`diff --git "a/\303\251" "b/\303\251"` + "\nnew file mode 100755\n", header{op: patch.Add, path: "é", mode: 0o755}},
		{"diff --git a/l b/l\nindex 1..2 120000\n--- a/l\n+++ b/l\n" + hunk, header{op: patch.Update, path: "l", mode: fs.ModeSymlink}},
		{"--- f.orig\t2020-01-01\n+++ f\t2020-01-01\n" + hunk, header{op: patch.Update, path: "f"}},
		{"--- old/d/f\t1970-01-01 00:00:00\n+++ new/d/f\t2020-01-01\n@@ -0,0 +1 @@\n+a\n", header{op: patch.Add, path: "d/f"}},
	} {
		sections, err := patch.Parse(c.text)
		if err != nil {
			t.Fatalf("%q: %v", c.text, err)
		}
		if s := sections[0]; (header{s.Op, s.Path, s.To, s.Copy, s.Mode}) != c.want {
			t.Errorf("%q: got %+v", c.text, s)
		}
	}
}

func checkOutcome(t *testing.T, r patch.Result, err error) {
	t.Helper()
	known := errors.Is(err, patch.ErrSyntax) || errors.Is(err, patch.ErrNoMatch) || errors.Is(err, patch.ErrAmbiguous)
	if err != nil && !known || err == nil && r.Data == nil {
		t.Fatalf("got %+v, %v", r, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range applyCases {
		f.Add(c.patch, c.file)
	}
	f.Fuzz(func(t *testing.T, text, file string) {
		sections, err := patch.Parse(text)
		if len(sections) == 0 {
			checkOutcome(t, patch.Result{}, err)
		}
		for _, s := range sections {
			r, err := s.Apply([]byte(file))
			checkOutcome(t, r, err)
		}
		if !strings.Contains(text+file, "\x00") {
			roundTrip(t, file, text)
		}
	})
}

func FuzzReplace(f *testing.F) {
	f.Add("\ufeff\ta “b” \r\n\tc\n", "  a \"b\"\n  c\n", "  a\n    d\n", false)
	f.Add("a \n\n a \n\n a", "\na\n", "b", true)
	f.Fuzz(func(t *testing.T, file, old, text string, all bool) {
		r, err := patch.Replace([]byte(file), patch.Edit{Old: old, New: text, All: all})
		checkOutcome(t, r, err)
		if old == "" || strings.Contains(old, "\r") || strings.Contains(old, "\ufeff") {
			return
		}
		// However loosely it matches, an edit that changes nothing keeps every byte.
		if r, err := patch.Replace([]byte(file), patch.Edit{Old: old, New: old, All: all}); err == nil && string(r.Data) != file {
			t.Fatalf("got %q", r.Data)
		}
	})
}
