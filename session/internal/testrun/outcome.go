package testrun

import (
	"path"
	"slices"
	"strings"

	"github.com/jinn/jinn/session/internal/pattern"
)

const (
	statusTimedOut = 124 // from timeout
)

func (t *trial) outcome(s *step) Outcome {
	said := t.saidOf(s)
	if t.status == 0 && s.Decisive {
		return t.afterSuccess(s, said)
	}
	switch {
	case t.isGone(s) && said.passes == 0 && len(t.failuresNamed(s)) == 0:
		if len(s.check.Targets) > 1 {
			return Masked // the runner gave up before it tried the others
		}
		return NoTests
	case said.failures > 0:
		return Failed
	case said.ranNone() && !t.wasStopped() && t.showsAll(s):
		return NoTests
	case t.ownsStatus(s):
		return Failed
	case t.outputShowsPass(s, said):
		return Passed
	case said.errors > 0 && said.passes == 0:
		return Failed
	}
	return Masked
}

// afterSuccess judges a step that is known to have exited 0.
func (t *trial) afterSuccess(s *step, said tally) Outcome {
	switch {
	case !s.check.Test:
		return Passed
	case s.dialect == anyDialect && said.failures > 0 && len(t.rivals(s)) == 1:
		return Failed // a task or a script swallowed its runner's status
	case s.dialect == anyDialect && said.failures > 0:
		return Masked
	case said.ranNone() && (t.showsAll(s) || !s.dialect.perUnit()):
		return NoTests
	case s.check.Runner == "python" && t.report.lines == 0 && t.showsAll(s):
		return NoTests // a file of pytest's tests defines them and exits
	}
	return Passed
}

func (t *trial) showsAll(s *step) bool { return s.view.showsAll(t.report.lines) }

func (t *trial) wasStopped() bool {
	return t.status < 0 || t.status == statusTimedOut || t.status > 128
}

// ownsStatus reports whether a failing status can only be the step's own.
func (t *trial) ownsStatus(s *step) bool {
	if t.status == 0 || !s.Decisive {
		return false
	}
	for i, c := range t.commands {
		passedOver := i < s.index && !c.Decisive
		cannotFail := pattern.Among(programOf(c), "cd pushd popd set unset exit echo printf true tail tee")
		if i != s.index && !passedOver && !cannotFail {
			return false
		}
	}
	return true
}

// isGone reports whether the output says that the step's own program, folder
// or target does not exist. That is a mistake in the command, or a scratch test
// that was deleted, and no failure of the code.
func (t *trial) isGone(s *step) bool {
	names := slices.Concat(s.operands, []string{s.program})
	if s.Dir != "." {
		names = append(names, s.Dir)
	}
	for _, flag := range s.check.Flags {
		if name, ok := strings.CutPrefix(flag, "--test="); ok {
			names = append(names, name)
		}
	}
	for _, missing := range t.report.missing {
		for _, name := range names {
			if samePath(name, missing) || s.dialect == unittest && inModulePath(name, missing) {
				return true
			}
		}
	}
	return false
}

// samePath reports whether a runner's word for what it missed is the name that
// it was given, maybe as a full path.
func samePath(given, missing string) bool {
	given = path.Clean(strings.TrimSuffix(given, "..."))
	missing = path.Clean(strings.TrimSuffix(missing, "..."))
	return given == missing || strings.HasSuffix(missing, "/"+given)
}

// inModulePath reports whether part is some of a name such as tests.test_a.T.
func inModulePath(given, part string) bool {
	dotted := strings.ReplaceAll(strings.TrimSuffix(given, ".py"), "/", ".")
	return strings.Contains("."+dotted+".", "."+part+".")
}

// rivals returns the steps, s among them, whose output could be taken for that of s.
func (t *trial) rivals(s *step) []*step {
	var rivals []*step
	for _, other := range t.steps {
		alike := other.dialect == s.dialect || other.dialect == anyDialect || s.dialect == anyDialect
		if alike && other.check.Test == s.check.Test {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// saidOf counts the lines of the output that may be about s.
func (t *trial) saidOf(s *step) tally {
	var own, summaries []mark
	for _, m := range t.report.marks {
		if !m.concerns(s) {
			continue
		}
		own = append(own, m)
		if m.closes {
			summaries = append(summaries, m)
		}
	}
	// Where each run ends with one summary, the summaries come in their order.
	rivals := t.rivals(s)
	sameRunner := !slices.ContainsFunc(rivals, func(other *step) bool { return other.dialect != s.dialect })
	inOrder := sameRunner && s.dialect != anyDialect && !s.dialect.perUnit()
	if inOrder && len(rivals) > 1 && len(summaries) == len(rivals) && t.allRan(rivals) {
		i := slices.Index(rivals, s)
		said := count(summaries[i : i+1])
		said.alone = true
		return said
	}
	said := count(own)
	said.alone = len(rivals) == 1
	return said
}

// allRan reports whether each step surely ran, to its end and in plain view.
func (t *trial) allRan(steps []*step) bool {
	for _, s := range steps {
		reached := !s.Conditional || t.status == 0 && t.commands[s.view.last].Decisive
		if !reached || s.Background || !s.view.showsEnd(t.report.lines) {
			return false
		}
	}
	return true
}

// outputShowsPass reports whether the output alone proves that s passed. The
// caller has seen no failure in it.
func (t *trial) outputShowsPass(s *step, said tally) bool {
	if s.Background || t.partial || t.wasStopped() || !s.view.showsEnd(t.report.lines) || t.othersSpeak() {
		return false
	}
	if t.mayFailUnseen(s) {
		return false
	}
	// Without a summary of the whole, a run that was cut short looks like a pass.
	endsPlainly := s.check.Test && s.dialect != anyDialect && !s.dialect.perUnit()
	if !endsPlainly && slices.ContainsFunc(s.Wrappers, func(w string) bool { return pattern.Among(w, "timeout gtimeout") }) {
		return false
	}
	if !s.check.Test && s.dialect == goTool {
		return t.report.lines == 0 && t.status == 0 && t.allRan([]*step{s}) // Go is silent when all is well
	}
	if !said.alone {
		rivals := t.rivals(s)
		sure := t.status == 0 && said.errors == 0 && t.allRan(rivals)
		return sure && s.dialect.perUnit() && said.passes >= len(rivals) && said.unmatched == 0
	}
	return said.passes > 0
}
