package coach

import (
	"path"
	"regexp"
	"slices"
	"strings"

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

// fenced puts a file's text in a code block that the text cannot close.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + strings.TrimRight(text, "\r\n") + "\n" + fence
}
