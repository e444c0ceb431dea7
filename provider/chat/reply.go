package chat

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

// Both limits are far above what any model's output limit allows.
const (
	maxReplyBytes = 16 << 20
	maxCalls      = 1024
)

// usageWait is how long a finished message waits for its token counts.
const usageWait = 2 * time.Second

// A chunk is one event, or the whole answer of a server that does not stream.
type chunk struct {
	Choices []struct {
		Delta        *delta `json:"delta"`
		Message      *delta `json:"message"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		CacheHit   int `json:"prompt_cache_hit_tokens"`
		Details    struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
	Error  lenient `json:"error"`
	Object string  `json:"object"`
}

type delta struct {
	Content          string     `json:"content"`
	ReasoningContent string     `json:"reasoning_content"`
	Reasoning        string     `json:"reasoning"`
	ToolCalls        []fragment `json:"tool_calls"`
}

type fragment struct {
	Index    *int    `json:"index"`
	ID       lenient `json:"id"`
	Function struct {
		Name      string  `json:"name"`
		Arguments lenient `json:"arguments"`
	} `json:"function"`
}

// lenient is a string, or the JSON text of any other value but null.
type lenient string

func (l *lenient) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(l))
	}
	*l = lenient(data)
	return nil
}

// A reply is a message that is still arriving.
type reply struct {
	text, reasoning strings.Builder
	reasoningField  string
	calls           []*partialCall
	finish          string
	usage           provider.Usage
	size            int // bytes kept so far
}

type partialCall struct {
	index    int
	id, name string
	args     strings.Builder
}

// readReply reads a stream to its end. Once the finish reason has come the
// message is whole, and a cut or a stall can cost only its token counts.
func readReply(stream *wire.Stream, origin provider.Info, onText func(string)) (*provider.Response, error) {
	var r reply
	for {
		data, err := stream.Next()
		if errors.Is(err, io.EOF) || string(data) == "[DONE]" {
			stream.Drain()
			return r.response(origin)
		}
		var c chunk
		if err == nil {
			if bad := json.Unmarshal(data, &c); bad != nil {
				err = wire.Errorf(provider.Unavailable, "an event of the stream is cut or malformed: %v", bad)
			}
		}
		switch {
		case err != nil && r.finish != "":
			return r.response(origin)
		case err != nil:
			return nil, err
		case c.Error != "" || c.Object == "error":
			return nil, wire.Categorize(0, nil, data)
		}
		before := r.size
		if err := r.add(&c, onText); err != nil {
			return nil, err
		}
		if r.size > before {
			stream.Progress()
		}
		if r.finish != "" {
			stream.Hurry(usageWait)
		}
	}
}

func (r *reply) add(c *chunk, onText func(string)) error {
	if u := c.Usage; u != nil && (u.Prompt > 0 || u.Completion > 0) {
		prompt := max(u.Prompt, 0)
		cached := min(max(u.Details.Cached, u.CacheHit, 0), prompt)
		r.usage = provider.Usage{InputTokens: prompt - cached, CacheReadTokens: cached, OutputTokens: max(u.Completion, 0)}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	r.finish = cmp.Or(r.finish, choice.FinishReason)
	d := cmp.Or(choice.Delta, choice.Message, &delta{})

	field, thought := fieldReasoningContent, d.ReasoningContent
	if thought == "" {
		field, thought = fieldReasoning, d.Reasoning
	}
	if thought != "" {
		r.reasoningField = field
	}
	r.keep(&r.reasoning, thought)
	r.keep(&r.text, d.Content)
	for _, f := range d.ToolCalls {
		if r.addFragment(f); len(r.calls) > maxCalls {
			return wire.Errorf(provider.Unavailable, "the reply has more than %d tool calls", maxCalls)
		}
	}
	if r.size > maxReplyBytes {
		return wire.Errorf(provider.Unavailable, "the reply ran past %d MiB; set an output limit", maxReplyBytes>>20)
	}
	if onText != nil && d.Content != "" {
		onText(d.Content)
	}
	return nil
}

func (r *reply) keep(b *strings.Builder, text string) {
	b.WriteString(text)
	r.size += len(text)
}

func (r *reply) addFragment(f fragment) {
	id, name, args := string(f.ID), f.Function.Name, string(f.Function.Arguments)
	if id == "" && name == "" && args == "" {
		return
	}
	var call *partialCall
	for _, c := range slices.Backward(r.calls) {
		if (f.Index == nil || *f.Index == c.index) && (id == "" || c.id == "" || id == c.id) {
			call = c
			break
		}
	}
	if call == nil || call.endsBefore(name, args) {
		call = &partialCall{}
		if f.Index != nil {
			call.index = *f.Index
		}
		r.calls = append(r.calls, call)
	}
	r.size -= len(call.id) + len(call.name)
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, name)
	r.size += len(call.id) + len(call.name)
	r.keep(&call.args, args)
}

// endsBefore tells two calls apart when neither index nor id does: the fragment
// names another tool, or names one and opens an object after a whole one.
func (c *partialCall) endsBefore(name, args string) bool {
	if name == "" || c.name == "" {
		return false
	}
	return name != c.name || strings.HasPrefix(args, "{") && wire.IsObject(c.args.String())
}

func (r *reply) response(origin provider.Info) (*provider.Response, error) {
	switch r.finish {
	case "stop", "tool_calls", "length":
	case "":
		return nil, wire.Errorf(provider.Unavailable, "the stream ended before the reply was finished")
	case "content_filter":
		return nil, wire.Errorf(provider.ContentFilter, "the service's content filter stopped the reply")
	default:
		return nil, wire.Errorf(provider.Unavailable, "the service gave up on the reply: %s", r.finish)
	}
	res := &provider.Response{Truncated: r.finish == "length", Usage: r.usage}
	m := &res.Message
	m.Role, m.Text = provider.RoleAssistant, r.text.String()
	if r.reasoning.Len() > 0 {
		m.Reasoning = &provider.Reasoning{Origin: origin, Data: r.reasoningField + ":" + r.reasoning.String()}
	}
	taken := map[string]bool{"": true}
	for _, c := range r.calls {
		if c.name == "" && res.Truncated {
			continue
		}
		if c.name == "" {
			return nil, wire.Errorf(provider.Unavailable, "the reply has a tool call with no name")
		}
		call := provider.Call{ID: c.id, Name: c.name, Args: c.args.String()}
		if taken[call.ID] {
			call.ID = "call_" + rand.Text()
		}
		taken[call.ID] = true
		if strings.TrimSpace(call.Args) == "" {
			call.Args = "{}"
		}
		m.Calls = append(m.Calls, call)
	}
	if r.finish == "tool_calls" && len(m.Calls) == 0 {
		return nil, wire.Errorf(provider.Unavailable, "the reply announced tool calls but holds none")
	}
	return res, nil
}
