// Package chat is a streaming client for the Chat Completions API, as spoken
// by DeepSeek and by local servers: llama-server, Ollama, vLLM and LM Studio.
//
//	hosted, err := chat.DeepSeek(chat.Config{APIKey: key})
//	local, err := chat.Local(chat.Config{URL: "http://127.0.0.1:11434/v1", Model: "qwen3"})
package chat

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

const (
	deepSeekURL     = "https://api.deepseek.com"
	deepSeekModel   = "deepseek-flash"
	deepSeekContext = 1_000_000
)

// Config describes a service. A zero field takes its default.
type Config struct {
	// URL is the part of the address before /chat/completions. Local needs
	// one, and adds /v1 if it has no path.
	URL string
	// Model defaults to deepseek-flash for DeepSeek, and for Local to the one
	// model that the server offers.
	Model string
	// APIKey is sent as a bearer token.
	APIKey string
	// HTTPClient sends the requests; its redirect policy is replaced by one
	// that follows none. The default honours the usual proxy variables.
	HTTPClient *http.Client
	// MaxTokens caps every reply. The default is the service's.
	MaxTokens int
	// ContextTokens caps the context size that Preflight reports, and stands
	// in for it when the server does not tell.
	ContextTokens int
	// IdleTimeout is the longest wait for the next piece of a reply;
	// keep-alives do not count. The default is 5 minutes for DeepSeek, and 20
	// for Local, since a CPU reads a long prompt slowly.
	IdleTimeout time.Duration
	// ReasoningEffort is passed on as reasoning_effort. DeepSeek takes "low",
	// "high", "max", or "none" to turn thinking off.
	ReasoningEffort string
}

// A Client is a [provider.Provider], [provider.Preflighter] and
// [provider.SecretHolder]. Share one between sessions to share its connections.
type Client struct {
	buffers  sync.Pool
	cfg      Config
	info     provider.Info
	deepSeek bool
	endpoint wire.Endpoint

	server atomic.Pointer[server] // what the last probe found
	blind  atomic.Bool            // the model refused an image
}

// DeepSeek returns a client named "deepseek". It does no I/O.
func DeepSeek(cfg Config) (*Client, error) {
	cfg.URL = cmp.Or(cfg.URL, deepSeekURL)
	cfg.Model = cmp.Or(cfg.Model, deepSeekModel)
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, 5*time.Minute)
	c, err := newClient("deepseek", cfg, "")
	switch {
	case err != nil:
		return nil, err
	case c.cfg.APIKey == "" && strings.TrimSuffix(c.cfg.URL, "/v1") == deepSeekURL:
		return nil, wire.Errorf(provider.Auth, "DeepSeek needs an API key; make one at https://platform.deepseek.com")
	case !slices.Contains([]string{"", "none", "low", "high", "max"}, cfg.ReasoningEffort):
		return nil, wire.Errorf(provider.BadRequest, "DeepSeek has no reasoning effort %q; use none, low, high or max", cfg.ReasoningEffort)
	}
	c.deepSeek = true
	c.server.Store(&server{model: c.cfg.Model, contextTokens: deepSeekContext})
	return c, nil
}

// Local returns a client named "local", for a server that you run. It does no I/O.
func Local(cfg Config) (*Client, error) {
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, 20*time.Minute)
	return newClient("local", cfg, "/v1")
}

func newClient(name string, cfg Config, defaultPath string) (*Client, error) {
	u, err := wire.ParseURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	u.Path = cmp.Or(strings.TrimRight(u.Path, "/"), defaultPath)
	cfg.URL = strings.TrimSuffix(u.String(), "/chat/completions")
	if cfg.APIKey, err = wire.ParseKey(cfg.APIKey); err != nil {
		return nil, err
	}
	if cfg.MaxTokens < 0 || cfg.ContextTokens < 0 || cfg.IdleTimeout < 0 {
		return nil, wire.Errorf(provider.BadRequest, "MaxTokens, ContextTokens and IdleTimeout cannot be negative; use 0 for the default")
	}
	header := http.Header{}
	if cfg.APIKey != "" {
		header.Set("Authorization", "Bearer "+cfg.APIKey)
	}
	return &Client{
		cfg:      cfg,
		info:     provider.Info{Name: name, Model: cfg.Model},
		endpoint: wire.Endpoint{Client: wire.NewClient(cfg.HTTPClient), Header: header, Secret: cfg.APIKey},
	}, nil
}

// Info implements [provider.Provider]. Its Model is empty when the server
// chooses; Preflight then tells which.
func (c *Client) Info() provider.Info { return c.info }

// Secrets implements [provider.SecretHolder]. A key of under eight characters
// is taken for a placeholder.
func (c *Client) Secrets() []string { return wire.Secrets(c.cfg.APIKey) }

// Complete implements [provider.Provider]. A local client that has had no
// Preflight makes one first.
func (c *Client) Complete(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	res, err := c.complete(ctx, req)
	if err != nil {
		return nil, c.endpoint.Public(ctx, err)
	}
	return res, nil
}

func (c *Client) complete(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	if req == nil {
		return nil, wire.Errorf(provider.BadRequest, "the request is nil")
	}
	srv := c.server.Load()
	if srv == nil {
		var err error
		if srv, err = c.probe(ctx); err != nil {
			return nil, err
		}
	}
	body, err := c.encode(req, srv)
	if err != nil {
		return nil, err
	}
	if err := srv.admit(req, body); err != nil {
		return nil, err
	}
	// A transport can still be reading the body after the reply has come.
	var sent atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(w httptrace.WroteRequestInfo) { sent.Store(w.Err == nil) }})
	stream, err := c.endpoint.Open(traced, c.cfg.URL+"/chat/completions", body.json, c.cfg.IdleTimeout)
	if err != nil {
		return nil, c.learnBlindness(body, err)
	}
	defer stream.Close()
	res, err := readReply(stream, c.info, req.OnText)
	if err == nil && sent.Load() {
		c.buffers.Put(&body.json)
	}
	return res, c.learnBlindness(body, err)
}

// learnBlindness notices a model that takes no images. An image stays in the
// history and would fail every later request, so the failure is made retryable
// and from now on a note stands in for each image.
func (c *Client) learnBlindness(body *requestBody, err error) error {
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok || body.images == 0 || failure.Category != provider.BadRequest && failure.Category != provider.Unavailable {
		return err
	}
	text := strings.ToLower(failure.Message)
	if wire.ContainsAny(text, "image", "multimodal", "vision") &&
		wire.ContainsAny(text, "not support", "unknown variant", "not a multimodal", "missing data required") {
		c.blind.Store(true)
		failure.Category = provider.Unavailable
		failure.Message = "the model takes no images, so the next attempt leaves them out: " + failure.Message
	}
	return failure
}

// tighter returns the smaller of two limits, where 0 is no limit.
func tighter(a, b int) int {
	if a > 0 && b > 0 {
		return min(a, b)
	}
	return max(a, b, 0)
}
