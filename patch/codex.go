package patch

import "strings"

func codexHeader(line string) (op Op, name string, ok bool) {
	for op, prefix := range [...]string{Add: "*** Add File:", Delete: "*** Delete File:", Update: "*** Update File:"} {
		if name, ok := strings.CutPrefix(line, prefix); ok {
			return Op(op), strings.TrimSpace(name), true
		}
	}
	return 0, "", false
}

// codex reads from a Begin Patch line to the end of the text.
func (p *parser) codex() error {
	last := len(p.lines) - 1
	for last > p.at && strings.TrimSpace(p.lines[last]) != endPatch {
		last--
	}
	if last == p.at {
		return fail(ErrSyntax, "the patch has no %q line, so it may be cut short. Send it whole", endPatch)
	}
	open := false
	for p.more() {
		line := strings.TrimSpace(p.line())
		op, name, isHeader := codexHeader(line)
		switch {
		case line == beginPatch && !open && p.at < last, line == endPatch && open:
			open = !open
		case !open && (isHeader || line == endPatch || strings.HasPrefix(line, "@@") || p.startsFile() || changeDir.MatchString(line)):
			return p.stray("nothing of a patch may follow " + endPatch)
		case !open, line == "", strings.HasPrefix(line, "*** Environment ID:"):
		case isHeader:
			p.at++
			s := Section{Op: op, Path: name}
			if err := p.codexBody(&s, last); err != nil {
				return err
			}
			p.sections = append(p.sections, s)
			continue
		default:
			return p.stray(`expected "*** Add File: path", "*** Update File: path", "*** Delete File: path" or "*** End Patch"`)
		}
		p.at++
	}
	return nil
}

// codexBody reads what follows a section's header, at most up to line last.
func (p *parser) codexBody(s *Section, last int) error {
	if s.Op == Delete {
		return nil
	}
	var h hunk
	blanks := 0 // empty lines count only if more of the hunk follows
	flush := func() {
		if len(h.lines) > 0 {
			s.hunks, h = append(s.hunks, h), hunk{}
		}
	}
	for ; p.at < last; p.at++ {
		line := p.line()
		marker := strings.TrimRight(line, " \t")
		if s.Op == Add {
			marker = strings.TrimSpace(line)
		}
		if _, _, ok := codexHeader(marker); ok || marker == endPatch {
			break
		}
		to, moves := strings.CutPrefix(marker, "*** Move to:")
		switch {
		case line == "", s.Op == Add && marker == "":
			blanks++
			continue
		case line[0] == '\\' && strings.HasPrefix(line, `\ No newline`):
			h.unend()
		case marker == "*** End of File":
			for ; blanks > 0 && len(h.old) > 0; blanks-- {
				h.add(' ', lf)
			}
			h.atEOF = len(h.lines) > 0
			flush()
		case s.Op == Add && line[0] != '+':
			return p.stray("each line of an added file starts with +")
		case moves && s.To == "" && len(s.hunks)+len(h.lines) == 0:
			if s.To = strings.TrimSpace(to); s.To == "" {
				return p.fail("Move to needs a path")
			}
		case strings.HasPrefix(line, "@@"):
			flush()
			h.header(line)
		case strings.IndexByte(" -+", line[0]) >= 0:
			for ; blanks > 0; blanks-- {
				if s.Op == Add {
					h.add('+', lf)
				} else {
					h.add(' ', lf)
				}
			}
			h.add(line[0], line[1:]+lf)
		default:
			return p.stray(wantHunkLine)
		}
		blanks = 0
	}
	flush()
	if s.Op == Update && len(s.hunks) == 0 && s.To == "" {
		return p.fail("the update of %s has no hunk; add lines that start with a space, - or +", s.Path)
	}
	return nil
}
