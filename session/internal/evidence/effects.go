package evidence

import (
	"fmt"
	"slices"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/tools"
)

// These stages of a hearing hold the goal's effects against the host's checks,
// the scope and the claim.

func (h *hearing) survey() Inquiry {
	if h.Findings.Survey != nil {
		return nil
	}
	return Survey{Paths: slices.Concat(h.Terms.Paths(), h.Artifacts, h.FilesChanged)}
}

func (h *hearing) runChecks() Inquiry {
	return h.run(func(q event.Requirement) bool { return q.Kind != event.Reviewed })
}

func (h *hearing) reviewWork() Inquiry {
	return h.run(func(q event.Requirement) bool { return q.Kind == event.Reviewed })
}

// run asks for each of the chosen checks in turn, and objects to those that fail.
func (h *hearing) run(chosen func(event.Requirement) bool) Inquiry {
	for _, q := range h.Terms.Checks {
		if !chosen(q) {
			continue
		}
		i := slices.IndexFunc(h.Findings.Checks, func(e event.CheckRan) bool { return e.Check == q })
		if i < 0 {
			return RunCheck{Check: q}
		}
		if ran := h.Findings.Checks[i]; !ran.Passed {
			h.object(unmet(q) + ":\n" + ran.Detail)
		}
	}
	return nil
}

// unmet words a failure so that a model cannot echo it as a pass.
func unmet(q event.Requirement) string {
	switch q.Kind {
	case event.CommandPasses:
		return fmt.Sprintf("The required command `%s` failed", q.Target)
	case event.FileExists, event.FileEquals:
		return fmt.Sprintf("The required file %s is missing or wrong", q.Target)
	case event.ToolSucceeded:
		return fmt.Sprintf("A successful call of %s is required", q.Target)
	case event.Reviewed:
		return "A review of your changes failed"
	}
	return fmt.Sprintf("The check %q failed", q.Target)
}

// owedTools returns the tools that the host requires and that have yet to succeed.
func (h *hearing) owedTools() []string {
	var owed []string
	for _, q := range h.Terms.Checks {
		if q.Kind == event.ToolSucceeded && !slices.Contains(h.Ledger.Tools, q.Target) {
			owed = append(owed, q.Target)
		}
	}
	return owed
}

// readScope objects to each need that is not met. Beside the host's checks the
// request has not been read yet, and is read only if nothing has changed, since
// those checks may have held all along.
func (h *hearing) readScope() Inquiry {
	unread := len(h.Terms.Undeclared) > 0 && !h.Terms.Scoped
	if unread && !h.Ledger.Worked() && len(h.problems) == 0 {
		return Declare{}
	}
	for _, path := range h.Terms.Paths() {
		if slices.Contains(h.Findings.Survey.Missing, path) {
			h.object(fmt.Sprintf("The file %s does not exist.", path))
		}
	}
	if h.Terms.Needs(event.NeedFile) {
		h.needFile()
	}
	l := h.Ledger
	if h.lacks(event.NeedCommand, l.Ran || len(l.Trials) > 0, l.HostActed || l.HostLooked && !h.Surroundings.Commands) {
		h.object("The request needs a command to be run, and none has been.")
	}
	if h.lacks(event.NeedExternal, h.recorded(false), l.HostActed) {
		h.object("The request needs an action outside the workspace, and no tool has confirmed one.")
	}
	if h.lacks(event.NeedResearch, h.recorded(true), l.HostLooked && !h.Surroundings.Web) {
		h.object("The request needs research, and no source has been read.")
	}
	return nil
}

// lacks reports whether the goal has a need that is not met. The model that
// declared a need knew nothing of the host's tools, so if only it has named the
// need, the work of one of those tools may stand in.
func (h *hearing) lacks(need event.Need, met, byHostTool bool) bool {
	if met || !h.Terms.Needs(need) {
		return false
	}
	return !byHostTool || slices.Contains(h.Terms.Stated.Needs, need)
}

func (h *hearing) needFile() {
	l := h.Ledger
	// A small model takes most actions for changes of files.
	maybeMisread := h.Coached && !h.lacks(event.NeedFile, false, l.HostActed)
	switch {
	case !h.lacks(event.NeedFile, l.Worked(), l.HostActed && !h.Surroundings.Edits):
	case len(l.Uncertain) > 0, h.Status == event.NoChange, maybeMisread:
		h.doubtful = true
	default:
		h.object("The request needs a change of files, and none has changed. " +
			"If a build made the file, name it in the artifacts of finish. If nothing needs to change, call finish with status no_change.")
	}
}

func (h *hearing) recorded(research bool) bool {
	return slices.ContainsFunc(h.Ledger.Recorded, func(e tools.Evidence) bool { return (e.Kind == tools.Research) == research })
}

// showsNoChange reports whether something that ran bears out a claim of no_change.
func (h *hearing) showsNoChange() bool {
	l := h.Ledger
	if l.Worked() || l.Tested || len(h.Terms.Checks) > 0 {
		return true
	}
	// Where no change was asked for, the model is only saying that it is done.
	return !h.Terms.Needs(event.NeedFile) && (h.Terms.ReadOnly || l.Ran || l.HostLooked)
}

func (h *hearing) checkClaims() Inquiry {
	survey := h.Findings.Survey
	for _, path := range h.Artifacts {
		if slices.Contains(survey.Missing, path) {
			h.object(fmt.Sprintf("You hand over %s, but there is no such file.", path))
		}
	}
	for _, path := range h.FilesChanged {
		if !slices.Contains(survey.Changed, path) {
			h.object(fmt.Sprintf("You claim to have changed %s, but it is as it was.", path))
		}
	}
	for _, said := range h.CommandsPassed {
		if !h.passed(said) {
			h.object(fmt.Sprintf("You claim that `%s` passed, but it has not since the last change.", said))
		}
	}
	return nil
}
