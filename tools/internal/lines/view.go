package lines

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Strategy says what to keep of a window that is too long.
type Strategy string

// The strategies.
const (
	Head   Strategy = "head"
	Tail   Strategy = "tail"
	Middle Strategy = "middle"
	None   Strategy = "none"
	Smart  Strategy = "smart"
)

const (
	// clipAt keeps one minified line from crowding out its neighbours.
	clipAt = 4 << 10
	// countUpTo is how far lines are counted just to number or total them.
	countUpTo = 1 << 30
	// numberWidth is an allowance for a line's number and clip mark.
	numberWidth = 8
)

// Options choose what to show. Zero First, Last and Tail are absent.
type Options struct {
	First, Last, Tail  int
	Strategy           Strategy
	Numbers            bool
	MaxLines, MaxBytes int
}

// A Span is a run of lines. First is 0 if their numbers are not known.
type Span struct {
	First, Count int
	off          int64
}

// Last returns the number of the last line.
func (s Span) Last() int { return s.First + s.Count - 1 }

// A View is what was shown.
type View struct {
	Text []byte
	// Spans has two entries if the middle was left out.
	Spans []Span
	// Total counts the text's lines, or is -1 if they were not counted.
	Total int
	// Cut reports that lines of the window were left out, and Clipped that
	// parts of lines were.
	Cut, Clipped bool
	// FromEnd reports that lines were taken from the window's end only.
	FromEnd bool
}

// viewer holds the window: the lines from off up to end.
type viewer struct {
	*Text
	Options
	off, end int64
	clip     int64
}

// View shows the window that o chooses. Its Spans are empty if the window
// starts past the end.
func (t *Text) View(o Options) View {
	v := viewer{Text: t, Options: o, end: t.End, clip: clipAt}
	v.First = max(v.First, 1)
	var before int
	if v.off, before = t.Skip(t.Start, v.First-1); v.off >= t.End {
		return View{Total: before}
	}
	last, total := v.measure()
	if last == v.First || o.Tail == 1 || o.Strategy == None || v.end-v.off < int64(o.MaxBytes/2) {
		v.clip = int64(o.MaxBytes - numberWidth)
	}
	if o.Strategy == None {
		v.MaxLines = math.MaxInt
	}
	view := View{Total: total, FromEnd: o.Tail > 0 || o.Strategy == Tail}
	view.Spans, view.Cut = v.choose(last)
	v.render(&view)
	return view
}

// measure finds the window's end. It returns the number of the window's last
// line (or 0) and of the text's (or -1).
func (v *viewer) measure() (last, total int) {
	if v.Last > 0 {
		var n int
		v.end, n = v.Skip(v.off, v.Last-v.First+1)
		last = v.First + n - 1
	}
	from, counted := v.off, v.First-1
	if last > 0 {
		from, counted = v.end, last
	}
	if v.End-from > countUpTo {
		return last, -1
	}
	_, rest := v.Skip(from, math.MaxInt)
	if total = counted + rest; last == 0 {
		last = total
	}
	return last, total
}

func (v *viewer) choose(last int) (spans []Span, cut bool) {
	if v.Tail > 0 || v.Strategy == Tail {
		want := v.MaxLines
		if v.Tail > 0 {
			want = min(want, v.Tail)
		}
		s := v.backward(v.off, last, want, v.MaxBytes)
		return []Span{s}, s.off > v.off && s.Count != v.Tail
	}
	s, next := v.forward(v.MaxLines, v.MaxBytes)
	if next >= v.end {
		return []Span{s}, false
	}
	switch v.Strategy {
	case Middle:
		s, next = v.forward(v.MaxLines/2, v.MaxBytes/2)
		return []Span{s, v.backward(next, last, v.MaxLines/2, v.MaxBytes/2)}, true
	case Smart:
		s.Count = v.blockBoundary(s)
	}
	return []Span{s}, true
}

func (v *viewer) cost(from, to int64) int { return int(min(to-from, v.clip)) + numberWidth }

// forward takes lines from the window's start; always at least one.
func (v *viewer) forward(maxLines, maxBytes int) (s Span, next int64) {
	s, next = Span{First: v.First, off: v.off}, v.off
	for next < v.end && s.Count < maxLines {
		end, n := v.Skip(next, 1)
		if maxBytes -= v.cost(next, end); n == 0 || maxBytes < 0 && s.Count > 0 {
			break
		}
		next, s.Count = end, s.Count+1
	}
	return s, next
}

// backward takes lines from the window's end, whose number is last.
func (v *viewer) backward(floor int64, last, maxLines, maxBytes int) Span {
	s := Span{off: v.end}
	for s.off > floor && s.Count < maxLines {
		start := v.Previous(s.off, floor)
		if maxBytes -= v.cost(start, s.off); maxBytes < 0 && s.Count > 0 {
			break
		}
		s.off, s.Count = start, s.Count+1
	}
	if last > 0 {
		s.First = last - s.Count + 1
	}
	return s
}

// blockBoundary returns how many lines of s end where a block does: at the
// least indented closing brace in the second half of s.
func (v *viewer) blockBoundary(s Span) int {
	best, depth := s.Count, math.MaxInt
	off, _ := v.Skip(s.off, s.Count/2)
	var line []byte
	for n := s.Count/2 + 1; n <= s.Count; n++ {
		end, _ := v.Skip(off, 1)
		line, off = v.Append(line[:0], off, min(end, off+256)), end
		code := bytes.TrimLeft(line, " \t")
		if indent := len(line) - len(code); indent <= depth && len(code) > 0 && code[0] == '}' && !bytes.ContainsRune(code, '{') {
			best, depth = n, indent
		}
	}
	return best
}

func (v *viewer) render(view *View) {
	out := slices.Grow([]byte(nil), int(min(v.end-v.off, int64(v.MaxBytes)))+numberWidth*view.Spans[0].Count+256)
	for i, s := range view.Spans {
		if i > 0 && s.First > 0 {
			out = fmt.Appendf(out, "[… lines %d-%d left out …]\n", view.Spans[0].Last()+1, s.First-1)
		} else if i > 0 {
			out = append(out, "[… lines left out …]\n"...)
		}
		for n, off := 0, s.off; n < s.Count; n++ {
			end, _ := v.Skip(off, 1)
			if v.Numbers && s.First > 0 {
				out = append(strconv.AppendInt(out, int64(s.First+n), 10), '\t')
			}
			out = v.appendLine(out, off, end)
			view.Clipped, off = view.Clipped || end-off > v.clip, end
		}
	}
	view.Text = out
}

func (v *viewer) appendLine(out []byte, off, end int64) []byte {
	start := len(out)
	if end-off <= v.clip {
		if out = v.Append(out, off, end); v.Numbers && bytes.HasSuffix(out[start:], []byte("\r\n")) {
			out = append(out[:len(out)-2], '\n')
		} else if v.Numbers && len(out) > start && out[len(out)-1] == v.eol {
			out[len(out)-1] = '\n'
		}
		return out
	}
	out = v.Append(out, off, off+v.clip+1)
	cut := max(start, len(out)-1)
	for cut > start && cut > len(out)-utf8.UTFMax && !utf8.RuneStart(out[cut]) {
		cut--
	}
	return fmt.Appendf(out[:cut], "… [line clipped: %d more bytes]\n", end-off-int64(cut-start))
}
