package coach

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jinn/jinn/session/event"
	"github.com/jinn/jinn/tools"
)

const (
	// MaxShown is how many bytes of files are read for a small model. The lean
	// tools save about as many, so the request is no longer than another model's.
	MaxShown = 4 << 10
	// maxCandidates bounds the files that are tried.
	maxCandidates = 8
	// tinyWorkspace is the most entries of a workspace that is shown whole.
	tinyWorkspace = 4
)

var (
	word      = regexp.MustCompile(`[\w./-]+`)
	longWord  = regexp.MustCompile(`\pL{4,}`)
	extension = regexp.MustCompile(`\.[a-z]\w*$`)
)

// Candidates returns the paths to read for a request: its words that may name a
// file. overview may be nil.
func Candidates(request string, overview *tools.Overview) []string {
	var entries, paths []string
	if overview != nil {
		entries = overview.Entries
	}
	for _, w := range word.FindAllString(request, -1) {
		name := path.Clean(strings.TrimRight(w, "."))
		likely := extension.MatchString(name) || slices.Contains(entries, name) || slices.Contains(entries, strings.Split(name, "/")[0]+"/")
		if likely && !path.IsAbs(name) && !slices.Contains(paths, name) && len(paths) < maxCandidates {
			paths = append(paths, name)
		}
	}
	return paths
}

// Everything returns the entries of a workspace that is small enough to be shown
// whole, for a request that names none of its files. overview may be nil.
func Everything(overview *tools.Overview) []string {
	if overview == nil || len(overview.Entries)+overview.More > tinyWorkspace {
		return nil
	}
	return overview.Entries
}

// Related returns the files that have a longer word of the request in their path
// or their text. Any other would draw a small model away from a question.
func Related(files []event.ShownFile, request string) []event.ShownFile {
	words := longWord.FindAllString(strings.ToLower(request), -1)
	var related []event.ShownFile
	for _, file := range files {
		text := strings.ToLower(file.Path + "\n" + file.Text)
		if slices.ContainsFunc(words, func(w string) bool { return strings.Contains(text, w) }) {
			related = append(related, file)
		}
	}
	return related
}

// present words files for the start of a message.
func present(files []event.ShownFile) string {
	var text string
	for _, file := range files {
		text += "The file " + file.Path + " has this content:\n" + fenced(file.Text) + "\n\n"
	}
	return text
}

// fenced puts a file's text in a code block that the text cannot close.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + strings.TrimRight(strings.TrimPrefix(text, BOM), "\r\n") + "\n" + fence
}
