package patch

import (
	"io/fs"
	"strconv"
	"strings"
)

const (
	devNull   = "/dev/null"
	gitHeader = "diff --git "
)

func (p *parser) startsFile() bool {
	return strings.HasPrefix(p.line(), gitHeader) || p.startsNames()
}

func (p *parser) startsNames() bool {
	return strings.HasPrefix(p.line(), "--- ") && strings.HasPrefix(p.peek(1), "+++ ")
}

// unsupported refuses a line that stands for a change which text cannot carry.
func (p *parser) unsupported() error {
	switch line := p.line(); {
	case line == "GIT binary patch", strings.HasPrefix(line, "Binary files ") && strings.HasSuffix(line, " differ"):
		return p.fail("binary diffs cannot be applied; leave that file out of the patch")
	case strings.HasPrefix(line, "diff --cc "), strings.HasPrefix(line, "diff --combined "):
		return p.fail("the combined diff of a merge cannot be applied; diff against one parent")
	case strings.HasPrefix(line, "Submodule ") && strings.Contains(line, "..") && strings.HasSuffix(line, ":"):
		return p.fail(noSubmodules)
	}
	return nil
}

const noSubmodules = "submodule diffs cannot be applied; leave that entry out of the patch and update it with git"

// unified reads from a file header to the end of the text.
func (p *parser) unified() error {
	// Until a fence or a new message, what looks like a hunk line is a lost one.
	prose := false
	for p.more() {
		line := p.line()
		if err := p.unsupported(); err != nil {
			return err
		}
		switch {
		case p.startsFile():
			if err := p.file(); err != nil {
				return err
			}
			prose = false
			continue
		case line == "-- ", strings.HasPrefix(line, "```"), strings.HasPrefix(line, "From "), strings.HasPrefix(line, "commit "):
			prose = true
		case line == beginPatch:
			return p.stray("send either a unified diff or a Codex patch, not both")
		case strings.HasPrefix(line, "@@"), !prose && (strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-")):
			return p.stray("a line above broke off the hunk: " + wantHunkLine)
		}
		p.at++
	}
	return nil
}

// file reads the headers and hunks of one file.
func (p *parser) file() error {
	s := Section{Op: Update, unified: true}
	if names, ok := strings.CutPrefix(p.line(), gitHeader); ok {
		s.Parallel, s.Path = true, gitName(names)
		if err := p.gitHeaders(&s); err != nil {
			return err
		}
	}
	var oldStamp, newStamp string

	if p.startsNames() {
		var from, to string
		from, oldStamp = fileName(p.line()[4:])
		to, newStamp = fileName(p.peek(1)[4:])
		p.at += 2
		if from == devNull {
			s.Op = Add
		} else if to == devNull {
			s.Op = Delete
		}
		if s.Path == "" {
			s.Path = commonName(from, to)
		}
	}
	for p.skipBlanks(); strings.HasPrefix(p.line(), "@@"); p.skipBlanks() {
		if h := p.hunk(s.Parallel); len(h.lines) > 0 {
			s.hunks = append(s.hunks, h)
		}
	}
	if err := p.unsupported(); err != nil {
		return err
	}
	old, kept := 0, 0
	for _, h := range s.hunks {
		old += len(h.old)
		for _, line := range h.lines {
			if line.op != '-' {
				kept++
			}
		}
	}
	switch {
	case s.Op == Add && old > 0:
		return p.fail("%s is a new file, so each of its lines must start with +", s.Path)
	case s.Op == Delete && kept > 0:
		return p.fail("%s is deleted, so each of its lines must start with -", s.Path)
	case s.Op == Update && len(s.hunks) == 0 && s.To == "" && s.Mode == 0:
		return p.fail("the diff of %s has no hunk; start one with an @@ line", s.Path)
	case old == 0 && isEpoch(oldStamp):
		s.Op = Add
	case kept == 0 && isEpoch(newStamp):
		s.Op = Delete
	}
	p.sections = append(p.sections, s)
	return nil
}

// isEpoch recognises the time that diff -N gives an absent file.
func isEpoch(stamp string) bool {
	return strings.HasPrefix(stamp, "1970-01-01 ") || strings.HasPrefix(stamp, "1969-12-31 ")
}

func (p *parser) skipBlanks() {
	for p.more() && p.line() == "" {
		p.at++
	}
}

// gitHeaders reads the lines that follow "diff --git".
func (p *parser) gitHeaders(s *Section) error {
	for p.at++; p.more(); p.at++ {
		line, value := p.line(), ""
		is := func(prefix string) (ok bool) {
			value, ok = strings.CutPrefix(line, prefix)
			return ok
		}
		mode, sets := "", false
		switch {
		case is("new file mode "):
			s.Op, mode, sets = Add, value, true
		case is("deleted file mode "):
			s.Op, mode = Delete, value
		case is("new mode "):
			mode, sets = value, true
		case is("old mode "):
			mode = value
		case is("index "):
			_, mode, _ = strings.Cut(value, " ")
		case is("rename from "), is("copy from "):
			s.Path = unquote(value)
		case is("rename to "), is("copy to "):
			s.To, s.Copy = unquote(value), line[0] == 'c'
		case is("similarity index "), is("dissimilarity index "):
		default:
			return nil
		}
		bits, err := strconv.ParseUint(strings.TrimSpace(mode), 8, 32)
		switch {
		case sets && err != nil:
			return p.stray("a mode is 100644 or 100755")
		case bits == 0o160000:
			return p.fail(noSubmodules)
		case bits == 0o120000:
			s.Mode = fs.ModeSymlink
		case sets && s.Mode != fs.ModeSymlink:
			s.Mode = gitPerm(fs.FileMode(bits))
		}
	}
	return nil
}

// hunk reads one hunk. Its counts decide where it ends if they fit the text;
// otherwise it runs as far as its lines look like a hunk's.
func (p *parser) hunk(git bool) hunk {
	var h hunk
	// A CR on the header was added in transit, and so was one on every line.
	transit := strings.HasSuffix(p.lines[p.at], crlf)
	oldCount, newCount := h.header(p.line())
	p.at++
	start := p.at
	if !h.numbered || !p.skipCounted(oldCount, newCount, git) {
		for p.at = start; p.inHunk(); {
			p.at++
		}
		for p.at > start && p.peek(-1) == "" {
			p.at--
		}
	}
	for _, line := range p.lines[start:p.at] {
		if line = strings.TrimSuffix(line, lf); transit {
			line = strings.TrimSuffix(line, "\r")
		}
		switch {
		case line == "" || line == "\r":
			h.add(' ', line+lf)
		case line[0] == '\\':
			h.unend()
		default:
			h.add(line[0], line[1:]+lf)
		}
	}
	return h
}

func isHunkLine(line string) bool {
	return line == "" || strings.IndexByte(" -+", line[0]) >= 0 || strings.HasPrefix(line, `\ `)
}

func (p *parser) startsNextFile() bool {
	return p.startsNames() && (strings.HasPrefix(p.peek(2), "@@") || p.peek(1) == "+++ "+devNull)
}

// inHunk reports whether the current line continues a hunk of unknown length.
func (p *parser) inHunk() bool {
	next := p.peek(1)
	signature := p.line() == "-- " && !isHunkLine(next) && !strings.HasPrefix(next, "@@") && !strings.HasPrefix(next, gitHeader)
	return p.more() && isHunkLine(p.line()) && !signature && !p.startsNextFile()
}

// skipCounted passes over the stated lines and reports whether the hunk ends there.
func (p *parser) skipCounted(oldCount, newCount int, git bool) bool {
	for ; oldCount > 0 || newCount > 0 || strings.HasPrefix(p.line(), `\ `); p.at++ {
		line := p.line()
		if !p.more() || !isHunkLine(line) || !git && p.startsNextFile() {
			return false
		}
		switch (line + " ")[0] {
		case ' ':
			oldCount, newCount = oldCount-1, newCount-1
		case '-':
			oldCount--
		case '+':
			newCount--
		}
	}
	end := p.at
	p.skipBlanks()
	fits := oldCount == 0 && newCount == 0 && !p.inHunk()
	p.at = end
	return fits
}
