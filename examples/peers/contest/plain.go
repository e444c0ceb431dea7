package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openaicompat"

	"github.com/jinn/jinn/examples/internal/trial"
)

// instructions solved the most tuning tasks of six wordings. The names of the
// project's files follow them.
const instructions = "You are a coding agent. Always begin by calling read_file on the file that the user names. " +
	"Then answer, or change it with edit_file or write_file. If the file does not exist, create it with write_file. " +
	"The project's files: "

// plainAgent is fantasy's agent loop with five plain tools.
func plainAgent(ctx context.Context, url, name, key string) (trial.Agent, error) {
	service, err := openaicompat.New(openaicompat.WithBaseURL(url), openaicompat.WithAPIKey(key))
	if err != nil {
		return trial.Agent{}, err
	}
	model, err := service.LanguageModel(ctx, name)
	if err != nil {
		return trial.Agent{}, err
	}
	try := func(ctx context.Context, task trial.Task, place trial.Place, steps int) (trial.Claim, error) {
		root, err := os.OpenRoot(place.Work)
		if err != nil {
			return trial.Claim{}, err
		}
		defer root.Close()
		box := toolbox{root, place}
		files, err := box.list(ctx, listArgs{})
		if err != nil {
			return trial.Claim{}, err
		}
		agent := fantasy.NewAgent(model,
			fantasy.WithSystemPrompt(instructions+strings.ReplaceAll(files, "\n", ", ")),
			fantasy.WithTools(box.tools()...),
			fantasy.WithTemperature(temperature),
			fantasy.WithStopConditions(fantasy.StepCountIs(steps)),
		)
		result, err := agent.Generate(ctx, fantasy.AgentCall{Prompt: task.Text})
		if failure, ok := errors.AsType[*fantasy.ProviderError](err); ok && failure.IsContextTooLarge() {
			return trial.Claim{Stop: "provider_context_overflow"}, nil // a lost task, as it is for jinn
		}
		if err != nil {
			return trial.Claim{}, err
		}
		return claimOf(result), keepTranscript(place, result)
	}
	return trial.Agent{Name: "plain loop", Try: try}, nil
}

// claimOf takes a run for a success if the model ended it with words of its own,
// since that is all that the loop tells its host.
func claimOf(result *fantasy.AgentResult) trial.Claim {
	last := result.Steps[len(result.Steps)-1]
	claim := trial.Claim{Answer: last.Content.Text(), Steps: len(result.Steps), Tokens: int(result.TotalUsage.TotalTokens)}
	switch {
	case len(last.Content.ToolCalls()) > 0:
		claim.Stop = "max_steps_reached"
	case last.FinishReason == fantasy.FinishReasonLength, claim.Answer == "":
		claim.Stop = "empty_answer"
	default:
		claim.Stop = "completed"
		claim.Done = true
	}
	return claim
}

func keepTranscript(place trial.Place, result *fantasy.AgentResult) error {
	var messages []fantasy.Message
	for _, step := range result.Steps {
		messages = append(messages, step.Messages...)
	}
	data, err := json.MarshalIndent(messages, "", "\t")
	return errors.Join(err, os.MkdirAll(place.Private, 0o700), os.WriteFile(filepath.Join(place.Private, "messages.json"), data, 0o600))
}
