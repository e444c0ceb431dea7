package pattern

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxChoices bounds the strings that a part of a pattern is expanded to.
const maxChoices = 64

// A Word is text that a match must contain. With Fold it is in lower case, and
// its ASCII letters may be in either.
type Word struct {
	Text string
	Fold bool
}

// A Choice is words of which a match must contain at least one.
type Choice []Word

// facts is what is known of a part of a pattern: either every string that it
// matches, or some choices that each of its matches satisfies.
type facts struct {
	exact    Choice
	required []Choice
}

// all returns the choices that say something.
func (f facts) all() []Choice {
	if f.exact == nil || slices.ContainsFunc(f.exact, func(w Word) bool { return w.Text == "" }) {
		return f.required
	}
	return append(f.required, f.exact)
}

func analyse(re *syntax.Regexp) facts {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return facts{exact: Choice{{}}}
	case syntax.OpLiteral:
		parts := make([]facts, len(re.Rune))
		for i, r := range re.Rune {
			parts[i].exact = spellings(r, re.Flags&syntax.FoldCase != 0)
		}
		return sequence(parts)
	case syntax.OpCharClass:
		return facts{exact: members(re.Rune)}
	case syntax.OpCapture:
		return analyse(re.Sub[0])
	case syntax.OpPlus:
		return facts{required: analyse(re.Sub[0]).all()}
	case syntax.OpQuest:
		if sub := analyse(re.Sub[0]); sub.exact != nil {
			return facts{exact: append(sub.exact, Word{})}
		}
	case syntax.OpConcat, syntax.OpAlternate:
		parts := make([]facts, len(re.Sub))
		for i, sub := range re.Sub {
			parts[i] = analyse(sub)
		}
		if re.Op == syntax.OpConcat {
			return sequence(parts)
		}
		return alternatives(parts)
	}
	return facts{}
}

// spellings leaves out the Kelvin sign and the long s, which fold to ASCII
// letters; see [HasOddFold].
func spellings(r rune, fold bool) Choice {
	if r == utf8.RuneError { // it matches any invalid byte
		return nil
	}
	choice := Choice{{Text: string(r)}}
	for other := r; fold; {
		if other < utf8.RuneSelf && unicode.IsLetter(other) {
			return Choice{{Text: string(unicode.ToLower(other)), Fold: true}}
		}
		if other = unicode.SimpleFold(other); other == r {
			break
		}
		choice = append(choice, Word{Text: string(other)})
	}
	return choice
}

func members(ranges []rune) (choice Choice) {
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if len(choice) == 6 || r == utf8.RuneError {
				return nil
			}
			choice = append(choice, Word{Text: string(r)})
		}
	}
	return choice
}

func sequence(parts []facts) (f facts) {
	run, whole := Choice{{}}, true
	for _, part := range parts {
		if part.exact != nil && len(run)*len(part.exact) <= maxChoices/4 && len(run[0].Text) < 256 {
			run = product(run, part.exact)
			continue
		}
		f.required, whole = append(append(f.required, facts{exact: run}.all()...), part.required...), false
		if run = part.exact; run == nil {
			run = Choice{{}}
		}
	}
	if whole {
		return facts{exact: run}
	}
	return facts{required: append(f.required, facts{exact: run}.all()...)}
}

func product(firsts, seconds Choice) (choice Choice) {
	for _, a := range firsts {
		for _, b := range seconds {
			w := Word{a.Text + b.Text, a.Fold || b.Fold}
			if w.Fold {
				w.Text = strings.Map(func(r rune) rune {
					if r < utf8.RuneSelf {
						return unicode.ToLower(r)
					}
					return r
				}, w.Text)
			}
			choice = append(choice, w)
		}
	}
	return choice
}

func alternatives(parts []facts) facts {
	var choice Choice
	exact := !slices.ContainsFunc(parts, func(f facts) bool { return f.exact == nil })
	for _, part := range parts {
		words := part.exact
		if !exact {
			words = rarest(part.all())
		}
		if choice = append(choice, words...); words == nil || len(choice) > maxChoices {
			return facts{}
		}
	}
	if exact {
		return facts{exact: choice}
	}
	return facts{required: []Choice{choice}}
}

// rarest returns the choice that is cheapest to look for and to follow up.
func rarest(choices []Choice) Choice {
	if len(choices) == 0 {
		return nil
	}
	return slices.MinFunc(choices, func(a, b Choice) int { return int((a.cost() - b.cost()) * 1e12) })
}

// cost roughly estimates, for each byte of a text, the work of looking for the
// words and of trying the lines that have them.
func (c Choice) cost() (total float64) {
	for _, w := range c {
		chance, least := 1.0, 1.0
		for _, b := range []byte(w.Text) {
			share := shareOf(b, w.Fold)
			chance *= min(1, 3*share)
			least = min(least, share)
		}
		total += chance + min(least, 0.02)/20 + 0.0001
	}
	return total
}

// byFrequency lists bytes from the commonest in source code down.
const byFrequency = " et\tr0ansio,clup.dfm()1_g\"x=h2b/vyASTRIEC:{}Dk6OP4w3N8LM-F5*B[]U79VGH&<>'Y;X+WK!\\zq#|j%`Z$QJ?@^~"

// shareOf roughly estimates how much of a text a byte makes up.
func shareOf(b byte, fold bool) float64 {
	share := 0.002
	if rank := strings.IndexByte(byFrequency, b); rank >= 0 {
		share = 0.3/float64(rank+4) - 0.0028
	} else if b >= 0xc0 { // each starts many characters
		share = 0.01
	}
	if fold && 'a' <= b && b <= 'z' {
		share += shareOf(b-'a'+'A', false)
	}
	return share
}
