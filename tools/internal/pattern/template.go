package pattern

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/jinn/jinn/tools/internal/fault"
)

// A Template is a replacement text. $1 and ${1} stand for a group, ${name} for
// a named one and $$ for a dollar sign; all else is literal. Unlike in package
// regexp, $1_x is group 1 and then "_x".
type Template []part

type part struct {
	text  string
	group int // -1 for none
}

var reference = regexp.MustCompile(`\$(\$|\d+|\{\w+\}|[A-Za-z_]\w*)`)

// Literal returns the Template that stands for text as it is.
func Literal(text string) Template { return Template{{text, -1}} }

// Template parses a replacement, and refuses a reference to a missing group.
func (p *Pattern) Template(replacement string) (Template, error) {
	var t Template
	groups, done := p.groups(), 0
	for _, at := range reference.FindAllStringIndex(replacement, -1) {
		name, explicit := replacement[at[0]+1:at[1]], false
		if explicit = name[0] == '{'; explicit {
			name = name[1 : len(name)-1]
		}
		group, err := strconv.Atoi(name)
		if explicit = explicit || name[0] >= '0' && name[0] <= '9'; err != nil {
			group = slices.Index(groups, name)
		}
		switch {
		case name == "$":
			t = append(t, part{replacement[done : at[0]+1], -1})
		case err == nil && group > 0 && p.renumbered():
			return nil, fault.New(fault.InvalidArgs, "name all of the groups, or none", "$%d is ambiguous in a look-around pattern with both named and unnamed groups", group)
		case group >= 0 && group < len(groups):
			t = append(t, part{replacement[done:at[0]], group})
		case explicit:
			return nil, fault.New(fault.InvalidArgs, "write $$ for a dollar sign, and ${1}0 for a group before a digit",
				"the replacement refers to %s, but the pattern has %d groups and no such one", replacement[at[0]:at[1]], len(groups)-1)
		default: // such as a shell variable
			continue
		}
		done = at[1]
	}
	return append(t, part{replacement[done:], -1}), nil
}

// Expand appends to out the replacement for one match of FindAll.
func (t Template) Expand(out, text []byte, match []int) []byte {
	for _, p := range t {
		out = append(out, p.text...)
		if p.group >= 0 && match[2*p.group] >= 0 {
			out = append(out, text[match[2*p.group]:match[2*p.group+1]]...)
		}
	}
	return out
}

// renumbered reports whether groups may be out of the order of their brackets:
// regexp2 numbers the named ones last.
func (p *Pattern) renumbered() bool {
	names := p.groups()[1:]
	return p.fancy != nil && slices.Contains(names, "") && names[len(names)-1] != ""
}
