package patch

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode/utf8"
)

// gitPerm reduces a mode to the two that git knows for a file.
func gitPerm(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

// quote writes a path as git does.
func quote(name string) string {
	var b strings.Builder
	valid := utf8.ValidString(name)
	for _, c := range []byte(name) {
		switch {
		case c == '"', c == '\\':
			b.WriteString(`\` + string(c))
		case c < ' ', c == 0x7f, c > 0x7f && !valid:
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) {
		return name
	}
	return `"` + b.String() + `"`
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// fileName splits the rest of a --- or +++ line.
func fileName(text string) (name, stamp string) {
	name, stamp, tabbed := strings.Cut(text, "\t")
	if !tabbed {
		name = strings.TrimSpace(name)
	}
	return unquote(name), stamp
}

// gitName returns the path that a "diff --git" line names twice, or "".
func gitName(names string) string {
	half := len(names) / 2
	if len(names)%2 == 0 || names[half] != ' ' {
		return ""
	}
	name, _ := sameName(unquote(names[:half]), unquote(names[half+1:]))
	return name
}

// sameName returns the path that two names share, apart from a first folder.
func sameName(from, to string) (string, bool) {
	if from == to {
		return to, true
	}
	_, a, ok := strings.Cut(from, "/")
	if _, b, _ := strings.Cut(to, "/"); ok && a == b {
		return a, true
	}
	return "", false
}

// commonName returns the file that a pair of --- and +++ lines is about.
func commonName(from, to string) string {
	a, b := strings.TrimPrefix(from, "a/"), strings.TrimPrefix(to, "b/")
	switch {
	case from == devNull:
		return b
	case to == devNull, a == b:
		return a
	}
	if name, ok := sameName(from, to); ok {
		return name
	}
	// Of "f" and "f.new", or "f.orig" and "f", the file is "f".
	if strings.HasPrefix(b, a) {
		return a
	}
	return b
}
