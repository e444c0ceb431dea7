package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jinn/jinn/tools/internal/gitfile"
)

// repository makes a real one, whose index has that version.
func repository(t testing.TB, version, format string) string {
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", `git init -q --object-format="$2"; mkdir -p a/b; touch a/b/one a/b/other a-b later loose
		git add a a-b; git add -N later; git update-index --index-version "$1"`, "sh", version, format)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

func TestTracks(t *testing.T) {
	for _, c := range [][2]string{{"3", "sha1"}, {"4", "sha1"}, {"3", "sha256"}} {
		dir := repository(t, c[0], c[1])
		r := Find(dir)
		for rel, want := range map[string]bool{"a": true, "a/b/other": true, "a-b": true, "later": true, "loose": false, "a/b/o": false, "b": false} {
			if r.Tracks(rel) != want {
				t.Errorf("%s: %s is tracked: %t", c, rel, !want)
			}
		}
		if blob := r.Blob("a-b"); !IsBlob(blob, nil) || IsBlob(blob, []byte("x")) || r.Blob("loose") != "" {
			t.Errorf("%s: the blob is %x", c, blob)
		}
		if !Find(filepath.Join(dir, "a")).Tracks("b/one") {
			t.Errorf("%s: not from a subfolder", c)
		}
	}
}

func FuzzIndex(f *testing.F) {
	index, _ := os.ReadFile(filepath.Join(repository(f, "4", "sha1"), ".git", "index"))
	f.Add(index)
	f.Fuzz(func(t *testing.T, data []byte) {
		if paths, _ := gitfile.ParseIndex(data, 20); len(paths) > len(data)/62 {
			t.Fatalf("%d paths from %d bytes", len(paths), len(data))
		}
	})
}
