package gitguard

import (
	"slices"
	"strings"
)

// A Setting is one entry of a git configuration file.
type Setting struct {
	// Section and Name are in lower case.
	Section, Subsection, Name, Value string

	// header is the text of its section's header, and start and end bound its own.
	header     string
	start, end int
}

// Key returns the setting's name as git config takes it.
//
//go:noinline
func (s *Setting) Key() string {
	if s.Subsection == "" {
		return s.Section + "." + s.Name
	}
	return s.Section + "." + s.Subsection + "." + s.Name
}

// id tells a setting from those with another key or value.
//
//go:noinline
func (s *Setting) id() string { return s.Key() + "\n" + s.Value }

// Parse reads a configuration file by the rules of git-config(1). ok is false
// if git would refuse the file; settings are then those before the fault.
func Parse(text string) (settings []Setting, ok bool) {
	p := &parser{text: text}
	if strings.HasPrefix(text, "\uFEFF") {
		p.at = len("\uFEFF")
	}
	var section Setting
	for p.at < len(text) {
		start := p.at
		c := p.next()
		switch {
		case isSpace(c) || c == '\n':
		case c == '#' || c == ';':
			p.skipLine()
		case c == '[':
			section, ok = p.section()
			if !ok {
				return settings, false
			}
			section.header = text[start:p.at]
		case isLetter(c):
			s := section
			p.at = start
			s.Name, s.Value, ok = p.entry()
			if !ok {
				return settings, false
			}
			s.start = start
			s.end = p.at
			settings = append(settings, s)
		default:
			return settings, false
		}
	}
	return settings, true
}

type parser struct {
	text string
	at   int
}

// next returns the next byte, with "\r\n" and the end of the text as '\n'.
func (p *parser) next() byte {
	if p.at == len(p.text) {
		return '\n'
	}
	if strings.HasPrefix(p.text[p.at:], "\r\n") {
		p.at++
	}
	p.at++
	return p.text[p.at-1]
}

func (p *parser) nextAfterSpace() byte {
	c := p.next()
	for isSpace(c) {
		c = p.next()
	}
	return c
}

func (p *parser) skipLine() {
	for p.next() != '\n' {
	}
}

// word reads a name, which may also have the bytes of more, in lower case.
func (p *parser) word(more string) string {
	start := p.at
	for p.at < len(p.text) {
		c := p.text[p.at]
		if !isLetter(c) && strings.IndexByte("0123456789-", c) < 0 && strings.IndexByte(more, c) < 0 {
			break
		}
		p.at++
	}
	return strings.ToLower(p.text[start:p.at])
}

// section reads a header after its bracket: [a], [a.b] or [a "b"].
func (p *parser) section() (s Setting, ok bool) {
	s.Section, s.Subsection, _ = strings.Cut(p.word("."), ".")
	c := p.nextAfterSpace()
	if c != '"' {
		return s, c == ']'
	}
	var name []byte
	for c = p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		if c == '\n' {
			return s, false
		}
		name = append(name, c)
	}
	if s.Subsection != "" {
		s.Subsection += "."
	}
	s.Subsection += string(name)
	// Git would end the key at a NUL, and so read another setting than this does.
	return s, p.next() == ']' && !slices.Contains(name, 0)
}

// entry reads "name", or "name = value", to the end of its last line.
func (p *parser) entry() (name, value string, ok bool) {
	name = p.word("")
	if c := p.nextAfterSpace(); c != '=' {
		return name, "true", c == '\n'
	}
	var text []byte
	// kept is the length of text without the unquoted spaces at its end.
	kept := 0
	quoted := false
	for {
		c := p.next()
		switch {
		case c == '\n':
			return name, string(text[:kept]), !quoted
		case (c == '#' || c == ';') && !quoted:
			p.skipLine()
			return name, string(text[:kept]), true
		case isSpace(c) && !quoted:
			if len(text) > 0 {
				text = append(text, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			text = append(text, c)
		default:
			escaped := strings.IndexByte("\nntb\\\"", p.next())
			if escaped < 0 {
				return name, "", false
			}
			text = append(text, []string{"", "\n", "\t", "\b", `\`, `"`}[escaped]...)
		}
		kept = len(text)
	}
}

func isSpace(c byte) bool  { return c == ' ' || c == '\t' || c == '\r' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

var (
	// programSections have little but settings that name a program, bring in
	// more settings, or lift one of git's own protections.
	programSections = strings.Fields(`
		alias include includeif filter credential pager difftool mergetool browser man guitool
		hook protocol safe sendemail imap instaweb tar uploadpack web`)
	// programEndings end the names of such settings in other sections, those of
	// git's extensions too.
	programEndings = strings.Fields(`
		cmd command program helper editor pager path hook driver textconv external askpass fsmonitor
		difffilter uploadpack receivepack templatedir tool vcs browser viewer transferagent
		clean smudge process worktree proxy insteadof extraheader`)
)

// RunsProgram reports whether the setting can make git run something.
// Those that make it write files elsewhere, or send its logins elsewhere, count too.
func (s *Setting) RunsProgram() bool {
	if slices.Contains(programSections, s.Section) || strings.HasPrefix(s.Value, "!") {
		return true
	}
	// A URL such as ext::sh names a helper program.
	helper, _, found := strings.Cut(s.Value+" "+s.Subsection, "::")
	hasURL := s.Section == "remote" || s.Section == "url" || s.Section == "submodule"
	if found && hasURL && !strings.Contains(helper, "[") {
		return true
	}
	switchedOff := s.Value == "false" && s.Name == "fsmonitor"
	return !switchedOff && slices.ContainsFunc(programEndings, func(end string) bool { return strings.HasSuffix(s.Name, end) })
}

// Without returns text without some of its settings, which Parse returned.
func Without(text string, settings []Setting) string {
	var kept strings.Builder
	from := 0
	for _, s := range settings {
		before := strings.TrimRight(text[from:s.start], " \t")
		kept.WriteString(before)
		if before != "" && !strings.HasSuffix(before, "\n") { // it shared a line with a header
			kept.WriteByte('\n')
		}
		from = s.end
	}
	return kept.String() + text[from:]
}
