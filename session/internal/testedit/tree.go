package testedit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jinn/jinn/session/internal/pattern"
)

// Source code is read into a tree that knows only brackets, indentation and
// where statements end. That is enough to tell what was added from what was
// changed, whatever the layout, and it does not fail on code that is broken.

// An item is a statement, or an element of a list.
type item struct {
	atoms []atom
	// id is equal for items with the same tokens, and shape for those that
	// differ only inside their brackets.
	id, shape int
}

// An atom is a token, or a bracket with what it holds.
type atom struct {
	text  string // for a group, the opening bracket, or indented
	group bool
	list  bool // its items are parted by commas
	items []*item
}

// indented is the text of the atom that holds one of Python's blocks.
const indented = "\t"

// maxDepth is how deep brackets are followed. Deeper ones are plain tokens.
const maxDepth = 40

// An interner gives equal strings the same number.
type interner map[string]int

func (in interner) id(text string) int {
	n, ok := in[text]
	if !ok {
		n = len(in) + 1
		in[text] = n
	}
	return n
}

type parser struct {
	lang   language
	ids    interner
	tokens []token
	depth  int
}

// A placed atom remembers where its first token stood.
type placed struct {
	atom
	first  bool
	indent int
}

func parse(src string, lang language, ids interner) []*item {
	p := parser{lang: lang, ids: ids, tokens: lex(src, lang)}
	atoms := p.atoms("")
	if lang == python {
		return p.block(&atoms, 0)
	}
	return p.statements(atoms)
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

// atoms reads up to and including the closing bracket.
func (p *parser) atoms(closer string) []placed {
	var atoms []placed
	for len(p.tokens) > 0 {
		t := p.tokens[0]
		p.tokens = p.tokens[1:]
		if t.text == closer {
			break
		}
		a := atom{text: t.text}
		if closers[t.text] != "" && p.depth < maxDepth {
			p.depth++
			a = p.group(t.text, p.atoms(closers[t.text]))
			p.depth--
		}
		atoms = append(atoms, placed{a, t.first, t.indent})
	}
	return atoms
}

func (p *parser) group(opener string, inner []placed) atom {
	group := atom{text: opener, group: true}
	// In Go, round brackets also hold declarations, one on each line.
	mayBeBlock := opener == "{" && p.lang != python || p.lang == golang
	if mayBeBlock {
		group.items = p.statements(inner)
		if len(group.items) != 1 || opener == "{" && !isListing(group.items[0], inner) {
			return group
		}
	}
	group.list = true
	group.items = nil
	var atoms []atom
	for _, a := range inner {
		if a.text == "," {
			group.items = append(group.items, p.item(atoms))
			atoms = nil
			continue
		}
		atoms = append(atoms, a.atom)
	}
	if len(atoms) > 0 {
		group.items = append(group.items, p.item(atoms))
	}
	return group
}

// isListing reports whether the one statement between braces is rather the
// elements of a literal.
func isListing(only *item, inner []placed) bool {
	if inner[len(inner)-1].text == "," {
		return true
	}
	return only.has(",") && !only.has("= := return for if let const var fn func")
}

func (p *parser) item(atoms []atom) *item {
	var whole, shape []byte
	for _, a := range atoms {
		n := int64(p.ids.id(a.text))
		whole = append(strconv.AppendInt(whole, n, 36), ' ')
		shape = append(strconv.AppendInt(shape, n, 36), ' ')
		for _, inner := range a.items {
			whole = append(strconv.AppendInt(whole, int64(inner.id), 36), ',')
		}
	}
	return &item{atoms: atoms, id: p.ids.id(string(whole)), shape: p.ids.id(string(shape))}
}

// statements splits the atoms of a language with braces.
func (p *parser) statements(atoms []placed) []*item {
	var items []*item
	var open []atom
	finish := func() {
		if len(open) > 0 {
			items = append(items, p.item(open))
		}
		open = nil
	}
	for _, a := range atoms {
		if a.text == ";" && p.lang != golang {
			finish()
			continue
		}
		if len(open) > 0 && p.breaksBefore(a, open) {
			finish()
		}
		open = append(open, a.atom)
	}
	finish()
	return items
}

// breaksBefore reports whether a statement ends without a semicolon.
func (p *parser) breaksBefore(next placed, open []atom) bool {
	last := open[len(open)-1]
	if !last.group && !endsValue(last.text) {
		return false
	}
	if p.lang == golang {
		return next.first
	}
	starts := isWord(next.text) || pattern.Among(next.text, "# @") || p.lang == javascript && isString(next.text)
	if !starts || pattern.Among(next.text, "else catch finally as in of instanceof extends implements throws where from") {
		return false
	}
	if p.lang == rust {
		isInnerAttribute := len(open) == 3 && open[0].text == "#" && open[1].text == "!"
		return last.text == "{" || isInnerAttribute
	}
	if !next.first {
		return false
	}
	const maxAnnotations = 64 // atoms
	return last.text == "{" || len(open) > maxAnnotations || len(undecorated(open)) > 0
}

// block reads Python's statements while they are indented at least so far.
func (p *parser) block(rest *[]placed, indent int) []*item {
	var items []*item
	var open []atom // a statement's decorators are part of it
	for len(*rest) > 0 && (*rest)[0].indent >= indent {
		own := (*rest)[0].indent
		line := takeLine(rest)
		open = append(open, line...)
		if len(*rest) > 0 && (*rest)[0].indent > own && p.depth < maxDepth {
			p.depth++
			open = append(open, atom{text: indented, group: true, items: p.block(rest, own+1)})
			p.depth--
		}
		isDocstring := len(open) == 1 && isString(open[0].text) && !strings.Contains(open[0].text, ">>>")
		switch {
		case isDocstring:
			open = nil
		case line[0].text != "@" || len(*rest) == 0 || (*rest)[0].indent < indent:
			items = append(items, p.item(open))
			open = nil
		}
	}
	return items
}

func takeLine(rest *[]placed) []atom {
	line := []atom{(*rest)[0].atom}
	n := 1
	for ; n < len(*rest) && !(*rest)[n].first; n++ {
		line = append(line, (*rest)[n].atom)
	}
	*rest = (*rest)[n:]
	return line
}

// undecorated returns atoms without the decorators, annotations or attributes
// that they start with.
func undecorated(atoms []atom) []atom {
	for len(atoms) > 1 {
		switch {
		case atoms[0].text == "#" && atoms[1].text == "[":
			atoms = atoms[2:]
		case atoms[0].text == "@":
			atoms = atoms[2:]
			for len(atoms) > 1 && atoms[0].text == "." {
				atoms = atoms[2:]
			}
			if len(atoms) > 0 && atoms[0].text == "(" {
				atoms = atoms[1:]
			}
		default:
			return atoms
		}
	}
	return atoms
}

// has reports whether one of the listed tokens is in the item, outside its brackets.
func (it *item) has(list string) bool {
	return slices.ContainsFunc(it.atoms, func(a atom) bool { return pattern.Among(a.text, list) })
}

// at returns the text of an atom, or "" past the end.
//
//go:noinline
func at(atoms []atom, i int) string {
	if i < 0 || i >= len(atoms) {
		return ""
	}
	return atoms[i].text
}

// eachToken calls f with every token in atoms and the one before it.
func eachToken(atoms []atom, f func(text, previous string)) {
	for i, a := range atoms {
		f(a.text, at(atoms, i-1))
		for _, inner := range a.items {
			eachToken(inner.atoms, f)
		}
	}
}

// codeOf returns the tokens of atoms with spaces around them, no closing
// brackets, and nothing inside the strings, for patterns to match.
func codeOf(atoms []atom) string {
	var b strings.Builder
	b.WriteByte(' ')
	eachToken(atoms, func(text, _ string) {
		if isString(text) {
			text = `""`
		}
		b.WriteString(text)
		b.WriteByte(' ')
	})
	return b.String()
}
