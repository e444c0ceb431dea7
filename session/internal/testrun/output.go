package testrun

import (
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/session/internal/pattern"
)

// A meaning is what a line of output says.
type meaning int

const (
	pass      meaning = iota // a summary: tests ran, and none failed
	failure                  // the runner's own word that it failed
	none                     // a summary: no test ran
	unmatched                // the same, because a filter matched no test
	someTest                 // a test ran, but this is no summary
	built                    // a build ended well
	broken                   // code did not compile
	errorText                // looks like a failure, but a passing test may print it too
)

// A mark is a line that means something.
type mark struct {
	dialect dialect // anyDialect if it may be about any step
	meaning meaning
	closes  bool // it is the one summary that ends a run
}

func (m mark) concerns(s *step) bool {
	if m.dialect != anyDialect && s.dialect != anyDialect && m.dialect != s.dialect {
		return false
	}
	if s.check.Test {
		return m.meaning != built
	}
	return m.meaning == built || m.meaning == broken || m.meaning == failure && m.dialect == anyDialect
}

// A tally counts marks.
type tally struct {
	passes, failures, errors  int
	empties, unmatched, tests int
	// alone is set if no other step can have printed them.
	alone bool
}

func count(marks []mark) tally {
	var t tally
	for _, m := range marks {
		switch m.meaning {
		case pass, built:
			t.passes++
		case failure:
			t.failures++
		case unmatched:
			t.unmatched++
			t.empties++
		case none:
			t.empties++
		case someTest:
			t.tests++
		case broken, errorText:
			t.errors++
		}
	}
	return t
}

func (t tally) ranNone() bool {
	return t.empties > 0 && t.passes+t.tests+t.failures+t.errors == 0
}

// A rule gives a meaning to the lines that match it.
type rule struct {
	mark
	pattern *regexp.Regexp
}

type ruleList []rule

//go:noinline
func (l *ruleList) line(d dialect, m meaning, expr string) {
	*l = append(*l, rule{mark{d, m, false}, regexp.MustCompile(`^(?:` + expr + `)`)})
}

// summary adds the rule of a line that closes a run.
func (l *ruleList) summary(d dialect, m meaning, expr string) {
	l.line(d, m, expr)
	(*l)[len(*l)-1].closes = true
}

// rules are tried in order, and the first that matches a line wins.
var rules = sync.OnceValue(func() []rule {
	var all ruleList
	line, summary := all.line, all.summary

	line(goTool, unmatched, `ok  \t.*\[no tests to run\]`)
	line(goTool, pass, `ok  \t\S+\t(\(cached\)|[\d.]+s)`)
	line(goTool, none, `\?   \t\S+\t\[no test files\]|\t\S+\t+coverage: 0\.0%|no packages to test|go: warning: .* matched no packages`)
	line(goTool, failure, `FAIL(\t|$)|--- FAIL: `)
	line(goTool, broken, `(vet: )?\S+\.go:\d+:\d+: `)

	const pytestEnd = ` in [\d.]+s( \([\d:]+\))?( =+)?$`
	summary(pytest, failure, `(=+ )?(\d+ [a-z ]+, )*\d+ (failed|errors?)(, \d+ [a-z ]+)*`+pytestEnd)
	summary(pytest, pass, `(=+ )?(\d+ [a-z ]+, )*\d+ passed(, \d+ [a-z ]+)*`+pytestEnd)
	summary(pytest, none, `(=+ )?(no tests ran|\d+ (skipped|deselected|xfailed|warnings?)(, \d+ [a-z ]+)*)`+pytestEnd)
	line(pytest, failure, `(FAILED|ERROR) \S+\.py(::|$| - )|!+ (Interrupted|KeyboardInterrupt|_pytest.outcomes.Exit)|FAIL Required test coverage`)

	summary(unittest, failure, `FAILED \((failures|errors|skipped|expected failures|unexpected successes)=`)
	line(unittest, failure, `(FAIL|ERROR): \w+ \([\w.]+\)`)

	line(nodeTest, failure, `[#ℹ] (fail|cancelled) [1-9]`)
	line(nodeTest, pass, `[#ℹ] pass [1-9]`)
	line(nodeTest, none, `[#ℹ] pass 0`)
	line(nodeTest, errorText, `\s*not ok \d|\s*✖ `)

	// Only these lines count the files that did not load.
	summary(jest, failure, `Test Suites: .*\d+ failed`)
	summary(jest, pass, `Test Suites: .*\d+ passed`)
	summary(jest, none, `Test Suites: \d+ skipped|No tests found`)
	line(jest, failure, `Tests: +\d+ failed| ?FAIL +\S+\.[cm]?[jt]sx?( \(.*\))?$|Jest: .*threshold`)
	summary(vitest, failure, ` *Test Files +\d+ failed`)
	summary(vitest, pass, ` *Test Files +\d+ passed`)
	summary(vitest, none, ` *Test Files +\d+ skipped|No test files found`)
	line(vitest, failure, ` +(Tests +\d+ failed|Errors +\d+ error)| FAIL  \S+ [>\[]|ERROR: Coverage for`)

	line(mocha, failure, `  [1-9]\d* failing$| ?Exception during run`)
	line(mocha, pass, `  [1-9]\d* passing \(`)
	line(mocha, none, `  0 passing \(`)

	line(cargo, failure, `test result: FAILED|error: (test failed|doctest failed|\d+ targets? failed)`)
	line(cargo, pass, `test result: ok\. [1-9]`)
	line(cargo, none, `test result: ok\. 0 `)
	line(cargo, broken, `error(\[E\d+\]: |: could not compile)`)
	line(cargo, built, ` +Finished .* target\(s\) in `)

	line(maven, none, `(\[\w+\] )?(No tests to run|Tests are skipped|Tests run: 0,)|\[ERROR\] Failed to execute goal .*: No tests (were executed|matching)`)
	line(maven, failure, `(\[\w+\] )?Tests run: \d+, Failures: ([1-9]|\d+, Errors: [1-9])|\[ERROR\] Failed to execute goal`)
	line(maven, someTest, `(\[\w+\] )?Tests run: [1-9]`)
	line(maven, broken, `\[ERROR\] (COMPILATION ERROR|\S+\.java:\[)`)

	summary(ctest, pass, `100% tests passed, 0 tests failed`)
	summary(ctest, failure, `\d+% tests passed, [1-9]\d* tests failed`)
	summary(ctest, none, `No tests were found`)
	line(ctest, failure, `The following tests FAILED|Errors while running CTest`)

	line(anyDialect, failure, `g?make(\[\d+\])?: \*\*\* |npm (ERR!|error) (code|Lifecycle|Test failed)| ?ELIFECYCLE |error Command failed|BUILD FAILED`)
	line(anyDialect, broken, `\S+: (fatal )?error:? |\S+ - error TS\d|ninja: build stopped`)
	line(anyDialect, errorText, `Traceback \(most recent|panic: |\w*(Assertion|Syntax|Import|ModuleNotFound)Error\b|FAIL(ED)?\b|\[  FAILED  \]|`+
		`.*Segmentation fault|\d+ examples?, [1-9]\d* failures?`)
	return all
})

var (
	colour = pattern.Lazy(`\x1b\[[\d;]*[A-Za-z]`)
	// summaryWords are in every summary of a pass.
	summaryWords = pattern.Lazy(`(?m)\d+%? (tests )?pass|pass \d|Ran \d|^ok\s|BUILD SUCCESS|Finished .*target|\\[^n]|%`)

	unittestRan = pattern.Lazy(`^Ran (\d+) tests? in `)
	unittestOK  = pattern.Lazy(`^(?:OK|NO TESTS RAN)(?: \((?:skipped=(\d+))?.*\))?$`)

	// trailer matches what runners print after their summary.
	trailer = pattern.Lazy(`^([#ℹ] |Tests:|Snapshots:|Time:|Ran all test| +(Tests|Start at|Duration) |  \d+ pending|Done in |Total Test time|.*\|.*\|)`)
	// addendum matches the lines by which a summary of pytest's or Jest's can grow.
	addendum = pattern.Lazy(`^(=+ short test summary|(SKIPPED|XFAIL|XPASS|PASSED) |Seed: |Force exiting Jest)`)

	// missing captures the name of something that a command asked for in vain.
	missing = pattern.Lazy(`^(?:\S*sh: (?:line \d+: |\d+: )?(?:cd: |exec: )?(\S+): (?:command not found|not found|No such file or directory)` +
		`|(?:timeout: failed to run command|env:) ['‘](\S+)['’]: No such file` +
		`|(?:\S+: |ModuleNotFoundError: )No module named '?([\w.]+)` +
		`|AttributeError: .* has no attribute '(\w+)'` +
		`|ImportError: Start directory is not importable: '(.+)'` +
		`|\S+: can't open file '(.+)': ` +
		`|ERROR: (?:file or directory )?not found: (.+)` +
		`|stat (\S+): directory not found|pattern (\S+): lstat ` +
		`|Could not find '(.+)'|Error: Cannot find module '(/.+)'|Error: No test files found: "(.+)"` +
		"|error: no test target named `(.+?)`" +
		`|g?make: \*\*\* No rule to make target '(\S+)'\.  Stop` +
		`|npm (?:ERR!|error) Missing script: "(.+)")`)
)

// A report is what could be read from a command's output.
type report struct {
	lines   int
	marks   []mark
	missing []string
	named   []namedFailure
	// goesOn is set if something else was printed after the last pass.
	goesOn bool
	// echoed has the scripts that a package manager said it would run. It stops
	// growing once it has more than maxEchoes.
	echoed []string
	// addenda counts the lines that match addendum.
	addenda int
}

const maxEchoes = 16

// maxLine is how much of a line is looked at.
const maxLine = 600

// An outputReader holds what one line must remember of those before it.
type outputReader struct {
	report
	names nameReader

	unittestRan string // the count in "Ran 3 tests", until its verdict
	goVerbose   struct{ passed, skipped, noTests bool }
	mavenTests  bool
	afterBanner bool
}

func readOutput(output string) report {
	var r outputReader
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, `{"Time":`) {
			r.readGoJSON(line)
			continue
		}
		line = line[:min(len(line), maxLine)]
		if strings.Contains(line, "\x1b") {
			line = colour().ReplaceAllString(line, "")
		}
		r.lines++
		r.read(strings.TrimRight(line, " \r\n"))
	}
	r.named = r.names.found
	return r.report
}

// readGoJSON reads a line of go test -json. That stream has no last word on the
// whole run, so a package's pass is not taken for a summary.
func (r *outputReader) readGoJSON(line string) {
	r.lines++
	before := len(r.marks)
	text := gjson.Get(line, "Output").Str
	r.read(strings.TrimRight(text[:min(len(text), maxLine)], "\n"))
	if len(r.marks) > before && r.marks[before].meaning == pass {
		r.marks[before].meaning = someTest
	}
}

func (r *outputReader) read(line string) {
	if line == "" {
		return
	}
	r.names.read(line)
	if name := firstGroup(missing(), line); name != "" && len(r.missing) < maxFailures {
		r.missing = append(r.missing, name)
	}
	r.readEcho(line)
	if addendum().MatchString(line) {
		r.addenda++
	}

	m, ok := r.markOf(line)
	if ok {
		r.marks = append(r.marks, m)
	}
	isPass := ok && m.meaning == pass
	r.goesOn = !isPass && (r.goesOn || !trailer().MatchString(line))
}

// readEcho notes a package manager's echo of a script. Yarn and Bun put "$ " before
// it. npm and pnpm put "> " before a banner with its name, and then before it.
func (r *outputReader) readEcho(line string) {
	quoted := strings.HasPrefix(line, "> ")
	isScript := quoted && r.afterBanner || strings.HasPrefix(line, "$ ")
	r.afterBanner = quoted && !isScript
	if isScript && len(r.echoed) <= maxEchoes {
		r.echoed = append(r.echoed, line[2:])
	}
}

func (r *outputReader) markOf(line string) (mark, bool) {
	if m, ok := r.unittestVerdict(line); ok {
		return m, true
	}
	switch trimmed := strings.TrimLeft(line, " "); {
	case strings.HasPrefix(trimmed, "--- PASS: "):
		r.goVerbose.passed = true
	case strings.HasPrefix(trimmed, "--- SKIP: "):
		r.goVerbose.skipped = true
	case line == "testing: warning: no tests to run":
		r.goVerbose.noTests = true
	case line == "[INFO] BUILD SUCCESS" && r.mavenTests:
		return mark{maven, pass, true}, true
	case line == "[INFO] BUILD SUCCESS":
		return mark{maven, built, true}, true
	}
	for _, rule := range rules() {
		if rule.pattern.MatchString(line) {
			return r.inContext(rule.mark), true
		}
	}
	return mark{}, false
}

// inContext corrects a mark by the lines before it.
func (r *outputReader) inContext(m mark) mark {
	switch {
	case m.dialect == maven && m.meaning == someTest:
		r.mavenTests = true
	case m.dialect == goTool && m.meaning == pass:
		seen := r.goVerbose
		if seen.noTests || seen.skipped && !seen.passed {
			m.meaning = unmatched
		}
		r.goVerbose.passed = false
		r.goVerbose.skipped = false
		r.goVerbose.noTests = false
	}
	return m
}

// unittestVerdict reads unittest's summary of a pass, which takes two lines.
func (r *outputReader) unittestVerdict(line string) (mark, bool) {
	ran := r.unittestRan
	r.unittestRan = firstGroup(unittestRan(), line)
	verdict := unittestOK().FindStringSubmatch(line)
	if ran == "" || verdict == nil {
		return mark{}, false
	}
	if skipped := verdict[1]; ran == "0" || ran == skipped {
		return mark{unittest, none, true}, true
	}
	return mark{unittest, pass, true}, true
}

// firstGroup returns the first group of re that matched some text in line.
func firstGroup(re *regexp.Regexp, line string) string {
	groups := re.FindStringSubmatch(line)
	for i := 1; i < len(groups); i++ {
		if groups[i] != "" {
			return groups[i]
		}
	}
	return ""
}
