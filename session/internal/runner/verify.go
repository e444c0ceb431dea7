package runner

import (
	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/session/internal/history"
	"github.com/jinn/jinn/session/internal/testrun"
	"github.com/jinn/jinn/tools"
)

// verify judges the result of a command that ran in the workspace at root, and
// says which of its changes are byproducts. It returns nil for any other result.
//
// A test counts for what its runner said. Where the exit status says otherwise,
// verify corrects the result, so that the model is shown the same verdict.
func verify(root string, result *tools.Result) (_ *event.Verification, isByproduct func(path string) bool) {
	meta := &result.Meta
	if meta.ExitCode == nil || meta.Command == "" {
		return nil, noPath
	}
	run := testrun.Judge(root, meta.Cwd, meta.Command, *meta.ExitCode, meta.Output)
	v := &event.Verification{Steps: run.Steps, Published: run.Published}
	v.Command = history.Clip(meta.Command, 1<<10)
	v.ExitCode = *meta.ExitCode
	v.Outcome = outcomeOf(run.Steps, v.ExitCode)

	if result.Classification == classify.Success {
		switch v.Outcome {
		case event.OutcomeFailed:
			result.Reclassify(classify.Error, "a test or build failed; the exit status is not its own")
		case event.OutcomeNoTests:
			result.Reclassify(classify.Success, "but no test ran")
		}
	}
	return v, run.IsByproduct
}

// outcomeOf is the worst outcome of a command's steps.
func outcomeOf(steps []testrun.Step, status int) event.Outcome {
	if len(steps) == 0 && status != 0 {
		return event.OutcomeFailed
	}
	outcome := event.OutcomePassed
	for _, step := range steps {
		if step.Outcome != event.OutcomePassed && outcome != event.OutcomeFailed {
			outcome = step.Outcome
		}
	}
	return outcome
}
