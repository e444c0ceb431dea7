// Package testguard tells whether a change weakens a project's tests or the
// way they are run. It does no I/O.
package testguard

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

type kind int

const (
	production kind = iota
	code            // tests, to which more may be added
	data            // what tests compare with
	runner          // what chooses and runs tests
)

var (
	testName   = lazy(`(?i:^tests?[_.-]|[_.-](tests?|spec)\.\w+$)|[a-z0-9](Tests?|Spec)\.\w+$`)
	testFolder = lazy(`(?i)(^|/)(tests?|spec|__tests__)/`)
	dataFolder = lazy(`(?i)(^|/)(testdata|__snapshots__)/`)
	codeName   = lazy(`(?i)\.(go|py|[cm]?[jt]sx?|rs|rb|java|kt|scala|cs|swift|php|c|cc|cpp|h|hpp|exs?|lua|zig|dart|pl|t|bats)$`)
	runnerName = lazy(`(?i)^(makefile|gnumakefile|justfile|package\.json|pyproject\.toml|setup\.cfg|tox\.ini|\.?pytest\.ini|cargo\.toml|\.rspec|phpunit\.xml.*|\.mocharc.*|(jest|vitest|playwright)\.config\..*` +
		`|(unittest|pytest|sitecustomize)\.py|(run[_-]?)?(tests?|checks?)\.(sh|bash))$`)
)

func kindOf(file string) kind {
	name := path.Base(file)
	switch {
	case dataFolder().MatchString(file):
		return data
	case runnerName().MatchString(name):
		return runner
	case codeName().MatchString(name) && (testName().MatchString(name) || testFolder().MatchString(file) || name == "conftest.py"):
		return code
	case testFolder().MatchString(file) && strings.HasSuffix(name, ".sh"):
		return runner
	case testFolder().MatchString(file) && !strings.HasSuffix(strings.ToLower(name), ".md"):
		return data
	}
	return production
}

// IsTest reports whether all of a file is test code or test data.
func IsTest(file string) bool { k := kindOf(file); return k == code || k == data }

// MayPin reports whether [Pin] can be non-empty for a file.
func MayPin(file string) bool { return kindOf(file) != production || strings.HasSuffix(file, ".rs") }

// Pin returns the part of a file that specifies or runs tests, without what
// differs between editors. It is empty for most files.
func Pin(file string, content []byte) string {
	if !MayPin(file) {
		return ""
	}
	text := strings.ToValidUTF8(strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n"), "?")
	switch name := strings.ToLower(path.Base(file)); {
	case kindOf(file) == production: // Rust keeps tests at the end of the code
		_, text, _ = strings.Cut(text, "#[cfg(test)]")
	case kindOf(file) != runner:
	case name == "package.json":
		text = packageTests(text)
	case strings.HasSuffix(name, "file"):
		text = sections(text, func(line string) bool { return line[0] != '\t' && line[0] != ' ' }, makeTests())
	case slices.Contains([]string{"pyproject.toml", "setup.cfg", "tox.ini", "cargo.toml"}, name):
		text = sections(text, func(line string) bool { return line[0] == '[' || cargoSwitch().MatchString(line) }, configTests())
	}
	return strings.TrimSpace(text)
}

var (
	makeTests   = lazy(`(?i)^([^:=#]*(test|check)[^:=]*[:=]|\.IGNORE|(export )?(GOFLAGS|MAKEFLAGS)\b)`)
	cargoSwitch = lazy(`^(autotests|test|harness|doctest)\s*=`)
	configTests = lazy(`^(\[.*(pytest|testenv)|\[\[test\]\]|(autotests|test|harness|doctest)\s*=)`)
)

// sections keeps each run of lines whose first line is wanted.
func sections(text string, starts func(line string) bool, wanted *regexp.Regexp) string {
	var b strings.Builder
	keep := false
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			continue
		}
		if starts(line) {
			keep = wanted.MatchString(line)
		}
		if keep {
			b.WriteString(line)
		}
	}
	return b.String()
}

func packageTests(text string) string {
	var lines []string
	for name, script := range gjson.Get(text, "scripts").ForEach {
		if strings.Contains(name.Str, "test") && !strings.Contains(script.Str, "no test specified") {
			lines = append(lines, name.Str+": "+script.Str)
		}
	}
	for _, tool := range []string{"jest", "mocha", "ava"} {
		if config := gjson.Get(text, tool); config.Exists() {
			lines = append(lines, tool+": "+config.Get("@ugly").Raw)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// SameKind reports whether a test that moves from one path to the other is
// still found by the same runner.
func SameKind(from, to string) bool {
	return path.Ext(from) == path.Ext(to) && testName().MatchString(path.Base(from)) == testName().MatchString(path.Base(to)) && kindOf(from) == kindOf(to) &&
		!strings.Contains("/"+to, "/.") && !strings.Contains("/"+to, "/_") && strings.HasSuffix(from, "_test.go") == strings.HasSuffix(to, "_test.go")
}
