package classify

import (
	"slices"
	"strings"
)

// in reports whether word is in a list of words separated by single spaces.
// The tables use such lists because they need no building and read well.
func in(word, list string) bool {
	if word == "" || strings.Contains(word, " ") {
		return false
	}
	for from := 0; ; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		from = start + 1
	}
}

// matchesAny is like in, for a list whose words may begin or end with *.
func matchesAny(word, list string) bool {
	for pattern := range strings.SplitSeq(list, " ") {
		if matches(word, pattern) {
			return true
		}
	}
	return false
}

func matches(word, pattern string) bool {
	pattern, anyStart := strings.CutPrefix(pattern, "*")
	pattern, anyEnd := strings.CutSuffix(pattern, "*")
	switch {
	case anyStart && anyEnd:
		return strings.Contains(word, pattern)
	case anyStart:
		return strings.HasSuffix(word, pattern)
	case anyEnd:
		return strings.HasPrefix(word, pattern)
	}
	return word != "" && word == pattern
}

//go:noinline
func anyMatches(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return matchesAny(word, list) })
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

type flag struct{ name, value string }

// parsed is an argument list split as getopt would.
type parsed struct {
	flags    []flag
	operands []string
}

// options parses args, with options allowed anywhere before "--". valued
// lists the options that take a value.
//
//go:noinline
func options(args []string, valued string) parsed { return split(args, valued, false) }

// leadingOptions parses the options before the first operand only.
//
//go:noinline
func leadingOptions(args []string, valued string) parsed { return split(args, valued, true) }

func split(args []string, valued string, leading bool) (p parsed) {
	for len(args) > 0 {
		arg := args[0]
		switch {
		case arg == "--":
			p.operands = append(p.operands, args[1:]...)
			return p
		case isOption(arg):
			args = p.option(arg, args[1:], valued)
		case leading:
			p.operands = args
			return p
		default:
			p.operands, args = append(p.operands, arg), args[1:]
		}
	}
	return p
}

// option records one argument's options and returns the arguments left.
func (p *parsed) option(arg string, rest []string, valued string) []string {
	name, value, attached := strings.Cut(arg, "=")
	if arg[1] != '-' && (len(name) == 2 || !in(name, valued)) {
		for i := 1; i < len(arg); i++ {
			name, value, attached = "-"+arg[i:i+1], "", false
			if in(name, valued) || i == len(arg)-1 {
				value, attached = arg[i+1:], i+1 < len(arg)
				break
			}
			p.flags = append(p.flags, flag{name: name})
		}
	}
	if !attached && len(rest) > 0 && in(name, valued) {
		value, rest = rest[0], rest[1:]
	}
	p.flags = append(p.flags, flag{name, value})
	return rest
}

// named allows for long options being shortened, as in --forc.
func (f flag) named(list string) bool {
	if len(f.name) < 3 || f.name[1] != '-' {
		return in(f.name, list)
	}
	return strings.HasPrefix(list, f.name) || strings.Contains(list, " "+f.name)
}

// has reports whether one of the options may be present. Use it to raise a
// rating, and is to lower one.
//
//go:noinline
func (p parsed) has(list string) bool {
	return slices.ContainsFunc(p.flags, func(f flag) bool { return f.named(list) })
}

// is reports whether one of the options is present, spelled out.
//
//go:noinline
func (p parsed) is(list string) bool {
	return slices.ContainsFunc(p.flags, func(f flag) bool { return in(f.name, list) })
}

// only reports whether every option present is in the list.
//
//go:noinline
func (p parsed) only(list string) bool {
	return !slices.ContainsFunc(p.flags, func(f flag) bool { return !in(f.name, list) })
}

//go:noinline
func (p parsed) values(list string) (values []string) {
	for _, f := range p.flags {
		if f.named(list) {
			values = append(values, f.value)
		}
	}
	return values
}

// dryRun reports whether --dry-run, or its short form, is in force.
func (p parsed) dryRun(short string) (dry bool) {
	for _, f := range p.flags {
		if f.name == short || f.name == "--dry-run" || f.name == "--dryrun" {
			dry = f.value == "" || in(f.value, "true client server")
		}
	}
	return dry && !p.has("--no-dry-run")
}

// first returns the first operand, if there is one.
//
//go:noinline
func (p parsed) first() string {
	if len(p.operands) > 0 {
		return p.operands[0]
	}
	return ""
}

// from returns what is left of list after its first n items.
//
//go:noinline
func from(list []string, n int) []string { return list[min(n, len(list)):] }

// afterPhrase finds the words of a subcommand, in order, at the start of args,
// passing over options and whatever could be their values.
func afterPhrase(args, phrase []string, match func(arg, word string) bool) (rest []string, ok bool) {
	phrase = phrase[:min(len(phrase), 63)]
	// Bit n is set if some reading of the arguments so far has matched n words.
	readings, done := uint64(1), uint64(1)<<len(phrase)
	for i, arg := range args {
		if readings == 0 || readings&done != 0 {
			return args[i:], readings != 0
		}
		if isOption(arg) || strings.HasPrefix(arg, "+") {
			continue
		}
		var next uint64
		if i > 0 && mayTakeValue(args[i-1]) {
			next = readings
		}
		for n, word := range phrase {
			if readings>>n&1 == 1 && match(arg, word) {
				next |= 2 << n
			}
		}
		readings = next
	}
	return nil, readings&done != 0
}

func mayTakeValue(arg string) bool { return isOption(arg) && !strings.Contains(arg, "=") }
