package chat

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

const (
	probeTimeout = 10 * time.Second
	// Source code runs at a little over three bytes a token, prose at four.
	bytesPerToken = 3
)

// A server is what a service has told about itself.
type server struct {
	model         string
	contextTokens int
	blind         bool // the model takes no images
	dropsTools    bool // tools would be left out of the prompt, with no error
	dropsOverflow bool // so would the oldest messages of a long history
}

// admit refuses a request that the server would answer after dropping part of it.
func (s *server) admit(req *provider.Request, body *requestBody) error {
	if s.dropsTools && len(req.Tools) > 0 {
		return wire.Errorf(provider.ToolContract,
			"the chat template of %s has no tools, so the model would never see them; use a model that calls tools, or give llama-server --chat-template-file", s.model)
	}
	if tokens := (len(body.json) - body.imageBytes) / bytesPerToken; s.dropsOverflow && s.contextTokens > 0 && tokens > s.contextTokens {
		err := wire.Errorf(provider.ContextOverflow,
			"about %d tokens do not fit a context of %d, and Ollama would drop the oldest messages; raise OLLAMA_CONTEXT_LENGTH", tokens, s.contextTokens)
		err.ContextTokens = s.contextTokens
		return err
	}
	return nil
}

// Preflight implements [provider.Preflighter]. It checks the address and the
// key, and asks a local server afresh about its model. Ollama tells a context
// size only for a loaded model, so there it loads the model.
func (c *Client) Preflight(ctx context.Context) (provider.Capacity, error) {
	srv, err := c.probe(ctx)
	if err != nil {
		return provider.Capacity{}, c.endpoint.Public(ctx, err)
	}
	return provider.Capacity{Model: srv.model, ContextTokens: tighter(srv.contextTokens, c.cfg.ContextTokens)}, nil
}

func (c *Client) probe(ctx context.Context) (*server, error) {
	p := prober{Client: c, root: strings.TrimSuffix(c.cfg.URL, "/v1")}
	list, err := p.fetch(ctx, c.cfg.URL+"/models", nil)
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		// A gateway may have no model list and still complete.
		unreachable := failure.Status == 0 && failure.Category == provider.Unavailable
		if c.cfg.Model == "" || unreachable || failure.Status == http.StatusUnauthorized {
			return nil, err
		}
	}
	if c.deepSeek {
		return c.server.Load(), ctx.Err()
	}
	models := list.Get("data").Array()
	srv := &server{model: c.cfg.Model}
	if srv.model == "" {
		if srv.model, err = onlyModel(models); err != nil {
			return nil, err
		}
	}
	// vLLM gives the size in its list; the others each have a page of their own.
	srv.contextTokens = int(find(models, "id", srv.model).Get("max_model_len").Int())
	if srv.contextTokens == 0 && !p.llamaServer(ctx, srv) && !p.ollama(ctx, srv) {
		p.lmStudio(ctx, srv)
	}
	// llama-server shows its model list to anyone, and checks the key elsewhere.
	if p.denied != nil && list.Get("data.0.owned_by").String() == "llamacpp" {
		return nil, p.denied
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if p.unsure {
		c.server.Store(nil) // ask again next time
	} else {
		c.server.Store(srv)
	}
	return srv, nil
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

// A prober asks for pages that only one kind of server has, so most fail.
type prober struct {
	*Client
	root   string
	unsure bool  // the model was not ready to be asked about
	denied error // llama-server refused the key
}

func (p *prober) fetch(ctx context.Context, address string, body []byte) (gjson.Result, error) {
	timeout := min(probeTimeout, p.cfg.IdleTimeout)
	if body != nil { // loading a model
		timeout = p.cfg.IdleTimeout
	}
	data, err := p.endpoint.Fetch(ctx, address, body, timeout)
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		switch {
		case failure.Status == http.StatusServiceUnavailable:
			p.unsure = true
		case failure.Status == http.StatusUnauthorized && strings.Contains(failure.Message, "Invalid API Key"):
			p.denied = failure
		}
	}
	return gjson.ParseBytes(data), err
}

func (p *prober) page(ctx context.Context, path string) gjson.Result {
	page, _ := p.fetch(ctx, p.root+path, nil)
	return page
}

func (p *prober) llamaServer(ctx context.Context, srv *server) bool {
	// The query matters only to a server that routes between several models.
	props := p.page(ctx, "/props?model="+url.QueryEscape(srv.model))
	denied := func(path string) bool { return props.Get(path).Type == gjson.False }
	srv.contextTokens = int(props.Get("default_generation_settings.n_ctx").Int())
	srv.blind = denied("modalities.vision")
	srv.dropsTools = denied("chat_template_caps.supports_tools") && denied("chat_template_caps.supports_tool_calls")
	return srv.contextTokens > 0
}

func (p *prober) ollama(ctx context.Context, srv *server) bool {
	loaded := p.page(ctx, "/api/ps").Get("models")
	if !loaded.Exists() {
		return false
	}
	entry := func() gjson.Result { return find(loaded.Array(), "name", srv.model, srv.model+":latest") }
	if !entry().Exists() {
		// A request with no prompt only loads the model.
		load := append(wire.AppendString([]byte(`{"stream":false,"model":`), srv.model), '}')
		if _, err := p.fetch(ctx, p.root+"/api/generate", load); err != nil {
			p.unsure = true
		}
		loaded = p.page(ctx, "/api/ps").Get("models")
	}
	srv.contextTokens = int(entry().Get("context_length").Int())
	srv.dropsOverflow = true
	return true
}

func (p *prober) lmStudio(ctx context.Context, srv *server) {
	for _, m := range p.page(ctx, "/api/v1/models").Get("models").Array() {
		if instance := find(m.Get("loaded_instances").Array(), "id", srv.model); instance.Exists() {
			srv.contextTokens = int(instance.Get("config.context_length").Int())
		}
	}
}
