package wire

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// A Model is what a service has told about the model that will answer.
type Model struct {
	provider.Capacity
	// Defaults are the model's own sampling settings, where the service would
	// otherwise use worse ones.
	Defaults provider.Params
	// Blind is set for a model that takes no pictures.
	Blind bool
	// Forcible is set if the service can hold a reply's text to a schema of the
	// calls, which is how [provider.Request.RequireCall] is honoured.
	Forcible bool
	// Admit, if set, refuses a request that the service would answer after
	// dropping part of it.
	Admit func(req *Request) error
	// Unsure is set if the model was not ready to be asked about.
	Unsure bool
}

// Preflight implements [provider.Preflighter].
func (s *Service) Preflight(ctx context.Context) (provider.Capacity, error) {
	model, err := s.probe(ctx)
	if err != nil {
		return provider.Capacity{}, s.endpoint.Public(ctx, err)
	}
	capacity := model.Capacity
	capacity.ContextTokens = Tighter(model.ContextTokens, s.cfg.ContextTokens)
	if capacity.ContextTokens != model.ContextTokens {
		capacity.RaiseContext = "raise ContextTokens in the provider's Config"
	}
	return capacity, nil
}

func (s *Service) probe(ctx context.Context) (*Model, error) {
	model, err := s.dialect.Probe(ctx, s)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	model.Model = cmp.Or(model.Model, s.cfg.Model)
	if model.Unsure {
		s.model.Store(nil)
	} else {
		s.model.Store(model)
	}
	return model, nil
}

// Fetch reads a small JSON page for a probe. With a body it is a POST, which may
// load a model, and so gets the whole idle time.
func (s *Service) Fetch(ctx context.Context, address string, body []byte) (gjson.Result, error) {
	timeout := s.cfg.IdleTimeout
	if body == nil {
		timeout = min(timeout, 10*time.Second)
	}
	page, err := s.endpoint.Fetch(ctx, address, body, timeout)
	return gjson.ParseBytes(page), err
}

// ModelPage fetches the page about the model, as OpenAI and Anthropic have it.
// The page is empty if the service may complete without having one.
func (s *Service) ModelPage(ctx context.Context) (gjson.Result, error) {
	name := s.cfg.Model
	page, err := s.Fetch(ctx, s.cfg.URL+"/models/"+url.PathEscape(name), nil)
	failure, failed := errors.AsType[*provider.Error](err)
	noSuchModel := failed && failure.Status == http.StatusNotFound &&
		ContainsAny(failure.Message, "model: "+name, name+"' does not exist", name+"` does not exist")
	if noSuchModel || Hopeless(err) {
		return gjson.Result{}, err
	}
	return page, nil
}

// Hopeless reports whether a probe's failure shows that requests will fail too.
// Most do not: a gateway may have no page about its models, and a key may lack
// the right to read it, yet both can complete.
func Hopeless(err error) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok {
		return false
	}
	unreachable := failure.Category == provider.Unavailable && failure.Status == 0
	onlyThisPage := failure.Status == http.StatusForbidden || ContainsAny(failure.Message, "Missing scopes")
	return unreachable || (failure.Category == provider.Auth && !onlyThisPage)
}
