package coach

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/tools"
)

// BOM is the byte-order mark that a file's text may start with.
const BOM = "\ufeff"

// A Redraft is a fresh start on a file that a small model has failed to change.
// The model gets the request and the file as it first was, without its failed
// tries, and replies with the whole file in a code block. That becomes its call
// of write_file.
type Redraft struct {
	// Path is the file, and Original its text, which is empty for a new one.
	Path, Original string
	// others are the other files that the model was shown.
	others []event.ShownFile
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
	sum, redraftable := n.Redraftable[n.Focus]
	// Starting over would drop what a command, a person or another model has done.
	intact := sum == seen[n.Focus]
	if !redraftable || !intact || goal.Start < 0 || !n.hasFailedOnFocus(goal) {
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
	for _, file := range n.Shown {
		if file.Path == r.Path {
			r.Original = file.Text
		} else {
			r.others = append(r.others, file)
		}
	}
	return r
}

func (n *Notes) hasFailedOnFocus(goal Goal) bool {
	if !n.Editing {
		return goal.NeedsFile && (n.Missed || n.MustCall())
	}
	// In a request for several files, its edit may be right and another file be
	// owed. So it first gets a turn to see to that.
	blamed := n.Refused == event.ErrMissingEvidence && (n.Named <= 1 || n.Refusals > 1)
	return n.Missed || blamed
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
	view.Messages = slices.Clone(req.Messages[:goal.Start+1]) // earlier turns may say what the request means
	view.Messages[goal.Start].Text = present(r.others) + text
	view.Tools = nil
	view.OnText = nil // the reply is a file, and no answer to show
	return &view
}

var fenceLine = regexp.MustCompile("(?m)^```.*\n?")

// Call returns the call that a reply stands for. It reports false unless the
// reply has exactly one code block, and that is no fragment of the file.
func (r *Redraft) Call(reply string) (provider.Call, bool) {
	parts := fenceLine.Split(reply, -1)
	if len(parts) != 3 || strings.TrimSpace(parts[1]) == "" || IsFragment(r.Original, parts[1]) {
		return provider.Call{}, false
	}
	args, err := provider.Marshal(tools.WriteFileArgs{Path: r.Path, Content: r.savedAlike(parts[1])})
	return provider.Call{Name: tools.WriteFileTool, Args: string(args)}, err == nil
}

// IsFragment reports whether a text that is to replace a file's seems to be only
// a part of it, or an addition to it: it has fewer lines, or keeps none.
func IsFragment(file, text string) bool {
	before := filledLines(file)
	after := filledLines(text)
	if len(after) < len(before) {
		return true
	}
	old := map[string]bool{}
	for _, line := range before {
		old[line] = true
	}
	return len(before) > 1 && !slices.ContainsFunc(after, func(line string) bool { return old[line] })
}

// filledLines returns the lines that are not blank, without the space around them.
func filledLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, BOM)) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// savedAlike gives text the mark, the line ends and the final newline of the original.
func (r *Redraft) savedAlike(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if r.Original != "" && !strings.HasSuffix(r.Original, "\n") {
		text = strings.TrimSuffix(text, "\n")
	}
	if strings.Contains(r.Original, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(r.Original, BOM) {
		text = BOM + text
	}
	return text
}
