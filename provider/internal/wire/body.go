package wire

import (
	"encoding/base64"
	"strconv"
	"strings"
)

const (
	// longText is the length from which a Body remembers where it wrote a text.
	longText = 128
	// spareBytes is the most room that a Body takes for the requests to come.
	spareBytes = 256 << 10
)

// A Body is the JSON of a request, written into one buffer.
//
// A session's next request mostly has the same texts in the same places. So a
// Body that is used again steps over those that its buffer still holds, and a
// step does not pay for escaping the whole history.
type Body struct {
	json []byte
	// spans are the long texts in json, in order. Those from next on are the
	// last request's, and are whole if this one has not written past their start.
	spans []span
	next  int
}

// A span is where a text stands in a buffer, as a JSON string.
type span struct {
	text       string
	start, end int
	// capacity is the buffer's, which tells it from a larger one that has replaced it.
	capacity int
}

// reset empties b, with room for req and its escapes, so that it seldom grows.
func (b *Body) reset(req *Request) {
	text := len(req.System)
	rest := 512
	for _, t := range req.Tools {
		rest += 128 + len(t.Description) + len(t.Schema)
	}
	for i := range req.Messages {
		m := &req.Messages[i]
		text += 64 + len(m.Text)
		if m.Reasoning != nil {
			text += len(m.Reasoning.Data)
		}
		for _, call := range m.Calls {
			text += 96 + len(call.Args)
		}
		for _, image := range m.Images {
			rest += 256 + base64.StdEncoding.EncodedLen(len(image.Data))
		}
	}
	if size := text + text/6 + rest; size > cap(b.json) {
		b.json = make([]byte, 0, size+min(size, spareBytes))
	}
	b.json = b.json[:0]
	clear(b.spans[b.next:])
	b.spans = b.spans[:b.next]
	b.next = 0
}

// Bytes returns what has been written.
func (b *Body) Bytes() []byte { return b.json }

// Raw writes text as it is.
func (b *Body) Raw(text string) { b.json = append(b.json, text...) }

// Str writes prefix as it is, then value as a JSON string.
func (b *Body) Str(prefix, value string) {
	b.Raw(prefix)
	if len(value) < longText {
		b.json = AppendString(b.json, value)
		return
	}
	if b.next == len(b.spans) {
		b.spans = append(b.spans, span{})
	}
	s := &b.spans[b.next]
	b.next++
	start := len(b.json)
	if s.start == start && s.capacity == cap(b.json) && s.text == value {
		b.json = b.json[:s.end]
		return
	}
	b.json = AppendString(b.json, value)
	*s = span{text: value, start: start, end: len(b.json), capacity: cap(b.json)}
}

// Number writes prefix and value, if there is a value.
func (b *Body) Number(prefix string, value *float64) {
	if value != nil {
		b.json = strconv.AppendFloat(append(b.json, prefix...), *value, 'f', -1, 64)
	}
}

// Base64 is Str for a value that ends in encoded data.
func (b *Body) Base64(prefix, value string, data []byte) {
	b.json = AppendString(append(b.json, prefix...), value)
	b.json = append(base64.StdEncoding.AppendEncode(b.json[:len(b.json)-1], data), '"')
}

// EndList closes a list of one or more objects, each followed by a comma,
// after adding the fields in extra to the last.
func (b *Body) EndList(extra string) {
	b.json = b.json[:len(b.json)-len("},")]
	b.Raw(extra + "}]")
}

// CallName returns a name that services accept in a history, where a call may
// have whatever name another model made up.
func CallName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if name == "" {
		return "_"
	}
	return name[:min(len(name), 64)]
}
