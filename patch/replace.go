package patch

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"unicode"
)

// maxListed is how many candidate lines an error names.
const maxListed = 10

// Replace applies e to data. Old may be empty only if the file is.
func Replace(data []byte, e Edit) (Result, error) {
	return editText(data, func(data []byte) (Result, error) {
		old, text := []byte(e.Old), []byte(e.New)
		// Old text that spells out line ends or the mark can change them.
		if hasPrefix(old, bom) || hasCR(old) {
			if bytes.Contains(data, old) {
				return replaceExact(data, &view{text: data}, old, text, e.All)
			}
			old, text = toLF(trimBOM(old)), toLF(trimBOM(text))
		}
		return editLines(data, func(data []byte) (Result, error) { return replace(data, old, text, e.All) })
	})
}

func replace(data, old, text []byte, all bool) (Result, error) {
	v := plainView(data)
	if len(old) == 0 {
		if len(v.text) > 0 {
			return Result{}, fail(ErrSyntax, "old_text is empty but the file is not; give the text to replace, or a neighbouring line to insert beside")
		}
		return Result{Data: splice(data, v, []Span{{Text: text}}), Count: 1}, nil
	}
	if r, err := replaceExact(data, v, old, text, all); err != nil || r.Count > 0 {
		return r, err
	}
	if !blank(old) {
		if r, err := replaceLoose(data, v, old, text, all); err != nil || r.Count > 0 {
			return r, err
		}
	}
	return Result{}, fail(ErrNoMatch, "old_text was not found. %s", nearest(newTable(v.text), bytes.Split(chomp(old), []byte(lf)), true))
}

func replaceExact(data []byte, v *view, old, text []byte, all bool) (Result, error) {
	hits, err := choose(v.text, occurrences(v.text, old), len(old), all)
	if len(hits) == 0 {
		return Result{}, err
	}
	spans := make([]Span, len(hits))
	for i, at := range hits {
		spans[i] = Span{at, at + len(old), text}
	}
	return Result{Data: splice(data, v, spans), Count: len(spans)}, nil
}

// replaceLoose returns a Count of 0 if no level has a hit.
func replaceLoose(data []byte, v *view, old, text []byte, all bool) (Result, error) {
	file := v.text
	if !hasSuffix(file, lf) {
		file = append(file[:len(file):len(file)], '\n')
	}
	oldLines, newLines := bytes.Split(old, []byte(lf)), bytes.Split(toLF(text), []byte(lf))
	first, last := oldLines[0], oldLines[len(oldLines)-1]
	for l := trailing; l < levels; l++ {
		lv, want := l.view(file), l.view(old).text
		opens := func(at int) bool { return at == 0 || lv.text[at-1] == '\n' }
		closes := func(at int) bool { return at < len(lv.text) && lv.text[at] == '\n' }
		// Space dropped from an edge of old must not let it match inside a line.
		mustOpen := len(first) > 0 && unicode.IsSpace(rune(first[0])) && (l >= indentation || blank(first))
		mustClose := len(bytes.TrimRightFunc(last, unicode.IsSpace)) < len(last)
		hits, err := choose(lv.text, func(yield func(int) bool) {
			for at := range occurrences(lv.text, want) {
				if (!mustOpen || opens(at)) && (!mustClose || closes(at+len(want))) && !yield(at) {
					return
				}
			}
		}, len(want), all)
		if err != nil {
			return Result{}, err
		}
		if len(hits) == 0 {
			continue
		}
		spans, done := make([]Span, len(hits)), 0
		for i, at := range hits {
			start, end := lv.origin(at), lv.origin(at+len(want))
			whole := opens(at) && len(first) > 0
			if whole {
				start = lineStart(file, start)
			}
			if len(last) == 0 {
				end = lv.origin(at+len(want)-1) + 1
			}
			start = max(start, done)
			merged := merge(bytes.Split(file[start:end], []byte(lf)), oldLines, newLines, whole, surroundings(file, start, end))
			if done = end; end > len(v.text) {
				end, merged = len(v.text), chomp(merged)
			}
			spans[i] = Span{start, end, merged}
		}
		note := l.note("old_text", countLF(lv.text[:hits[0]])+1)
		return Result{Data: splice(data, v, spans), Count: len(spans), Notes: []string{note}}, nil
	}
	return Result{}, nil
}

// merge carries the change from old to fresh over to the lines that old
// matched. whole says that the first of them begins a line of the file.
func merge(matched, old, fresh [][]byte, whole bool, around []byte) []byte {
	skip := 1
	if whole {
		skip = 0
	}
	in := newIndenter(old[skip:], matched[skip:], fresh, around)
	var out [][]byte
	at := 0
	for _, d := range diffLines(asStrings(old), asStrings(fresh)) {
		out = append(out, matched[at:d.Start]...)
		for i := max(at, skip); i < d.Start; i++ {
			in.pass(old[i], matched[i])
		}
		for i := d.ReplStart; i < d.ReplEnd; i++ {
			if i < skip {
				out = append(out, fresh[i])
				continue
			}
			if j := d.Start + i - d.ReplStart; j < d.End && j >= skip {
				in.pass(old[j], matched[j])
			}
			out = append(out, in.apply(fresh[i]))
		}
		at = d.End
	}
	return bytes.Join(append(out, matched[at:]...), []byte(lf))
}

func asStrings(lines [][]byte) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = string(line)
	}
	return out
}

// choose returns the hits to replace: the only one, or all that do not overlap.
func choose(text []byte, hits iter.Seq[int], size int, all bool) ([]int, error) {
	var kept []int
	n := 0
	for at := range hits {
		if n++; n == 1 || all && at >= kept[len(kept)-1]+size || !all && n <= maxListed {
			kept = append(kept, at)
		}
	}
	if all || n < 2 {
		return kept, nil
	}
	line, from := 0, 0
	for i, at := range kept {
		line += countLF(text[from:at])
		kept[i], from = line, at
	}
	return nil, fail(ErrAmbiguous, "old_text matches %d locations (lines: %s) — must be unique. Add surrounding context to disambiguate", n, listLines(kept))
}

// listLines prints lines that are numbered from 0.
func listLines(lines []int) string {
	words := make([]string, len(lines))
	for i, n := range lines {
		words[i] = strconv.Itoa(n + 1)
	}
	return strings.Join(words, ", ")
}

// occurrences yields every offset of want in text, overlapping ones too. It is
// Knuth-Morris-Pratt, since searching afresh after each hit is quadratic in
// repetitive text; bytes.Index crosses the stretches between hits.
func occurrences(text, want []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		border := make([]int, len(want)+1)
		advance := func(k int, c byte) int {
			for k > 0 && (k == len(want) || want[k] != c) {
				k = border[k]
			}
			if want[k] == c {
				k++
			}
			return k
		}
		for i := 1; i < len(want); i++ {
			border[i+1] = advance(border[i], want[i])
		}
		for at, k := 0, 0; at < len(text); {
			if k > 0 {
				at, k = at+1, advance(k, text[at])
			} else if i := bytes.Index(text[at:], want); i >= 0 {
				at, k = at+i+len(want), len(want)
			} else {
				return
			}
			if k == len(want) && !yield(at-k) {
				return
			}
		}
	}
}
