package pattern

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"
)

// maxStates bounds a dfa's memory. When it is full, it starts afresh.
const maxStates = 1024

// A state's number is its offset in the table. The first three are not states.
const (
	unknown = iota << 8 // the transition has not been worked out
	matched
	dead // no match can follow on this line
	start
)

// A dfa tells whether a line matches, at one table look-up for each byte, which
// is some 30 times faster than package regexp. It is built from regexp's own
// program, state by state, as the text calls for them.
type dfa struct {
	prog     *syntax.Prog
	anchored bool
	// bounds cut the non-ASCII characters into classes that behave alike.
	bounds []rune

	table  []uint32
	states []state
	byKey  map[string]uint32
	wide   map[[2]uint32]uint32 // by state and class

	visited []bool
}

// A state is the threads that wait for a character, and the kind of the last.
type state struct {
	threads []uint32
	last    rune
	atEnd   int8 // 1 if it matches at the end of the line, -1 if not, 0 if unknown
}

func newDFA(prog *syntax.Prog) *dfa {
	d := &dfa{prog: prog, visited: make([]bool, len(prog.Inst)), anchored: prog.StartCond()&(syntax.EmptyBeginText|syntax.EmptyBeginLine) != 0}
	for _, inst := range prog.Inst {
		if len(inst.Rune) == 1 {
			for r := unicode.SimpleFold(inst.Rune[0]); ; r = unicode.SimpleFold(r) {
				if d.bounds = append(d.bounds, r, r+1); r == inst.Rune[0] {
					break
				}
			}
		}
		for i := 0; i+1 < len(inst.Rune); i += 2 {
			d.bounds = append(d.bounds, inst.Rune[i], inst.Rune[i+1]+1)
		}
	}
	slices.Sort(d.bounds)
	d.bounds = slices.Compact(d.bounds)
	d.clear()
	return d
}

func (d *dfa) clear() {
	d.table, d.states = append(d.table[:0], make([]uint32, start)...), append(d.states[:0], state{}, state{}, state{})
	d.byKey, d.wide = map[string]uint32{}, map[[2]uint32]uint32{}
	d.intern(state{last: -1})
}

func (d *dfa) intern(s state) uint32 {
	key := binary.AppendVarint(nil, int64(s.last))
	for _, pc := range s.threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, ok := d.byKey[string(key)]
	if !ok {
		id = uint32(len(d.table))
		d.byKey[string(key)], d.states, d.table = id, append(d.states, s), append(d.table, make([]uint32, 256)...)
	}
	return id
}

// match reports whether a line, without its line end, has a match.
func (d *dfa) match(line []byte) bool {
	at, table := uint32(start), d.table
	for i := 0; i < len(line); i++ {
		next := table[at+uint32(line[i])]
		if next < start {
			if next == unknown {
				r, size := utf8.DecodeRune(line[i:])
				next, i = d.transition(at, r), i+size-1
				table = d.table
			}
			if next < start {
				return next == matched
			}
		}
		at = next
	}
	s := &d.states[at>>8]
	if s.atEnd == 0 {
		if _, found := d.advance(*s, -1); found {
			s.atEnd = 1
		} else {
			s.atEnd = -1
		}
	}
	return s.atEnd > 0
}

func (d *dfa) transition(from uint32, r rune) uint32 {
	class := 0
	if r >= utf8.RuneSelf {
		class, _ = slices.BinarySearch(d.bounds, r+1)
		if next, ok := d.wide[[2]uint32{from, uint32(class)}]; ok {
			return next
		}
	}
	s, found := d.advance(d.states[from>>8], r)
	var next uint32
	switch {
	case found:
		next = matched
	case d.anchored && len(s.threads) == 0:
		next = dead
	case len(d.states) >= maxStates || len(d.wide) >= 64*maxStates:
		d.clear()
		return d.intern(s)
	default:
		next = d.intern(s)
	}
	if r >= utf8.RuneSelf {
		d.wide[[2]uint32{from, uint32(class)}] = next
	} else {
		d.table[from+uint32(r)] = next
	}
	return next
}

// advance runs each thread, and a new one, over r, which is -1 at the end. It
// reports whether a match ends before r.
func (d *dfa) advance(s state, r rune) (next state, found bool) {
	if next.last = ' '; syntax.IsWordChar(r) {
		next.last = 'a'
	}
	context := syntax.EmptyOpContext(s.last, r)
	clear(d.visited)
	for stack := append(slices.Clone(s.threads), uint32(d.prog.Start)); len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; d.visited[pc] {
			continue
		}
		d.visited[pc] = true
		switch inst := &d.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return state{}, true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstFail:
		default:
			if r >= 0 && inst.MatchRune(r) {
				next.threads = append(next.threads, inst.Out)
			}
		}
	}
	sort.Slice(next.threads, func(a, b int) bool { return next.threads[a] < next.threads[b] })
	next.threads = slices.Compact(next.threads)
	return next, false
}
