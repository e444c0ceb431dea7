package verify

import (
	"slices"
	"strings"
)

// A Verdict is what one run says about a check.
type Verdict int

// The verdicts.
const (
	Masked  Verdict = iota // its exit status was hidden
	NoTests                // it tested nothing, or never started
	Passed
	Failed
)

var (
	failure = lazy(`(?m)^(--- FAIL|FAIL\b|FAILED\b|ERROR: |not ok \d|panic: |error(\[E\d+\])?: |make.*\*\*\* |npm (ERR!|error)|Traceback \(most|\s*✖ |\S+\.go:\d+:\d+: )` +
		`|\b[1-9]\d* (failed|failing|errors?)\b|[#ℹ] fail [1-9]|test result: FAILED|BUILD FAIL|AssertionError|error TS\d`)
	// some shows that a test ran; none that none did, unless some shows too.
	some = lazy(`(?m)^ok\s+\S+\s+(\(cached\)|[\d.]+s)(\s+coverage.*)?$|\b[1-9]\d* (passed|passing)\b|[#ℹ] pass [1-9]`)
	none = lazy(`(?i)no tests? (ran|found|to run|files|were found)|\bRan 0 tests|\b0 (passed|passing)\b|[#ℹ] pass 0\b|\b\d+ (skipped|deselected) in |matched no packages|Tests run: 0,`)
	// absent is a mistake in the command, not a failure of the code.
	absent = lazy(`No module named pytest\b|file or directory not found: |stat \S+: directory not found|No rule to make target '\S+'\.  Stop|Missing script: `)
	ran    = lazy(`Ran (\d+) tests? in [^\n]*\s+OK \(skipped=(\d+)\)`)
	colour = lazy(`\x1b\[[\d;]*m`)
)

// Judge returns the verdict on each step of a script that exited with status.
func (s Script) Judge(status int, output string) []Verdict {
	if len(s.Steps) == 0 {
		return nil
	}
	output = colour().ReplaceAllString(strings.ReplaceAll(output, "\r", ""), "")
	failed := failure().MatchString(output)
	skipped := ran().FindStringSubmatch(output)
	empty := none().MatchString(output) && !some().MatchString(output) || skipped != nil && skipped[1] == skipped[2]
	verdicts := make([]Verdict, len(s.Steps))
	for i, step := range s.Steps {
		switch {
		case status == 0 && step.Proven && step.Test && empty:
			verdicts[i] = NoTests
		case status == 0 && step.Proven:
			verdicts[i] = Passed
		case len(s.Steps) == 1 && (absent().MatchString(output) || status == 127 || empty && !failed && status != 124):
			verdicts[i] = NoTests
		case failed, status != 0 && step.Proven:
			verdicts[i] = Failed
		}
	}
	return verdicts
}

var fileName = lazy(`[\pL\pN_./@+-]*[\pL\pN_]\.[a-zA-Z][a-zA-Z0-9]{0,5}\b`)

// Files returns the first names in a failure's output that may be of files in
// the workspace at root. They can be base names.
func Files(output, root string) (names []string) {
	for _, name := range fileName().FindAllString(output, 2000) {
		if _, rest, inside := strings.Cut(name, root+"/"); inside {
			name = rest
		}
		if name = strings.TrimPrefix(name, "./"); !strings.HasPrefix(name, "/") && !slices.Contains(names, name) && len(names) < 40 {
			names = append(names, name)
		}
	}
	return names
}
