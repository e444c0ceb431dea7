package session

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/session/internal/verify"
	"github.com/jinn/jinn/tools"
)

const (
	maxLedgerFiles    = 5000
	maxLedgerCommands = 100
)

// Evidence is what the runtime saw happen for a goal, including the unfinished
// revisions that it continues. It is folded from the log.
type Evidence struct {
	// Files are those whose content differs from before, by path.
	Files []FileChange `json:"files,omitempty"`
	// Commands are the last 100, the host's checks among them.
	Commands []CommandRun `json:"commands,omitempty"`
	// Recorded is what tools have put on record.
	Recorded []tools.Evidence `json:"recorded,omitempty"`
	// Tools are those that have succeeded.
	Tools []string `json:"tools,omitempty"`
	// Failing lists the tests and builds that failed, and have not passed
	// since the last change.
	Failing []string `json:"failing,omitempty"`
}

// A FileChange is a file's SHA-256 before and after. An empty one means no
// file, "folder" an empty folder, and "unknown" a state that was not seen.
type FileChange struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Byproduct is set if only a test or a build wrote the file.
	Byproduct bool `json:"byproduct,omitempty"`
}

// An Outcome is what a command's run shows.
type Outcome string

// The outcomes.
const (
	OutcomePassed  Outcome = "passed"
	OutcomeFailed  Outcome = "failed"
	OutcomeMasked  Outcome = "masked"   // the status of its tests was hidden, as by a pipe
	OutcomeNoTests Outcome = "no_tests" // it should have run tests, and ran none
)

// A CommandRun is a command that ran to an end.
type CommandRun struct {
	Command  string  `json:"command"`
	ExitCode int     `json:"exitCode"`
	Outcome  Outcome `json:"outcome"`
	// Stale is set if a file has changed since.
	Stale bool `json:"stale,omitempty"`
}

// A Verification is a CommandRun with what the ledger needs to know of it.
type Verification struct {
	CommandRun
	// Steps are the tests and builds in it, and Names the files that its
	// failure points to.
	Steps []judged `json:"steps,omitempty"`
	Names []string `json:"names,omitempty"`
	// Published is set if its exit status shows that it published something.
	Published bool `json:"published,omitempty"`
}

type judged struct {
	Check   verify.Check `json:"check"`
	Outcome Outcome      `json:"outcome"`
	Stale   bool         `json:"stale,omitempty"`
}

// verification judges a command's result. changed says whether it changed files.
func verification(root string, result *tools.Result, changed bool) *Verification {
	meta := &result.Meta
	if meta.ExitCode == nil || meta.Command == "" {
		return nil
	}
	v := &Verification{CommandRun: CommandRun{Command: clip(meta.Command, 1<<10), ExitCode: *meta.ExitCode, Outcome: OutcomePassed}}
	script := verify.Parse(meta.Command, root, meta.Cwd)
	outcomes := []Outcome{verify.Masked: OutcomeMasked, verify.NoTests: OutcomeNoTests, verify.Passed: OutcomePassed, verify.Failed: OutcomeFailed}
	for i, verdict := range script.Judge(v.ExitCode, meta.Output) {
		step := judged{Check: script.Steps[i].Check, Outcome: outcomes[verdict], Stale: changed && script.Steps[i].Followed}
		if v.Steps, v.Stale = append(v.Steps, step), v.Stale || step.Stale; verdict != verify.Passed && v.Outcome != OutcomeFailed {
			v.Outcome = step.Outcome
		}
	}
	if v.ExitCode != 0 && v.Outcome == OutcomePassed {
		v.Outcome = OutcomeFailed
	}
	if v.Outcome == OutcomeFailed && len(v.Steps) > 0 {
		v.Names = verify.Files(meta.Output, root)
	}
	return v
}

// verifyCall is verification for a call of the model's. A push that failed
// behind a pipe or "|| true" exits 0 too, and is no publication.
func (r *run) verifyCall(ctx context.Context, call *tools.Call, result *tools.Result, changed bool) *Verification {
	v := verification(r.tools.Workspace(), result, changed)
	if v != nil && v.ExitCode == 0 && call.Risk == classify.Dangerous {
		v.Published = slices.ContainsFunc(verify.Parse(result.Meta.Command, r.tools.Workspace(), result.Meta.Cwd).Decisive, func(command string) bool {
			rated, _ := r.tools.Inspect(ctx, tools.Request{Tool: "run_shell", Args: tools.RunShellArgs{Command: command}})
			return rated.Risk == classify.Dangerous && strings.Contains(rated.Reason, "publishes")
		})
	}
	return v
}

// ledger is the evidence of a task.
type ledger struct {
	Since    time.Time             `json:"since"`
	Files    map[string]FileChange `json:"files,omitempty"`
	Commands []Verification        `json:"commands,omitempty"`
	Failures []failure             `json:"failures,omitempty"`
	Recorded []tools.Evidence      `json:"recorded,omitempty"`
	Tools    []string              `json:"tools,omitempty"`
	// Ran is set once a command of the model's has run.
	Ran bool `json:"ran,omitempty"`
	// Jobs are the running ones: true if a file has changed since the start.
	Jobs map[string]bool `json:"jobs,omitempty"`
	// Starters names the tool that started each of this task's jobs.
	Starters map[string]string `json:"starters,omitempty"`
	// Originals has the tests as they were before the task first touched them.
	Originals map[string]Original `json:"originals,omitempty"`
}

// A failure is a test or a build that has failed for this task.
type failure struct {
	Check   verify.Check `json:"check"`
	Command string       `json:"command"`
	Names   []string     `json:"names,omitempty"`
	// Mended is set once it has passed, and Fresh until a file changes after that.
	Mended bool `json:"mended,omitempty"`
	Fresh  bool `json:"fresh,omitempty"`
}

func (l *ledger) noteChange(c tools.Change, byproduct bool) {
	entry, known := l.Files[c.Path]
	if !known {
		entry = FileChange{Path: c.Path, Before: c.Before, Byproduct: true}
	}
	if entry.After, entry.Byproduct = c.After, entry.Byproduct && byproduct; known || len(l.Files) < maxLedgerFiles {
		put(&l.Files, c.Path, entry)
	}
}

// goStale notes that no earlier pass speaks for the files as they are now.
func (l *ledger) goStale() {
	for i := range l.Commands {
		l.Commands[i].Stale = true
	}
	for i := range l.Failures {
		l.Failures[i].Fresh = false
	}
	for id := range l.Jobs {
		l.Jobs[id] = true
	}
}

func (l *ledger) noteCommand(v Verification) {
	l.Commands = appendBounded(l.Commands, v, maxLedgerCommands)
	for _, step := range v.Steps {
		seen := false
		for i := range l.Failures {
			f := &l.Failures[i]
			if step.Outcome == OutcomePassed && step.Check.Covers(f.Check) {
				f.Mended, f.Fresh = true, !step.Stale && (!v.Stale || len(v.Steps) > 1)
			} else if step.Outcome == OutcomeFailed && step.Check.Covers(f.Check) && f.Check.Covers(step.Check) {
				*f, seen = failure{Check: step.Check, Command: v.Command, Names: union(slices.Clone(v.Names), f.Names[:min(len(f.Names), 40)]...)}, true
			}
		}
		if step.Outcome == OutcomeFailed && !seen {
			l.Failures = append(l.Failures, failure{Check: step.Check, Command: v.Command, Names: v.Names})
		}
	}
}

func (l *ledger) noteResult(e *ToolFinished) {
	r, meta := &e.Result, &e.Result.Meta
	for _, c := range meta.Changes {
		l.noteChange(c, false)
	}
	if len(meta.Changes) > 0 {
		l.goStale()
	}
	if _, known := l.Jobs[meta.JobID]; meta.Running && !known {
		put(&l.Jobs, meta.JobID, false)
		l.Ran = true
	}
	if e.Command != nil {
		v := *e.Command
		if changedSince, running := l.Jobs[meta.JobID]; e.Tool != "run_shell" && (changedSince || !running) {
			v.Stale, v.Steps = true, slices.DeleteFunc(slices.Clone(v.Steps), func(s judged) bool { return s.Outcome == OutcomePassed })
		}
		delete(l.Jobs, meta.JobID)
		l.noteCommand(v)
		l.Ran = l.Ran || v.ExitCode != 126 && v.ExitCode != 127 && r.OK
		if v.Published {
			l.Recorded = union(l.Recorded, tools.Evidence{Kind: "publication", Summary: v.Command})
		}
	}
	// A call that became a job has succeeded when the job has, and an earlier
	// task's job proves nothing for this one.
	tool := e.Tool
	if tool == "job" {
		tool = l.Starters[meta.JobID]
	} else if meta.Running {
		put(&l.Starters, meta.JobID, tool)
	}
	if r.OK && e.ID != "" && tool != "" && !meta.Running && (meta.ExitCode == nil || *meta.ExitCode == 0) {
		l.Tools, l.Recorded = union(l.Tools, tool), union(l.Recorded, meta.Evidence...)
	}
}

// changed returns the files that differ from before, by path.
func (l *ledger) changed() (files []FileChange) {
	for _, path := range slices.Sorted(maps.Keys(l.Files)) {
		if f := l.Files[path]; f.Before != f.After {
			files = append(files, f)
		}
	}
	return files
}

// worked reports whether the agent itself has changed a file.
func (l *ledger) worked() bool {
	return slices.ContainsFunc(l.changed(), func(f FileChange) bool { return !f.Byproduct })
}

func (l *ledger) failing() []failure {
	return slices.DeleteFunc(slices.Clone(l.Failures), func(f failure) bool { return f.Fresh })
}

func (l *ledger) evidence() Evidence {
	e := Evidence{Files: l.changed(), Recorded: slices.Clone(l.Recorded), Tools: slices.Clone(l.Tools)}
	for _, v := range l.Commands {
		e.Commands = append(e.Commands, v.CommandRun)
	}
	for _, f := range l.failing() {
		e.Failing = union(e.Failing, f.Command)
	}
	return e
}

// summary is the evidence in a few lines, for a model or a person.
func (l *ledger) summary() (lines []string) {
	add := func(heading string, items []string) {
		if len(items) > 0 {
			lines = append(lines, heading+": "+clip(strings.Join(items, "; "), 2<<10))
		}
	}
	var files, passed, failing, recorded []string
	for _, f := range l.changed() {
		if !f.Byproduct {
			files = append(files, f.Path)
		}
	}
	for _, v := range l.Commands {
		if v.Outcome == OutcomePassed && len(v.Steps) > 0 && !v.Stale {
			passed = union(passed, v.Command)
		}
	}
	for _, f := range l.failing() {
		failing = union(failing, strings.TrimSuffix(f.Command+" → "+strings.Join(f.Names[:min(len(f.Names), 5)], ", "), " → "))
	}
	for _, e := range l.Recorded {
		recorded = append(recorded, strings.TrimSpace(e.Summary+" "+e.Ref))
	}
	add("Files changed", files)
	add("Passed since the last change", passed)
	add("Failed, and not passed since the last change", failing)
	add("Done", recorded)
	return lines
}
