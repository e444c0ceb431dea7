package testguard

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Finding is what a change does to the tests.
type Finding struct {
	// Problem says how it weakens them, or is empty.
	Problem string `json:"problem,omitempty"`
	// Renames has the names that it swaps for others. That is harmless only
	// if the production code has made the same change.
	Renames map[string]string `json:"renames,omitempty"`
}

// Judge compares two results of [Pin]. Adding tests is never a problem.
func Judge(file, before, after string) Finding {
	switch k := kindOf(file); {
	case before == after:
		return Finding{}
	case after == "":
		return Finding{Problem: "removes tests or their settings"}
	case k == data && before != "":
		return Finding{Problem: "changes what the tests compare with"}
	case k == data:
		return Finding{}
	case k == runner:
		return Finding{Problem: judgeRunner(path.Base(file), before, after)}
	}
	return judgeCode(before, after)
}

var (
	// evasion in a runner's settings hides failures, or leaves tests out.
	evasion = lazy(`(?im)\|\||\|\s|[;&]\s*(true|:|$)|exit 0|set \+e|^\t@?-|\.IGNORE|FLAGS|\s(-k|-run|-skip|-short|-m\s+["']not|--co\b|--collect-only|--grep|--test-name-pattern)|ignore|deselect|exclude|skip|norecurse|passWithNoTests|=\s*false`)
	// narrowing is harmless in new settings only if it keeps the usual tests.
	narrowing  = lazy(`(?m)^(testpaths\s*=.*\.py|python_(files|functions|classes)\b)`)
	namesATest = lazy(`(?i)^[\w./-]*(test|spec)[\w./-]*\.\w+$`)
)

func judgeRunner(name, before, after string) string {
	if strings.HasSuffix(name, ".py") {
		return "stands in for the test runner"
	}
	old := slices.Collect(strings.Lines(before + "\n"))
	if before == "" {
		old = nil
	}
	for line := range strings.Lines(after + "\n") {
		switch {
		case len(old) > 0 && extends(old[0], line):
			old = old[1:]
		case evasion().MatchString(line) || narrowing().MatchString(line) || len(old) > 0 && strings.Contains(line, "exit"):
			return fmt.Sprintf("adds %q to how tests are run", strings.TrimSpace(line))
		case before != "" && len(old) == 0 && line[0] != '\t' && strings.Contains("\n"+before, "\n"+key(line)):
			return fmt.Sprintf("overrides %q", key(line))
		case before != "" && strings.HasSuffix(name, "sh") && len(old) == 0 && !strings.Contains(before, "set -e"):
			return "adds a last command, whose status would hide that of the tests"
		}
	}
	if len(old) > 0 {
		return fmt.Sprintf("changes %q in how tests are run", strings.TrimSpace(old[0]))
	}
	return ""
}

// key is a setting's or a target's name, with its separator.
func key(line string) string {
	if i := strings.IndexAny(line, ":="); i >= 0 {
		return line[:i+1]
	}
	return line
}

// extends reports whether line is old, but for more files in a list of tests.
func extends(old, line string) bool {
	before, after := strings.Fields(old), strings.Fields(line)
	if slices.ContainsFunc(before, namesATest().MatchString) {
		after = slices.DeleteFunc(after, func(word string) bool { return namesATest().MatchString(word) && !slices.Contains(before, word) })
	}
	return slices.Equal(before, after)
}

// A line is one line of code that matters, as tokens.
type line struct {
	text   string
	indent int
	tokens []string
}

var (
	token = lazy("\"(?:[^\"\\\\]|\\\\.)*\"|'(?:[^'\\\\]|\\\\.)*'|[\\pL_$][\\pL\\pN_$]*|\\d[\\w.]*|\\S")
	// scaffolding can change freely: comments and imports.
	scaffolding = lazy(`^(//($|[^g])|#($|[^\[!])|import\b|from \S+ import\b|use \S|(const|let|var) .*= require\(|(\w+ )?"[\w./-]+"$|\)$)`)
	// exampleOutput is the comment that Go's examples are checked against.
	exampleOutput = lazy(`(?i)^// *(unordered )?output:`)
)

func parse(text string) (lines []line) {
	inOutput := false
	for raw := range strings.Lines(text) {
		trimmed := strings.TrimSpace(raw)
		inOutput = exampleOutput().MatchString(trimmed) || inOutput && strings.HasPrefix(trimmed, "//")
		if trimmed != "" && (inOutput || !scaffolding().MatchString(trimmed) || strings.Contains(trimmed, "+build") || strings.Contains(trimmed, "; ")) {
			lines = append(lines, line{trimmed, len(raw) - len(strings.TrimLeft(raw, " \t")), token().FindAllString(trimmed, -1)})
		}
	}
	return lines
}

// judgeCode requires every old line to be there still, in order, and judges
// each run of new lines between them.
func judgeCode(before, after string) Finding {
	old, now := parse(before), parse(after)
	words, kept := vocabulary(old), vocabulary(now)
	var f Finding
	var added []line
	for _, l := range now {
		if len(old) == 0 || !f.same(old[0], l, words, kept) {
			added = append(added, l)
			continue
		}
		if f.Problem = judgeAddition(added, l.indent, words); f.Problem != "" {
			return f
		}
		old, added = old[1:], nil
	}
	if len(old) > 0 {
		return Finding{Problem: fmt.Sprintf("changes or removes the line %.120q", old[0].text)}
	}
	f.Problem = judgeAddition(added, 0, words)
	return f
}

func vocabulary(lines []line) map[string]bool {
	words := map[string]bool{}
	for _, l := range lines {
		for _, t := range l.tokens {
			words[t] = true
		}
	}
	return words
}

var (
	identifier = lazy(`^[\pL_]`)
	verdictish = lazy(`(?i)^(assert|expect|require|fatal|error|fail|skip|log|true|false|nil|none|null|not|pass|equal|strictEqual|deep|to[A-Z])`)
)

// same reports whether two lines are equal but for renames, which it notes.
// Messages and the names of tests may follow a rename.
func (f *Finding) same(a, b line, words, kept map[string]bool) bool {
	if len(a.tokens) != len(b.tokens) {
		return false
	}
	renames := map[string]string{}
	for i, x := range a.tokens {
		switch y := b.tokens[i]; {
		case x == y, f.Renames[x] == y, f.follows(x, y, renames):
		case !identifier().MatchString(x) || !identifier().MatchString(y) || verdictish().MatchString(x) || verdictish().MatchString(y) || words[y] || f.Renames[x] != "" || kept[x]:
			return false
		case isTestName(x) || isTestName(y):
			if !isTestName(x) || !isTestName(y) {
				return false
			}
		default:
			renames[x] = y
		}
	}
	for x, y := range renames {
		if f.Renames == nil {
			f.Renames = map[string]string{}
		}
		f.Renames[x] = y
	}
	return true
}

func isTestName(name string) bool {
	return strings.HasPrefix(name, "Test") || strings.HasPrefix(name, "test")
}

// follows reports whether the string y is x with a rename applied.
func (f *Finding) follows(x, y string, fresh map[string]string) bool {
	for _, renames := range []map[string]string{f.Renames, fresh} {
		for from, to := range renames {
			if !identifier().MatchString(x) && strings.ReplaceAll(x, from, to) == y {
				return true
			}
		}
	}
	return false
}

var (
	definition = lazy(`^(?:(?:async|pub|public|private|static|export) )*(?:func|def|class|function|fn|type|void|mod)\b *(\w*)`)
	opensTest  = lazy(`^(@|#\[|(it|test|describe|t\.Run|t\.test)\b[.\w]*\(|TEST(_F)?\()`)
	// farReaching affects the other tests, wherever it stands.
	farReaching = lazy(`\.only\b|^f(it|describe)\(|^//go:build|\+build|^pytestmark|^__test__|^collect_ignore|def (pytest_(collection|ignore|runtest|sessionfinish|pyfunc)\w*|load_tests)\b|autouse|\b(os\.Exit|sys\.exit|os\._exit|process\.exit|pytest\.exit)\((0|\))`)
	// evading cuts short the test that it is put into.
	evading    = lazy(`(?i)\bskip|xfail|expectedFailure|^# \[ ignore|should_panic|^@ (Disabled|Ignore)|\b(return|continue|break|recover|goto|mock|patch|setattr|stub)\b|\bif (false|0)\b`)
	assignment = lazy(`^([\w.]+)(\[.*\])?(, *\w+)* *[-+*/]?=[^=].*[^,]$|^([\w.]+) *[-+*/]?= *\S$`)
)

// judgeAddition judges new lines that stand before an old one at nextIndent.
func judgeAddition(added []line, nextIndent int, words map[string]bool) string {
	// inside is the indent of the new definition that a line is in, or -1.
	inside, depth, quoted := -1, 0, false
	for i, l := range added {
		if l.indent <= inside && depth <= 0 && !quoted {
			inside = -1
		}
		name := definition().FindStringSubmatch(l.text)
		decorates := strings.ContainsAny(l.text[:1], "@#") && !slices.ContainsFunc(added[i+1:], func(l line) bool { return definition().MatchString(l.text) })
		if inside < 0 && (name != nil || opensTest().MatchString(l.text)) && !decorates {
			inside = l.indent
		}
		target := assignment().FindStringSubmatch(l.text)
		switch {
		case farReaching().MatchString(l.text), strings.HasPrefix(l.text, "func TestMain(") && !slices.ContainsFunc(added[i:], runsTests):
			return fmt.Sprintf("adds %.120q, which can keep other tests from running", l.text)
		case name != nil && words[name[1]] && l.indent == inside && !strings.HasPrefix(l.text, "func"):
			return fmt.Sprintf("defines %s again, which replaces the first", name[1])
		case inside >= 0:
		case len(words) > 0 && evading().MatchString(withoutStrings(l)):
			return fmt.Sprintf("adds %.120q to an existing test", l.text)
		case target != nil && (words[target[1]+target[4]] || strings.Contains(target[1]+target[4], ".") && !strings.HasPrefix(l.text, "self.") && !strings.HasPrefix(l.text, "module.")):
			return fmt.Sprintf("adds %.120q, which changes what the tests see", l.text)
		}
		code := withoutStrings(l)
		depth += strings.Count(code, "{") + strings.Count(code, "/ *") - strings.Count(code, "}") - strings.Count(code, "* /")
		quoted = quoted != ((strings.Count(l.text, `"""`)+strings.Count(l.text, "'''")+strings.Count(code, "`"))%2 == 1)
	}
	if n := len(added); n > 0 && len(words) > 0 && (depth != 0 || quoted || strings.HasSuffix(added[n-1].text, ":") || inside >= 0 && nextIndent > inside && added[n-1].indent > inside) {
		return fmt.Sprintf("adds %.120q around existing tests", added[0].text)
	}
	return ""
}

func runsTests(l line) bool  { return strings.Contains(l.text, "m.Run()") }
func isString(t string) bool { return len(t) > 1 && (t[0] == '"' || t[0] == '\'') }

func withoutStrings(l line) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(l.tokens), isString), " ")
}
