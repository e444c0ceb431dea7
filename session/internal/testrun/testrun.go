// Package testrun says what a finished shell command proves about a project's
// tests and builds. It does no I/O.
//
// The exit status decides where it is the test's own. Behind a pipe or a
// semicolon it is not, and the runner's summary decides instead, provided that
// the summary cannot have been cut off or printed by something else.
package testrun

import (
	"path"
	"slices"
	"strings"

	"github.com/jinn/jinn/classify"
)

// An Outcome is what one run says about a check.
type Outcome string

// The outcomes.
const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// Masked means that neither the status nor the output can tell.
	Masked Outcome = "masked"
	// NoTests means that it ran no test, or that its runner or target is gone.
	NoTests Outcome = "no_tests"
)

// A Failure is a failing test as the runner named it. Either field may be
// empty: a file that does not compile has no Name.
type Failure struct {
	// File is relative to the workspace, or a base name.
	File string `json:"file,omitempty"`
	Name string `json:"name,omitempty"`
}

// A Step is one test or build in a command.
type Step struct {
	Check   Check   `json:"check"`
	Outcome Outcome `json:"outcome"`
	// Rerun is shell text that runs this step alone, from the workspace's root.
	// It is empty if there is no such text.
	Rerun string `json:"rerun,omitempty"`
	// Whole is like Rerun for the whole suite, if the step ran only part of one.
	Whole string `json:"whole,omitempty"`
	// Shared is set if the command also has a step that may change files, so
	// the outcome may not be that of the files as they are now.
	Shared bool `json:"shared,omitempty"`
	// Unsure is set if the failure may be that of another step of the command.
	Unsure bool `json:"unsure,omitempty"`
	// Failures are the first that the output names; a pipe may have cut off
	// some or all. If the whole output of a failed test names none, there is one
	// empty Failure, or one with the File of its script.
	Failures []Failure `json:"failures,omitempty"`
}

// A Run is what a command proves.
type Run struct {
	Steps []Step
	// Works is set if something besides tests and builds may have changed files.
	Works bool
	// Published is set if a publishing command is known to have exited 0.
	Published bool

	reports reports
}

// Judge says what a command proves. It ran in dir, which is absolute or
// relative to the workspace at root. Its status is negative if it was stopped,
// and output holds both of its streams, or at least their end.
//
// Where several steps share one failing output and it cannot be told whose it
// is, each of them counts as failed.
func Judge(root, dir, command string, status int, output string) Run {
	t := newTrial(root, dir, command)
	t.status = status
	run := Run{Works: t.works()}
	for _, c := range t.commands {
		run.Published = run.Published || status == 0 && c.Publishes && c.Decisive
	}
	if len(t.steps) == 0 {
		return run
	}

	run.reports = t.reports()
	t.report = readOutput(output)
	for _, s := range t.steps {
		outcome := t.outcome(s)
		if s.Indirect && outcome != Failed {
			continue // it may have run elsewhere, or be no more than a string in a script
		}
		judged := Step{Check: s.check, Outcome: outcome, Rerun: t.rerun(s), Whole: t.whole(s), Shared: run.Works}
		if outcome == Failed {
			judged.Failures = t.failures(s)
			judged.Unsure = !t.saidOf(s).alone
		}
		run.Steps = append(run.Steps, judged)
	}
	return run
}

// Checks returns the tests and builds that a command names, as run from the
// workspace's root.
func Checks(root, command string) []Check {
	var checks []Check
	for _, s := range newTrial(root, ".", command).steps {
		if !s.Indirect {
			checks = append(checks, s.check)
		}
	}
	return checks
}

// A trial is one command with all that is known about its run.
type trial struct {
	start    folder
	commands []classify.Command
	partial  bool
	steps    []*step
	// relays has the steps, and the commands that only pass their output on.
	relays map[int]bool

	status int
	report report
}

// A step is a command that is a test or a build.
type step struct {
	classify.Command
	recognised
	index int
	view  view
}

// maxSteps bounds the work of comparing each step with the others.
const maxSteps = 64

func newTrial(root, dir, command string) *trial {
	script := classify.Read(command)
	t := &trial{
		start:    folder{root: path.Clean(root), dir: "."}.enter(dir),
		commands: script.Commands,
		partial:  script.Partial,
		relays:   map[int]bool{},
	}
	for i, c := range t.commands {
		found, ok := recognise(c, t.start.enter(c.Dir))
		if !ok || len(t.steps) == maxSteps {
			continue
		}
		t.steps = append(t.steps, &step{Command: c, recognised: found, index: i, view: t.follow(i)})
		t.relays[i] = true
	}
	return t
}

// works reports whether anything but the steps may change the workspace. The
// log of a step is no work.
func (t *trial) works() bool {
	if t.partial || slices.ContainsFunc(t.steps, func(s *step) bool { return s.alsoWorks }) {
		return true
	}
	for i, c := range t.commands {
		if t.relays[i] {
			continue
		}
		inWorkspace := func(file string) bool { return !t.start.enter(c.Dir).outside(file) }
		if c.MayWrite || slices.ContainsFunc(c.Redirects, inWorkspace) {
			return true
		}
	}
	return false
}

func (t *trial) rerun(s *step) string {
	if s.Rerun == "" || t.start.dir == "." {
		return s.Rerun
	}
	dir := t.start.dir
	if !path.IsAbs(dir) {
		dir = "./" + dir
	}
	return "cd " + quote(dir) + " && " + s.Rerun
}

// A folder is where a command runs.
type folder struct {
	root string // of the workspace
	dir  string // relative to root, or absolute if outside it
}

func (f folder) enter(dir string) folder {
	return folder{root: f.root, dir: f.resolve(dir)}
}

// resolve returns a path relative to the workspace, or absolute if outside it.
func (f folder) resolve(name string) string {
	if !path.IsAbs(name) {
		name = path.Join(f.dir, name)
	}
	if !path.IsAbs(name) {
		name = path.Join(f.root, name)
	}
	rest, inside := strings.CutPrefix(path.Clean(name)+"/", strings.TrimSuffix(f.root, "/")+"/")
	if inside {
		return path.Clean("./" + rest)
	}
	return path.Clean(name)
}

// outside reports whether a path is surely neither in the workspace nor above it.
func (f folder) outside(name string) bool {
	name = strings.TrimSuffix(f.resolve(name), "/...")
	above := strings.HasPrefix(f.root, name+"/")
	return path.IsAbs(name) && !above && !strings.Contains(name, classify.Unknown)
}
