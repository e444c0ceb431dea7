package chat

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

// probeHosted returns the probe of a hosted service. Its models have a context
// of contextTokens, unless its list says otherwise.
func probeHosted(contextTokens int) func(context.Context, *wire.Service) (*wire.Model, error) {
	return func(ctx context.Context, s *wire.Service) (*wire.Model, error) {
		model, _, err := listedModel(ctx, s)
		if err == nil && model.ContextTokens == 0 {
			model.ContextTokens = contextTokens
		}
		return model, err
	}
}

// listedModel finds the model in the service's list, which it returns too.
func listedModel(ctx context.Context, s *wire.Service) (*wire.Model, []gjson.Result, error) {
	name := s.Config().Model
	page, err := s.Fetch(ctx, s.Config().URL+"/models", nil)
	if wire.Hopeless(err) || (err != nil && name == "") {
		return nil, nil, err
	}
	list := page.Get("data").Array()
	if name == "" {
		name, err = onlyModel(list)
		if err != nil {
			return nil, nil, err
		}
	}
	model := &wire.Model{Capacity: provider.Capacity{Model: name}}
	entry := find(list, "id", name)
	model.Parameters = entry.Get("meta.n_params").Int() // llama-server's
	// The names of vLLM, OpenRouter, Groq and Mistral.
	for _, field := range []string{"max_model_len", "context_length", "context_window", "max_context_length"} {
		model.ContextTokens = wire.Tighter(model.ContextTokens, wire.Count(entry.Get(field)))
	}
	if entry.Get("max_model_len").Exists() {
		model.RaiseContext = "start vLLM with a larger --max-model-len"
	}
	return model, list, nil
}

func onlyModel(models []gjson.Result) (string, error) {
	var names []string
	for _, m := range models {
		// LM Studio always lists an embedding model, and Ollama often does.
		if id := m.Get("id").String(); id != "" && !strings.Contains(strings.ToLower(id), "embed") {
			names = append(names, id)
		}
	}
	switch len(names) {
	case 0:
		return "", wire.Errorf(provider.BadRequest, "the server lists no chat model; load one, or check the URL")
	case 1:
		return names[0], nil
	}
	return "", wire.Errorf(provider.BadRequest, "the server has several models, so name one of: %s", strings.Join(names, ", "))
}

// find returns the first item whose key has one of the values.
func find(items []gjson.Result, key string, values ...string) gjson.Result {
	for _, item := range items {
		if slices.Contains(values, item.Get(key).String()) {
			return item
		}
	}
	return gjson.Result{}
}

func probeLocal(ctx context.Context, s *wire.Service) (*wire.Model, error) {
	model, list, err := listedModel(ctx, s)
	if err != nil {
		return nil, err
	}
	p := prober{service: s, model: model}
	// vLLM gives the size in its list; the others each have a page of their own.
	for _, ask := range []func(context.Context) bool{p.llamaServer, p.ollama, p.lmStudio} {
		if model.ContextTokens > 0 || ask(ctx) {
			break
		}
	}
	// llama-server shows its model list to anyone, and checks the key elsewhere.
	if p.denied != nil && find(list, "owned_by", "llamacpp").Exists() {
		return nil, p.denied
	}
	return model, nil
}

// A prober asks for pages that only one kind of server has, so most fail. Each
// of its methods for a kind fills in model, and reports whether it was that kind.
type prober struct {
	service *wire.Service
	model   *wire.Model
	denied  error // llama-server refused the key
}

func (p *prober) fetch(ctx context.Context, path string, body []byte) (gjson.Result, error) {
	root := strings.TrimSuffix(p.service.Config().URL, "/v1")
	page, err := p.service.Fetch(ctx, root+path, body)
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		switch {
		case failure.Status == http.StatusServiceUnavailable:
			p.model.Unsure = true
		case failure.Status == http.StatusUnauthorized && strings.Contains(failure.Message, "Invalid API Key"):
			p.denied = failure
		}
	}
	return page, err
}

// page is empty if the server has none at path.
func (p *prober) page(ctx context.Context, path string) gjson.Result {
	page, _ := p.fetch(ctx, path, nil)
	return page
}

func (p *prober) llamaServer(ctx context.Context) bool {
	// The query matters only to a server that routes between several models.
	props := p.page(ctx, "/props?model="+url.QueryEscape(p.model.Model))
	p.model.ContextTokens = wire.Count(props.Get("default_generation_settings.n_ctx"))
	if p.model.ContextTokens == 0 {
		return false
	}
	lacks := func(path string) bool { return props.Get(path).Type == gjson.False }
	p.model.RaiseContext = "start llama-server with a larger --ctx-size"
	p.model.Forcible = true
	p.model.Blind = lacks("modalities.vision")
	if lacks("chat_template_caps.supports_tools") && lacks("chat_template_caps.supports_tool_calls") {
		p.model.Admit = refuseTools
	}
	return true
}

// refuseTools is for a server that would leave tools out of the prompt, with no error.
func refuseTools(req *wire.Request) error {
	if len(req.Tools) == 0 {
		return nil
	}
	return wire.Errorf(provider.ToolContract,
		"the chat template of %s has no tools, so the model would never see them; use a model that calls tools, or give llama-server --chat-template-file", req.Model)
}

func (p *prober) lmStudio(ctx context.Context) bool {
	for _, m := range p.page(ctx, "/api/v1/models").Get("models").Array() {
		instance := find(m.Get("loaded_instances").Array(), "id", p.model.Model)
		if instance.Exists() {
			p.model.ContextTokens = wire.Count(instance.Get("config.context_length"))
			p.model.RaiseContext = "load the model in LM Studio with a larger context length"
			return true
		}
	}
	return false
}
