package pattern

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A finder looks for one word by its two rarest bytes.
type finder struct {
	word []byte
	// mask has the case bit of each byte that may be in either case.
	mask          []byte
	first, second int
	// next caches where each case of the first byte is, and at the last hit.
	next [2]int
	at   int
}

func newFinder(w Word) finder {
	f := finder{word: []byte(w.Text), mask: make([]byte, len(w.Text))}
	share := func(i int) float64 { return shareOf(f.word[i], w.Fold) }
	for i, b := range f.word {
		if w.Fold && 'a' <= b && b <= 'z' {
			f.mask[i] = 0x20
		}
		if share(i) < share(f.first) {
			f.first = i
		}
	}
	for i := range f.word {
		if f.second == f.first || i != f.first && f.word[i] != f.word[f.first] && share(i) < share(f.second) {
			f.second = i
		}
	}
	return f
}

func (f *finder) reset() { f.next, f.at = [2]int{-1, -1}, -1 }

func (f *finder) isAt(text []byte, start int) bool {
	if start < 0 || start+len(f.word) > len(text) || text[start+f.second]|f.mask[f.second] != f.word[f.second] {
		return false
	}
	for i, b := range f.word {
		if text[start+i]|f.mask[i] != b {
			return false
		}
	}
	return true
}

// find returns the word's first place at or after from, or len(text). Between
// resets, from must not go back.
func (f *finder) find(text []byte, from int) int {
	if f.at < from {
		f.at = f.skip(text, from)
	}
	return f.at
}

// skip jumps from one rare byte to the next, for as long as they are rare.
func (f *finder) skip(text []byte, from int) int {
	rare, mask := f.word[f.first], f.mask[f.first]
	for i, misses := from+f.first, 0; i < len(text); misses++ {
		if misses > 8+(i-from)/64 {
			stop := min(len(text), i+(16<<10))
			if at := f.sweep(text, i-f.first, stop); at >= 0 {
				return at
			}
			return f.skip(text, stop)
		}
		hit := len(text)
		for variant := 0; variant == 0 || variant == 1 && mask != 0; variant++ {
			if f.next[variant] < i {
				if f.next[variant] = i + bytes.IndexByte(text[i:], rare^mask*byte(variant)); f.next[variant] < i {
					f.next[variant] = len(text)
				}
			}
			hit = min(hit, f.next[variant])
		}
		if f.isAt(text, hit-f.first) {
			return hit - f.first
		}
		i = hit + 1
	}
	return len(text)
}

// sweep tests eight places at a time for both bytes. It returns the first place
// of the word before stop, or -1.
func (f *finder) sweep(text []byte, i, stop int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	wantA, maskA := ones*uint64(f.word[f.first]), ones*uint64(f.mask[f.first])
	wantB, maskB := ones*uint64(f.word[f.second]), ones*uint64(f.mask[f.second])
	if n := min(stop, len(text)-len(f.word)+1) - i; n >= 8 {
		a, b := text[i+f.first:][:n], text[i+f.second:][:n]
		for ; len(a) >= 8 && len(b) >= 8; a, b, i = a[8:], b[8:], i+8 {
			differs := (binary.LittleEndian.Uint64(a) | maskA ^ wantA) | (binary.LittleEndian.Uint64(b) | maskB ^ wantB)
			for zeros := (differs - ones) &^ differs & highs; zeros != 0; zeros &= zeros - 1 {
				if at := i + bits.TrailingZeros64(zeros)/8; f.isAt(text, at) {
					return at
				}
			}
		}
	}
	for ; i < stop; i++ {
		if f.isAt(text, i) {
			return i
		}
	}
	return -1
}

// HasOddFold reports whether text has one of the two characters that fold to an
// ASCII letter. A [Word] with Fold says nothing about such text.
func HasOddFold(text []byte) bool {
	return bytes.Contains(text, []byte("\u017f")) || bytes.Contains(text, []byte("\u212a"))
}
