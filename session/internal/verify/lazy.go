package verify

import (
	"regexp"
	"sync"
)

// lazy keeps a pattern from slowing the start of every host.
func lazy(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
