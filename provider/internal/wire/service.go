package wire

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// Config has the fields of a client's own Config, which converts to it.
type Config struct {
	URL             string
	Model           string
	APIKey          string
	HTTPClient      *http.Client
	MaxTokens       int
	ContextTokens   int
	IdleTimeout     time.Duration
	ReasoningEffort string
}

// A Dialect is what sets one hosted API apart.
type Dialect struct {
	Name, URL, Model string
	// Path follows the URL in a request for a reply.
	Path    string
	Efforts []string
	Header  func(cfg Config) http.Header
	// Encode gets a request with a normal history and its final output limit.
	Encode func(b *Body, cfg Config, req *provider.Request) error
	// Decode applies one event to the reply, and reports whether it was the last.
	Decode func(r *Reply, event gjson.Result) (done bool, err error)
}

// A Service is a client for a hosted API whose replies are lists of parts.
type Service struct {
	cfg      Config
	dialect  Dialect
	endpoint Endpoint
}

// NewService checks cfg and fills in its defaults.
func NewService(cfg Config, d Dialect) (*Service, error) {
	u, err := ParseURL(cmp.Or(cfg.URL, d.URL))
	if err != nil {
		return nil, err
	}
	u.Path = cmp.Or(strings.TrimRight(u.Path, "/"), "/v1")
	cfg.URL = strings.TrimSuffix(u.String(), d.Path)
	cfg.Model = cmp.Or(strings.TrimSpace(cfg.Model), d.Model)
	// While a model thinks, only keep-alives arrive.
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, 10*time.Minute)
	switch cfg.APIKey, err = ParseKey(cfg.APIKey); {
	case err != nil:
		return nil, err
	case cfg.APIKey == "" && cfg.URL == d.URL:
		return nil, Errorf(provider.Auth, "%s needs an API key; make one in the service's console", d.Name)
	case cfg.MaxTokens < 0 || cfg.ContextTokens < 0 || cfg.IdleTimeout < 0:
		return nil, Errorf(provider.BadRequest, "MaxTokens, ContextTokens and IdleTimeout cannot be negative; use 0 for the default")
	case cfg.ReasoningEffort != "" && !slices.Contains(d.Efforts, cfg.ReasoningEffort):
		return nil, Errorf(provider.BadRequest, "%s has no reasoning effort %q; use one of %s", d.Name, cfg.ReasoningEffort, strings.Join(d.Efforts, ", "))
	}
	return &Service{cfg, d, Endpoint{Client: NewClient(cfg.HTTPClient), Header: d.Header(cfg), Secret: cfg.APIKey}}, nil
}

// Info implements [provider.Provider].
func (s *Service) Info() provider.Info {
	return provider.Info{Name: s.dialect.Name, Model: s.cfg.Model}
}

// Secrets implements [provider.SecretHolder].
func (s *Service) Secrets() []string { return Secrets(s.cfg.APIKey) }

// Preflight implements [provider.Preflighter]. A gateway may have no page for
// the model, and a key may lack the right to read it, yet both can complete.
func (s *Service) Preflight(ctx context.Context) (provider.Capacity, error) {
	page, err := s.endpoint.Fetch(ctx, s.cfg.URL+"/models/"+url.PathEscape(s.cfg.Model), nil, min(10*time.Second, s.cfg.IdleTimeout))
	certain := ctx.Err() != nil
	if e, ok := errors.AsType[*provider.Error](err); ok && !certain {
		certain = e.Status == 0 && e.Category == provider.Unavailable ||
			e.Status == http.StatusUnauthorized && !strings.Contains(e.Message, "Missing scopes") ||
			e.Status == http.StatusNotFound && ContainsAny(e.Message, "model: "+s.cfg.Model, s.cfg.Model+"' does not exist", s.cfg.Model+"` does not exist")
	}
	if certain {
		return provider.Capacity{}, s.endpoint.Public(ctx, err)
	}
	size := int(gjson.GetBytes(page, "max_input_tokens").Int())
	return provider.Capacity{Model: s.cfg.Model, ContextTokens: Tighter(size, s.cfg.ContextTokens)}, nil
}

// Complete implements [provider.Provider].
func (s *Service) Complete(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	if req == nil {
		return nil, Errorf(provider.BadRequest, "the request is nil")
	}
	stream, err := s.open(ctx, *req)
	if err != nil {
		return nil, s.endpoint.Public(ctx, err)
	}
	defer stream.Close()
	res, err := s.read(stream, req.OnText)
	if err != nil {
		return nil, s.endpoint.Public(ctx, err)
	}
	return res, nil
}

// open sends req. Reasoning or an image that the service refuses stays in the
// history and would fail every later request, so it sends again without.
func (s *Service) open(ctx context.Context, req provider.Request) (stream *Stream, err error) {
	if req.Messages, err = Normalize(req.Messages, s.Info()); err != nil {
		return nil, err
	}
	req.MaxTokens = Tighter(req.MaxTokens, s.cfg.MaxTokens)
	dropImages(req.Messages, func(image provider.Image) bool {
		return len(image.Data) == 0 || !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MediaType)
	})
	for {
		var body Body
		if err := s.dialect.Encode(&body, s.cfg, &req); err != nil {
			return nil, err
		}
		stream, err = s.endpoint.Open(ctx, s.cfg.URL+s.dialect.Path, body.json, s.cfg.IdleTimeout)
		e, ok := errors.AsType[*provider.Error](err)
		if !ok || e.Category != provider.BadRequest {
			return stream, err
		}
		text := strings.ToLower(e.Message)
		switch {
		case ContainsAny(text, "thinking`", "encrypted content", "'reasoning'", "'rs_") && dropReasoning(req.Messages):
		case strings.Contains(text, "image") && dropImages(req.Messages, func(provider.Image) bool { return true }):
		default:
			return nil, err
		}
	}
}

func dropReasoning(history []provider.Message) (dropped bool) {
	for i := range history {
		dropped = dropped || history[i].Reasoning != nil
		history[i].Reasoning = nil
	}
	return dropped
}

// dropImages leaves a note, so that the model knows what it has not seen.
func dropImages(history []provider.Message, refused func(provider.Image) bool) (dropped bool) {
	for i := range history {
		if m := &history[i]; slices.ContainsFunc(m.Images, refused) {
			m.Images, dropped = slices.DeleteFunc(slices.Clone(m.Images), refused), true
			m.Text = strings.TrimPrefix(m.Text+"\n[An image is left out here, because the service refuses an image in this conversation.]", "\n")
		}
	}
	return dropped
}

// Tighter returns the smaller of two limits, where 0 is no limit.
func Tighter(a, b int) int {
	if a > 0 && b > 0 {
		return min(a, b)
	}
	return max(a, b, 0)
}
