package classify

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const maxCommands = 4096

// A reader looks over a walker's shoulder and notes each command for [Read].
// The walker calls it at each step; on a nil reader those calls do no more
// than run the function that they are given.
//
// This file notes the commands, flow.go follows the paths between them, and
// state.go keeps what they do to the shell.
type reader struct {
	w        *walker
	commands []Command

	at    place
	shell shellState

	// handedOver is set between a wrapper's word that it runs a command and the
	// start of that command. Any command that starts without it is Indirect.
	handedOver bool
	current    *openCall

	partial      bool
	otherDanger  bool // something is dangerous besides exact removals and restores
	mayHaveEnded bool // the script may have exited 0 before this point
	statusRigged bool // a trap or the like may replace the script's status
}

// An openCall is a call that the walker is still rating.
type openCall struct {
	argv  []string
	index int  // in commands, or -1 if the list was full
	risk  Risk // the highest that the walker raised meanwhile
	wraps bool // it is only a wrapper, and is not listed

	// What to go back to when it ends.
	parent *openCall
	at     place
	shell  shellState
}

func (r *reader) start(w *walker) {
	if r == nil {
		return
	}
	*r = reader{w: w}
	r.at = place{decisive: true, fatal: true}
	r.shell = shellState{dir: "."}
}

func (r *reader) missSome() {
	if r != nil {
		r.partial = true
	}
}

func (r *reader) noteRisk(risk Risk) {
	if r == nil {
		return
	}
	if risk == Dangerous {
		r.otherDanger = true
	}
	if r.current != nil {
		r.current.risk = higher(r.current.risk, risk)
	}
}

func higher(a, b Risk) Risk {
	if b.rank() > a.rank() {
		return b
	}
	return a
}

func (r *reader) handOver() {
	if r != nil {
		r.handedOver = true
	}
}

func (r *reader) takeHandOver() bool {
	if r == nil {
		return false
	}
	handed := r.handedOver
	r.handedOver = false
	return handed
}

// add lists a command at the present place, and returns its index or -1.
func (r *reader) add(argv []string) int {
	if len(r.commands) >= maxCommands {
		r.partial = true
		return -1
	}
	// Where a variable has several values, the walker tries each in turn.
	guessed := r.w.choices > 1
	r.commands = append(r.commands, Command{
		Words:       visible(argv),
		Wrappers:    r.at.wrappers,
		Env:         visible(r.shell.env),
		Dir:         withUnknown.Replace(r.shell.dir),
		Exact:       !r.at.unsure && !r.at.expanded && !r.shell.unsure,
		Indirect:    r.at.indirect,
		Risk:        higher(Safe, r.at.redirectRisk),
		Redirects:   visible(r.at.redirects),
		Decisive:    r.at.decisive && !r.mayHaveEnded && !guessed,
		Diverted:    r.at.diverted,
		Conditional: r.at.conditional || r.at.optional || r.mayHaveEnded,
		Background:  r.at.background,
		Rerun:       r.rerun(),
	})
	return len(r.commands) - 1
}

var withUnknown = strings.NewReplacer(anything, Unknown, someName, Unknown, fieldEnd, " ")

//go:noinline
func visible(words []string) []string {
	var out []string
	for _, word := range words {
		out = append(out, withUnknown.Replace(word))
	}
	return out
}

func (r *reader) beginCall(argv []string, direct bool) *openCall {
	if r == nil {
		return nil
	}
	open := &openCall{argv: argv, parent: r.current, at: r.at, shell: r.shell}
	if !direct {
		r.at = r.at.runByAnother()
	}
	open.index = r.add(argv)
	r.current = open
	return open
}

func (r *reader) endCall(open *openCall, c *call) {
	if r == nil {
		return
	}
	here := r.at
	r.at = open.at
	r.current = open.parent
	if !in(open.argv[0], "builtin command") {
		r.shell = open.shell // a child process cannot change it
	}
	risk := higher(open.risk, c.verdict.Risk)
	if open.parent != nil {
		open.parent.risk = higher(open.parent.risk, risk)
	}
	if open.index < 0 {
		return
	}
	if open.argv[0] == "exec" && len(open.argv) > 1 {
		r.mayHaveEnded = true
	}
	if open.wraps {
		for i := open.index; i < len(r.commands); i++ {
			inner := &r.commands[i]
			inner.Risk = higher(inner.Risk, c.verdict.Risk)
			inner.MayWrite = inner.MayWrite || c.verdict.Risk != Safe
		}
		return
	}

	cmd := &r.commands[open.index]
	cmd.Risk = higher(cmd.Risk, risk)
	cmd.MayWrite = risk != Safe && !activates(open.argv)
	r.noteEffects(cmd, c.effects)
	if r.w.funcs[open.argv[0]] {
		r.functionCall(cmd)
		return
	}
	r.shellCommand(open.argv, here)
}

func (r *reader) noteEffects(cmd *Command, e effects) {
	cmd.Publishes = e.publishes
	cmd.Removes = visible(e.removes)
	cmd.Restores = visible(e.under(e.restores))
	cmd.RestoresIndex = e.restoreIndex
	if e.loss.Risk == "" {
		return
	}
	paths := slices.Concat(e.removes, e.restores)
	inHome := anyMatches(paths, "~*") || anyMatches(e.folders, "~*")
	steersGit := len(e.restores) > 0 && anyMatches(cmd.Env, "GIT_*")
	if e.elsewhere || inHome || steersGit {
		cmd.Exact = false
	}
	if !cmd.Exact || len(paths) == 0 {
		r.otherDanger = true
	}
}

// functionCall notes a call of a function that the text defines. The commands
// of its body were listed where it was defined.
func (r *reader) functionCall(cmd *Command) {
	cmd.Words[0] = Unknown
	cmd.Rerun = ""
	r.shell.unsure = true
	r.shell.unrepeatable = true
	r.shell.errexit = false
	r.shell.pipefail = false
}

// wrap says that c does nothing but run argv, with these variables.
func (r *reader) wrap(c *call, argv, vars []string) {
	if r == nil || len(argv) == 0 {
		return
	}
	open := r.current
	if !r.unlist(c) {
		return
	}
	own := open.argv[1:max(1, len(open.argv)-len(argv))]
	const folderOptions = "-C --chdir --directory --cwd --dir"
	for _, f := range options(own, folderOptions+" -u --unset").flags {
		switch {
		case in(f.name, folderOptions):
			r.shell.enter(f.value)
		case in(f.name, "-u --unset") && c.program() == "env":
			r.shell.unset(f.value)
		}
	}
	for _, v := range vars {
		r.shell.export(v)
	}
	// A package manager's options can send the command to other folders.
	_, plain := transparent[c.program()]
	if !plain && slices.ContainsFunc(own, isOption) {
		r.at.unsure = true
	}
}

// unlist takes the call being rated off the list, since it is only a wrapper,
// and hands over to what it runs. It reports whether it could.
func (r *reader) unlist(c *call) bool {
	open := r.current
	if open.wraps || open.index < 0 || open.index != len(r.commands)-1 || r.w.funcs[open.argv[0]] {
		return false
	}
	open.wraps = true
	r.commands = r.commands[:open.index]
	r.at.wrappers = append(slices.Clip(r.at.wrappers), path.Base(c.program()))
	r.handedOver = true
	return true
}

// wrapShell says that c is a shell that runs the text after its -c.
func (r *reader) wrapShell(c *call, p parsed) {
	if r == nil || !in(c.program(), shellNames) || !r.unlist(c) {
		return
	}
	r.at.around = r.aroundScript(p.first())
	r.at.fatal = r.at.decisive
	r.shell.setup = nil
	r.shell.dirs = nil
	r.shell.errexit = p.is("-e") || slices.Contains(p.values("-o"), "errexit")
	r.shell.pipefail = slices.Contains(p.values("-o"), "pipefail")
}

// innerScript walks shell text that a command runs.
func (r *reader) innerScript(direct bool, walk func()) {
	if r == nil {
		walk()
		return
	}
	at := r.at
	if !direct {
		at = at.runByAnother()
	}
	r.inSubshell(at, walk)
}

// simpleCommand walks a command with its assignments and arguments.
func (r *reader) simpleCommand(c *syntax.CallExpr, walk func()) {
	if r == nil {
		walk()
		return
	}
	outer := r.at
	r.at.source = c
	r.at.script = r.w.source
	r.at.firstInner = len(r.commands)
	r.at.expanded = r.at.expanded || slices.ContainsFunc(c.Args, varies)
	env := r.shell.env
	if len(c.Args) > 0 {
		for _, a := range c.Assigns {
			r.exportAssignment(a)
		}
	}
	walk()
	if len(c.Args) == 0 {
		r.addSetup()
	} else if len(c.Assigns) > 0 {
		r.shell.env = env
	}
	r.at = outer
}

// varies reports whether the walker's expansion of a word may differ from the
// shell's. Of a range such as {1..9} it knows only the bounds.
func varies(word *syntax.Word) bool {
	if expands(word.Parts) {
		return true
	}
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			quoted, ok := part.(*syntax.SglQuoted)
			return ok && quoted.Dollar
		}
		braces := strings.Count(lit.Value, "{")
		return braces > 2 || braces > 0 && strings.Contains(lit.Value, "..")
	})
}
