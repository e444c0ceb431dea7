// Package chat is a streaming client for the Chat Completions API, as spoken by
// DeepSeek, by Gemini, by local servers (llama-server, Ollama, vLLM, LM Studio)
// and by compatible services such as OpenRouter, Azure, Groq and Mistral.
//
//	hosted, err := chat.DeepSeek(chat.Config{APIKey: key})
//	local, err := chat.Local(chat.Config{URL: "http://127.0.0.1:11434/v1", Model: "qwen3"})
//	other, err := chat.Compatible(chat.Config{Name: "groq", URL: url, Model: model, APIKey: key})
package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

// Config describes a service. A zero field takes its default.
type Config struct {
	// URL is the part of the address before /chat/completions, with any query
	// that the service wants. Local and Compatible need one, and add /v1 if it
	// has no path.
	URL string
	// Model defaults to deepseek-flash for DeepSeek and gemini-3.8-flash for
	// Gemini. For the others it defaults to the one model that the server offers.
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
	// Parameters is the size of the model, in place of what the server tells.
	// A session gives a model of under three billion more help.
	Parameters int64
	// IdleTimeout is the longest wait for the next piece of a reply;
	// keep-alives do not count. The default is 10 minutes; 11 for DeepSeek,
	// which may queue a request for ten; and 20 for Local, since a CPU reads a
	// long prompt slowly.
	IdleTimeout time.Duration
	// ReasoningEffort is passed on as reasoning_effort. DeepSeek takes "low",
	// "high", "max", or "none" to turn thinking off.
	ReasoningEffort string
	// Temperature and TopP say how the model samples. The default is the
	// service's, or for Ollama the model's own.
	Temperature *float64
	TopP        *float64

	// Name replaces the provider's name in events and results. Stored reasoning
	// goes back only to a provider of the same name and model.
	Name string
	// Header and Query are sent with every request. A value counts as a secret
	// if its name has a word such as "key", "token" or "auth".
	Header http.Header
	Query  url.Values
	// ExtraBody is a JSON object whose fields are added to every request for a
	// reply. It cannot set what the client writes itself, such as "messages".
	ExtraBody json.RawMessage
}

// A Client is a [provider.Provider], [provider.Preflighter] and
// [provider.SecretHolder]. Share one between sessions to share its connections.
type Client struct {
	service    *wire.Service
	parameters int64
}

// DeepSeek returns a client named "deepseek". It does no I/O.
func DeepSeek(cfg Config) (*Client, error) {
	return newClient(cfg, encoder{deepSeek: true}, wire.Dialect{
		Name:        "deepseek",
		URL:         "https://api.deepseek.com",
		Model:       "deepseek-flash",
		IdleTimeout: 11 * time.Minute,
		Efforts:     []string{"none", "low", "high", "max"},
		Probe:       probeHosted(1_000_000),
	})
}

// Gemini returns a client named "gemini", for Google's compatible endpoint. It
// does no I/O.
func Gemini(cfg Config) (*Client, error) {
	return newClient(cfg, encoder{nullContent: true}, wire.Dialect{
		Name:        "gemini",
		URL:         "https://generativelanguage.googleapis.com/v1beta/openai",
		Model:       "gemini-3.8-flash",
		Root:        "/v1beta/openai",
		IdleTimeout: 10 * time.Minute,
		Efforts:     []string{"none", "minimal", "low", "medium", "high"},
		Quirks:      wire.Quirks{SignedCalls: true},
		Probe:       probeHosted(1_048_576),
	})
}

// Local returns a client named "local", for a server that you run. It does no I/O.
func Local(cfg Config) (*Client, error) {
	return newClient(cfg, encoder{}, wire.Dialect{
		Name:        "local",
		Root:        "/v1",
		IdleTimeout: 20 * time.Minute,
		Probe:       probeLocal,
		ProbeFirst:  true,
	})
}

// Compatible returns a client named "compatible", for any other hosted service
// that speaks this API. It does no I/O.
func Compatible(cfg Config) (*Client, error) {
	return newClient(cfg, encoder{nullContent: true}, wire.Dialect{
		Name:        "compatible",
		Root:        "/v1",
		IdleTimeout: 10 * time.Minute,
		Probe:       probeHosted(0),
		ProbeFirst:  strings.TrimSpace(cfg.Model) == "",
	})
}

// newClient completes d with what all services of this API share.
func newClient(cfg Config, e encoder, d wire.Dialect) (*Client, error) {
	var err error
	e.extraFields, err = extraFields(cfg.ExtraBody)
	if err != nil {
		return nil, err
	}
	d.Name = cmp.Or(strings.TrimSpace(cfg.Name), d.Name)
	d.Path = "/chat/completions"
	d.Encode = e.encode
	d.NewDecoder = func() wire.Decoder { return new(decoder).decode }
	d.Header = func(c wire.Config) http.Header {
		header := wire.Bearer(c)
		for name, values := range cfg.Header {
			header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
		}
		return header
	}

	service, err := wire.NewService(wire.Config{
		URL:             cfg.URL,
		Model:           cfg.Model,
		APIKey:          cfg.APIKey,
		HTTPClient:      cfg.HTTPClient,
		MaxTokens:       cfg.MaxTokens,
		ContextTokens:   cfg.ContextTokens,
		IdleTimeout:     cfg.IdleTimeout,
		ReasoningEffort: cfg.ReasoningEffort,
		Temperature:     cfg.Temperature,
		TopP:            cfg.TopP,
	}, cfg.Query, d)
	if err != nil {
		return nil, err
	}
	return &Client{service, cfg.Parameters}, nil
}

// Info implements [provider.Provider]. Its Model is empty when the server
// chooses; Preflight then tells which.
func (c *Client) Info() provider.Info { return c.service.Info() }

// Secrets implements [provider.SecretHolder]. A key of under eight characters
// is taken for a placeholder.
func (c *Client) Secrets() []string { return c.service.Secrets() }

// Preflight implements [provider.Preflighter]. It checks the address and the
// key, and asks the server afresh about its model. Ollama tells a context size
// only for a loaded model, so there it loads the model.
func (c *Client) Preflight(ctx context.Context) (provider.Capacity, error) {
	capacity, err := c.service.Preflight(ctx)
	capacity.Parameters = cmp.Or(c.parameters, capacity.Parameters)
	return capacity, err
}

// Complete implements [provider.Provider]. A local client that has had no
// Preflight makes one first.
//
// Services differ in what they take of this API. If one refuses the form of a
// request, such as a parameter or the order of the roles, the client sends it
// again in the form that the service asks for, and keeps to that form.
func (c *Client) Complete(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	return c.service.Complete(ctx, req)
}
