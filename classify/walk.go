package classify

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func normalRule(r Rule) Rule { return r }

func rate(command string, _ []Rule) Verdict {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return Verdict{Caution, "cannot be parsed"}
	}
	v := Verdict{Safe, "only reads"}
	syntax.Walk(file, func(n syntax.Node) bool {
		next := v
		switch n := n.(type) {
		case *syntax.Redirect:
			next = Verdict{Caution, "redirects"}
		case *syntax.CallExpr:
			if len(n.Args) == 0 {
				break
			}
			name := path.Base(n.Args[0].Lit())
			if name == "rm" || name == "sudo" {
				next = Verdict{Dangerous, name + " is destructive"}
			} else if !slices.Contains([]string{"ls", "cat", "echo", "grep", "test", "true", "false", "pwd"}, name) {
				next = Verdict{Caution, name + " is not known to be read-only"}
			}
		}
		if next.Risk.rank() > v.Risk.rank() {
			v = next
		}
		return true
	})
	return v
}
