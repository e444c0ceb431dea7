// Package coach fits a goal's requests to a small model. Such a model follows a
// short prompt and few tools, seldom thinks of reading a file, and writes better
// code in a plain reply than inside the JSON of a call.
//
// The conversation in the log is the same for every model. This package only
// makes a view of it, so a goal can pass between large and small ones. It does
// no I/O.
package coach

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/tools"
)

// smallModel is the number of parameters below which a model is coached.
const smallModel = 3e9

// IsSmall reports whether a model needs coaching. One of unknown size does not.
func IsSmall(parameters int64) bool { return parameters > 0 && parameters < smallModel }

// Notes are what is kept of a goal that a small model has worked on.
type Notes struct {
	// Shown are the files that were read for it, as they were then.
	Shown []event.ShownFile `json:"shown,omitempty"`
	// Named counts the files that the request names.
	Named int `json:"named,omitempty"`
	// Redraftable has the checksum of each file that it may be asked to write
	// anew, as its own edits have left it. They are the files that it was
	// shown, and those that the request names and that did not exist.
	Redraftable map[string]string `json:"redraftable"`
	// Redrafted has a file's path for each time that it has been asked.
	Redrafted []string `json:"redrafted,omitempty"`

	// Small is set if the last reply was a small model's, and Drafted if that
	// was a redraft.
	Small   bool `json:"small,omitempty"`
	Drafted bool `json:"drafted,omitempty"`
	// Focus is the file that the work seems to be about, and Editing is
	// set once the model has tried to change a file.
	Focus   string `json:"focus,omitempty"`
	Editing bool   `json:"editing,omitempty"`
	// Missed is set if its call on that file has come to nothing, and Refused is
	// why its claim was sent back. Both last until its next reply.
	Missed  bool         `json:"missed,omitempty"`
	Refused event.Reason `json:"refused,omitempty"`
	// Refusals counts its claims that were sent back.
	Refusals int `json:"refusals,omitempty"`
}

// Active reports whether a small model has the goal now.
func (n *Notes) Active() bool { return n != nil && n.Small }

// NewNotes begins the coaching of a goal.
func NewNotes(e *event.FilesShown) *Notes {
	n := &Notes{Shown: e.Files, Redraftable: map[string]string{}}
	for _, path := range e.Absent {
		n.Redraftable[path] = ""
	}
	for _, file := range e.Files {
		if !strings.Contains(file.Text, "```") { // a reply's code block would end there
			n.Redraftable[file.Path] = file.SHA256
		}
	}
	if e.Unasked {
		return n
	}
	n.Named = len(e.Files) + len(e.Absent)
	// Of a single line, nobody could tell a redraft from some other text.
	if n.Named == 1 && len(e.Files) == 1 && len(filledLines(e.Files[0].Text)) > 1 {
		n.Focus = e.Files[0].Path
	}
	return n
}

// NoteReply adds a reply of the model's. Like the other methods that take an
// event, it does nothing for a goal with no notes.
func (n *Notes) NoteReply(e *event.ModelReplied) {
	if n == nil {
		return
	}
	n.Small = e.Coached
	n.Drafted = e.Redraft != ""
	if n.Drafted {
		n.Redrafted = append(n.Redrafted, e.Redraft)
		if len(e.Message.Calls) == 0 {
			return // it held no file, so nothing is mended
		}
	}
	n.Missed = false
	n.Refused = ""
}

// NoteRefusal adds a claim that was sent back.
func (n *Notes) NoteRefusal(e *event.Nudged) {
	if n.Active() {
		n.Refused = e.Reason
		n.Refusals++
	}
}

// NoteResult adds what came of one of the model's calls.
func (n *Notes) NoteResult(call provider.Call, result tools.Result) {
	edits := call.Name == tools.EditFileTool || call.Name == tools.WriteFileTool
	if !n.Active() || !edits && call.Name != tools.ReadFileTool {
		return
	}
	meant := n.meant(gjson.Get(call.Args, "path").Str)
	wantsNewFile := result.Code == tools.ErrFileNotFound && meant != "" && !n.Editing
	if !edits && !wantsNewFile {
		return
	}
	// Any other failure, such as a host's denial, is not cured by other words.
	clumsy := []tools.Code{tools.ErrNoMatch, tools.ErrAmbiguousMatch, tools.ErrInvalidArgs, tools.ErrFileNotFound, tools.ErrOutsideWorkspace}
	idle := edits && result.OK && len(result.Meta.Changes) == 0
	n.Focus = meant
	n.Editing = edits
	n.Missed = idle || slices.Contains(clumsy, result.Code)
	for _, change := range result.Meta.Changes {
		sum, known := n.Redraftable[change.Path]
		if known && sum == change.Before {
			n.Redraftable[change.Path] = change.After
		}
	}
}

// meant returns the redraftable file that a path stands for, or "". A small model
// often makes up the folders of an absolute path.
func (n *Notes) meant(name string) string {
	name = path.Clean(name)
	absolute := path.IsAbs(name)
	for {
		if _, ok := n.Redraftable[name]; ok {
			return name
		}
		_, rest, found := strings.Cut(name, "/")
		if !found || !absolute {
			return ""
		}
		name = rest
	}
}

// MustCall reports whether the next reply should be a call, since words have
// just failed.
func (n *Notes) MustCall() bool {
	return n.Refused == event.ErrMissingEvidence || n.Refused == event.ErrToolContract || n.Refused == event.ErrEmptyAnswer
}
