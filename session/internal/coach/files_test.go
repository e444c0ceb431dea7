package coach

import (
	"slices"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
)

func TestCandidates(t *testing.T) {
	overview := &tools.Overview{Entries: []string{"Makefile", "bin/", "main.go"}}
	for request, want := range map[string]string{
		"Fix main.go.":                        "main.go",
		"See `./src/a_b.py`, then src/a_b.py": "src/a_b.py",
		"把quota.h里的值改了":                       "quota.h",
		"Use -O2 in the Makefile and bin/run": "Makefile bin/run",
		"Raise it to 1.2.3, and/or stop...":   "",
		"Read /etc/app.conf":                  "",
	} {
		if got := Candidates(request, overview); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q: got %q", request, got)
		}
	}
}

func FuzzARedraftOfAShownFileIsThatFile(f *testing.F) {
	f.Add("a\nb\n")
	f.Add("a\r\n\r\n  b")
	f.Fuzz(func(t *testing.T, text string) {
		r := &Redraft{Path: "a.txt", Original: text}
		_, ok := r.Call("Here:\n" + fenced(text) + "\nBye.")
		redraftable := len(filledLines(text)) > 0 && !strings.Contains(text, "```")
		if redraftable && !ok {
			t.Errorf("%q is not read back", text)
		}
	})
}
