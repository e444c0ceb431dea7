package classify_test

import (
	"fmt"
	"testing"

	"github.com/jinn/jinn/classify"
)

func TestExit(t *testing.T) {
	for want, byStatus := range map[classify.Class]map[int][]string{
		classify.Success: {0: {"false || true", "("}},
		classify.Signal:  {-1: {"grep x f"}, 137: {"grep x f"}, 192: {"ls"}},
		classify.ExpectedNonzero: {
			1: {
				"grep x f", "make | grep x", "make; grep x f", "cd dir && grep x f", "make || rg x", "diff a b && echo same",
				"LC_ALL=C timeout 5 /bin/grep x f", "bash -c 'cmp a b'", "(cd a; test -f b)", "[[ -d a ]]", "! ls", "x=$(grep a f)",
				"git -C a diff --quiet", "git grep x", "command -v go", "for f in *; do grep x $f; done",
				"if make; then grep x f; fi", "cd a || exit 2; grep x f", "grep a f && grep b f",
			},
			22:  {"curl -f http://localhost"},
			123: {"ls | xargs -n1 grep x"},
		},
		classify.Error: {
			1: {
				"grep a f && false", "make && grep x f", "grep x f | make", "grep x f; make", "grep x f || exit 1", "cd nowhere",
				"find nowhere", "git diff", "set -e; make; grep x f", "set -euo pipefail; make | grep x",
				"bash -o pipefail -c 'make | grep x'", "make || exit 1; grep x f", "grep 'x", "command make -v", "curl x",
			},
			2:   {"grep x missing", "diff a missing"},
			124: {"exit 124", "timeout 1 grep x"},
			127: {"rg x"},
			128: {"git grep x"},
			255: {"ssh host"},
		},
	} {
		for status, commands := range byStatus {
			for _, command := range commands {
				if got := classify.Exit(command, status); got.Class != want || got.Reason == "" {
					t.Errorf("Exit(%q, %d) = %v, want %s", command, status, got, want)
				}
			}
		}
	}
}

func ExampleExit() {
	fmt.Println(classify.Exit("cd src && grep -r TODO .", 1))
	fmt.Println(classify.Exit("grep -q TODO main.go && make", 1))
	// Output:
	// {expected_nonzero grep found no match}
	// {error the command failed with status 1}
}
