package wire

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// Both limits are far above what any model's output limit allows.
const (
	maxReplyBytes = 64 << 20
	maxParts      = 4096
)

// A Reply is a message that is still arriving.
type Reply struct {
	Usage     provider.Usage
	Truncated bool
	// Stop is the service's reason for ending, once it has given one.
	Stop string

	drafts  []*Draft
	indexed map[int64]*Draft
	size    int // grows with every step forward
	onText  func(string)
}

// A Draft is a Part that is still arriving. One with no Kind is left out.
type Draft struct {
	Part
	Done bool
	// Body is the text, the arguments or the thinking so far.
	Body, Signature strings.Builder
}

// At returns the draft with the service's index, adding it if it is new.
func (r *Reply) At(index int64) *Draft {
	d := r.indexed[index]
	if d == nil {
		d = &Draft{}
		r.indexed[index], r.drafts = d, append(r.drafts, d)
		r.size++
	}
	return d
}

// Write adds text to the body of d.
func (r *Reply) Write(d *Draft, text string) {
	d.Body.WriteString(text)
	r.Grow(len(text))
	if d.Kind == Text && text != "" && r.onText != nil {
		r.onText(text)
	}
}

// Grow counts n bytes as progress, and against the limit on a reply's size.
func (r *Reply) Grow(n int) { r.size += n }

// Count reads a number of tokens.
func Count(value gjson.Result) int { return int(min(max(value.Int(), 0), 1<<29)) }

func (s *Service) read(stream *Stream, onText func(string)) (*provider.Response, error) {
	r := &Reply{indexed: map[int64]*Draft{}, onText: onText}
	for {
		data, err := stream.Next()
		switch {
		case errors.Is(err, io.EOF) || string(data) == "[DONE]":
			return nil, Errorf(provider.Unavailable, "the stream ended before the reply was finished")
		case err != nil:
			return nil, err
		case !json.Valid(data):
			return nil, Errorf(provider.Unavailable, "an event of the stream is cut or malformed")
		}
		event, before := gjson.Parse(strings.ToValidUTF8(string(data), "\ufffd")), r.size
		if event.Get("type").Str == "error" || event.Get("error").Type != gjson.Null {
			return nil, Categorize(0, nil, data)
		}
		switch done, err := s.dialect.Decode(r, event); {
		case err != nil:
			return nil, err
		case r.size > maxReplyBytes || len(r.drafts) > maxParts:
			return nil, Errorf(provider.Unavailable, "the reply ran past %d MiB or %d parts; set an output limit", maxReplyBytes>>20, maxParts)
		case done:
			stream.Drain()
			return r.response(s.Info())
		case r.size > before:
			stream.Progress()
		}
	}
}

func (r *Reply) response(origin provider.Info) (*provider.Response, error) {
	m := provider.Message{Role: provider.RoleAssistant}
	var text strings.Builder
	stored, labelled, taken := layout{Version: layoutVersion}, false, map[string]bool{"": true}
	for _, d := range r.drafts {
		switch {
		case !r.Truncated && (!d.Done || d.Kind == Call && d.Call.Name == ""):
			return nil, Errorf(provider.Unavailable, "the reply ended with one of its parts unfinished")
		case d.Kind == Text:
			text.WriteString(d.Body.String())
			d.Size = d.Body.Len()
		case d.Kind == Call && d.Call.Name != "":
			call := d.Call
			if call.Args = d.Body.String(); strings.TrimSpace(call.Args) == "" {
				call.Args = "{}"
			}
			if taken[call.ID] {
				call.ID = "call_" + rand.Text()
			}
			taken[call.ID] = true
			m.Calls = append(m.Calls, call)
		case d.Kind != Thought || d.Raw == nil:
			continue
		}
		labelled = labelled || d.Kind == Thought || d.Phase != ""
		stored.Parts = append(stored.Parts, d.Part)
	}
	if r.Stop == "tool_use" && len(m.Calls) == 0 {
		return nil, Errorf(provider.Unavailable, "the reply announced tool calls but holds none")
	}
	if m.Text = text.String(); labelled && (m.Text != "" || len(m.Calls) > 0) {
		data, err := json.Marshal(stored)
		if err != nil {
			return nil, err
		}
		m.Reasoning = &provider.Reasoning{Origin: origin, Data: string(data)}
	}
	return &provider.Response{Message: m, Truncated: r.Truncated, Usage: r.Usage}, nil
}
