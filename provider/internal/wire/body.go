package wire

import (
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// A Body is the JSON of a request, written into one buffer.
type Body struct{ json []byte }

// Raw writes text as it is.
func (b *Body) Raw(text string) { b.json = append(b.json, text...) }

// Str writes prefix as it is, then value as a JSON string.
func (b *Body) Str(prefix, value string) { b.json = AppendString(append(b.json, prefix...), value) }

// Base64 is Str for a value that ends in encoded data.
func (b *Body) Base64(prefix, value string, data []byte) {
	b.Str(prefix, value)
	b.json = append(base64.StdEncoding.AppendEncode(b.json[:len(b.json)-1], data), '"')
}

// EndList closes a list of one or more objects, each followed by a comma,
// after adding the fields in extra to the last.
func (b *Body) EndList(extra string) {
	b.json = b.json[:len(b.json)-len("},")]
	b.Raw(extra + "}]")
}

// Schema returns the schema of t in a form that the hosted services take: an
// object with properties and no combinator at the root. The dispatcher checks
// arguments against the whole schema.
func Schema(t provider.Tool) (string, error) {
	if len(t.Schema) > 0 && !IsObject(string(t.Schema)) {
		return "", Errorf(provider.BadRequest, "the schema of the tool %q is not a JSON object", t.Name)
	}
	root, fields := gjson.ParseBytes(t.Schema), []string{`"type":"object"`}
	for key, value := range root.ForEach {
		switch key.Str {
		case "type", "oneOf", "anyOf", "allOf":
		default:
			fields = append(fields, key.Raw+":"+value.Raw)
		}
	}
	if !root.Get("properties").Exists() {
		fields = append(fields, `"properties":{}`)
	}
	return strings.ToValidUTF8("{"+strings.Join(fields, ",")+"}", "\ufffd"), nil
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
