// Package web has two opt-in tools: web_fetch, which reads a page, and
// web_search, which asks a search service.
//
//	rt, err := jinn.New(jinn.WithWorkspace(dir), jinn.WithTools(
//		web.Fetch(web.FetchConfig{}),
//		web.Search(web.Brave{Key: key}),
//	))
//
// Both are read-only network tools, so plans refuse them.
package web

import (
	"errors"
	"fmt"
	"io"

	"github.com/jinn/jinn/tools"
)

const userAgent = "jinn (+https://github.com/jinn/jinn)"

func fail(code tools.Code, suggestion, format string, args ...any) error {
	return &tools.Error{Code: code, Message: fmt.Sprintf(format, args...), Suggestion: suggestion}
}

// readAtMost reads all of r, unless it has more than limit bytes.
func readAtMost(r io.Reader, limit int64) (body []byte, over bool, err error) {
	if body, err = io.ReadAll(io.LimitReader(r, limit)); err != nil {
		return nil, false, err
	}
	n, err := io.CopyN(io.Discard, r, 1)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return body, n > 0, err
}
