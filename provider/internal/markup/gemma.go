package markup

import (
	"errors"
	"strings"
)

const gemmaQuote = `<|"|>`

// gemmaWord is a key, a number, or true, false or null.
var gemmaWord = lazy(`^[\pL\pN_$.+-]+`)

// gemma reads call:N{K:V}, which is JSON with bare keys and its own quotes.
func (r *reader) gemma() error {
	r.take("call:")
	name := r.match(toolName)
	if name == nil {
		return errNoName
	}
	var args strings.Builder
	for depth := 0; depth > 0 || args.Len() == 0; {
		if r.take(gemmaQuote) {
			value, after, ok := strings.Cut(r.rest(), gemmaQuote)
			if r.at = len(r.text) - len(after); !ok {
				return errors.New("a string is not closed")
			}
			args.WriteString(Quote(value))
			continue
		}
		if word := r.match(gemmaWord); word != nil {
			if r.take(":") {
				word[0] = Quote(word[0]) + ":"
			}
			args.WriteString(word[0] + " ")
			continue
		}
		if r.space(); r.at == len(r.text) || strings.IndexByte("{}[],:", r.text[r.at]) < 0 {
			return errors.New("the arguments are malformed or not closed")
		}
		switch r.text[r.at] {
		case '{':
			depth++
		case '}':
			depth--
		}
		args.WriteByte(r.text[r.at])
		r.at++
	}
	return r.assembled(name[1], args.String())
}
