package pattern

import "encoding/binary"

// batchSize is how many matches are held at once as package regexp returns them.
// Up to this many, it does not have to grow its list.
const batchSize = 10

// Matches are the matches in one text, at a few bytes each. As slices they would
// take more memory than a file that has one on every line.
type Matches struct {
	// Count is how many there are.
	Count int
	// packed has the offsets of each in turn, as varints of the distance from the
	// offset before. width is how many offsets one has, and last the newest.
	packed      []byte
	width, last int
}

func (m *Matches) add(match []int, base int) {
	m.Count++
	m.width = len(match)
	for _, offset := range match {
		if offset >= 0 {
			offset += base
		}
		m.packed = binary.AppendVarint(m.packed, int64(offset-m.last))
		m.last = offset
	}
}

// All yields each match as [Pattern.FindAll] has it. The slice is reused.
func (m *Matches) All(yield func(match []int) bool) {
	match := make([]int, m.width)
	offset := 0
	for rest := m.packed; len(rest) > 0; {
		for i := range match {
			distance, size := binary.Varint(rest)
			rest = rest[size:]
			offset += int(distance)
			match[i] = offset
		}
		if !yield(match) {
			return
		}
	}
}

// Matches returns what [Pattern.FindAll] would.
func (p *Pattern) Matches(text []byte, limit int) (*Matches, error) {
	m := &Matches{}
	if p.linear != nil && p.addInBatches(m, text, limit) {
		return m, nil
	}
	all, err := p.FindAll(text, limit)
	for _, match := range all[min(m.Count, len(all)):] {
		m.add(match, 0)
	}
	return m, err
}

// addInBatches reports whether it got to the end, or to the limit.
//
// Package regexp cannot start in the middle of a text, so each batch searches the
// text from the start of the last match on. Only at that first place is the
// context wrong, for ^ or \b. If the same match is found there even so, then all
// that follow it are right.
func (p *Pattern) addInBatches(m *Matches, text []byte, limit int) bool {
	base, lastLength := 0, 0
	for {
		batch := p.linear.FindAllSubmatchIndex(text[base:], batchSize)
		fresh := batch
		if m.Count > 0 {
			foundAgain := len(batch) > 0 && batch[0][0] == 0 && batch[0][1] == lastLength
			if !foundAgain {
				return false
			}
			fresh = batch[1:]
		}
		for _, match := range fresh[:min(len(fresh), limit-m.Count)] {
			m.add(match, base)
		}
		if len(batch) < batchSize || m.Count == limit {
			return true
		}
		last := batch[len(batch)-1]
		base += last[0]
		lastLength = last[1] - last[0]
	}
}
