package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/internal/verify"
	"github.com/jinn/jinn/tools"
)

// Claimed is the model's call of finish. The runtime checks each claim.
type Claimed struct {
	Answer         string   `json:"answer" jsonschema:"Your final answer"`
	FilesChanged   []string `json:"files_changed,omitempty"`
	CommandsPassed []string `json:"commands_passed,omitempty"`
	StillFailing   []string `json:"still_failing,omitempty" jsonschema:"Test or build commands that still fail"`
}

// Type implements [Payload].
func (*Claimed) Type() string { return "claimed" }

func (e *Claimed) apply(s *state, _ time.Time) { s.Proposal = &proposal{Claimed: *e} }

func finishTool() tools.Definition {
	return describe[Claimed]("finish", "End the task. The runtime checks each claim.")
}

// finish takes a call of the finish tool, which ends its batch.
func (r *run) finish(call provider.Call) {
	args := call.Args
	// A structured answer may come as the value itself.
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(args), &fields) == nil && strings.IndexAny(string(fields["answer"]), "{[") == 0 {
		fields["answer"], _ = marshal(string(fields["answer"]))
		quoted, _ := marshal(fields)
		args = string(quoted)
	}
	claim, err := tools.Decode[Claimed](args)
	r.answer(call, "noted; the runtime is checking", err)
	if r.skip("it came after finish", "send it again if it is still needed"); err == nil {
		r.record(&claim)
	}
}

// judge accepts the model's claim of completion, or sends it back once.
func (r *run) judge(ctx context.Context) error {
	claim, t := r.state.Proposal, &r.state.Task
	stop := &Stopped{Status: Completed, Reason: ReasonCompleted, Text: claim.Answer}
	empty := claim.Truncated || garbled(claim.Answer)
	switch {
	case claim.Broken != "":
		return r.nudge(ErrToolContract, claim.Broken, "Nothing was run. Send the whole call again.")
	case impersonates(claim.Answer):
		return r.nudge(ErrToolContract, "the reply poses as a tool's result or a message from the runtime", "To get a result, call the tool. Otherwise answer in your own words.")
	case t.AnswerSchema != nil:
		var err error
		if stop.Answer, err = structured(claim.Answer, t.AnswerSchema); err != nil {
			return r.nudge(ErrInvalidAnswer, "the answer does not fit its schema: "+clip(err.Error(), 1<<10), "Answer with only JSON that does.")
		}
		empty = false
	case empty && (t.Nudges[ErrEmptyAnswer] == 0 || !t.provable()):
		return r.nudge(ErrEmptyAnswer, "the answer was empty, garbled or cut off", "Give your answer, briefly, or make the next tool call.")
	}
	problems, excused, err := r.missing(ctx, &claim.Claimed)
	switch {
	case err != nil:
		return err
	case empty && len(problems) > 0:
		return errorf(ErrEmptyAnswer, "the model gave no answer, and the task is not done. %s", strings.Join(problems, "\n"))
	case len(problems) > 0:
		return r.nudge(ErrMissingEvidence, "the task is not done. "+strings.Join(problems, "\n"), t.remedy())
	case empty:
		stop.Text = strings.Join(append([]string{"The model gave no answer, but the runtime has verified the work."}, t.Ledger.summary()...), "\n")
	}
	stop.Verified = !t.Unscoped && !excused
	return r.seal(ctx, stop)
}

// remedy tells the model what to do about missing evidence, and names the
// tools that the host requires and that have yet to succeed.
func (t *task) remedy() string {
	var owed []string
	for _, q := range t.Checks {
		if q.Kind == toolSucceeded && !slices.Contains(t.Ledger.Tools, q.Target) {
			owed = append(owed, q.Target)
		}
	}
	advice := "Do what is missing with the tools, then answer again."
	if len(owed) > 0 {
		advice += " Call " + strings.Join(owed, " and ") + " now."
	}
	return advice
}

// impersonates reports whether the model went on to write the other side's
// turn. An invented result must not reach the user as if a tool had given it.
func impersonates(answer string) bool {
	answer = strings.TrimSpace(answer)
	return !garbled(answer) && (strings.HasPrefix(answer, "<tool_response") || strings.HasPrefix(answer, runtimeNote("")))
}

// provable reports whether evidence alone can show that the task is done. That
// a file has changed does not: the work may have stopped halfway.
func (t *task) provable() bool {
	mended := slices.ContainsFunc(t.Ledger.Failures, func(f failure) bool { return f.Fresh }) && t.Ledger.worked()
	return !t.Unscoped && !t.ReadOnly && (len(t.Checks) > 0 || t.needs(NeedFile) && mended)
}

// nudge tells the model of a problem the first time, and stops the second.
func (r *run) nudge(reason Reason, problem, advice string) error {
	if r.state.Task.Nudges[reason] > 0 {
		return errorf(reason, "%s", problem)
	}
	r.record(&Nudged{Reason: reason, Text: runtimeNote("Not accepted: %s\n%s", problem, advice)})
	return nil
}

// missing lists what keeps the task from being done. excused is set if the
// claim admits to a failure that would otherwise be on that list.
func (r *run) missing(ctx context.Context, claim *Claimed) (problems []string, excused bool, _ error) {
	l := &r.state.Task.Ledger
	if len(l.Files) > 0 || r.view.files != nil {
		if _, err := r.survey(ctx, time.Time{}, ByOutside); err != nil {
			return nil, false, err
		}
	}
	problems, err := r.failedChecks(ctx)
	if err != nil {
		return nil, false, err
	}
	weakened, renames := r.weakenedOnDisk(slices.Sorted(maps.Keys(l.Originals)))
	for _, problem := range append(weakened, r.unfollowedRenames(ctx, renames)...) {
		problems = append(problems, "Existing tests must stay as they were. Put this back: "+problem+".")
	}
	problems = slices.Concat(problems, r.unmetScope(ctx), r.falseClaims(claim))
	for _, f := range l.failing() {
		switch {
		case !l.worked():
		case slices.ContainsFunc(claim.StillFailing, func(said string) bool { return r.speaksOf(said, f.Command, f.Check) }):
		default:
			r.disclose("finish")
			problems = append(problems, fmt.Sprintf("`%s` failed, and has not passed since the last change. Run it again with no pipe or \"|| true\". If it cannot pass, call finish with it in still_failing.", f.Command))
		}
	}
	return problems, len(claim.StillFailing) > 0 && l.worked(), ctx.Err()
}

// speaksOf reports whether a claim names a command, or one that covers it.
func (r *run) speaksOf(said, command string, check verify.Check) bool {
	return strings.Contains(said, command) || slices.ContainsFunc(verify.Parse(said, r.tools.Workspace(), ".").Steps, func(s verify.Step) bool { return s.Covers(check) })
}

func (r *run) unmetScope(ctx context.Context) (problems []string) {
	t := &r.state.Task
	l, made := &t.Ledger, false
	for _, name := range t.paths() {
		_, err := r.asHost(ctx, "stat_file", tools.StatFileArgs{Path: name})
		// A path that the model declared may be one that no tool can look at.
		if errors.Is(err, tools.ErrFileNotFound) || errors.Is(err, tools.ErrNotADirectory) || err != nil && slices.Contains(t.Stated.Paths, name) {
			problems = append(problems, fmt.Sprintf("The file %s does not exist.", name))
		}
		made = made || r.changedFile(name)
	}
	recorded := func(research bool) bool {
		return slices.ContainsFunc(l.Recorded, func(e tools.Evidence) bool { return (e.Kind == tools.Research) == research })
	}
	for _, need := range []struct {
		Need
		met     bool
		problem string
	}{
		{NeedFile, made || l.worked(), "The request needs a change of files, and none has changed."},
		{NeedCommand, l.Ran, "The request needs a command to be run, and none has been."},
		{NeedExternal, recorded(false), "The request needs an action outside the workspace, and no tool has confirmed one."},
		{NeedResearch, recorded(true), "The request needs research, and no source has been read."},
	} {
		if t.needs(need.Need) && !need.met {
			problems = append(problems, need.problem)
		}
	}
	return problems
}

// changedFile reports whether the goal changed a file, or one below a folder.
func (r *run) changedFile(name string) bool {
	if filepath.IsAbs(name) {
		name, _ = filepath.Rel(r.tools.Workspace(), name)
	}
	name = path.Clean(filepath.ToSlash(name))
	if target, err := filepath.EvalSymlinks(filepath.Join(r.tools.Workspace(), name)); err == nil {
		target, _ = filepath.Rel(r.tools.Workspace(), target)
		name = filepath.ToSlash(target)
	}
	return slices.ContainsFunc(r.state.Task.Ledger.changed(), func(f FileChange) bool { return f.Path == name || strings.HasPrefix(f.Path, name+"/") })
}

func (r *run) falseClaims(claim *Claimed) (problems []string) {
	for _, name := range claim.FilesChanged {
		if !r.changedFile(name) {
			problems = append(problems, fmt.Sprintf("You claim to have changed %s, but it is as it was.", name))
		}
	}
	for _, said := range claim.CommandsPassed {
		if !r.passed(said) {
			problems = append(problems, fmt.Sprintf("You claim that `%s` passed, but it has not since the last change.", said))
		}
	}
	return problems
}

// passed reports whether the last word on a command is a pass that still holds.
func (r *run) passed(said string) bool {
	wanted := verify.Parse(said, r.tools.Workspace(), ".").Steps
	for _, v := range slices.Backward(r.state.Task.Ledger.Commands) {
		covers := len(wanted) > 0 && !slices.ContainsFunc(wanted, func(w verify.Step) bool {
			return !slices.ContainsFunc(v.Steps, func(s judged) bool { return s.Check.Covers(w.Check) })
		})
		// Only a test or a build speaks of the files, and so goes stale.
		if same := strings.TrimSpace(said) == strings.TrimSpace(v.Command); same || covers && v.Outcome == OutcomePassed {
			return v.Outcome == OutcomePassed && (!v.Stale || len(v.Steps) == 0)
		}
	}
	return false
}
