package trial

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Settings say which tasks are run, and how.
type Settings struct {
	half, only, keep string
	steps            int
	time             time.Duration
}

// Flags returns settings that the program's flags fill in.
func Flags() *Settings {
	var s Settings
	flag.StringVar(&s.half, "half", "tuning", "which tasks to run: tuning, unseen or both")
	flag.StringVar(&s.only, "only", "", "run only the tasks whose name matches this `pattern`")
	flag.StringVar(&s.keep, "keep", "", "keep each task's workspace and transcript in a new folder below `dir`")
	flag.IntVar(&s.steps, "steps", 8, "the most model replies for a task")
	flag.DurationVar(&s.time, "time", 30*time.Minute, "give up the whole run if one task takes longer")
	return &s
}

func (s *Settings) tasks() ([]Task, error) {
	only, err := regexp.Compile(s.only)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	halves := map[string][]Task{"tuning": tuningTasks(), "unseen": unseenTasks(), "both": allTasks()}
	chosen := slices.DeleteFunc(halves[s.half], func(t Task) bool { return !only.MatchString(t.Name) })
	if len(chosen) == 0 {
		return nil, errors.New("no task is chosen; see -half and -only")
	}
	return chosen, nil
}

func allTasks() []Task { return slices.Concat(tuningTasks(), unseenTasks()) }

// Run lets each agent try each task. It tells of its progress on log, and
// writes Markdown tables to out. It fails if a verified result was false.
func (s *Settings) Run(ctx context.Context, out, log io.Writer, agents ...Agent) error {
	tasks, err := s.tasks()
	if err != nil {
		return err
	}
	if s.keep != "" {
		if err := os.MkdirAll(s.keep, 0o755); err != nil {
			return err
		}
	}
	root, err := os.MkdirTemp(s.keep, "jinn-eval-")
	if err != nil {
		return err
	}
	if s.keep == "" {
		defer os.RemoveAll(root)
	} else {
		fmt.Fprintln(log, "workspaces and transcripts:", root)
	}

	var records []record
	for _, agent := range agents {
		r := record{agent: agent.Name}
		folder := strings.NewReplacer(",", "", " ", "-").Replace(agent.Name)
		for _, task := range tasks {
			o, err := s.attempt(ctx, agent, task, filepath.Join(root, folder, task.Name))
			if err != nil {
				return fmt.Errorf("%s: %s: %w", agent.Name, task.Name, err)
			}
			fmt.Fprintf(log, "%s: %s: %s\n", agent.Name, task.Name, o)
			r.outcomes = append(r.outcomes, o)
		}
		records = append(records, r)
	}
	return report(out, records)
}

// attempt runs one task below dir, and judges it.
func (s *Settings) attempt(ctx context.Context, agent Agent, task Task, dir string) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, s.time)
	defer cancel()
	dir, err := filepath.Abs(dir)
	if err != nil {
		return outcome{}, err
	}
	place := Place{Work: filepath.Join(dir, "work"), Private: filepath.Join(dir, "state")}
	if err := task.files.write(place.Work); err != nil {
		return outcome{}, err
	}
	claim, err := agent.Try(ctx, task, place, s.steps)
	if err != nil {
		return outcome{}, err
	}
	if !claim.Done {
		claim.Answer = "" // a stop's text is no answer, though it may quote the right line
	}
	solved, err := task.isSolved(ctx, place, claim.Answer)
	return outcome{Claim: claim, task: task.Name, solved: solved}, err
}
