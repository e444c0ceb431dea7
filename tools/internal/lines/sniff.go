package lines

import "bytes"

// SniffSize is how much of a file [IsBinary] looks at.
const SniffSize = 8000

// IsUTF16 reports whether data starts with a UTF-16 byte-order mark.
//
//go:noinline
func IsUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}

// IsBinary judges a file by its start, as git does: text has no NUL there.
func IsBinary(data []byte) bool {
	return !IsUTF16(data) && bytes.IndexByte(data[:min(len(data), SniffSize)], 0) >= 0
}

// crLines reports whether text has CRs and no LF, so that they end its lines.
func crLines(text []byte) bool {
	return bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0
}

// FromCR changes, in place, a whole text whose lines end in lone CRs to LF.
func FromCR(text []byte) {
	if !crLines(text) {
		return
	}
	for i, c := range text {
		if c == '\r' {
			text[i] = '\n'
		}
	}
}
