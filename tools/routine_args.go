package tools

import (
	"path/filepath"
	"strings"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// maxArgBytes is under the kernel's limit for one argument.
const maxArgBytes = 100 << 10

// An Arg is one argument of a routine's program. The function that makes it
// says where it comes from, and so what is checked before the program starts.
type Arg struct {
	kind          argKind
	prefix, value string
}

type argKind int

const (
	valueArg argKind = iota
	literalArg
	pathArg
	textArg
)

// LiteralArg is the host's own word, such as a flag. It is not checked, so
// never build it from a model's value.
func LiteralArg(word string) Arg { return Arg{kind: literalArg, value: word} }

// ValueArg is a model's value. It is refused if a program could take it for a
// flag, a file of arguments, or a path that is private or outside the workspace.
func ValueArg(value string) Arg { return Arg{kind: valueArg, value: value} }

// PathArg is a model's path, which must be in the workspace but need not
// exist. The program gets it with links resolved, starting with "./".
func PathArg(path string) Arg { return Arg{kind: pathArg, value: path} }

// TextArg is any text of a model's, joined to a flag that takes it as text,
// such as "--message=".
func TextArg(flag, text string) Arg { return Arg{kind: textArg, prefix: flag, value: text} }

// After joins the argument to a flag of the host's, such as "--output=".
func (a Arg) After(flag string) Arg {
	a.prefix = flag + a.prefix
	return a
}

func (a Arg) render(ws *workspace.Workspace) (string, error) {
	switch {
	case len(a.value) > maxArgBytes:
		return "", fault.New(fault.LimitExceeded, "use a shorter value", "an argument is %d bytes; the limit is %d", len(a.value), maxArgBytes)
	case strings.ContainsRune(a.prefix+a.value, 0):
		return "", invalidArgs("remove it", "the argument %.80q has a NUL", a.value)
	case a.kind == pathArg:
		rel, err := ws.Resolve(a.value)
		return a.prefix + "./" + rel, err
	case a.kind == textArg && a.prefix == "":
		return "", fault.New(fault.InvalidConfig, "have the host give TextArg a flag, or use ValueArg", "a text argument has no flag")
	case a.kind == valueArg && a.value != "":
		if a.prefix == "" && strings.ContainsAny(a.value[:1], "-+@") {
			return "", invalidArgs("use a value that does not start with -, + or @", "the program could take %.80q for an option", a.value)
		}
		// The padding of a long value must not hide where it leads.
		for _, path := range []string{a.value, filepath.Clean(a.value)} {
			if _, err := ws.Resolve(path); fault.Has(err, fault.OutsideWorkspace) || fault.Has(err, fault.SensitivePath) {
				return "", err
			}
		}
	}
	return a.prefix + a.value, nil
}
