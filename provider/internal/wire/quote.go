package wire

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// AppendString appends s to b as a JSON string, with U+FFFD for each byte that
// is not UTF-8. Every step sends the whole history again, so this takes eight
// bytes at a time where encoding/json takes one.
func AppendString(b []byte, s string) []byte {
	const (
		ones = 0x0101010101010101
		tops = 0x8080808080808080
		hex  = "0123456789abcdef"
	)
	b = append(slices.Grow(b, len(s)+2), '"')
	for len(s) > 0 {
		if len(s) >= 8 {
			w := binary.LittleEndian.Uint64([]byte(s[:8]))
			b = binary.LittleEndian.AppendUint64(b, w)
			// The lowest bit of stop is in the first byte that is not plain ASCII.
			stop := (w | (w - ones*' ') | (w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones)) & tops
			if stop == 0 {
				s = s[8:]
				continue
			}
			plain := bits.TrailingZeros64(stop) / 8
			b, s = b[:len(b)-8+plain], s[plain:]
		}
		size := 1
		switch c := s[0]; {
		case c == '\n':
			b = append(b, '\\', 'n')
		case c == '\t':
			b = append(b, '\\', 't')
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ':
			b = append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		case c < utf8.RuneSelf:
			b = append(b, c)
		default:
			var r rune
			r, size = utf8.DecodeRuneInString(s)
			b = utf8.AppendRune(b, r)
		}
		s = s[size:]
	}
	return append(b, '"')
}
