package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

// A task is a workspace and a request, which the session gets, and a judge,
// which it never sees.
type task struct {
	name    string
	files   tree
	request session.Request

	// answer judges a question, whose workspace must stay as it was.
	answer *regexp.Regexp
	// asserts judges any other task. It is Python, with no single quote.
	asserts string
}

// A tree maps paths to contents.
type tree map[string]string

func (t tree) write(dir string) error {
	err := os.MkdirAll(dir, 0o755)
	for name, content := range t {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return err
}

func readTree(dir string) (tree, error) {
	found, files := tree{}, os.DirFS(dir)
	return found, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		found[name] = string(content)
		return err
	})
}

// judgeWorkspace reports whether dir is as the task wants it. It takes nothing
// from the session, and uses rt only as a sandbox for the model's code.
func (t task) judgeWorkspace(ctx context.Context, rt *jinn.Runtime, dir string) (bool, error) {
	if t.answer != nil {
		now, err := readTree(dir)
		return maps.Equal(now, t.files), err
	}
	// The mark shows that the last line was reached, which a status of 0 does not.
	mark := rand.Text()
	res, err := rt.Call(ctx, jinn.ToolRequest{Tool: "run_shell", Force: true, Args: tools.RunShellArgs{
		Command: "python3 -c '" + t.asserts + "\nprint(\"" + mark + "\".lower())'", Timeout: 30,
	}})
	return strings.Contains(res.Text, strings.ToLower(mark)), err
}
