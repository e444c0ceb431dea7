package patch

import (
	"bytes"
	"slices"
	"sort"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const (
	bom  = "\ufeff"
	lf   = "\n"
	cr   = "\r"
	crlf = "\r\n"

	noBreakSpace = "\u00a0"
)

// editText runs edit on data as UTF-8, byte order mark included, and gives the
// result the encoding that data had.
func editText(data []byte, edit func([]byte) (Result, error)) (Result, error) {
	var enc encoding.Encoding
	switch {
	case hasPrefix(data, "\xff\xfe\x00\x00"), hasPrefix(data, "\x00\x00\xfe\xff"):
		return Result{}, fail(ErrSyntax, "the file is UTF-32, which cannot be edited as text; convert it to UTF-8 first")
	case hasPrefix(data, "\xff\xfe"):
		enc = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case hasPrefix(data, "\xfe\xff"):
		enc = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return edit(data)
	}
	text, decodeErr := enc.NewDecoder().Bytes(data)
	back, encodeErr := enc.NewEncoder().Bytes(text)
	if decodeErr != nil || encodeErr != nil || !bytes.Equal(back, data) {
		return Result{}, fail(ErrSyntax, "the file has a UTF-16 byte order mark but is not valid UTF-16, so an edit would lose bytes; repair or rewrite the file")
	}
	r, err := edit(text)
	if err != nil {
		return Result{}, err
	}
	valid := utf8.Valid(r.Data)
	r.Data, err = enc.NewEncoder().Bytes(append([]byte(bom), trimBOM(r.Data)...))
	if err != nil || !valid {
		return Result{}, fail(ErrSyntax, "the file is UTF-16 and the edit does not give valid Unicode; edit whole characters")
	}
	return r, nil
}

// editLines shows edit a text whose lines all end in a lone CR as one with LF.
// In a text that has any LF, a lone CR is content.
func editLines(text []byte, edit func([]byte) (Result, error)) (Result, error) {
	if bytes.IndexByte(text, '\n') >= 0 || !hasCR(text) {
		return edit(text)
	}
	r, err := edit(bytes.ReplaceAll(text, []byte(cr), []byte(lf)))
	if err != nil {
		return Result{}, err
	}
	r.Data = append(r.Data[:0], bytes.ReplaceAll(toLF(r.Data), []byte(lf), []byte(cr))...)
	return r, nil
}

func hasCR(b []byte) bool               { return bytes.IndexByte(b, '\r') >= 0 }
func hasPrefix(b []byte, s string) bool { return len(b) >= len(s) && string(b[:len(s)]) == s }
func hasSuffix(b []byte, s string) bool { return len(b) >= len(s) && string(b[len(b)-len(s):]) == s }

//go:noinline
func trimBOM(b []byte) []byte { return bytes.TrimPrefix(b, []byte(bom)) }
func countLF(b []byte) int    { return bytes.Count(b, []byte(lf)) }
func toLF(b []byte) []byte    { return bytes.ReplaceAll(b, []byte(crlf), []byte(lf)) }
func blank(b []byte) bool     { return len(bytes.TrimSpace(b)) == 0 }

// ending returns the line end that b finishes with, or "".
func ending(b []byte) string {
	switch {
	case hasSuffix(b, crlf):
		return crlf
	case hasSuffix(b, lf):
		return lf
	}
	return ""
}

func chomp(b []byte) []byte { return b[:len(b)-len(ending(b))] }

// lineStart returns where the line that holds offset i begins.
func lineStart(b []byte, i int) int { return bytes.LastIndexByte(b[:i], '\n') + 1 }

// lineEnd returns the offset after the line that holds offset i.
func lineEnd(b []byte, i int) int {
	if n := bytes.IndexByte(b[i:], '\n'); n >= 0 {
		return i + n + 1
	}
	return len(b)
}

// A view is a simplified text whose offsets map back to the original.
type view struct {
	text   []byte
	shifts []shift
}

// A shift says that from offset at, the original is by bytes further on.
type shift struct{ at, by int }

// resume records that the text appended next comes from offset from.
func (v *view) resume(from int) {
	if at := len(v.text); v.origin(at) != from {
		v.shifts = append(v.shifts, shift{at, from - at})
	}
}

func (v *view) origin(p int) int {
	i := len(v.shifts)
	if i > 0 && v.shifts[i-1].at > p {
		i = sort.Search(i, func(i int) bool { return v.shifts[i].at > p })
	}
	if i == 0 {
		return p
	}
	return p + v.shifts[i-1].by
}

// plainView shows data without its byte order mark and with CRLF as LF.
func plainView(data []byte) *view {
	v, body := &view{}, trimBOM(data)
	v.resume(len(data) - len(body))
	if !bytes.Contains(body, []byte(crlf)) {
		v.text = body
		return v
	}
	v.text = make([]byte, 0, len(body))
	v.shifts = slices.Grow(v.shifts, bytes.Count(body, []byte(crlf)))
	at := len(data) - len(body)
	for line := range bytes.Lines(body) {
		v.text = append(v.text, chomp(line)...)
		if ending(line) != "" {
			v.text = append(v.text, '\n')
		}
		at += len(line)
		v.resume(at)
	}
	return v
}

// A table gives a text's lines by number, from 0, each with its line end.
type table struct {
	data   []byte
	starts []int
}

func newTable(data []byte) table {
	starts := make([]int, 1, countLF(data)+2)
	for at := 0; at < len(data); {
		at = lineEnd(data, at)
		starts = append(starts, at)
	}
	return table{data, starts}
}

func (t table) len() int             { return len(t.starts) - 1 }
func (t table) line(i int) []byte    { return t.span(i, i+1) }
func (t table) span(i, j int) []byte { return t.data[t.starts[i]:t.starts[j]] }

// style returns the line end that new text at line i should have.
func (t table) style(i int) string {
	for i = min(i, t.len()-1); i >= 0; i-- {
		if e := ending(t.line(i)); e != "" {
			return e
		}
	}
	return lf
}
