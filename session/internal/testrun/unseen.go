package testrun

import "github.com/jinn/jinn/session/internal/pattern"

// A summary speaks only for the tests. This file finds the steps that can print
// that of a pass and still fail, with no sign of it in the output.

const packageManagers = "npm yarn pnpm bun"

// mayFailUnseen reports whether s is such a step.
func (t *trial) mayFailUnseen(s *step) bool {
	switch {
	case t.sharesPipe(s):
		return true
	case s.dialect != anyDialect:
		return t.hidesThreshold(s)
	case pattern.Among(s.program, "make gmake"):
		return false // it reports a failing recipe
	case pattern.Among(s.program, "just task rake"):
		return t.report.goesOn // so do these, in words that no rule knows
	case pattern.Among(s.program, packageManagers):
		return t.report.goesOn || !t.showsAll(s) || !t.echoesOnlyRunners()
	}
	return true // a script can exit as it likes
}

// sharesPipe reports whether s is in a group that goes on, behind the same pipe,
// with something that is no step and may fail, as in (jest && exit 3) | tail.
func (t *trial) sharesPipe(s *step) bool {
	for i := s.index + 1; i < s.PipesTo; i++ {
		if !t.relays[i] && !pattern.Among(programOf(t.commands[i]), "cd popd echo printf true") {
			return true
		}
	}
	return false
}

// hidesThreshold reports whether tail has cut off the line before the summary.
// That is where pytest and Jest say that coverage is too low, which fails the run.
func (t *trial) hidesThreshold(s *step) bool {
	var summaryLines int
	switch s.dialect {
	case pytest:
		summaryLines = 1
	case jest:
		summaryLines = 5
	default:
		return false
	}
	return !t.showsAll(s) && s.view.tail <= summaryLines+t.report.addenda
}

// echoesOnlyRunners reports whether a package manager has shown the scripts that
// it ran, and each is a runner alone, or only calls the one shown next.
func (t *trial) echoesOnlyRunners() bool {
	reachedRunner := false
	for _, script := range t.report.echoed {
		inner := newTrial(t.start.root, ".", script)
		if len(inner.commands) != 1 || len(inner.steps) != 1 {
			return false
		}
		only := inner.steps[0]
		reachedRunner = only.dialect != anyDialect
		isKnown := reachedRunner || pattern.Among(only.program, packageManagers)
		if !isKnown || !only.Decisive {
			return false
		}
	}
	return reachedRunner && len(t.report.echoed) <= maxEchoes
}
