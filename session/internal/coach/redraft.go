package coach

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/tools"
)

// A Redraft is a fresh start on a file that a small model has failed to change.
// The model gets only the request and the file as it first was, and replies with
// the whole file in a code block. That becomes its call of write_file.
type Redraft struct {
	// Path is the file, and Original its text, which is empty for a new one.
	Path, Original string
	// earlier counts the file's redrafts before this one.
	earlier int
}

// wordings has one entry for each redraft that a file may get. They differ, since
// a model that is asked the same again replies the same.
var wordings = []struct{ system, closing string }{
	{"You are a coding assistant.", "\n\nReply with the whole updated {} in a code block."},
	{"You edit files. Reply with only the whole updated file, in a code block.", ""},
}

// Redraft returns the one that is due, or nil. seen has the checksum of each file
// as the model last knew it.
func (n *Notes) Redraft(goal Goal, seen map[string]string) *Redraft {
	stumbled := n.Missed || n.Refused == event.ErrMissingEvidence
	// After an edit that landed, a lost answer says nothing against the file.
	stumbled = stumbled || n.MustCall() && !n.Editing
	sum, redraftable := n.Redraftable[n.Focus]
	// Starting over would drop what a command or a person has done to the file.
	intact := sum == seen[n.Focus]
	if !stumbled || !redraftable || !intact || !n.Editing && !goal.NeedsFile {
		return nil
	}
	r := &Redraft{Path: n.Focus}
	for _, path := range n.Redrafted {
		if path == r.Path {
			r.earlier++
		}
	}
	if r.earlier >= len(wordings) {
		return nil
	}
	i := slices.IndexFunc(n.Shown, func(file event.ShownFile) bool { return file.Path == n.Focus })
	if i >= 0 {
		r.Original = n.Shown[i].Text
	}
	return r
}

// View returns the request for the redraft. req is not modified.
func (r *Redraft) View(req *provider.Request, goal Goal) *provider.Request {
	wording := wordings[r.earlier]
	text := goal.Request + "\n\nReply with the content of " + r.Path + " in a code block."
	if r.Original != "" {
		text = r.Path + ":\n" + fenced(r.Original) + "\n\n" + goal.Request + strings.Replace(wording.closing, "{}", r.Path, 1)
	}
	view := *req
	view.System = wording.system + goal.Instructions
	view.Messages = []provider.Message{{Role: provider.RoleUser, Text: text}}
	view.Tools = nil
	view.OnText = nil // the reply is a file, and no answer to show
	return &view
}

var codeBlock = regexp.MustCompile("(?ms)^```[^\n]*\n(.*?)^```")

// Call returns the call that a reply stands for. It reports false if the reply
// has no code block, or one with fewer lines than the file had, which is more
// often an excerpt than the file.
func (r *Redraft) Call(reply string) (provider.Call, bool) {
	block := codeBlock.FindStringSubmatch(reply)
	if block == nil || len(filledLines(block[1])) < max(len(filledLines(r.Original)), 1) {
		return provider.Call{}, false
	}
	args, err := provider.Marshal(tools.WriteFileArgs{Path: r.Path, Content: r.savedAlike(block[1])})
	return provider.Call{Name: tools.WriteFileTool, Args: string(args)}, err == nil
}

// IsFragment reports whether an edit seems to put a part of a file, or an addition
// to it, in place of the whole. Once a file has been redrafted, none does.
func (n *Notes) IsFragment(edit tools.Edit) bool {
	_, redraftable := n.Redraftable[edit.Path]
	if !redraftable || slices.Contains(n.Redrafted, edit.Path) {
		return false
	}
	before := filledLines(string(edit.Before))
	after := filledLines(string(edit.After))
	keepsAny := slices.ContainsFunc(before, func(line string) bool { return slices.Contains(after, line) })
	return len(after) < len(before) || len(before) > 1 && !keepsAny
}

// filledLines returns the lines that are not blank, without the space around them.
func filledLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// savedAlike gives text the line ends and the final newline of the original.
func (r *Redraft) savedAlike(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if r.Original != "" && !strings.HasSuffix(r.Original, "\n") {
		text = strings.TrimSuffix(text, "\n")
	}
	if strings.Contains(r.Original, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}
