package pattern

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
)

// Past either of these bounds on a choice, each line is simply tried.
const (
	// maxFinders bounds the passes over a text.
	maxFinders = 16
	// maxCost leaves out what most lines have anyway, such as the space of \s.
	maxCost = 0.15
)

// plan is how to find a pattern's lines quickly.
type plan struct {
	prog     *syntax.Prog
	required []Choice
}

// planFor returns the zero plan, which tries every line, if expr does not parse.
func planFor(expr string) (p plan) {
	re, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return plan{}
	}
	re = re.Simplify()
	if p.prog, err = syntax.Compile(re); err != nil {
		return plan{}
	}
	p.required = analyse(re).all()
	return p
}

// loosen rewrites a backtracking pattern into a plain one that matches at least
// the same lines, or returns something that does not parse.
func loosen(expr string) string {
	var b strings.Builder
	inClass, depth, dropping := false, 0, 0
	for i := 0; i < len(expr); i++ {
		token := expr[i : i+1]
		switch rest := expr[i:]; {
		case token == `\` && len(rest) > 1:
			switch token, i = rest[:2], i+1; {
			case inClass && strings.ContainsAny(token[1:], "0123456789"), strings.ContainsAny(token[1:], "kKG"):
				return "("
			case strings.ContainsAny(token[1:], "123456789"):
				token = "(?:.*)"
				for i+1 < len(expr) && expr[i+1] >= '0' && expr[i+1] <= '9' {
					i++
				}
			case !inClass && strings.ContainsAny(token[1:], "bB"): // the engines differ on what a word is
				token = "(?:)"
			}
		case inClass && token == "[", strings.HasPrefix(rest, "[]"), strings.HasPrefix(rest, "[^]"):
			return "("
		case inClass || token == "[":
			inClass = token != "]"
		case token == "(":
			depth++
			if dropping == 0 && slices.ContainsFunc([]string{"(?=", "(?!", "(?<=", "(?<!"}, func(p string) bool { return strings.HasPrefix(rest, p) }) {
				dropping = depth
			}
		case token == ")":
			if depth--; depth < dropping {
				token, dropping = "(?:)", 0
			}
		}
		if dropping == 0 {
			b.WriteString(token)
		}
	}
	return b.String()
}

// Required returns choices that every line with a match satisfies, unless the
// text has an odd fold.
func (p *Pattern) Required() []Choice { return p.plan.required }

// A Scanner finds the lines that match. It is for one goroutine.
type Scanner struct {
	pattern *Pattern
	dfa     *dfa
	finders []finder
	// blindSpots are the odd folds of the finders' letters. In a text with one,
	// the finders could miss a match.
	blindSpots []string
}

// Scanner returns a new Scanner.
func (p *Pattern) Scanner() *Scanner {
	s := &Scanner{pattern: p}
	if p.plan.prog != nil {
		s.dfa = newDFA(p.plan.prog)
	}
	savesNothing := func(c Choice) bool { return len(c) > maxFinders || c.cost() > maxCost }
	for _, word := range rarest(slices.DeleteFunc(slices.Clone(p.plan.required), savesNothing)) {
		s.finders = append(s.finders, newFinder(word))
		for letter, odd := range oddFolds {
			if word.Fold && strings.ContainsRune(word.Text, letter) && !slices.Contains(s.blindSpots, odd) {
				s.blindSpots = append(s.blindSpots, odd)
			}
		}
	}
	return s
}

// Scan calls fn with the bounds of each matching line of text, without its
// line end, until fn returns false.
func (s *Scanner) Scan(text []byte, fn func(start, end int) bool) error {
	finders := s.finders
	if slices.ContainsFunc(s.blindSpots, func(odd string) bool { return bytes.Contains(text, []byte(odd)) }) {
		finders = nil
	}
	for i := range finders {
		finders[i].reset()
	}
	for start := 0; start < len(text); {
		at := start
		if len(finders) > 0 {
			at = len(text)
			for i := range finders {
				at = min(at, finders[i].find(text, start))
			}
			if at == len(text) {
				break
			}
			start += bytes.LastIndexByte(text[start:at], '\n') + 1
		}
		end := at + bytes.IndexByte(text[at:], '\n')
		if end < at {
			end = len(text)
		}
		line := bytes.TrimSuffix(text[start:end], []byte("\r"))
		matches := s.dfa == nil || s.dfa.match(line)
		if matches && s.pattern.fancy != nil {
			found, err := s.pattern.FindAll(line, 1)
			if matches = len(found) > 0; err != nil {
				return err
			}
		}
		if matches && !fn(start, start+len(line)) {
			break
		}
		start = end + 1
	}
	return nil
}
