package chat

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

// Servers read reasoning back from the field that they wrote it in, so stored
// reasoning is that field's name, a colon and the text.
const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
)

const unseenImage = "[An image is left out here, because this model cannot see images.]"

// A requestBody is the JSON of a request, written into one buffer.
type requestBody struct {
	json               []byte
	images, imageBytes int

	deepSeek, blind bool
}

func (b *requestBody) raw(text string) { b.json = append(b.json, text...) }

// str writes prefix as it is, then value as a JSON string.
func (b *requestBody) str(prefix, value string) {
	b.json = wire.AppendString(append(b.json, prefix...), value)
}

// endList closes a list of one or more items, each followed by a comma.
func (b *requestBody) endList() { b.json[len(b.json)-1] = ']' }

func (c *Client) encode(req *provider.Request, srv *server) (*requestBody, error) {
	history, err := wire.Normalize(req.Messages, c.info)
	if err != nil {
		return nil, err
	}
	b := &requestBody{json: c.buffer(sizeHint(req)), deepSeek: c.deepSeek, blind: srv.blind || c.blind.Load()}
	b.str(`{"stream":true,"stream_options":{"include_usage":true},"model":`, srv.model)
	if limit := tighter(req.MaxTokens, c.cfg.MaxTokens); limit > 0 {
		b.raw(`,"max_tokens":` + strconv.Itoa(limit))
	}
	if effort := c.cfg.ReasoningEffort; c.deepSeek && effort == "none" {
		b.raw(`,"thinking":{"type":"disabled"}`)
	} else if effort != "" {
		b.str(`,"reasoning_effort":`, effort)
	}
	if err := b.tools(req.Tools); err != nil {
		return nil, err
	}
	b.messages(req.System, history)
	b.raw("}")
	return b, nil
}

// buffer reuses an earlier request's memory: a history is sent whole each step.
func (c *Client) buffer(size int) []byte {
	if old, ok := c.buffers.Get().(*[]byte); ok && cap(*old) >= size {
		return (*old)[:0]
	}
	return make([]byte, 0, size+size/4)
}

// sizeHint leaves room for escapes, so that the buffer seldom grows.
func sizeHint(req *provider.Request) int {
	text, rest := len(req.System), 512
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
	return text + text/6 + rest
}

func (b *requestBody) tools(tools []provider.Tool) error {
	if len(tools) == 0 {
		return nil
	}
	b.raw(`,"tools":[`)
	for _, t := range tools {
		schema := string(t.Schema)
		if schema == "" {
			schema = `{"type":"object","properties":{}}`
		}
		if !wire.IsObject(schema) {
			return wire.Errorf(provider.BadRequest, "the schema of the tool %q is not a JSON object", t.Name)
		}
		b.str(`{"type":"function","function":{"name":`, t.Name)
		b.str(`,"description":`, t.Description)
		b.raw(`,"parameters":`)
		b.raw(schema)
		b.raw("}},")
	}
	b.endList()
	return nil
}

func (b *requestBody) messages(system string, history []provider.Message) {
	b.raw(`,"messages":[`)
	if system != "" {
		b.str(`{"role":"system","content":`, system)
		b.raw("},")
	}
	// A tool message holds only text, so its images wait for a user message.
	var pictured []*provider.Message
	for i := range history {
		switch m := &history[i]; m.Role {
		case provider.RoleUser:
			b.user(append(pictured, m))
			pictured = nil
		case provider.RoleAssistant:
			b.user(pictured)
			pictured = nil
			b.assistant(m)
		case provider.RoleTool:
			b.result(m)
			if len(m.Images) > 0 && !b.blind {
				pictured = append(pictured, &provider.Message{Text: "From the tool call " + m.CallID + ":", Images: m.Images})
			}
		}
	}
	b.user(pictured)
	b.endList()
}

// user writes the parts, if there are any, as one user message.
func (b *requestBody) user(parts []*provider.Message) {
	if len(parts) == 0 {
		return
	}
	if len(parts) == 1 && (b.blind || len(parts[0].Images) == 0) {
		b.str(`{"role":"user","content":`, b.text(parts[0]))
		b.raw("},")
		return
	}
	b.raw(`{"role":"user","content":[`)
	for _, m := range parts {
		if m.Text != "" {
			b.str(`{"type":"text","text":`, m.Text)
			b.raw("},")
		}
		for _, image := range m.Images {
			start := len(b.json)
			b.str(`{"type":"image_url","image_url":{"url":`, "data:"+image.MediaType+";base64,")
			b.json = base64.StdEncoding.AppendEncode(b.json[:len(b.json)-1], image.Data) // inside the quotes
			b.raw(`"}},`)
			b.images++
			b.imageBytes += len(b.json) - start
		}
	}
	b.endList()
	b.raw("},")
}

// text returns the text of m, with a note for images that the model cannot see.
func (b *requestBody) text(m *provider.Message) string {
	if b.blind && len(m.Images) > 0 {
		return strings.TrimPrefix(m.Text+"\n"+unseenImage, "\n")
	}
	return m.Text
}

func (b *requestBody) assistant(m *provider.Message) {
	b.str(`{"role":"assistant","content":`, m.Text)
	var field, reasoning string
	if m.Reasoning != nil {
		field, reasoning, _ = strings.Cut(m.Reasoning.Data, ":")
	}
	switch {
	case field == fieldReasoningContent || b.deepSeek && field == fieldReasoning:
		b.str(`,"reasoning_content":`, reasoning)
	case field == fieldReasoning:
		b.str(`,"reasoning":`, reasoning)
	case b.deepSeek: // it refuses a turn without any
		b.raw(`,"reasoning_content":" "`)
	}
	if len(m.Calls) > 0 {
		b.raw(`,"tool_calls":[`)
		for _, call := range m.Calls {
			b.str(`{"type":"function","id":`, call.ID)
			b.str(`,"function":{"name":`, call.Name)
			b.str(`,"arguments":`, call.Args)
			b.raw("}},")
		}
		b.endList()
	}
	b.raw("},")
}

func (b *requestBody) result(m *provider.Message) {
	text := b.text(m)
	// This API has no flag for a failure, so plain text has to say it.
	if m.IsError && !strings.HasPrefix(text, "{") && !strings.EqualFold(text[:min(len(text), 5)], "error") {
		text = "Error: " + text
	}
	b.str(`{"role":"tool","tool_call_id":`, m.CallID)
	b.str(`,"content":`, text)
	b.raw("},")
}
