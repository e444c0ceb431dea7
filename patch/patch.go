// Package patch turns bytes and an edit into new bytes. It does no I/O.
package patch

import (
	"bytes"
	"errors"

	"github.com/aymanbagabas/go-udiff"
)

// The ways in which an edit fails.
var (
	ErrNoMatch   = errors.New("old_text was not found")
	ErrAmbiguous = errors.New("old_text matches several locations")
)

// An Edit replaces text.
type Edit struct {
	Old, New string
	// All replaces every occurrence; otherwise Old must occur once.
	All bool
}

// A Result is edited content.
type Result struct {
	Data []byte
	// Count is how many places changed.
	Count int
}

// Replace applies e to data.
func Replace(data []byte, e Edit) (Result, error) {
	n := bytes.Count(data, []byte(e.Old))
	if n == 0 || e.Old == "" {
		return Result{}, ErrNoMatch
	}
	if n > 1 && !e.All {
		return Result{}, ErrAmbiguous
	}
	return Result{Data: bytes.ReplaceAll(data, []byte(e.Old), []byte(e.New)), Count: n}, nil
}

// Diff returns the unified diff of a file's change.
func Diff(path string, before, after []byte) string {
	return udiff.Unified("a/"+path, "b/"+path, string(before), string(after))
}
