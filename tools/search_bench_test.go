package tools_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
)

var skipped = strings.Fields(".git node_modules vendor __pycache__ .cache dist build")

func goSource(b *testing.B) *box {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	return newBox(b, nil, func(c *tools.Config) { c.Workspace = filepath.Join(strings.TrimSpace(string(goroot)), "src") })
}

// program returns a function that runs a program in the workspace.
func (b *box) program(stdin, name string, args ...string) func() {
	return func() {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Stdin, cmd.Env = b.dir, strings.NewReader(stdin), append(os.Environ(), "JINN_CONFIG_DIR="+b.state)
		if _, err := cmd.Output(); name != "rg" || cmd.ProcessState.ExitCode() != 1 { // no match
			b.check(err)
		}
	}
}

func buildCLI(b *testing.B) string {
	cli := filepath.Join(b.TempDir(), "jinn")
	if out, err := exec.Command("go", "build", "-o", cli, "../examples/jinn").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return cli
}

// BenchmarkSearch searches Go's own source beside ripgrep: cold is a new process
// of the example CLI, and warm a Runtime that has searched before.
func BenchmarkSearch(b *testing.B) {
	box, cli := goSource(b), buildCLI(b)
	for i, pattern := range []string{
		"ErrDeadlineExceeded", `func \(\w+ \*Server\) \w+`, "(?i)deadlineexceeded", "FIXME|XXX:|HACK:", `(?i)\bsession\s+ticket`, `\bmutex\b`, "err != nil",
		"[A-Z]{12,}_[0-9]{3}", `[a-z]{25,}`, `\w+\s\w+\s\d{5}`,
	} {
		args := []string{"--no-config", "--hidden", "-n", "--no-heading", "-e", pattern, "."}
		for _, dir := range skipped {
			args = append(args, "--glob=!"+dir+"/")
		}
		rg, search := box.program("", "rg", args...), tools.SearchFilesArgs{Pattern: pattern}
		b.Run(fmt.Sprintf("%d/cold", i), func(b *testing.B) {
			reportRatio(b, "x-ripgrep", box.program(fmt.Sprintf(`{"tool":"search_files","args":{"pattern":%q}}`, pattern), cli), rg)
		})
		b.Run(fmt.Sprintf("%d/warm", i), func(b *testing.B) {
			box.ok("search_files", search)
			box.ok("search_files", search)
			reportRatio(b, "x-ripgrep", func() { box.ok("search_files", search) }, rg)
		})
	}
}

func BenchmarkFind(b *testing.B) {
	box, fd := goSource(b), "fd"
	if _, err := exec.LookPath(fd); err != nil {
		fd = "fdfind" // Debian's name
	}
	args := []string{"--hidden", "--type=f", "--glob", "*_test.go"}
	for _, dir := range skipped {
		args = append(args, "--exclude="+dir)
	}
	b.Run("call", func(b *testing.B) {
		reportRatio(b, "x-fd", func() { box.ok("find_files", `{"pattern":"*_test.go"}`) }, box.program("", fd, args...))
	})
	b.Run("cold", func(b *testing.B) {
		reportRatio(b, "x-fd", box.program(`{"tool":"find_files","args":{"pattern":"*_test.go"}}`, buildCLI(b)), box.program("", fd, args...))
	})
}

func BenchmarkSearchTenTimesLarger(b *testing.B) {
	searcher := func(count int) func() {
		box, content := newBox(b, nil, func(c *tools.Config) { c.Limits.SearchCacheBytes = 1 }), source(100)
		for i := range count {
			box.put(fmt.Sprintf("%d/%d/f%d.go", i/1000, i/20, i), content)
		}
		return func() { box.ok("search_files", `{"pattern":"value000042"}`) }
	}
	reportRatio(b, "x-smaller", searcher(40_000), searcher(4_000))
}

func BenchmarkSearchSummaries(b *testing.B) {
	box := goSource(b)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var searched int64
	for _, path := range box.found(tools.FindFilesArgs{Pattern: "*", Limit: 1 << 20}) {
		info, err := os.Stat(box.path(path))
		box.check(err)
		searched += info.Size()
	}
	before := heap()
	box.ok("search_files", `{"pattern":"needle"}`)
	for b.Loop() {
		box.ok("search_files", `{"pattern":"needle"}`)
	}
	b.ReportMetric(float64(heap()-before)/float64(searched), "of-bytes-searched")
	runtime.KeepAlive(box)
}
