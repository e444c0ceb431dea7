package sandbox

import (
	"bufio"
	"reflect"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
)

// A routine may outlive an upgrade of its host. If this fails, the struct has
// changed, and baselinesFolder needs a new version.
func TestFormat1BaselinesOpenWhole(t *testing.T) {
	const stored = "\x01\x02/w" + "\x01\x07/w/.git" + "\x01\x02/s" + "\x02/h" + "\x01\x02hk" + "\x02/q" +
		"\x01\x02/f\x07\x04text\x01" + "\x01\x02id\x01"
	want := gitguard.Baseline{
		Scope: gitguard.Scope{
			Roots: []string{"/w"}, Repositories: []string{"/w/.git"}, Sealed: []string{"/s"},
			Home: "/h", HooksPaths: []string{"hk"}, Quarantine: "/q",
		},
		Files:   map[string]gitguard.File{"/f": {Mode: 0o7, Content: "text", Opaque: true}},
		Trusted: map[string]bool{"id": true},
	}
	var got gitguard.Baseline
	err := holder.Decode(bufio.NewReader(strings.NewReader(stored)), &got)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
