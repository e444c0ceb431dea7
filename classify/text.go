package classify

import (
	"regexp"
	"slices"
	"strings"
)

// textTools take a pattern or a small program first, and then files.
func textTools() table {
	return table{
		"grep egrep fgrep zgrep bzgrep xzgrep": func(c *call) { search(c, "-d -D") },
		"rg": func(c *call) {
			p := search(c, "-g -t -T -r -j -M -E -d --glob --iglob --type --type-not --replace --max-depth --sort --pre")
			for _, command := range p.values("--pre") {
				c.w.script(command)
			}
			c.safeUnless(p.has("--pre --hostname-bin"), runsCode)
		},
		"ag ack": func(c *call) {
			c.safeUnless(search(c, "-G --ignore --ignore-dir").has("--pager --output --ackrc"), runsCode)
		},
		"jq gojq":            jq,
		"yq":                 yq,
		"sed gsed":           sed,
		"awk gawk mawk nawk": awk,
		"xmllint":            readsUnless("-o --output --shell", ""),
	}
}

func search(c *call, valued string) parsed {
	p := options(c.args, "-e -f -m -A -B -C --regexp --file --max-count --include --exclude --exclude-dir --context "+valued)
	c.files = p.operands
	if !p.is("-e -f --regexp --file --files") {
		c.files = from(p.operands, 1)
	}
	for _, f := range p.flags {
		if in(f.name, "-f --file --include -g --glob --iglob") {
			c.w.file(f.value)
		}
	}
	return p
}

func jq(c *call) {
	var args []string
	for i := 0; i < len(c.args); i++ {
		if in(c.args[i], "--arg --argjson") {
			i += 2
			continue
		}
		args = append(args, c.args[i])
	}
	c.files = args
	if p := options(args, "--indent"); !p.is("-f --from-file --rawfile --slurpfile") {
		c.files = from(p.operands, 1)
	}
}

func yq(c *call) {
	p := options(c.args, "-o -p -I")
	c.files = from(p.operands, 1)
	if in(p.first(), "e eval ea eval-all") {
		c.files = from(p.operands, 2)
	}
	c.safeUnless(p.has("-i -s --inplace --in-place --split-exp --split-exp-file"), "writes files")
}

func sed(c *call) {
	p := options(c.args, "-e -f -l --expression --file")
	scripts, files := p.values("-e --expression"), p.operands
	if len(scripts) == 0 && !p.has("-f --file") {
		if p.has("-i") && len(files) > 1 && files[0] == "" {
			files = files[1:] // the backup suffix of BSD sed
		}
		scripts, files = files[:min(1, len(files))], from(files, 1)
	}
	c.files = slices.Concat(files, p.values("-f --file"))
	if p.has("-i -I --in-place") {
		c.writes(files...)
		c.caution("edits files in place")
	}
	sedScript(c, strings.Join(scripts, "\n"))
	c.safeUnless(p.has("-f --file"), "runs a script that can write files")
}

// sedScript looks for the commands of sed that write a file or run a program.
func sedScript(c *call, script string) {
	if strings.Contains(script, anything) {
		c.caution("has a script that is known only at run time")
	}
	for script != "" {
		command, line := script[0], ""
		script = script[1:]
		switch command {
		case '/':
			script = skipDelimited(script, '/', true)
		case '\\', 's', 'y':
			if script == "" {
				return
			}
			end := script[0]
			script = skipDelimited(script[1:], end, command != 'y')
			if command != '\\' {
				script = strings.TrimLeft(skipDelimited(script, end, false), "gpiImM0123456789 ")
			}
			if command == 's' && strings.HasPrefix(script, "e") {
				c.danger(hiddenCode)
			}
		case 'a', 'i', 'c', '#':
			_, script, _ = strings.Cut(script, "\n")
		case ':', 'b', 't', 'T':
			script = strings.TrimLeftFunc(strings.TrimLeft(script, " "), func(r rune) bool { return r > ' ' && r != ';' && r != '}' })
		case 'r', 'R', 'w', 'W', 'e':
			line, script, _ = strings.Cut(script, "\n")
			sedEffect(c, command, strings.TrimSpace(line))
		default:
			if !strings.ContainsRune("0123456789,~+$!{};= \t\nIMdDgGhHlnNpPqQxzF"+someName, rune(command)) {
				c.caution("has a script that is not understood")
			}
		}
	}
}

func sedEffect(c *call, command byte, arg string) {
	switch {
	case command == 'e' && arg == "":
		c.danger(hiddenCode)
	case command == 'e':
		c.caution(runsCode)
		c.w.script(arg)
	case command == 'w' || command == 'W':
		c.writes(arg)
		fallthrough
	default:
		c.w.file(arg)
	}
}

// skipDelimited returns what follows the next delimiter. In a regular
// expression, one between brackets does not count.
func skipDelimited(s string, end byte, regex bool) string {
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == end:
			return s[i+1:]
		case s[i] == '\\':
			i++
		case s[i] == '[' && regex && i+2 < len(s):
			i += max(0, strings.IndexByte(s[i+2:min(len(s), i+256)], ']')+1)
		}
	}
	return ""
}

var (
	callsSystem = regexp.MustCompile(`\bsystem[\s\\]*\(`)
	intoShell   = regexp.MustCompile(`\|\s*"(/bin/)?(ba|z)?sh\b`)
	toStderr    = regexp.MustCompile(`>\s*"/dev/stderr"\s*([;}])`)
	awkLoads    = regexp.MustCompile(`@(load|include|\w+\s*\()`)
)

func awk(c *call) {
	p := leadingOptions(c.args, "-F -v -f -e -i -l -E --file --source --include --assign --field-separator")
	code, files := strings.Join(p.values("-e --source"), "\n"), p.operands
	if code == "" && !p.has("-f -E --file") {
		code, files = p.first(), from(files, 1)
	}
	c.files = slices.Concat(files, p.values("-f -E --file"))
	pipes := awkPrintsTo(c, code, '|') || strings.Contains(code, "getline") && strings.Contains(code, "|")
	runs := pipes || strings.Contains(code, "system") && callsSystem.MatchString(code)
	if runs {
		commandsIn(c, code)
		c.dangerIf(pipes && intoShell.MatchString(code) || strings.Contains(code, "system($"), hiddenCode)
	}
	writes := awkPrintsTo(c, toStderr.ReplaceAllString(code, "$1"), '>')
	if writes || strings.Contains(code, "getline") {
		pathsIn(c, code)
	}
	unseen := !p.only("-F -v -e --source --assign --field-separator --csv --posix") ||
		strings.Contains(code, anything) || awkLoads.MatchString(code)
	c.safeUnless(runs || writes || unseen, "has a program that can write files or run commands")
}

// awkPrintsTo reports whether a print statement has the redirect op. Outside
// print, or inside parentheses, the same characters are operators.
func awkPrintsTo(c *call, code string, op byte) bool {
	for {
		_, rest, ok := strings.Cut(code, "print")
		if !ok {
			return false
		}
		code = rest
		parens, slash := 0, false
	statement:
		for ; rest != "" && c.w.spend(1); rest = rest[1:] {
			switch ch := rest[0]; {
			case ch == '"' && !slash:
				after := skipDelimited(rest[1:], '"', false)
				c.w.spend(len(rest) - len(after))
				rest = rest[len(rest)-len(after)-1:]
			case ch == '/':
				slash = true // perhaps a pattern, which can hold any character
			case ch == '(':
				parens++
			case ch == ')':
				parens--
			case ch == op && (parens <= 0 || slash):
				return true
			case (ch == ';' || ch == '}') && !slash:
				break statement
			}
		}
	}
}
