package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"charm.land/fantasy"

	"github.com/jinn/jinn/examples/internal/trial"
)

// toolbox has the plain loop's tools. They borrow only jinn's sandbox, so that a
// model's command cannot harm the machine.
type toolbox struct {
	root  *os.Root
	place trial.Place
}

type (
	readArgs struct {
		Path string `json:"path" description:"Relative to the project"`
	}
	writeArgs struct {
		Path    string `json:"path" description:"Relative to the project"`
		Content string `json:"content" description:"The whole file"`
	}
	editArgs struct {
		Path    string `json:"path" description:"Relative to the project"`
		OldText string `json:"old_text" description:"Text to replace, copied from the file"`
		NewText string `json:"new_text" description:"What replaces it"`
	}
	listArgs struct {
		Path string `json:"path,omitempty" description:"The folder; by default the whole project"`
	}
	shellArgs struct {
		Command string `json:"command"`
	}
)

func (b toolbox) tools() []fantasy.AgentTool {
	return []fantasy.AgentTool{
		tool("read_file", "Read a file.", b.read),
		tool("write_file", "Create a file, or replace all of its content.", b.write),
		tool("edit_file", "Replace a piece of text in a file.", b.edit),
		tool("list_files", "List the project's files.", b.list),
		tool("run_shell", "Run a bash command.", b.shell),
	}
}

// tool shows a failure to the model, which fantasy would take for the end of the run.
func tool[A any](name, description string, run func(context.Context, A) (string, error)) fantasy.AgentTool {
	return fantasy.NewAgentTool(name, description, func(ctx context.Context, args A, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
		text, err := run(ctx, args)
		if err != nil {
			return fantasy.NewTextErrorResponse("Error: " + err.Error()), nil
		}
		return fantasy.NewTextResponse(cmp.Or(text, "(empty)")), nil
	})
}

// relative lets the model give the absolute path that pwd has shown it.
func (b toolbox) relative(name string) string {
	if rest, inside := strings.CutPrefix(name, b.place.Work); inside {
		name = "./" + rest
	}
	return path.Clean(name)
}

// badPath tells the model which paths would work.
func (b toolbox) badPath(verb, name string) error {
	files, _ := b.filesBelow(".") // only a hint
	return fmt.Errorf("cannot %s %s. Call the tool again with a path relative to the project. The project's files are:\n%s", verb, name, files)
}

func (b toolbox) read(_ context.Context, a readArgs) (string, error) {
	data, err := b.root.ReadFile(b.relative(a.Path))
	if err != nil {
		return "", b.badPath("read", a.Path)
	}
	return string(data), nil
}

func (b toolbox) write(_ context.Context, a writeArgs) (string, error) {
	name := b.relative(a.Path)
	err := b.root.MkdirAll(path.Dir(name), 0o755)
	if err == nil {
		err = b.root.WriteFile(name, []byte(a.Content), 0o644)
	}
	if err != nil {
		return "", b.badPath("write", a.Path)
	}
	return "Wrote " + name + ".", nil
}

func (b toolbox) edit(ctx context.Context, a editArgs) (string, error) {
	text, err := b.read(ctx, readArgs{a.Path})
	if err != nil {
		return "", err
	}
	n := strings.Count(text, a.OldText)
	if n != 1 {
		return "", fmt.Errorf("old_text is in %s %d times, and must be there once. Read the file, and copy the text exactly", a.Path, n)
	}
	return b.write(ctx, writeArgs{a.Path, strings.Replace(text, a.OldText, a.NewText, 1)})
}

func (b toolbox) list(_ context.Context, a listArgs) (string, error) {
	files, err := b.filesBelow(b.relative(a.Path))
	if err != nil {
		return "", b.badPath("list", a.Path)
	}
	return files, nil
}

func (b toolbox) filesBelow(folder string) (string, error) {
	var names []string
	err := fs.WalkDir(b.root.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return strings.Join(names, "\n"), err
}

func (b toolbox) shell(ctx context.Context, a shellArgs) (string, error) {
	res, err := b.place.Shell(ctx, a.Command)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s\nExit status: %d", res.Meta.Output, *res.Meta.ExitCode), nil
}
