package chat

import (
	"context"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

const raiseOllamaContext = "start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more, or set num_ctx in the model's Modelfile"

func (p *prober) ollama(ctx context.Context) bool {
	running := p.page(ctx, "/api/ps").Get("models")
	if !running.Exists() {
		return false
	}
	name := p.model.Model
	naming := append(wire.AppendString([]byte(`{"stream":false,"model":`), name), '}')
	loaded := find(running.Array(), "name", name, name+":latest")
	if !loaded.Exists() {
		// A request with no prompt only loads the model.
		if _, err := p.fetch(ctx, "/api/generate", naming); err != nil {
			p.model.Unsure = true
		}
		loaded = find(p.page(ctx, "/api/ps").Get("models").Array(), "name", name, name+":latest")
	}
	shown, _ := p.fetch(ctx, "/api/show", naming) // without it, the defaults stand

	size := wire.Count(loaded.Get("context_length"))
	abilities := shown.Get("capabilities")
	p.model.ContextTokens = size
	p.model.RaiseContext = raiseOllamaContext
	p.model.Parameters = shown.Get(`model_info.general\.parameter_count`).Int()
	p.model.Forcible = true
	p.model.Defaults = ollamaSampling(shown)
	p.model.Blind = abilities.Exists() && !strings.Contains(abilities.Raw, `"vision"`)
	p.model.Admit = func(req *wire.Request) error { return refuseOverflow(req, size) }
	return true
}

// ollamaSampling returns the settings that the model has in Ollama's own API.
// The compatible one replaces both with 1 unless the request sets them.
func ollamaSampling(shown gjson.Result) provider.Params {
	params := provider.Params{Temperature: new(0.8), TopP: new(0.9)}
	for line := range strings.Lines(shown.Get("parameters").Str) {
		name, text, _ := strings.Cut(line, " ")
		value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		switch {
		case err != nil:
		case name == "temperature":
			params.Temperature = &value
		case name == "top_p":
			params.TopP = &value
		}
	}
	return params
}

// refuseOverflow refuses a request that Ollama would answer after dropping its
// oldest messages, the task among them.
func refuseOverflow(req *wire.Request, contextTokens int) error {
	tokens := estimateTokens(req.System)
	for _, t := range req.Tools {
		tokens += estimateTokens(t.Name) + estimateTokens(t.Description) + estimateTokens(string(t.Schema))
	}
	const framing = 8 // tokens that a template puts around a message or a call
	for _, m := range req.Messages {
		tokens += framing + estimateTokens(m.Text)
		for _, call := range m.Calls {
			tokens += framing + estimateTokens(call.Name) + estimateTokens(call.Args)
		}
	}
	if contextTokens == 0 || tokens <= contextTokens {
		return nil
	}
	err := wire.Errorf(provider.ContextOverflow,
		"about %d tokens do not fit a context of %d, and Ollama would drop the oldest messages; %s", tokens, contextTokens, raiseOllamaContext)
	err.ContextTokens = contextTokens
	return err
}

// estimateTokens errs on the high side. Source code runs at a little over three
// bytes a token and prose at four, but many models spend a token on each digit.
func estimateTokens(text string) int {
	digits := 0
	for i := range len(text) {
		if '0' <= text[i] && text[i] <= '9' {
			digits++
		}
	}
	return digits + (len(text)-digits)/3
}
