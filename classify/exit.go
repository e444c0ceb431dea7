package classify

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// Class says what an exit status means.
type Class string

// The classes of exit status.
const (
	// Success is status 0.
	Success Class = "success"
	// ExpectedNonzero is an answer, such as grep finding nothing. A retry
	// would give the same one.
	ExpectedNonzero Class = "expected_nonzero"
	// Error is a failure.
	Error Class = "error"
	// Timeout is for the caller that stopped a command; [Exit] cannot tell.
	Timeout Class = "timeout"
	// Signal means that a signal ended the command.
	Signal Class = "signal"
)

// Outcome is the meaning of an exit status and the reason for it.
type Outcome struct {
	Class  Class
	Reason string
}

// Exit explains the status that bash -c returned for command. A negative
// status, or one from 129 to 192, is a [Signal].
//
// The status is judged by the command that it came from, such as the last of
// a pipeline. Where it could have come from several, as in a && b, it is
// [ExpectedNonzero] only if it is so for each that can plausibly fail.
func Exit(command string, status int) Outcome {
	switch {
	case status == 0:
		return Outcome{Success, "the command completed"}
	case status < 0:
		return Outcome{Signal, "ended by a signal"}
	case status > 128 && status <= 192:
		return Outcome{Signal, fmt.Sprintf("ended by signal %d%s", status-128, signalHints[status-128])}
	case status == 126:
		return Outcome{Error, "a command was found but could not be run"}
	case status == 127:
		return Outcome{Error, "a command was not found"}
	}
	j := judge{w: newWalker(command), status: status}
	j.script(command)
	if j.answer != "" && !j.failure && j.w.work >= 0 {
		return Outcome{ExpectedNonzero, j.answer}
	}
	return Outcome{Error, fmt.Sprintf("the command failed with status %d", status)}
}

// signalHints has only the signals whose numbers are the same on every Unix.
var signalHints = map[int]string{
	2: " (interrupted)", 6: " (aborted)", 9: " (killed, often for lack of memory)",
	11: " (segmentation fault)", 13: " (its output was closed)", 15: " (terminated)",
}

// answers are the statuses by which programs report a result.
var answers = []struct {
	names, subcommands string
	flags              string // one of these is needed
	status             int
	meaning            string
}{
	{"grep egrep fgrep zgrep rg ag ack pgrep pidof lsof", "", "", 1, "found no match"},
	{"diff cmp colordiff sdiff zdiff", "", "", 1, "found that the files differ"},
	{"test [", "", "", 1, "found the condition false"},
	{"expr", "", "", 1, "gave zero or nothing"},
	{"which type hash printenv", "", "", 1, "did not find the name"},
	{"command", "", "-v -V", 1, "did not find the name"},
	{"kill", "", "-0", 1, "found no such process"},
	{"sort", "", "-c -C --check", 1, "found the input unsorted"},
	{"jq yq", "", "-e --exit-status", 1, "gave false or null"},
	{"curl", "", "", 22, "got an HTTP 4xx or 5xx response"},
	{"wget", "", "", 8, "got an error response"},
	{"git", "grep check-ignore", "", 1, "found no match"},
	{"git", "diff diff-index diff-files diff-tree", "--quiet --exit-code --no-index", 1, "found differences"},
	{"git", "merge-base", "--is-ancestor", 1, "found that it is not an ancestor"},
	{"git", "rev-parse show-ref", "-q --quiet", 1, "did not find the reference"},
	{"git", "config", "--get --get-all --get-regexp", 1, "did not find the setting"},
	{"npm pnpm", "outdated", "", 1, "found outdated packages"},
	{"kubectl", "diff", "", 1, "found differences"},
	{"systemctl", "is-active status", "", 3, "found the unit inactive"},
}

// A judge visits each command that a status could have come from.
type judge struct {
	w                 *walker
	status            int
	errexit, pipefail bool
	answer            string // what the status means to one of them
	failure           bool   // to one of them it means failure
}

func (j *judge) script(text string) {
	file, err := parse(text)
	if err != nil || !j.w.enter(len(text)) {
		j.failure = true
		return
	}
	defer j.w.leave()
	j.w.inspect(file, func(node syntax.Node) {
		c, ok := node.(*syntax.CallExpr)
		if !ok || len(c.Args) == 0 {
			return
		}
		switch c.Args[0].Lit() {
		case "set":
			j.set(leadingOptions(j.w.fields(c.Args[1:]), "-o"))
		case "exit":
			// An exit anywhere can be the source, unless it gives another status.
			n, err := strconv.Atoi(options(j.w.fields(c.Args[1:]), "").first())
			j.failure = j.failure || err != nil || n == j.status
		}
	})
	if j.w.work >= 0 { // and so the tree is shallow enough to follow
		j.list(file.Stmts)
	}
}

func (j *judge) set(p parsed) {
	j.errexit = j.errexit || p.is("-e") || slices.Contains(p.values("-o"), "errexit")
	j.pipefail = j.pipefail || slices.Contains(p.values("-o"), "pipefail")
}

func (j *judge) list(stmts []*syntax.Stmt) {
	for i, s := range stmts {
		if j.errexit || i == len(stmts)-1 {
			j.stmt(s)
		}
	}
}

func (j *judge) means(status int, answer string) {
	if status == j.status {
		j.answer = answer
	} else {
		j.failure = true
	}
}

func (j *judge) stmt(s *syntax.Stmt) {
	if s.Background {
		return
	}
	if s.Negated {
		j.means(1, "the negated command succeeded")
		return
	}
	switch c := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		if c.Op == syntax.AndStmt || j.pipefail && isPipe(c) {
			j.stmt(c.X)
		}
		j.stmt(c.Y)
	case *syntax.Subshell:
		j.list(c.Stmts)
	case *syntax.Block:
		j.list(c.Stmts)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			j.list(c.Then)
		}
	case *syntax.ForClause:
		j.list(c.Do)
	case *syntax.WhileClause:
		j.list(c.Do)
	case *syntax.CaseClause:
		for _, item := range c.Items {
			j.list(item.Stmts)
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			j.stmt(c.Stmt)
		}
	case *syntax.TestClause, *syntax.ArithmCmd:
		j.means(1, "the condition is false")
	case *syntax.DeclClause, *syntax.FuncDecl:
	case *syntax.CallExpr:
		j.callExpr(c)
	default:
		j.failure = true
	}
}

func (j *judge) callExpr(c *syntax.CallExpr) {
	if len(c.Args) > 0 {
		j.command(j.w.fields(c.Args))
		return
	}
	// A bare assignment has the status of its substitution.
	j.w.inspect(c, func(node syntax.Node) {
		if subst, ok := node.(*syntax.CmdSubst); ok {
			j.list(subst.Stmts)
		}
	})
}

func (j *judge) command(argv []string) {
	if len(argv) == 0 || !j.w.enter(len(argv)) {
		return
	}
	defer j.w.leave()
	name, args := path.Base(argv[0]), argv[1:]
	p := options(args, "")
	switch name {
	case "git":
		p = options(leadingOptions(args, "-C -c --git-dir --work-tree").operands, "")
	case "command":
		p = leadingOptions(args, "")
	}
	for _, a := range answers {
		if in(name, a.names) && (a.subcommands == "" || in(p.first(), a.subcommands)) && (a.flags == "" || p.is(a.flags)) {
			j.means(a.status, name+" "+a.meaning)
			return
		}
	}
	if wr, ok := transparent[name]; ok {
		_, _, inner := wr.unwrap(args)
		j.command(inner)
		return
	}
	switch p := shellOptions(args); {
	case in(name, "cd pushd popd echo printf true : pwd set sleep unset exit"):
	case in(name, shellNames) && p.is("-c"):
		j.set(p)
		j.script(p.first())
	case name == "xargs" && in(leadingOptions(args, xargsValued).first(), "grep egrep fgrep rg"):
		j.means(123, "a search run by xargs found no match, unless its output shows an error")
	default:
		j.failure = true
	}
}
