package patch

import (
	"bytes"
	"iter"
	"slices"
)

// Splice replaces the spans that find returns, which must be in order and not
// overlap. find sees the file as text, which it must not change: UTF-16 decoded,
// no byte order mark, line ends as LF, and invalid bytes as they are. An error
// from find is returned as it is.
func Splice(data []byte, find func(text []byte) ([]Span, error)) (Result, error) {
	return SpliceSeq(data, func(text []byte) (iter.Seq[Span], error) {
		spans, err := find(text)
		return slices.Values(spans), err
	})
}

// SpliceSeq is [Splice] for more spans than are worth holding at once. It goes
// through them several times, and keeps no Text, so they can share one buffer.
func SpliceSeq(data []byte, find func(text []byte) (iter.Seq[Span], error)) (Result, error) {
	edit := func(data []byte) (Result, error) {
		v := plainView(data)
		spans, err := find(v.text)
		if err != nil {
			return Result{}, err
		}
		at, count := 0, 0
		for s := range spans {
			count++
			if s.Start < at || s.End < s.Start || s.End > len(v.text) {
				return Result{}, fail(ErrSyntax, "span %d (bytes %d to %d) is out of order or outside the text", count, s.Start, s.End)
			}
			at = s.End
		}
		return Result{Data: splice(data, v, spans), Count: count}, nil
	}
	return editText(data, func(text []byte) (Result, error) { return editLines(text, edit) })
}

// splice applies spans of v, a plain view of data, to data.
// It goes through them twice.
func splice(data []byte, v *view, spans iter.Seq[Span]) []byte {
	hasCRLF := len(v.text) < len(trimBOM(data))
	size := len(data)
	for s := range spans {
		size += len(s.Text) - (s.End - s.Start)
		if hasCRLF {
			size += countLF(s.Text)
		}
	}
	out, at := make([]byte, 0, size), 0
	style, styleUntil := lf, 0
	for whole := range spans {
		parts := []Span{whole}
		if hasCRLF && lineEnd(v.text[:whole.End], whole.Start) < whole.End {
			parts = changedLines(v.text, whole)
		}
		for _, s := range parts {
			start, end := v.origin(s.Start), v.origin(s.End)
			out, at = append(out, data[at:start]...), end
			if !hasCRLF {
				out = append(out, s.Text...)
				continue
			}
			// Each new line ends as the line that it replaces did.
			for line := range bytes.Lines(s.Text) {
				if start >= styleUntil && styleUntil < len(data) {
					styleUntil = lineEnd(data, start)
					if style = ending(data[:styleUntil]); style == "" {
						style = ending(data[:lineStart(data, start)])
					}
				}
				if ending(line) == lf {
					out = append(append(out, chomp(line)...), style...)
				} else {
					out = append(out, line...)
				}
				if styleUntil < end {
					start = styleUntil
				}
			}
		}
	}
	return append(out, data[at:]...)
}

// changedLines narrows a span of several lines to those that differ, so the
// rest keep their ends.
func changedLines(text []byte, s Span) []Span {
	old := newTable(text[s.Start:s.End])
	var parts []Span
	fresh := newTable(s.Text)
	for _, d := range diffLines(lineStrings(old.data), lineStrings(fresh.data)) {
		parts = append(parts, Span{s.Start + old.starts[d.Start], s.Start + old.starts[d.End], fresh.span(d.ReplStart, d.ReplEnd)})
	}
	return parts
}
