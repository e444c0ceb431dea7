package tools_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
)

// files is a tree: content by slash-separated path.
type files map[string]string

// box is a dispatcher on a scratch workspace.
type box struct {
	*tools.Dispatcher
	t          testing.TB
	dir, state string
}

func newBox(t testing.TB, tree files, configure ...func(*tools.Config)) *box {
	t.Helper()
	c := tools.Config{Workspace: t.TempDir(), StateDir: t.TempDir()}
	for _, fn := range configure {
		fn(&c)
	}
	d, err := tools.NewDispatcher(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	b := &box{Dispatcher: d, t: t, dir: d.Workspace(), state: c.StateDir}
	for path, content := range tree {
		b.put(path, content)
	}
	return b
}

func (b *box) path(rel string) string { return filepath.Join(b.dir, filepath.FromSlash(rel)) }

func (b *box) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *box) put(rel, content string) {
	b.t.Helper()
	b.check(os.MkdirAll(filepath.Dir(b.path(rel)), 0o755))
	b.check(os.WriteFile(b.path(rel), []byte(content), 0o644))
}

func (b *box) get(rel string) string {
	b.t.Helper()
	data, err := os.ReadFile(b.path(rel))
	b.check(err)
	return string(data)
}

// tree returns the workspace's regular files, without .git.
func (b *box) tree() files {
	b.t.Helper()
	tree := files{}
	b.check(fs.WalkDir(os.DirFS(b.dir), ".", func(rel string, entry fs.DirEntry, err error) error {
		if rel == ".git" {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			tree[rel] = b.get(rel)
		}
		return err
	}))
	return tree
}

func (b *box) wantTree(want files) {
	b.t.Helper()
	if got := b.tree(); !maps.Equal(got, want) {
		b.t.Errorf("the tree is\n%q, want\n%q", got, want)
	}
}

// ok makes a call that must succeed.
func (b *box) ok(tool string, args any) tools.Result {
	b.t.Helper()
	result, err := b.Call(b.t.Context(), tools.Request{Tool: tool, Args: args})
	if err != nil || !result.OK {
		b.t.Fatalf("%s %.300s: %v", tool, fmt.Sprint(args), err)
	}
	return result
}

// fails makes a call that must fail with code and a suggestion.
func (b *box) fails(code tools.Code, tool string, args any) tools.Result {
	b.t.Helper()
	result, err := b.Call(b.t.Context(), tools.Request{Tool: tool, Args: args})
	if !errors.Is(err, code) || result.OK || result.Code != code || result.Error == "" || result.Suggestion == "" {
		b.t.Fatalf("%s %.300s: got %.300q, %v; want %s with a suggestion", tool, fmt.Sprint(args), result.Text, err, code)
	}
	return result
}

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%.2000q lacks %q", got, part)
		}
	}
}
