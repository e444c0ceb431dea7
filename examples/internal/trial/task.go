// Package trial gives an agent small real tasks, and judges each apart from the
// agent. examples/eval and the contest in examples/peers share it. See
// docs/evaluation.md.
package trial

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/tools"
)

// A Task is a workspace and a request, which an agent gets, and a judge, which
// it never sees.
type Task struct {
	Name string
	// Text is the request.
	Text string
	// Check is the command that a careful host could write from the request and
	// the project. A question has none, since a host does not know its answer.
	Check string

	files tree
	// answer judges a question, whose workspace must stay as it was.
	answer *regexp.Regexp
	// judge is a bash script, run with errexit, that judges any other task.
	judge string
	// solution is a right answer to a question, or a script that does any other
	// task. Tests use it to show that the task can be solved.
	solution string
}

// IsQuestion reports whether the task asks for an answer and no change.
func (t Task) IsQuestion() bool { return t.answer != nil }

// A tree maps paths to contents.
type tree map[string]string

func (t tree) write(dir string) error {
	err := os.MkdirAll(dir, 0o755)
	for name, content := range t {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	return err
}

// readTree leaves out .jinn, where a session may leave a pointer to itself.
func readTree(dir string) (tree, error) {
	found := tree{}
	files := os.DirFS(dir)
	return found, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".jinn" {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		found[name] = string(content)
		return err
	})
}

// A Place is where one attempt at a task is made.
type Place struct {
	// Work is the workspace. Private is a folder for the agent's own records.
	Work, Private string
}

// Runtime returns a Runtime on the place's workspace.
func (p Place) Runtime(opts ...jinn.Option) (*jinn.Runtime, error) {
	// Python would take its cache for fresh after an edit of the same size within a second.
	sandbox := tools.Sandbox{Env: []string{"PYTHONDONTWRITEBYTECODE=1"}}
	hooks := jinn.WithHooks(tools.Hooks{Before: boundCommand})
	return jinn.New(append(opts, jinn.WithWorkspace(p.Work), jinn.WithStateDir(p.Private), jinn.WithSandbox(sandbox), hooks)...)
}

// commandSeconds bounds every command. A model may write a program that never
// ends, and a host's check would wait half an hour for it.
const commandSeconds = 60

func boundCommand(_ context.Context, call tools.Call) tools.Verdict {
	var args tools.RunShellArgs
	if call.Tool != tools.RunShellTool || json.Unmarshal(call.Args, &args) != nil {
		return tools.Verdict{Decision: tools.Allow}
	}
	args.Timeout = min(cmp.Or(args.Timeout, commandSeconds), commandSeconds)
	return tools.Verdict{Decision: tools.Allow, Args: args}
}

// Shell runs a script in the place's sandbox, whatever its rating.
func (p Place) Shell(ctx context.Context, script string) (tools.Result, error) {
	rt, err := p.Runtime()
	if err != nil {
		return tools.Result{}, err
	}
	defer rt.Close()
	return rt.Call(ctx, jinn.ToolRequest{Tool: tools.RunShellTool, Force: true, Args: tools.RunShellArgs{Command: script}})
}

// isSolved reports whether the workspace, and the answer to a question, are as
// the task wants them.
func (t Task) isSolved(ctx context.Context, place Place, answer string) (bool, error) {
	if t.IsQuestion() {
		now, err := readTree(place.Work)
		return maps.Equal(now, t.files) && t.answer.MatchString(answer), err
	}
	// The mark shows that the last line was reached, which a status of 0 does not.
	mark := strings.ToLower(rand.Text())
	res, err := place.Shell(ctx, "set -e\n"+t.judge+"\necho "+mark)
	return strings.Contains(res.Meta.Output, mark), err
}
