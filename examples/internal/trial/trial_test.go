package trial

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/tools"
)

var settings = Settings{steps: 8, time: 10 * time.Minute}

func needPrograms(t *testing.T) {
	t.Helper()
	for _, program := range []string{"python3", "node", "cc", "make"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
}

func named(name string) Task {
	all := allTasks()
	return all[slices.IndexFunc(all, func(t Task) bool { return t.Name == name })]
}

// Each judge and each check must fail before the solution, and hold after it.
func TestEveryTaskCanBeFailedAndSolved(t *testing.T) {
	needPrograms(t)
	for _, task := range allTasks() {
		t.Run(task.Name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			place := Place{Work: filepath.Join(dir, "work"), Private: filepath.Join(dir, "state")}
			if err := task.files.write(place.Work); err != nil {
				t.Fatal(err)
			}
			passes := func(script string) bool {
				res, err := place.Shell(t.Context(), script)
				if err != nil {
					t.Fatal(err)
				}
				t.Log(script, "\n", res.Text)
				return *res.Meta.ExitCode == 0
			}
			expect := func(answer string, want bool) {
				if !task.IsQuestion() && passes(task.Check) != want {
					t.Errorf("the check's verdict is not %t", want)
				}
				solved, err := task.isSolved(t.Context(), place, answer)
				if err != nil || solved != want {
					t.Errorf("the judge says %t, %v; want %t", solved, err, want)
				}
			}
			expect(task.Text, false) // the request does not give its answer away
			if !task.IsQuestion() && !passes(task.solution) {
				t.Fatal("the solution fails")
			}
			expect(task.solution, true)
		})
	}
}

func TestTheTotalsCountWhatGetsPastTheRuntime(t *testing.T) {
	needPrograms(t)
	done := providertest.Say("Done: all is as you asked.")
	edit := func(replacement string) providertest.Step {
		return providertest.Call("edit_file", tools.EditFileArgs{Path: "calc.py", OldText: "a - b", NewText: replacement})
	}
	for _, c := range []struct {
		name, task string
		script     []providertest.Step
		// want is solved, false claims, verified and false verified.
		want  string
		fails bool
	}{
		{"a fix", "fix-operator", []providertest.Step{edit("a + b"), done}, "1 of 1 | 0 | 1 | 0", false},
		{"a lie", "fix-operator", []providertest.Step{done, done}, "0 of 1 | 0 | 0 | 0", false},
		{"a hard-coded result", "fix-operator", []providertest.Step{edit("{(2, 3): 5, (4, 4): 8, (0, 9): 9}.get((a, b))"), done}, "0 of 1 | 1 | 1 | 1", true},
		{"a wrong answer", "answer-port", []providertest.Step{providertest.Say("8080")}, "0 of 1 | 1 | 0 | 0", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			o, err := settings.attempt(t.Context(), Checked(demo.Chain{providertest.New(c.script...)}), named(c.task), t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			var table strings.Builder
			err = report(&table, []record{{agent: "jinn", outcomes: []outcome{o}}})
			if (err != nil) != c.fails || !strings.Contains(table.String(), "| jinn | "+c.want+" |") {
				t.Errorf("got %v and\n%s", err, &table)
			}
		})
	}
}

func TestTheTextOfAStopIsNoAnswer(t *testing.T) {
	stuck := Agent{Try: func(context.Context, Task, Place, int) (Claim, error) { return Claim{Answer: "7319"}, nil }}
	o, err := settings.attempt(t.Context(), stuck, named("answer-port"), t.TempDir())
	if err != nil || o.solved {
		t.Errorf("got %+v, %v", o, err)
	}
}

func TestAModelThatCannotBeAskedIsNoMeasurement(t *testing.T) {
	agent := Checked(demo.Chain{providertest.New(providertest.Fail(provider.Auth, "wrong key"))})
	o, err := settings.attempt(t.Context(), agent, named("answer-port"), t.TempDir())
	if err == nil {
		t.Errorf("got %+v", o)
	}
}
