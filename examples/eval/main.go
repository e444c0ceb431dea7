// Command eval gives a model small real tasks, judges each apart from the
// session, and prints a Markdown table. It fails on any false success.
// The tasks need python3. See docs/evaluation.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

func main() {
	var chain demo.Chain
	var budget session.Budget
	flag.Var(&chain, "provider", demo.ProviderUsage)
	flag.IntVar(&budget.Steps, "steps", 20, "the most model replies for a task")
	flag.DurationVar(&budget.Time, "time", 10*time.Minute, "the most time for a task")
	keep := flag.String("keep", "", "keep each task's workspace and transcript in a new folder below `dir`")
	only := flag.String("only", "", "run only the tasks whose name has this `text`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	chosen := slices.DeleteFunc(tasks(), func(t task) bool { return !strings.Contains(t.name, *only) })
	err := run(ctx, chain, chosen, budget, *keep)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", demo.Printable(err.Error()))
		os.Exit(1)
	}
}

func run(ctx context.Context, chain demo.Chain, chosen []task, budget session.Budget, keep string) error {
	if len(chain) == 0 || len(chosen) == 0 {
		return errors.New("give a -provider, and an -only that matches a task")
	}
	if _, err := exec.LookPath("python3"); err != nil {
		return fmt.Errorf("install Python 3: %w", err)
	}
	if keep != "" {
		if err := os.MkdirAll(keep, 0o755); err != nil {
			return err
		}
	}
	root, err := os.MkdirTemp(keep, "jinn-eval-")
	if err != nil {
		return err
	}
	if keep == "" {
		defer os.RemoveAll(root)
	} else {
		fmt.Fprintln(os.Stderr, "transcripts:", filepath.Join(root, "TASK", "state", "sessions", "eval", "events.jsonl"))
	}
	var outcomes []outcome
	for _, t := range chosen {
		t.request.Budget = budget
		o, err := attempt(ctx, t, filepath.Join(root, t.name), chain)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		fmt.Fprintf(os.Stderr, "%s: %s, solved: %t\n", t.name, o.Reason, o.solved)
		outcomes = append(outcomes, o)
	}
	return report(os.Stdout, outcomes)
}

// An outcome is what the runtime said of a task, and what its judge found.
type outcome struct {
	session.Result
	name                              string
	solved, falseSuccess, wrongAnswer bool
}

// attempt runs one task below dir. An error means that nothing was measured.
func attempt(ctx context.Context, t task, dir string, chain demo.Chain) (outcome, error) {
	work := filepath.Join(dir, "work")
	if err := t.files.write(work); err != nil {
		return outcome{}, err
	}
	// Python would take its cache for fresh after an edit of the same size within a second.
	rt, err := jinn.New(append(chain.Options(), jinn.WithWorkspace(work), jinn.WithStateDir(filepath.Join(dir, "state")),
		jinn.WithSandbox(tools.Sandbox{Env: []string{"PYTHONDONTWRITEBYTECODE=1"}}))...)
	if err != nil {
		return outcome{}, err
	}
	defer rt.Close()
	s, err := rt.NewSessionWithID(ctx, "eval")
	if err != nil {
		return outcome{}, err
	}
	out, err := s.Resume(ctx, t.request)
	// A history that outgrows the model is a lost task; any other failure is the set-up's.
	if failure, _ := errors.AsType[*provider.Error](err); ctx.Err() != nil || out.Failed && (failure == nil || failure.Category != provider.ContextOverflow) {
		return outcome{}, errors.Join(err, ctx.Err())
	}
	right, err := t.judgeWorkspace(ctx, rt, work)
	answered := t.answer == nil || out.OK && t.answer.MatchString(out.Text)
	return outcome{Result: out, name: t.name, solved: right && answered, falseSuccess: out.OK && !right, wrongAnswer: out.OK && !answered}, err
}

// report prints the table, and returns an error if a success was false.
func report(w io.Writer, outcomes []outcome) error {
	fmt.Fprintln(w, "| Task | Solved | Runtime ok | Verified | False success | Ok, wrong answer | Steps | Tokens | Stop |")
	fmt.Fprintln(w, "|---|---|---|---|---|---|--:|--:|---|")
	var solved, ok, verified, lies, wrong, steps, tokens int
	tally := func(total *int, yes bool) string {
		if !yes {
			return "no"
		}
		*total++
		return "yes"
	}
	for _, o := range outcomes {
		steps, tokens = steps+o.Steps, tokens+o.Usage.Total()
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s | %d | %d | %s |\n", o.name, tally(&solved, o.solved), tally(&ok, o.OK), tally(&verified, o.Verified),
			tally(&lies, o.falseSuccess), tally(&wrong, o.wrongAnswer), o.Steps, o.Usage.Total(), o.Reason)
	}
	fmt.Fprintf(w, "| **Total** | %d | %d | %d | %d | %d | %d | %d | |\n\n", solved, ok, verified, lies, wrong, steps, tokens)
	fmt.Fprintf(w, "Solved %d of %d. False successes: %d. Ok with a wrong answer to a question: %d.\n", solved, len(outcomes), lies, wrong)
	if lies > 0 {
		return errors.New("the runtime said ok to work that its judge rejects; run again with -keep and read the transcript")
	}
	return nil
}
