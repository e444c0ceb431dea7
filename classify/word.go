package classify

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Words are expanded to plain strings, in which these bytes stand for what is
// known only at run time.
const (
	anything = "\x00" // any text, an option or a command included
	someName = "\x01" // a path, a number or an id, but no option
	fieldEnd = "\x02" // where an expansion splits into two words
	marks    = anything + someName + fieldEnd

	substitutedFile = "/dev/fd/63" // what <(…) and >(…) expand to
	anythingVar     = "_classify_anything"
	maxBraceWords   = 256
)

var (
	asVariables = strings.NewReplacer(anything, "${"+anythingVar+"}", someName, "${_classify_name}", fieldEnd, " ")
	asEllipses  = strings.NewReplacer(anything, "…", someName, "…", fieldEnd, " ", "\n", " ")
	asFields    = strings.NewReplacer(" ", fieldEnd, "\t", fieldEnd, "\n", fieldEnd)
)

func known(s string) bool { return !strings.ContainsAny(s, marks) }

// show makes an expanded word fit for a reason.
func show(s string) string {
	if len(s) > 100 {
		s = s[:100] + "…"
	}
	return strings.ToValidUTF8(asEllipses.Replace(s), "")
}

// expands reports whether a word takes text from a variable or a command.
func expands(parts []syntax.WordPart) bool {
	return slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		switch p := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			return false
		case *syntax.DblQuoted:
			return expands(p.Parts)
		}
		return true
	})
}

// fields expands words to the arguments that a program would get.
func (w *walker) fields(words []*syntax.Word) []string {
	args := make([]string, 0, len(words))
	for _, word := range words {
		for _, text := range w.braces(splitBraces(word)) {
			if !strings.Contains(text, fieldEnd) {
				args = append(args, text)
				continue
			}
			args = slices.AppendSeq(args, strings.FieldsFuncSeq(text, func(r rune) bool { return r == rune(fieldEnd[0]) }))
		}
	}
	return args
}

func splitBraces(word *syntax.Word) []syntax.WordPart {
	opens := 0
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opens += strings.Count(lit.Value, "{")
		}
	}
	if opens == 0 || opens > maxBraceWords {
		return word.Parts
	}
	split := &syntax.Word{Parts: slices.Clone(word.Parts)}
	syntax.SplitBraces(split)
	return split.Parts
}

// braces expands {a,b}. A range such as {1..9} gives only its bounds.
func (w *walker) braces(parts []syntax.WordPart) []string {
	i := slices.IndexFunc(parts, func(p syntax.WordPart) bool { _, ok := p.(*syntax.BraceExp); return ok })
	if i < 0 {
		return []string{w.join(parts, false)}
	}
	head, tails := w.join(parts[:i], false), w.braces(parts[i+1:])
	var words []string
	for _, elem := range parts[i].(*syntax.BraceExp).Elems {
		for _, middle := range w.braces(elem.Parts) {
			for _, tail := range tails {
				if len(words) == maxBraceWords || !w.spend(len(head)+len(middle)+len(tail)+1) {
					return append(words, anything)
				}
				words = append(words, head+middle+tail)
			}
		}
	}
	return words
}

// text expands a word that the shell does not split.
func (w *walker) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return strings.ReplaceAll(w.join(word.Parts, false), fieldEnd, " ")
}

func (w *walker) join(parts []syntax.WordPart, quoted bool) string {
	var b strings.Builder
	for _, part := range parts {
		text := w.part(part, quoted)
		if !w.spend(len(text) + 1) {
			return anything
		}
		if len(parts) == 1 {
			return text
		}
		b.WriteString(text)
	}
	return b.String()
}

func (w *walker) part(part syntax.WordPart, quoted bool) string {
	text := anything
	switch p := part.(type) {
	case *syntax.Lit:
		return unescape(p.Value, quoted)
	case *syntax.SglQuoted:
		if p.Dollar {
			return decodeEscapes(p.Value)
		}
		return p.Value
	case *syntax.DblQuoted:
		return w.join(p.Parts, true)
	case *syntax.ProcSubst:
		return substitutedFile
	case *syntax.ArithmExp, *syntax.ExtGlob:
		return someName
	case *syntax.ParamExp:
		text = w.param(p)
	case *syntax.CmdSubst:
		if len(p.Stmts) == 1 {
			text = strings.TrimRight(w.output(p.Stmts[0]), "\n")
		}
	}
	if quoted {
		return text
	}
	return asFields.Replace(text)
}

func unescape(s string, quoted bool) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (!quoted || strings.IndexByte("$`\"\\", s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// decodeEscapes reads the backslash escapes of $'…', printf and echo -e.
func decodeEscapes(s string) string {
	var b strings.Builder
	for s != "" {
		if len(s) > 1 && s[0] == '\\' && (s[1] == '\'' || s[1] == '"') {
			s = s[1:]
		}
		r, _, rest, err := strconv.UnquoteChar(s, 0)
		if err != nil || s[0] == '\\' && r <= rune(fieldEnd[0]) {
			r, rest = rune(anything[0]), s[1:]
		}
		b.WriteRune(r)
		s = rest
	}
	return b.String()
}

// hereText returns the input that a here-document or here-string gives.
func (w *walker) hereText(r *syntax.Redirect) (string, bool) {
	switch {
	case r.Op == syntax.WordHdoc:
		return w.text(r.Word) + "\n", true
	case r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc:
		return "", false
	case r.Hdoc == nil:
		return "\n", true
	}
	if end := r.Word.Lit(); end == "" || strings.Contains(end, `\`) {
		text := r.Hdoc.Lit()
		w.spend(len(text))
		return text, true
	}
	return w.join(r.Hdoc.Parts, true), true
}
