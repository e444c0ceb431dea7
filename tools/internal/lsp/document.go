package lsp

import (
	"bytes"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/patch"
	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

const maxDocument = 16 << 20

// A document is a file as servers are shown it: UTF-8, LF and no byte order mark.
type document struct {
	// path is relative to the workspace, or absolute outside it.
	path, abs string
	raw       []byte
	text      string
	starts    []int // of the lines
	version   int
}

func load(ws *workspace.Workspace, path string) (*document, error) {
	rel, err := ws.Resolve(path)
	if err != nil {
		return nil, err
	}
	f, err := ws.OpenResolved(rel)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readDocument(f, rel, ws.Abs(rel))
}

func readDocument(r io.Reader, path, abs string) (*document, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxDocument+1))
	if err != nil {
		return nil, fault.FS(path, err)
	}
	if len(raw) > maxDocument {
		return nil, fault.New(fault.FileTooLarge, "use search_files", "file too large: %s is over %d bytes", path, maxDocument)
	}
	d := &document{path: path, abs: abs, raw: raw, starts: []int{0}}
	if _, err = patch.Splice(raw, func(text []byte) ([]patch.Span, error) { d.text = string(text); return nil, nil }); err != nil {
		return nil, fault.Binary(path)
	}
	for i := range len(d.text) {
		if d.text[i] == '\n' {
			d.starts = append(d.starts, i+1)
		}
	}
	return d, nil
}

// marked reports a byte order mark, which servers differ on when they read a file themselves.
func (d *document) marked() bool {
	return bytes.HasPrefix(d.raw, []byte("\uFEFF")) || bytes.HasPrefix(d.raw, []byte{0xFF, 0xFE}) || bytes.HasPrefix(d.raw, []byte{0xFE, 0xFF})
}

func (d *document) id() object { return object{"uri": toURI(d.abs)} }

// line returns the text of a 0-based line.
func (d *document) line(n int) string {
	if n < 0 || n >= len(d.starts) {
		return ""
	}
	text, _, _ := strings.Cut(d.text[d.starts[n]:], "\n")
	return text
}

// A spot is a 0-based line, and a byte offset in it.
type spot struct{ line, offset int }

// A unit gives a character's width in columns.
type unit func(rune) int

func oneEach(rune) int { return 1 }

func (l *language) unit() unit {
	if l.runes {
		return oneEach
	}
	return utf16.RuneLen
}

// spotAt finds a 0-based column. One past the line's end means the end.
func (d *document) spotAt(line, column int, width unit) spot {
	text := d.line(line)
	for i, r := range text {
		if column -= width(r); column < 0 {
			return spot{line, i}
		}
	}
	return spot{line, len(text)}
}

func (d *document) spotOf(position gjson.Result, width unit) spot {
	return d.spotAt(max(0, int(position.Get("line").Int())), int(position.Get("character").Int()), width)
}

func (d *document) position(at spot, width unit) object {
	column := 0
	for _, r := range d.line(at.line)[:at.offset] {
		column += width(r)
	}
	return object{"line": at.line, "character": column}
}

// column is the 1-based column, in characters.
func (d *document) column(at spot) int {
	return utf8.RuneCountInString(d.line(at.line)[:at.offset]) + 1
}

func (d *document) offset(at spot) int {
	if at.line >= len(d.starts) {
		return len(d.text)
	}
	return d.starts[at.line] + at.offset
}

func toURI(abs string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/")}).String()
}

// fromURI returns "" for what is not a file.
func fromURI(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return ""
	}
	if drive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(drive) != "" {
		return filepath.Clean(drive)
	}
	return filepath.Clean(u.Path)
}
