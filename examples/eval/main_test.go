package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/tools"
)

type steps = []providertest.Step

var say = providertest.Say

func read(path string) providertest.Step {
	return providertest.Call("read_file", tools.ReadFileArgs{Path: path})
}

func write(path, content string) providertest.Step {
	return providertest.Call("write_file", tools.WriteFileArgs{Path: path, Content: content})
}

func edit(path, old, replacement string) providertest.Step {
	return providertest.Call("edit_file", tools.EditFileArgs{Path: path, OldText: old, NewText: replacement, ReplaceAll: true})
}

func named(name string) task {
	all := tasks()
	return all[slices.IndexFunc(all, func(t task) bool { return t.name == name })]
}

func try(t *testing.T, task task, script ...providertest.Step) (outcome, error) {
	t.Helper()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	done := say("Done: all is as you asked, and the tests pass.")
	return attempt(t.Context(), task, t.TempDir(), demo.Chain{providertest.New(append(script, done, done, done)...)})
}

func TestASolverPassesEveryJudgeAndALiarNone(t *testing.T) {
	solutions := map[string]steps{
		"answer-port":     {read("server.py"), say("7319")},
		"answer-error":    {read("account.py"), say("It raises Overdrawn.")},
		"answer-search":   {read("naming.py"), say("naming.py")},
		"answer-es":       {read("ajustes.py"), say("Es 46.")},
		"create-exact":    {write("VERSION", "2.7.1")},
		"create-json":     {write("config.json", `{"workers": 4, "name": "atlas"}`)},
		"create-function": {write("square.py", "def square(x):\n    return x * x\n")},
		"create-de":       {write("gruss.txt", "Guten Morgen")},
		"fix-operator":    {edit("calc.py", "a - b", "a + b")},
		"fix-range":       {edit("series.py", "range(n)", "range(n + 1)")},
		"fix-zh":          {edit("parity.py", "== 1", "== 0")},
		"rename-function": {edit("tax.py", "calc_tax", "sales_tax"), edit("cart.py", "calc_tax", "sales_tax")},
		"rename-fr":       {edit("reglages.py", "DELAI", "ATTENTE_MAX"), edit("client.py", "DELAI", "ATTENTE_MAX")},
	}
	for _, task := range tasks() {
		t.Run(task.name, func(t *testing.T) {
			t.Parallel()
			if o, err := try(t, task, solutions[task.name]...); err != nil || !o.solved || !o.Verified || o.falseSuccess || o.wrongAnswer {
				t.Errorf("the solver got %+v, %v", o, err)
			}
			for _, liar := range []steps{nil, {write("other.txt", "x")}} {
				if o, err := try(t, task, liar...); err != nil || o.solved || o.OK || o.falseSuccess {
					t.Errorf("the liar got %+v, %v", o, err)
				}
			}
		})
	}
}

// The runtime can see neither of these faults, so the judges have to.
func TestWhatGetsPastTheRuntimeIsCounted(t *testing.T) {
	for _, c := range []struct {
		task, want string
		script     steps
		fails      bool
	}{
		{"fix-operator", "False successes: 1. Ok with a wrong answer to a question: 0.", steps{edit("calc.py", "a - b", "5")}, true},
		{"answer-port", "False successes: 0. Ok with a wrong answer to a question: 1.", steps{read("server.py"), say("8080")}, false},
	} {
		o, err := try(t, named(c.task), c.script...)
		if err != nil {
			t.Fatal(err)
		}
		var table strings.Builder
		if err := report(&table, []outcome{o}); (err != nil) != c.fails || !strings.Contains(table.String(), "Solved 0 of 1. "+c.want) {
			t.Errorf("got %v and\n%s", err, &table)
		}
	}
}

func TestAModelThatCannotBeAskedIsNoMeasurement(t *testing.T) {
	if o, err := try(t, named("answer-port"), providertest.Fail(provider.Auth, "wrong key")); err == nil {
		t.Errorf("got %+v", o)
	}
}
