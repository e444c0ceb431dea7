package coach

import (
	"slices"
	"strings"

	"github.com/jinn/jinn/provider"
)

// contract takes the place of the runtime's own, and of where the session began.
const contract = "You are a coding agent. Do the work with the tools; describing a change does not make it."

// A Goal is what a view needs to know besides the conversation.
type Goal struct {
	// Request is the user's words.
	Request string
	// NeedsFile is set if the scope calls for a change of files.
	NeedsFile bool
	// Entries are those at the top of the workspace.
	Entries []string
	// Instructions are the host's and the project's part of the system prompt.
	Instructions string
	// Start is the position of the message that states the goal, and Statement
	// what it is to say. Start is -1 if a compaction has removed it.
	Start     int
	Statement string
	// Builtin reports whether a tool is one of jinn's own, and Chosen whether
	// the host has asked for it by name.
	Builtin, Chosen func(tool string) bool
}

// View returns req as a small model should see it. req is not modified.
func (n *Notes) View(req *provider.Request, goal Goal) *provider.Request {
	view := *req
	view.System = contract + goal.Instructions
	if len(n.Shown) == 0 && len(goal.Entries) > 0 {
		view.System = contract + " The project's files: " + strings.Join(goal.Entries, ", ") + goal.Instructions
	}
	view.RequireCall = n.MustCall()
	view.Tools = leanTools(req.Tools, goal, view.RequireCall)
	view.Messages = slices.Clone(req.Messages)
	if goal.Start >= 0 {
		view.Messages[goal.Start].Text = present(n.Shown) + goal.Statement
	}
	// A small model acts on the last thing that it has read.
	last := &view.Messages[len(view.Messages)-1]
	if view.RequireCall && last.Role == provider.RoleUser {
		last.Text += "\n\n" + goal.Request
	}
	return &view
}
