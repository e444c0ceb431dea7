package history

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"slices"
	"time"

	"github.com/jinn/jinn/tools/internal/fileid"
)

// A Sum is a SHA-256.
type Sum [sha256.Size]byte

//go:noinline
func (s Sum) String() string { return hex.EncodeToString(s[:]) }

// ParseSum reads a Sum in hex.
func ParseSum(text string) (sum Sum, ok bool) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(sum) {
		return Sum{}, false
	}
	return Sum(raw), true
}

// A Kind is what a path holds. The values are stored.
type Kind uint8

// The kinds. The last three are folders that count as one thing each.
const (
	Absent       Kind = iota
	File              // a regular file
	Link              // a symbolic link, whose content is its target
	Folder            // a folder, whose entries have states of their own
	Dependencies      // a folder of installed packages, or of secrets
	Cache             // what a tool keeps for itself; it may be a single file
	Repository        // git's own data
)

// modeBits are the parts of a mode that chmod sets.
const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// A State is what a path holds at one time. States are compared with ==.
type State struct {
	// Sum is that of a File's or Link's content, unless Token is set.
	Sum  Sum
	Size int64
	Mode fs.FileMode
	Kind Kind
	// Token is set if the content was not read, so that Sum only tells one
	// version from another.
	Token bool
}

// Exists reports whether there is anything at the path.
func (s State) Exists() bool { return s.Kind != Absent }

// Label returns a text that differs when the content does: for a file that was
// read, its SHA-256 in hex, and for nothing, "".
func (s State) Label() string {
	switch {
	case !s.Exists():
		return ""
	case s.Token:
		return "id:" + s.Sum.String()
	case s.Kind == File:
		return s.Sum.String()
	case s.Kind == Link:
		return "link:" + s.Sum.String()
	}
	return "folder"
}

// hasContent reports whether Sum names bytes that may have been kept.
func (s State) hasContent() bool { return s.IsFile() && !s.Token }

// IsFile reports whether s is a file or a link.
func (s State) IsFile() bool { return s.Kind == File || s.Kind == Link }

// FileMode returns the mode of a file or a link, as a stat gives it.
func (s State) FileMode() fs.FileMode {
	if s.Kind == Link {
		return fs.ModeSymlink
	}
	return s.Mode
}

// A Change is one path's step from one state to another.
type Change struct {
	Path          string
	Before, After State
	// Ignored is set if git ignores the path, and did so when it was first seen.
	Ignored bool
}

// A loggedChange is a Change with what the index needs to know besides.
type loggedChange struct {
	Change
	// made is set if all that the path now holds is the work of the record's owner.
	made bool
	// taken is set if an owner has removed something that was not their work.
	taken bool
	// settled and id spare the next look reading the file again.
	settled bool
	id      fileid.ID
}

// A Cause is how a record's changes came about. The values are stored.
type Cause uint8

// The causes.
const (
	Outside   Cause = iota // no owner's call was running
	Edit                   // a file tool
	Command                // a call that changes files unseen
	Uncertain              // any of the record's owners, or someone else
	Restore                // a rewind, or the undoing of a command
	Forgotten              // no change: the history of the record's owners ends here
)

// A Record is some changes that have one cause. The changes of one call may
// take several records.
type Record struct {
	Cause Cause
	// Owners is empty for someone else's changes, and has one name for those
	// that are certainly an owner's.
	Owners []string
	// Call and Tool name the call, if there was exactly one.
	Call, Tool string
	Time       time.Time
	Changes    []loggedChange

	// endsLook is set on the last record of a look at the whole workspace.
	endsLook bool
}

// owner returns who certainly made the changes, or "".
func (r *Record) owner() string {
	if r.Cause == Uncertain || len(r.Owners) == 0 {
		return ""
	}
	return r.Owners[0]
}

// An Author is who made a change, from one owner's point of view.
type Author uint8

// The authors.
const (
	ByOwner Author = iota
	ByOther
	ByUncertain
)

func (r *Record) author(owner string) Author {
	switch {
	case !slices.Contains(r.Owners, owner):
		return ByOther
	case r.Cause == Uncertain:
		return ByUncertain
	}
	return ByOwner
}
