package coach

import (
	"slices"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/tools"
)

// plainTools are the four that any work can be done with, and only the arguments
// that they require. A path is not described, since a small model that reads of
// a workspace makes up a folder of that name.
var plainTools = []provider.Tool{
	{
		Name: tools.ReadFileTool, Description: "Read a file.",
		Schema: []byte(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`),
	},
	{
		Name: tools.WriteFileTool, Description: "Create a file, or replace all of its content.",
		Schema: []byte(`{"type":"object","properties":{"path":{"type":"string"},` +
			`"content":{"type":"string","description":"The whole file"}},"required":["path","content"]}`),
	},
	{
		Name: tools.EditFileTool, Description: "Replace a piece of text in a file.",
		Schema: []byte(`{"type":"object","properties":{"path":{"type":"string"},` +
			`"old_text":{"type":"string","description":"Text to replace, copied from the file"},` +
			`"new_text":{"type":"string","description":"What replaces it"}},"required":["path","old_text","new_text"]}`),
	},
	{
		Name: tools.RunShellTool, Description: "Run a bash command.",
		Schema: []byte(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
	},
}

// leanTools returns the plain form of the offered tools that have one, and then
// the others that a small model has a use for. Those of the host always stay.
func leanTools(offered []provider.Tool, goal Goal, callRequired bool) []provider.Tool {
	var lean []provider.Tool
	for _, plain := range plainTools {
		if has(offered, plain.Name) && goal.Builtin(plain.Name) {
			lean = append(lean, plain)
		}
	}
	needless := []string{"ask_user", "load_tools"}
	if has(lean, tools.RunShellTool) {
		needless = append(needless, tools.ListDirTool, tools.FindFilesTool, tools.SearchFilesTool)
	}
	if !callRequired { // else it is the honest way out
		needless = append(needless, "finish")
	}
	for _, tool := range offered {
		dropped := slices.Contains(needless, tool.Name) && goal.Builtin(tool.Name) && !goal.Chosen(tool.Name)
		if !dropped && !has(lean, tool.Name) {
			lean = append(lean, tool)
		}
	}
	return lean
}

//go:noinline
func has(list []provider.Tool, name string) bool {
	return slices.ContainsFunc(list, func(t provider.Tool) bool { return t.Name == name })
}
