package session

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
)

// AnswerOf returns the schema of T, for [Request.Answer]. [Result.Answer] then
// unmarshals into a T. If T has no JSON form, the request is refused.
func AnswerOf[T any]() json.RawMessage {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		return json.RawMessage(err.Error())
	}
	data, _ := json.Marshal(schema) // derived, so it encodes
	return data
}

func resolveSchema(raw json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		return nil, fmt.Errorf("%.200q: %w", raw, err)
	}
	return schema.Resolve(nil)
}

var fenced = regexp.MustCompile("(?s)^```\\w*\\s*(.*?)\\s*```$")

// structured returns the JSON of an answer that fits the schema.
func structured(text string, schema json.RawMessage) (json.RawMessage, error) {
	resolved, err := resolveSchema(schema)
	if err != nil {
		return nil, err
	}
	raw := []byte(fenced.ReplaceAllString(strings.TrimSpace(text), "$1"))
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw) // it has just parsed
	return compact.Bytes(), resolved.Validate(value)
}

var controlToken = regexp.MustCompile(`<[|｜][^>]{0,40}[|｜]>|</?s>|<(unk|pad|eos)>|\[/?INST\]|</?(think|tool_call|tool_response)>`)

// garbled reports whether text says nothing: it is empty, or only punctuation,
// control tokens, broken characters or one thing over and over.
func garbled(text string) bool {
	text = strings.TrimSpace(controlToken.ReplaceAllString(text, ""))
	if !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }) {
		return true
	}
	if 4*(strings.Count(text, "\uFFFD")+strings.Count(text, "\u2400")) > utf8.RuneCountInString(text) {
		return true
	}
	if len(text) < 400 {
		return false
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression) // a valid level
	_, _ = w.Write([]byte(text[:min(len(text), 8<<10)]))
	_ = w.Close()
	return packed.Len() < 30+min(len(text), 8<<10)/100
}
