//go:build linux || darwin

package history

import (
	"fmt"
	"testing"
)

// Past largeChange, a rewind drops the index and loads it again.
func TestALargeMoveIsRewound(t *testing.T) {
	start := tree{}
	for i := range largeChange/2 + 1 {
		start[fmt.Sprintf("src/%d/%d", i%7, i)] = fmt.Sprint(i % 100)
	}
	f := newFixture(t, start)
	f.command("me", func() { f.check(f.ws.Root.Rename("src", "lib")) })
	f.rewind("me")
	f.want("the tree", f.tree(), start)
	must(f.Sync(t.Context()))
	if left := must(f.Changes(t.Context(), "me", 0, 0)); len(left) > 0 {
		t.Errorf("%d changes are left, the first %+v", len(left), left[0])
	}
}
