package chat

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

// An encoder writes the requests of one client.
type encoder struct {
	deepSeek bool
	// nullContent is for services that refuse an empty text beside calls.
	// DeepSeek and some local chat templates refuse null instead.
	nullContent bool
	// extraFields is Config.ExtraBody, with a comma before each field.
	extraFields string
}

// ownFields are those of a request that the client writes.
var ownFields = []string{
	"model", "messages", "tools", "stream", "stream_options",
	"max_tokens", "max_completion_tokens", "temperature", "top_p", "reasoning_effort",
}

func extraFields(body json.RawMessage) (string, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return "", nil
	}
	if !wire.IsObject(string(body)) {
		return "", wire.Errorf(provider.BadRequest, "ExtraBody must be a JSON object")
	}
	var text string
	for name, value := range gjson.ParseBytes(body).ForEach {
		if slices.Contains(ownFields, name.Str) {
			return "", wire.Errorf(provider.BadRequest, "ExtraBody cannot set %s, which the client writes; use the Config's own field if it has one", name.Raw)
		}
		text += "," + name.Raw + ":" + value.Raw
	}
	return text, nil
}

func (e encoder) encode(b *wire.Body, req *wire.Request) error {
	b.Str(`{"stream":true,"model":`, req.Model)
	if !req.Quirks.NoStreamOptions {
		b.Raw(`,"stream_options":{"include_usage":true}`)
	}
	e.params(b, req)
	b.Raw(e.extraFields)
	if len(req.Tools) > 0 {
		b.Raw(`,"tools":[`)
		for _, t := range req.Tools {
			b.Str(`{"type":"function","function":{"name":`, t.Name)
			b.Str(`,"description":`, t.Description)
			b.Raw(`,"parameters":` + string(t.Schema) + "}},")
		}
		b.EndList("")
	}
	if req.Forced {
		requireCall(b, req.Tools)
	}
	history := historyWriter{Body: b, encoder: e, quirks: req.Quirks}
	history.write(req.System, req.Messages)
	b.Raw("}")
	return nil
}

// requireCall holds the reply to a schema of the calls. Setting tool_choice would
// not do: Ollama ignores it, and llama-server allows any amount of prose before
// the call while it forbids the model to stop, so a small one never ends.
func requireCall(b *wire.Body, tools []provider.Tool) {
	b.Raw(`,"response_format":{"type":"json_schema","json_schema":{"name":"call","schema":{"anyOf":[`)
	for _, t := range tools {
		b.Str(`{"type":"object","required":["name","arguments"],"properties":{"name":{"const":`, t.Name)
		b.Raw(`},"arguments":` + string(t.Schema) + "}},")
	}
	b.EndList("")
	b.Raw("}}}")
}

func (e encoder) params(b *wire.Body, req *wire.Request) {
	p := req.Params
	if p.MaxOutputTokens > 0 {
		name := "max_tokens"
		if req.Quirks.MaxCompletionTokens {
			name = "max_completion_tokens"
		}
		b.Raw(`,"` + name + `":` + strconv.Itoa(p.MaxOutputTokens))
	}
	b.Number(`,"temperature":`, p.Temperature)
	b.Number(`,"top_p":`, p.TopP)
	switch {
	case e.deepSeek && p.Effort == "none":
		b.Raw(`,"thinking":{"type":"disabled"}`)
	case p.Effort != "":
		b.Str(`,"reasoning_effort":`, p.Effort)
	}
}
