package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/history"
	"github.com/jinn/jinn/session/internal/lists"
	"github.com/jinn/jinn/session/internal/testedit"
	"github.com/jinn/jinn/session/internal/testrun"
)

// These stages of a hearing are about tests: whether they hold, and whether
// they are still the tests that the goal began with.

const (
	// maxReruns bounds the tests that the runtime runs again for one claim.
	maxReruns = 8
	// maxBaselines bounds those that it runs on a goal's starting bytes.
	maxBaselines = 3
)

// guardTests objects to changes of tests that fail on the goal's starting bytes.
func (h *hearing) guardTests() Inquiry {
	altered := h.Findings.Survey.Altered
	if len(altered) == 0 || !h.Terms.GuardsTests() {
		return nil
	}
	if len(h.Terms.Undeclared) > 0 {
		return Declare{} // the request itself may allow it
	}
	base := &h.Ledger.Baseline
	settled := slices.ContainsFunc(altered, func(c event.TestChange) bool { return testedit.Implicated(c.Alteration, base.NamedFailures()) })
	if script := h.nextBaseline(); script != "" && !settled {
		return RunTest{Script: script, AtStart: true}
	}
	for _, change := range altered {
		if testedit.Implicated(change.Alteration, base.Failures()) {
			h.weakened = true
			h.object(Forbidden(change.Alteration) + " Put it back.")
		}
	}
	return nil
}

// Forbidden explains why a is refused.
func Forbidden(a testedit.Alteration) string {
	return fmt.Sprintf("%s: %s. A test there failed before you began, so it says what the code must do, and the request does not ask to change it.", a.Path, a.What)
}

// nextBaseline returns a command whose tests have yet to be seen on the goal's
// starting bytes, or "" if there is none.
func (h *hearing) nextBaseline() string {
	base := &h.Ledger.Baseline
	if !h.Surroundings.Confined || len(base.Scripts) >= maxBaselines {
		return ""
	}
	var unseen []Trial
	for _, t := range h.Ledger.Trials {
		if t.Check.Test && t.Script != "" && !base.covers(t.Check) && !slices.Contains(base.Scripts, t.Script) {
			unseen = append(unseen, t)
		}
	}
	return widest(unseen).Script
}

// reviewTests has a fresh reader judge the other changes of existing tests.
func (h *hearing) reviewTests() Inquiry {
	l := h.Ledger
	if len(l.TestsChanged) == 0 || !h.Terms.GuardsTests() {
		return nil
	}
	sum := h.Findings.Survey.Sum
	switch {
	case l.Review == nil || l.Review.Sum != sum:
		return ReviewTests{Sum: sum, Paths: l.TestsChanged}
	case !l.Review.Required:
		h.weakened = true
		h.object(fmt.Sprintf("A review found that the request does not require your changes of existing tests in %s: %s\nPut those back. You may add tests.",
			history.Clip(strings.Join(l.TestsChanged, ", "), 1<<10), l.Review.Reason))
	case !l.Review.ByPerson:
		h.doubtful = true
	}
	return nil
}

// settleTests sees to it that what failed has passed on the final files. The
// runtime runs tests itself where it may, so that the model never has to repeat
// one just for the record.
func (h *hearing) settleTests() Inquiry {
	if len(h.problems) > 0 {
		return nil // the model is going to change more
	}
	if unsettled := h.unsettled(); len(unsettled) > 0 && len(h.Findings.Reruns) < maxReruns {
		return RunTest{Script: widest(unsettled).Script}
	}
	if !h.changedAnything() {
		return nil
	}
	var named []string
	for _, t := range h.Ledger.Failing() {
		if !t.Owed || h.admitted(t) || slices.Contains(named, t.name()) {
			continue
		}
		named = append(named, t.name())
		h.object(h.stillFails(t))
	}
	return nil
}

func (h *hearing) changedAnything() bool { return h.Ledger.Worked() || len(h.Ledger.Uncertain) > 0 }

// unsettled returns the trials that the runtime should run again.
func (h *hearing) unsettled() []Trial {
	l := h.Ledger
	var wanted, tests []Trial
	for _, t := range l.Trials {
		accounted := (t.current() || h.admitted(t)) && !t.Unsure
		if !h.mayRerun(t) || accounted || l.settles(t.Check) {
			continue
		}
		if t.Owed && h.changedAnything() || h.claimed(t) {
			wanted = append(wanted, t)
		}
		if t.Check.Test && t.Outcome != event.OutcomeNoTests {
			tests = append(tests, t)
		}
	}
	// With no word on the final files yet, the tests that the model chose give one.
	tested := slices.ContainsFunc(l.Trials, func(t Trial) bool { return t.Check.Test && (t.holds() || t.fails()) })
	needsWord := h.changedAnything() || h.Status == event.NoChange && !h.showsNoChange()
	if len(wanted) == 0 && !tested && needsWord {
		return tests
	}
	return wanted
}

func (h *hearing) mayRerun(t Trial) bool {
	return t.Script != "" && h.Surroundings.Confined && h.rerun(t) == nil
}

func (h *hearing) rerun(t Trial) *event.TestRan {
	i := slices.IndexFunc(h.Findings.Reruns, func(e event.TestRan) bool { return e.Script == t.Script })
	if i < 0 {
		return nil
	}
	return &h.Findings.Reruns[i]
}

const wayOut = "If it is not yours to mend, call finish with the command in still_failing."

func (h *hearing) stillFails(t Trial) string {
	if ran := h.rerun(t); ran != nil {
		return fmt.Sprintf("The runtime ran `%s` again, and it does not pass.%s %s\n%s", t.name(), naming(failuresOf(ran)), wayOut, ran.Detail)
	}
	if t.fails() {
		return fmt.Sprintf("`%s` fails. %s", t.name(), wayOut)
	}
	return fmt.Sprintf("`%s` failed, and has not been seen to pass since the last change. Run it again. %s", t.name(), wayOut)
}

// admitted reports whether the claim reports a trial as still failing. Models
// name the command, part of it, or the test, so any admission that names no
// other command counts. It costs the goal its verification either way.
func (h *hearing) admitted(t Trial) bool {
	return slices.ContainsFunc(h.StillFailing, func(said string) bool {
		checks := h.checksOf(said)
		related := func(c testrun.Check) bool { return c.Runner == t.Check.Runner || c.Covers(t.Check) }
		return len(checks) == 0 || slices.ContainsFunc(checks, related)
	})
}

// claimed reports whether the claim says that a trial, or a part of it, passed.
func (h *hearing) claimed(t Trial) bool {
	return slices.ContainsFunc(h.CommandsPassed, func(said string) bool {
		return slices.ContainsFunc(h.checksOf(said), t.Check.Covers)
	})
}

func (h *hearing) checksOf(said string) []testrun.Check {
	return testrun.Checks(h.Surroundings.Workspace, said)
}

// passed reports whether the log bears out that a command has passed. Only a
// test or a build speaks of the files, and so goes stale.
func (h *hearing) passed(said string) bool {
	if checks := h.checksOf(said); len(checks) > 0 {
		return !slices.ContainsFunc(checks, func(c testrun.Check) bool { return !h.Ledger.settles(c) })
	}
	for _, run := range slices.Backward(h.Ledger.Commands) {
		if strings.Contains(run.Command, strings.TrimSpace(said)) {
			return run.ExitCode == 0
		}
	}
	return false
}

// untested reports whether code has changed in a project that has tests, and
// neither those nor a command of the host's has run since.
func (h *hearing) untested() bool {
	var kinds []string
	for _, q := range h.Terms.Checks {
		kinds = lists.Union(kinds, q.Kind)
	}
	tried := slices.ContainsFunc(h.Ledger.Trials, func(t Trial) bool { return t.Check.Test && !t.Stale })
	excused := tried || slices.Contains(kinds, event.CommandPasses) || len(h.StillFailing) > 0
	return h.Findings.Survey.HasTests && h.Surroundings.Commands && !excused
}
