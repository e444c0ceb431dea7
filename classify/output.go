package classify

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	namePrinters = "pwd ls find fd dirname basename realpath readlink date nproc wc seq id whoami uname hostname " +
		"mktemp pgrep pidof getconf expr"
	gitNamePrinters = "rev-parse merge-base ls-files rev-list describe branch symbolic-ref tag"
	// These print variable settings for eval.
	setupPrinters = "ssh-agent pyenv rbenv nodenv goenv direnv conda micromamba brew opam fnm mise minikube dircolors"
)

// output returns as much as can be known of what a statement prints.
func (w *walker) output(s *syntax.Stmt) string {
	if !w.enter(1) {
		return anything
	}
	defer w.leave()
	// Each earlier stage of a pipeline is passed over in a loop, not by recursion.
	filtered := false
	for b, ok := s.Cmd.(*syntax.BinaryCmd); ok; b, ok = s.Cmd.(*syntax.BinaryCmd) {
		c, ok := b.Y.Cmd.(*syntax.CallExpr)
		if !isPipe(b) || !ok || len(c.Args) == 0 || !w.spend(1) || !in(c.Args[0].Lit(), "head tail sort uniq grep wc tee") {
			return anything
		}
		s, filtered = b.X, true
	}
	text := w.callOutput(s)
	if filtered && text != someName {
		return text + "\n" + anything
	}
	return text
}

func (w *walker) callOutput(s *syntax.Stmt) string {
	if s.Cmd == nil && !slices.ContainsFunc(s.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.RdrIn }) {
		return ""
	}
	c, ok := s.Cmd.(*syntax.CallExpr)
	if !ok {
		return anything
	}
	argv := w.fields(c.Args)
	if len(argv) == 0 {
		return anything
	}
	switch name, args := argv[0], argv[1:]; {
	case name == "echo":
		return echoed(args)
	case name == "printf" && len(args) > 0:
		return printed(args[0], args[1:])
	case in(name, ": true false"), name == "cat" && slices.Equal(args, []string{"/dev/null"}):
		return ""
	case name == "cat" && len(args) == 0:
		for _, r := range slices.Backward(s.Redirs) {
			if text, ok := w.hereText(r); ok {
				return text
			}
		}
	case name == "which" && len(args) == 1, name == "command" && len(args) == 2 && args[0] == "-v":
		return "/usr/bin/" + args[len(args)-1]
	case in(name, namePrinters), name == "go" && len(args) > 0 && in(args[0], "env list"),
		name == "git" && len(args) > 0 && (in(args[0], gitNamePrinters) || slices.Contains(args, "--name-only")),
		in(name, "grep rg") && options(args, "-e").is("-l --files"):
		return someName
	case in(name, setupPrinters):
		return ":"
	}
	return anything
}

func echoed(args []string) string {
	end, escapes := "\n", false
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		escapes = escapes || strings.Contains(args[0], "e")
		if strings.Contains(args[0], "n") {
			end = ""
		}
	}
	if escapes {
		return decodeEscapes(strings.Join(args, " ")) + end
	}
	return strings.Join(args, " ") + end
}

// printed follows printf as far as %s goes.
func printed(format string, args []string) string {
	pieces := strings.Split(decodeEscapes(format), "%s")
	var b strings.Builder
	for {
		for i, piece := range pieces {
			if i > 0 && len(args) > 0 {
				b.WriteString(args[0])
				args = args[1:]
			}
			b.WriteString(strings.ReplaceAll(piece, "%", anything))
		}
		if format == "--" || b.Len() > maxBytes {
			return anything
		}
		if len(args) == 0 || len(pieces) == 1 {
			return b.String()
		}
	}
}
