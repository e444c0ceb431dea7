package tree

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func put(t testing.TB, dir, rel, content string) {
	path := filepath.Join(dir, rel)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
		t.Fatal(err)
	}
}

func look(t testing.TB, dir string, known Tree) Tree {
	files, err := Scan(t.Context(), dir, func(rel string) bool { return rel == "private" }, known)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestScan(t *testing.T) {
	dir := t.TempDir()
	for _, rel := range []string{"a", "dist/b", "a_test.go", "private/c", "node_modules/d", "target/CACHEDIR.TAG", "target/e"} {
		put(t, dir, rel, "one")
	}
	time.Sleep(2 * tick)
	first := look(t, dir, nil)
	if paths := slices.Sorted(maps.Keys(first)); !slices.Equal(paths, []string{"a", "a_test.go", "dist/b"}) || first["a_test.go"].Pin != "one" || first["a"].Pin != "" {
		t.Fatalf("got %q", paths)
	}
	// The same size and time, as cp -p can arrange.
	info, _ := os.Stat(filepath.Join(dir, "a"))
	put(t, dir, "a", "two")
	if err := os.Chtimes(filepath.Join(dir, "a"), info.ModTime(), info.ModTime()); err != nil {
		t.Fatal(err)
	}
	if second := look(t, dir, first); second["a"].Sum == first["a"].Sum || second["dist/b"] != first["dist/b"] {
		t.Error("a changed file was not read again, or an unchanged one was")
	}
}

func BenchmarkRescan(b *testing.B) {
	dir := b.TempDir()
	for i := range 10_000 {
		put(b, dir, fmt.Sprintf("d%d/f%d.go", i/10, i), "package p\n")
	}
	time.Sleep(2 * tick)
	known := look(b, dir, nil)
	var stats time.Duration
	for b.Loop() {
		look(b, dir, known)
		b.StopTimer()
		start := time.Now()
		_ = filepath.Walk(dir, func(string, fs.FileInfo, error) error { return nil })
		stats += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(stats), "x-stat-every-file")
}
