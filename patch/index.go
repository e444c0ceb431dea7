package patch

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// A finder looks up runs of lines. It indexes the file once per level that is
// needed, so that many hunks cost little more than one.
type finder struct {
	table
	hunks   []hunk
	indexes [levels]*index
}

type index struct {
	seed   maphash.Seed
	prefix []uint64           // rolling hash of the lines before each line
	firsts map[uint64][]int32 // where the first line of any hunk or anchor stands
	runs   map[shape]map[uint64][]int32
}

// A shape groups the runs that have one first line and one length.
type shape struct {
	first uint64
	lines int
}

const hashBase = 0x9e3779b97f4a7c15

func (f *finder) index(l level) *index {
	if f.indexes[l] != nil {
		return f.indexes[l]
	}
	x := &index{maphash.MakeSeed(), make([]uint64, f.len()+1), map[uint64][]int32{}, map[shape]map[uint64][]int32{}}
	for _, h := range f.hunks {
		for _, line := range slices.Concat(h.anchors, h.old[:min(1, len(h.old))]) {
			x.firsts[maphash.Bytes(x.seed, l.key(line))] = nil
		}
	}
	for n := range f.len() {
		sum := maphash.Bytes(x.seed, l.key(f.line(n)))
		x.prefix[n+1] = x.prefix[n]*hashBase + sum
		if list, ok := x.firsts[sum]; ok {
			x.firsts[sum] = append(list, int32(n))
		}
	}
	f.indexes[l] = x
	return x
}

// starts returns, in order, the lines at which a run with the hash of run begins.
func (x *index) starts(l level, run [][]byte) []int32 {
	sum, power := uint64(0), uint64(1)
	for _, line := range run {
		sum, power = sum*hashBase+maphash.Bytes(x.seed, l.key(line)), power*hashBase
	}
	s := shape{maphash.Bytes(x.seed, l.key(run[0])), len(run)}
	if len(run) == 1 {
		return x.firsts[s.first]
	}
	if x.runs[s] == nil {
		bySum := map[uint64][]int32{}
		for _, n := range x.firsts[s.first] {
			if end := int(n) + len(run); end < len(x.prefix) {
				h := x.prefix[end] - x.prefix[n]*power
				bySum[h] = append(bySum[h], n)
			}
		}
		x.runs[s] = bySum
	}
	return x.runs[s][sum]
}

// matches reports whether run stands at line at.
func (f *finder) matches(l level, run [][]byte, at int) bool {
	if at < 0 || at > f.len()-len(run) {
		return false
	}
	for i, line := range run {
		if !bytes.Equal(l.key(line), l.key(f.line(at+i))) {
			return false
		}
	}
	return true
}

// next returns the first line, from line from on, at which run stands, or -1.
func (f *finder) next(l level, run [][]byte, from int) int {
	starts := f.index(l).starts(l, run)
	i, _ := slices.BinarySearch(starts, int32(from))
	for _, at := range starts[i:] {
		if f.matches(l, run, int(at)) {
			return int(at)
		}
	}
	return -1
}

// previous returns the last line before line until that equals line, or -1.
func (f *finder) previous(l level, line []byte, until int) int {
	run := [][]byte{line}
	starts := f.index(l).starts(l, run)
	if i, _ := slices.BinarySearch(starts, int32(until)); i > 0 && f.matches(l, run, int(starts[i-1])) {
		return int(starts[i-1])
	}
	return -1
}
