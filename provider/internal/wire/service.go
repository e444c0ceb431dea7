package wire

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/picture"
)

// A Dialect is what sets one API, or one service that speaks it, apart.
type Dialect struct {
	// Name is the provider's name. URL and Model are defaults, and may be empty.
	Name, URL, Model string
	// Root is added to a URL that has no path. Path follows it in a request for
	// a reply.
	Root, Path string
	// IdleTimeout is the default for Config.IdleTimeout.
	IdleTimeout time.Duration
	// Efforts are the words that the service takes, from the least. With none,
	// any word is passed on.
	Efforts []string
	// Quirks are those known before the service has refused anything.
	Quirks Quirks

	Header func(cfg Config) http.Header
	// Probe asks the service about the model. It fails only when requests are
	// certain to fail too.
	Probe func(ctx context.Context, s *Service) (*Model, error)
	// ProbeFirst is set if no request can be written without a probe.
	ProbeFirst bool
	Encode     func(b *Body, req *Request) error
	// NewDecoder returns the decoder for one reply.
	NewDecoder func() Decoder
}

// A Decoder applies one event to a reply, and reports whether it was the last.
type Decoder func(r *Reply, event gjson.Result) (done bool, err error)

// A Request is a [provider.Request] as a dialect encodes it. Its history is
// normal, its pictures and schemas are fit for the service, and its Params are
// final, with MaxTokens folded into them.
type Request struct {
	provider.Request
	Model  string
	Quirks Quirks
	// Forced is set if the reply's text is to be held to a schema of the calls.
	Forced bool

	askedEffort string // before it was put in the service's words
}

// A Service is the client of one model. Every HTTP provider is one, with its
// own [Dialect].
type Service struct {
	cfg      Config
	dialect  Dialect
	endpoint Endpoint

	model    atomic.Pointer[Model] // what the last sure probe found
	quirks   atomic.Pointer[Quirks]
	pictures picture.Cache
	schemas  fitter
	bodies   sync.Pool // of *Body, since a history is sent whole at each step
}

// Config returns the service's settings, with their defaults filled in.
func (s *Service) Config() Config { return s.cfg }

// Info implements [provider.Provider].
func (s *Service) Info() provider.Info {
	return provider.Info{Name: s.dialect.Name, Model: s.cfg.Model}
}

// Secrets implements [provider.SecretHolder].
func (s *Service) Secrets() []string {
	var secrets []string
	for _, secret := range s.endpoint.Secrets {
		secrets = append(secrets, Secrets(secret)...)
	}
	return secrets
}

// Complete implements [provider.Provider].
func (s *Service) Complete(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	res, err := s.complete(ctx, req)
	if err != nil {
		return nil, s.endpoint.Public(ctx, err)
	}
	return res, nil
}

// complete sends req. If the service refuses its form, rather than its content,
// it sends it again in the form that the refusal points to.
func (s *Service) complete(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	if req == nil {
		return nil, Errorf(provider.BadRequest, "the request is nil")
	}
	model, err := s.currentModel(ctx)
	if err != nil {
		return nil, err
	}
	quirks := *s.quirks.Load()
	for adapted := false; ; adapted = true {
		sent, names, err := s.prepare(req, model, quirks)
		if err != nil {
			return nil, err
		}
		reply := newReply(sent)
		err = s.send(ctx, sent, reply)
		if err == nil {
			// Only an answer shows that the refusal was understood.
			if adapted {
				s.quirks.Store(new(quirks.lasting()))
			}
			return reply.response(s.Info(), names)
		}
		failure, ok := errors.AsType[*provider.Error](err)
		if !ok || reply.streamed || !quirks.adapt(sent, failure) {
			return nil, err
		}
	}
}

func (s *Service) currentModel(ctx context.Context) (*Model, error) {
	if model := s.model.Load(); model != nil {
		return model, nil
	}
	if s.dialect.ProbeFirst {
		return s.probe(ctx)
	}
	return &Model{Capacity: provider.Capacity{Model: s.cfg.Model}}, nil
}

// prepare returns req as the service takes it, and the names that its schemas
// were given in place of their own.
func (s *Service) prepare(req *provider.Request, model *Model, quirks Quirks) (*Request, aliases, error) {
	out := &Request{Request: *req, Model: model.Model, Quirks: quirks}
	out.askedEffort = cmp.Or(req.Params.Effort, s.cfg.ReasoningEffort)
	if req.RequireCall && len(req.Tools) > 0 && !quirks.unforced {
		out.Forced = model.Forcible
	}
	var err error
	out.Params, err = s.params(req, model, quirks)
	if err != nil {
		return nil, nil, err
	}
	out.Messages, err = Normalize(req.Messages, s.Info())
	if err != nil {
		return nil, nil, err
	}
	var names aliases
	out.Tools, names, err = s.schemas.fitTools(req.Tools, quirks.looseTools)
	if err != nil {
		return nil, nil, err
	}

	for i := range out.Messages {
		m := &out.Messages[i]
		if quirks.noReasoning || quirks.staleReasoning {
			m.Reasoning = nil
		}
		for j := range m.Calls {
			m.Calls[j].Args = names.disguise(m.Calls[j])
		}
	}
	if model.Blind || quirks.blind {
		hidePictures(out.Messages)
	}
	FitPictures(out.Messages, &s.pictures, quirks.maxPictures)

	if model.Admit != nil {
		err = model.Admit(out)
	}
	return out, names, err
}

// send makes one HTTP request, and reads its answer into reply.
func (s *Service) send(ctx context.Context, req *Request, reply *Reply) error {
	body, ok := s.bodies.Get().(*Body)
	if !ok {
		body = &Body{}
	}
	body.reset(req)
	if err := s.dialect.Encode(body, req); err != nil {
		return err
	}

	// A transport can still be reading the body after the reply has come.
	var written atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) { written.Store(info.Err == nil) },
	})
	stream, err := s.endpoint.Open(traced, s.cfg.URL+s.dialect.Path, body.json, s.cfg.IdleTimeout)
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := reply.read(stream, s.dialect.NewDecoder()); err != nil {
		return err
	}
	if written.Load() {
		s.bodies.Put(body)
	}
	return nil
}
