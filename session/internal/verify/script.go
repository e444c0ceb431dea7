// Package verify finds the tests and builds in a shell command, and says what
// the command's exit status and output prove about them. It does no I/O.
package verify

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxScript  = 64 << 10
	maxNesting = 8
)

// A Script is what a command does, as far as verification goes.
type Script struct {
	Steps []Step
	// Works is set if it also runs something that may change files.
	Works bool
	// Decisive are the commands that must have exited 0 if the script
	// did, each with its words quoted.
	Decisive []string
}

// A Step is one test or build in a script.
type Step struct {
	Check
	// Proven is set if the script's exit status 0 means that this exited 0.
	Proven bool
	// Followed is set if something that may change files runs after it.
	Followed bool
}

// Parse reads a command that runs in dir, which is relative to the workspace
// at root.
func Parse(command, root, dir string) Script {
	w := walker{root: root, dir: path.Clean(dir)}
	w.script(command, true)
	for i := range w.Steps {
		w.Steps[i].Proven = w.Steps[i].Proven && !w.tricky
	}
	if w.tricky {
		w.Decisive = nil
	}
	return w.Script
}

type walker struct {
	Script
	root, dir         string
	env               []string
	errexit, pipefail bool
	depth             int
	// tricky is set if names may not mean what they say, or the end may not be reached.
	tricky bool
}

func (w *walker) script(text string, proven bool) {
	if w.depth++; len(text) > maxScript || w.depth > maxNesting || strings.Count(text, "(")+strings.Count(text, "{") > 2000 {
		w.work()
		return
	}
	if file, err := syntax.NewParser().Parse(strings.NewReader(text), ""); err != nil {
		w.work()
	} else {
		w.list(file.Stmts, proven, proven)
	}
	w.depth--
}

func (w *walker) work() {
	w.Works = true
	for i := range w.Steps {
		w.Steps[i].Followed = true
	}
}

// list walks statements in sequence. With fatal, set -e applies to them.
func (w *walker) list(stmts []*syntax.Stmt, proven, fatal bool) {
	for i, stmt := range stmts {
		// set -e ignores a failure on the left of && and ||.
		binary, _ := stmt.Cmd.(*syntax.BinaryCmd)
		simple := binary == nil || binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll
		guarded := binary != nil && binary.Op == syntax.OrStmt && fails(binary.Y, "exit")
		w.stmt(stmt, proven && i == len(stmts)-1 || fatal && (w.errexit && simple || guarded), fatal && simple)
	}
}

func (w *walker) stmt(stmt *syntax.Stmt, proven, fatal bool) {
	proven = proven && !stmt.Negated && !stmt.Background
	before := len(w.Steps)
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		w.call(cmd, proven)
	case *syntax.BinaryCmd:
		switch cmd.Op {
		case syntax.AndStmt:
			w.stmt(cmd.X, proven, false)
			w.stmt(cmd.Y, proven, false)
		case syntax.OrStmt:
			if fails(cmd.Y, "exit", "false") {
				w.stmt(cmd.X, proven, false)
			} else {
				w.stmt(cmd.X, false, false)
				w.stmt(cmd.Y, false, false)
			}
		default:
			w.stmt(cmd.X, proven && w.pipefail, false)
			w.stmt(cmd.Y, proven, false)
		}
	case *syntax.Subshell:
		w.scoped(func() { w.list(cmd.Stmts, proven, fatal && proven) })
	case *syntax.Block:
		w.list(cmd.Stmts, proven, fatal && proven)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			w.stmt(cmd.Stmt, proven, fatal)
		}
	case *syntax.DeclClause:
		w.assign(cmd.Args)
	case *syntax.FuncDecl:
		w.tricky = true
	case nil, *syntax.TestClause:
	default: // in a loop or a branch, nothing is proven
		for node := range syntax.Preorder(cmd) {
			if call, ok := node.(*syntax.CallExpr); ok {
				w.call(call, false)
			}
		}
	}
	// A check's own log is no work; what echo or cat writes is.
	if len(w.Steps) == before && slices.ContainsFunc(stmt.Redirs, writes) {
		w.work()
	}
}

func (w *walker) scoped(fn func()) {
	dir, env, errexit, pipefail := w.dir, w.env, w.errexit, w.pipefail
	fn()
	w.dir, w.env, w.errexit, w.pipefail = dir, env, errexit, pipefail
}

func writes(r *syntax.Redirect) bool {
	return strings.Contains(r.Op.String(), ">") && r.Op != syntax.DplOut && !strings.HasPrefix(text(r.Word), "/dev/")
}

// fails reports whether stmt is one of the named commands, and ends in failure.
func fails(stmt *syntax.Stmt, names ...string) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || stmt.Negated || !slices.Contains(names, text(call.Args[0])) {
		return false
	}
	return len(call.Args) == 1 || slices.Contains([]string{"1", "2", "$?"}, text(call.Args[1]))
}

// text is a word without its quotes. Expansions stay as they are written.
func text(word *syntax.Word) string {
	var b strings.Builder
	var add func(parts []syntax.WordPart)
	add = func(parts []syntax.WordPart) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				b.WriteString(part.Value)
			case *syntax.SglQuoted:
				b.WriteString(part.Value)
			case *syntax.DblQuoted:
				add(part.Parts)
			default:
				_ = syntax.NewPrinter().Print(&b, part)
			}
		}
	}
	if word != nil {
		add(word.Parts)
	}
	return b.String()
}

func (w *walker) assign(assigns []*syntax.Assign) {
	for _, a := range assigns {
		if a.Name != nil {
			w.env = append(slices.Clip(w.env), a.Name.Value+"="+text(a.Value))
		}
	}
}

// harmless commands only show or pass on output.
var harmless = strings.Fields("echo printf true false : cat head tail grep egrep rg wc sort cut tr tee ls pwd test [ sleep date which env set cd source . unset")

func (w *walker) call(call *syntax.CallExpr, proven bool) {
	if len(call.Args) == 0 {
		w.assign(call.Assigns)
		return
	}
	outer := w.env
	w.assign(call.Assigns)
	defer func() { w.env = outer }()
	words := make([]string, len(call.Args))
	for i, arg := range call.Args {
		words[i] = text(arg)
	}
	if words = w.unwrap(words); len(words) == 0 {
		return
	}
	switch name, args := path.Base(words[0]), words[1:]; {
	case name == "cd":
		w.dir = w.relative(strings.Join(args, " "))
	case name == "set":
		w.set(args)
	case slices.Contains([]string{"exit", "return", "exec", "trap", "alias", "eval", "hash"}, name):
		w.tricky = true
	case (name == "bash" || name == "sh") && len(args) > 1 && strings.HasPrefix(args[len(args)-2], "-") && strings.HasSuffix(args[len(args)-2], "c"):
		w.scoped(func() {
			w.errexit, w.pipefail = false, false
			w.set(args[:len(args)-1])
			w.script(args[len(args)-1], proven)
		})
	default:
		if check, ok := w.recognise(words); ok {
			w.Steps = append(w.Steps, Step{Check: check, Proven: proven})
		} else if !slices.Contains(harmless, name) || name == "tee" && len(w.Steps) == 0 {
			w.work()
		}
		if proven {
			w.Decisive = append(w.Decisive, quote(words))
		}
	}
}

func quote(words []string) string {
	var b strings.Builder
	for _, word := range words {
		b.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "' ")
	}
	return b.String()
}

func (w *walker) set(args []string) {
	for i, arg := range args {
		on := strings.HasPrefix(arg, "-")
		switch {
		case arg == "pipefail" && i > 0:
			w.pipefail = strings.HasPrefix(args[i-1], "-")
		case (on || strings.HasPrefix(arg, "+")) && strings.Contains(arg, "e"):
			w.errexit = on
		}
	}
}

// relative returns a path as seen from the workspace.
func (w *walker) relative(name string) string {
	if rest, inside := strings.CutPrefix(name+"/", w.root+"/"); inside {
		return path.Clean("./" + rest)
	}
	if path.IsAbs(name) || name == "" || strings.ContainsAny(name[:1], "~$") {
		return path.Clean("/" + name)
	}
	return path.Join(w.dir, name)
}

// unwrap drops the commands that only run another.
func (w *walker) unwrap(words []string) []string {
	for len(words) > 0 {
		switch name := path.Base(words[0]); {
		case slices.Contains([]string{"uv", "poetry", "pipenv", "pdm", "bundle", "pnpm"}, name) && len(words) > 2 && (words[1] == "exec" || words[1] == "run" && name != "pnpm"):
			words = words[2:]
		case slices.Contains([]string{"env", "timeout", "nice", "nohup", "npx", "bunx", "stdbuf"}, name):
			for words = words[1:]; len(words) > 0 && (words[0] == "" || strings.ContainsAny(words[0][:1], "-0123456789") || strings.Contains(words[0], "=")); words = words[1:] {
				if !strings.HasPrefix(words[0], "-") && strings.Contains(words[0], "=") {
					w.env = append(slices.Clip(w.env), words[0])
				}
			}
		default:
			return words
		}
	}
	return nil
}
