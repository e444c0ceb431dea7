package wire

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// Both limits are far above what any model's output limit allows.
const (
	maxReplyBytes = 64 << 20
	maxParts      = 4096
)

// usageWait is how long a whole message waits for its token counts.
const usageWait = 2 * time.Second

// A Reply is a message that is still arriving.
type Reply struct {
	Usage     provider.Usage
	Truncated bool
	// Stop is the service's reason for ending, once it has given one.
	Stop string
	// Whole is set by a dialect whose message ends before its stream does. From
	// then on, a cut or a stall can cost only the token counts.
	Whole bool
	// Memo, if set, is stored as the message's reasoning in place of a layout.
	Memo string

	drafts  []*Draft
	indexed map[int64]*Draft
	size    int // grows with every step forward

	onText, onReasoning func(string)
	streamed            bool // one of the two has been called
	// textIsCall is set if the text has been held to the JSON form of a call.
	textIsCall bool
}

func newReply(req *Request) *Reply {
	r := &Reply{indexed: map[int64]*Draft{}, onText: req.OnText, onReasoning: req.OnReasoning}
	if req.Forced {
		r.textIsCall = true
		r.onText = nil
	}
	return r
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
	switch d.Kind {
	case Text:
		r.show(r.onText, text)
	case Thought:
		r.show(r.onReasoning, text)
	}
}

// Think shows thinking that is kept elsewhere, or not at all.
func (r *Reply) Think(text string) {
	r.Grow(len(text))
	r.show(r.onReasoning, text)
}

func (r *Reply) show(receive func(string), text string) {
	if receive != nil && text != "" {
		r.streamed = true
		receive(text)
	}
}

// Grow counts n bytes as progress, and against the limit on a reply's size.
func (r *Reply) Grow(n int) { r.size += n }

// Count reads a number of tokens.
func Count(value gjson.Result) int { return int(min(max(value.Int(), 0), 1<<29)) }

// read applies the events of a stream until the reply is finished.
func (r *Reply) read(stream *Stream, decode Decoder) error {
	for {
		event, err := nextEvent(stream)
		if err != nil && r.Whole {
			stream.Drain()
			return nil
		}
		if err != nil {
			return err
		}
		if isFailure(event) {
			return Categorize(0, nil, []byte(event.Raw))
		}

		before := r.size
		done, err := decode(r, event)
		switch {
		case err != nil:
			return err
		case r.size > maxReplyBytes || len(r.drafts) > maxParts:
			return Errorf(provider.Unavailable, "the reply ran past %d MiB or %d parts; set an output limit", maxReplyBytes>>20, maxParts)
		case done:
			stream.Drain()
			return nil
		case r.size > before:
			stream.Progress()
		}
		if r.Whole {
			stream.Hurry(usageWait)
		}
	}
}

// nextEvent returns a failure for the end of the stream too.
func nextEvent(stream *Stream) (gjson.Result, error) {
	data, err := stream.Next()
	switch {
	case errors.Is(err, io.EOF) || string(data) == "[DONE]":
		return gjson.Result{}, Errorf(provider.Unavailable, "the stream ended before the reply was finished")
	case err != nil:
		return gjson.Result{}, err
	case !json.Valid(data):
		return gjson.Result{}, Errorf(provider.Unavailable, "an event of the stream is cut or malformed")
	}
	event := gjson.Parse(strings.ToValidUTF8(string(data), "\ufffd"))
	if event.IsArray() { // how Gemini wraps an error
		return event.Get("0"), nil
	}
	return event, nil
}

func isFailure(event gjson.Result) bool {
	return event.Get("type").Str == "error" || event.Get("object").Str == "error" || event.Get("error").String() != ""
}

// response turns a finished reply into a message.
func (r *Reply) response(origin provider.Info, names aliases) (*provider.Response, error) {
	parts, err := r.finishedParts()
	if err != nil {
		return nil, err
	}
	res := &provider.Response{Truncated: r.Truncated, Usage: r.Usage}
	m := &res.Message
	m.Role = provider.RoleAssistant
	m.Calls = callsOf(parts, names)
	if r.Stop == "tool_use" && len(m.Calls) == 0 {
		return nil, Errorf(provider.Unavailable, "the reply announced tool calls but holds none")
	}

	// With no calls the text is taken as the answer, which commentary is not.
	answered := slices.ContainsFunc(parts, func(p Part) bool { return p.Text != "" && p.Phase != commentary })
	var text strings.Builder
	for i, p := range parts {
		if p.Phase == commentary && answered && len(m.Calls) == 0 {
			parts[i].Aside = p.Text
			continue
		}
		text.WriteString(p.Text)
		parts[i].Size = len(p.Text)
	}
	m.Text = text.String()
	res.Interim = m.Text != "" && !answered && len(m.Calls) == 0

	data := r.Memo
	labelled := slices.ContainsFunc(parts, func(p Part) bool { return p.Kind == Thought || p.Phase != "" })
	if labelled {
		stored, err := json.Marshal(layout{Version: layoutVersion, Parts: parts})
		if err != nil {
			return nil, err
		}
		data = string(stored)
	}
	if data != "" && (m.Text != "" || len(m.Calls) > 0) {
		m.Reasoning = &provider.Reasoning{Origin: origin, Data: data}
	}
	return res, nil
}

// finishedParts returns the drafts that belong in the message.
func (r *Reply) finishedParts() ([]Part, error) {
	var parts []Part
	for _, d := range r.drafts {
		nameless := d.Kind == Call && d.Call.Name == ""
		switch {
		case !r.Truncated && nameless:
			return nil, Errorf(provider.Unavailable, "the reply has a tool call with no name")
		case !r.Truncated && !r.Whole && !d.Done:
			return nil, Errorf(provider.Unavailable, "the reply ended with one of its parts unfinished")
		case d.Kind == Text && r.textIsCall && isCall(d.Body.String()):
			call := gjson.Parse(d.Body.String())
			d.Kind = Call
			d.Call = provider.Call{Name: call.Get("name").Str, Args: call.Get("arguments").Raw}
		case d.Kind == Text:
			d.Text = d.Body.String()
		case d.Kind == Call && !nameless:
			d.Call.Args = d.Body.String()
		case d.Kind != Thought || d.Raw == nil:
			continue
		}
		parts = append(parts, d.Part)
	}
	return parts, nil
}

// isCall reports whether text is the whole JSON of a call. One that the output
// limit has cut is not.
func isCall(text string) bool { return gjson.Valid(text) && gjson.Get(text, "name").Str != "" }

// callsOf returns the calls among parts, each with arguments and an id of its own.
func callsOf(parts []Part, names aliases) []provider.Call {
	var calls []provider.Call
	taken := map[string]bool{"": true}
	for _, p := range parts {
		if p.Kind != Call {
			continue
		}
		call := p.Call
		if strings.TrimSpace(call.Args) == "" {
			call.Args = "{}"
		}
		call.Args = names.reveal(call)
		if taken[call.ID] {
			call.ID = "call_" + rand.Text()
		}
		taken[call.ID] = true
		calls = append(calls, call)
	}
	return calls
}
