package holder

import (
	"errors"

	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
)

// An Overlay makes the folders in Lower show through Upper, which takes all
// writes. Where the kernel refuses that, Upper stays a plain folder.
type Overlay struct {
	Upper, Work string
	Lower       []string
}

// A Kind is what a Mount makes of its path.
type Kind int

// The kinds of Mount.
const (
	Hide     Kind = iota // an empty folder, or a file that holds Text
	Read                 // readable
	Write                // readable and writable
	Link                 // a symbolic link to Text
	Settings             // a copy of a file of git settings, without its logins, whose changes are vetted
	Pin                  // a folder that keeps its access, and cannot be moved
)

// A Mount sets what a command finds at a path and below it, until a deeper
// Mount does. Whatever no Mount covers is closed.
type Mount struct {
	// Path has no symbolic links in it.
	Path string
	Kind Kind
	// Source is what to show at Path, if not Path itself. It needs namespaces.
	Source string
	Text   string
	Dir    bool
	// Device and Inode identify what the host found there. If set, they must
	// still hold when the mount is made.
	Device, Inode uint64
}

// An Exit is how a run ended.
type Exit struct {
	// Status is as a shell gives it.
	Status int
	// Leftover is set if the run left processes behind, which were killed.
	Leftover bool
	// Removed are the git settings that were kept from taking effect.
	Removed []gitguard.Removal
}

// ErrStale means that a path changed between the host's look and the holder's.
var ErrStale = errors.New("the files changed while the sandbox was being made")
