// Package lines finds and shows lines of a text of any size in constant memory.
package lines

import (
	"bytes"
	"context"
	"io"
	"sync"
)

const chunkSize = 64 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Text reads a text through one cached chunk. After a failure every method
// behaves as if the text had ended, and Err reports why.
type Text struct {
	// Start and End are the offsets of the text, without a byte-order mark.
	Start, End int64

	eol   byte
	ctx   context.Context
	src   io.ReaderAt
	buf   *[chunkSize]byte
	chunk []byte
	at    int64
	err   error
}

// Open returns the text in the first size bytes of src. Close it after use.
func Open(ctx context.Context, src io.ReaderAt, size int64) *Text {
	t := &Text{End: size, eol: '\n', ctx: ctx, src: src, buf: chunks.Get().(*[chunkSize]byte)}
	if bytes.HasPrefix(t.From(0), []byte("\xef\xbb\xbf")) {
		t.Start = 3
	}
	if t.onlyCR() {
		t.eol = '\r'
	}
	return t
}

// onlyCR reports whether the text has CRs and no LF. Most are settled by their
// first line.
func (t *Text) onlyCR() bool {
	if head := t.From(0); !crLines(head) || bytes.IndexByte(head, 0) >= 0 {
		return false
	}
	for off := int64(0); off < countUpTo; {
		data := t.From(off)
		if len(data) == 0 {
			break
		}
		if off += int64(len(data)); bytes.IndexByte(data, '\n') >= 0 {
			return false
		}
	}
	return true
}

// Close releases the buffer.
func (t *Text) Close() { chunks.Put(t.buf) }

// Err returns the first failure.
func (t *Text) Err() error { return t.err }

// From returns some bytes from off on, valid until the next call. It returns
// none only at the end.
func (t *Text) From(off int64) []byte {
	if off >= t.End || t.err != nil {
		return nil
	}
	if off < t.at || off >= t.at+int64(len(t.chunk)) {
		t.load(off)
	}
	return t.chunk[off-t.at:]
}

func (t *Text) load(off int64) {
	t.at, t.chunk = off, nil
	if t.err = t.ctx.Err(); t.err != nil {
		return
	}
	n, err := t.src.ReadAt(t.buf[:min(chunkSize, t.End-off)], off)
	if t.chunk = t.buf[:n]; err == io.EOF {
		t.End = off + int64(n) // the file has shrunk
	} else {
		t.err = err
	}
}

// Skip passes up to n lines from off, and returns where it got to and how many
// lines that was. A last line needs no line end.
func (t *Text) Skip(off int64, n int) (end int64, skipped int) {
	open := false
	for skipped < n {
		data := t.From(off)
		if len(data) == 0 {
			if open {
				skipped++
			}
			break
		}
		// Counting is far faster than finding each line end, so it goes as near as it can.
		if data = data[:min(len(data), 16*min(n-skipped, chunkSize)+256)]; n-skipped > 16 {
			if count := bytes.Count(data, []byte{t.eol}); count < n-skipped {
				off, skipped, open = off+int64(len(data)), skipped+count, data[len(data)-1] != t.eol
				continue
			}
		}
		for skipped < n && len(data) > 0 {
			i := bytes.IndexByte(data, t.eol)
			if open = i < 0; open {
				i = len(data) - 1
			} else {
				skipped++
			}
			off, data = off+int64(i+1), data[i+1:]
		}
	}
	return off, skipped
}

// Previous returns the start of the line that ends at end, not before floor.
func (t *Text) Previous(end, floor int64) int64 {
	for end--; end > floor; { // the line's own end does not count
		if end <= t.at || end > t.at+int64(len(t.chunk)) {
			if t.load(max(floor, end-chunkSize)); end > t.at+int64(len(t.chunk)) {
				return floor
			}
		}
		from := max(floor, t.at)
		if i := bytes.LastIndexByte(t.chunk[from-t.at:end-t.at], t.eol); i >= 0 {
			return from + int64(i) + 1
		}
		end = from
	}
	return floor
}

// Append adds the bytes from off up to end to out.
func (t *Text) Append(out []byte, off, end int64) []byte {
	for off < end {
		data := t.From(off)
		if len(data) == 0 {
			break
		}
		data = data[:min(int64(len(data)), end-off)]
		out, off = append(out, data...), off+int64(len(data))
	}
	return out
}
