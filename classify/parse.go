package classify

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxBytes  = 1 << 20 // of one command
	maxFrames = 20_000  // of the parser's stack
	maxDepth  = 4_000   // of the syntax tree, where each && or | adds two
	maxNested = 32      // commands run by commands
)

var (
	errTooLong = errors.New("it is longer than 1 MiB")
	errTooDeep = errors.New("it is nested too deeply")
)

func parse(text string) (*syntax.File, error) {
	if len(text) > maxBytes {
		return nil, errTooLong
	}
	return syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(&shallowReader{text: strings.NewReader(text)}, "")
}

// shallowReader fails once its caller's stack is deep. The parser recurses
// without a limit and a stack overflow cannot be recovered from, but it comes
// back for more text every kilobyte.
type shallowReader struct {
	text *strings.Reader
	read int
}

func (r *shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if r.read > 1024 && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	n, err := r.text.Read(p)
	r.read += n
	return n, err
}
