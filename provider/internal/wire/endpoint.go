// Package wire holds what the HTTP model clients share: sending a request,
// reading its event stream, categorising failures and tidying a history.
package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/jinn/jinn/provider"
)

const (
	maxErrorBody = 64 << 10
	maxMessage   = 1000 // bytes of a service's complaint that an error keeps
)

// An Endpoint is a service and the way to talk to it.
type Endpoint struct {
	// Client comes from NewClient.
	Client *http.Client
	// Header is sent with every request.
	Header http.Header
	// Query, which is encoded, is too.
	Query string
	// Secrets are the credentials in both. They are removed from errors.
	Secrets []string
}

// NewClient returns a copy of base, or a new client if base is nil, that
// follows no redirect: keys and prompts go only where the host said.
func NewClient(base *http.Client) *http.Client {
	var c http.Client
	if base != nil {
		c = *base
	} else {
		c.Transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         new(bulkDialer).dial,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 15 * time.Second,
			IdleConnTimeout:     90 * time.Second,
			// Many sessions share one provider.
			MaxIdleConnsPerHost: 128,
			// Without pings, every retry would reuse a dead connection.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		}
	}
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &c
}

// ParseURL checks a service's base URL. Its errors never quote the URL, which
// may hold a credential.
func ParseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, Errorf(provider.BadRequest, "the provider needs an http or https URL, such as http://127.0.0.1:8080/v1")
	}
	if u.User != nil || u.Fragment != "" {
		return nil, Errorf(provider.BadRequest, "the provider's URL cannot hold a user or a fragment; pass a credential as the API key")
	}
	return u, nil
}

// ParseKey returns an API key without the white space that a file adds.
func ParseKey(raw string) (string, error) {
	key := strings.TrimSpace(strings.TrimPrefix(raw, "\ufeff"))
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", Errorf(provider.Auth, "the API key holds a line break or another character that is not printable ASCII; copy it again")
	}
	return key, nil
}

// Secrets lists key for [provider.SecretHolder], unless it is a placeholder
// such as "ollama" or "EMPTY", whose removal would mangle ordinary text.
func Secrets(key string) []string {
	if len(key) < 8 {
		return nil
	}
	return []string{key}
}

// Open sends a request, a POST unless body is nil, and returns the body of a
// successful answer. It waits at most idle for progress.
func (e *Endpoint) Open(ctx context.Context, address string, body []byte, idle time.Duration) (*Stream, error) {
	s := newStream(ctx, idle)
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(s.ctx, method, address, bytes.NewReader(body))
	if err != nil {
		s.Close()
		return nil, &provider.Error{Category: provider.BadRequest, Message: err.Error(), Err: err}
	}
	req.URL.RawQuery = strings.Trim(req.URL.RawQuery+"&"+e.Query, "&")
	req.Header.Set("User-Agent", "jinn")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(req.Header, e.Header)

	stop := s.watch()
	res, err := e.Client.Do(req) //nolint:bodyclose // Stream.Close does it.
	stop()
	if err != nil {
		defer s.Close()
		if failed, ok := errors.AsType[*url.Error](err); ok {
			failed.URL = address // without the query, which may hold a credential
		}
		return nil, s.failure("cannot reach the service; check that it is running and that the URL is right", err)
	}
	s.body = res.Body
	if res.StatusCode/100 == 2 && !strings.HasPrefix(res.Header.Get("Content-Type"), "text/html") {
		return s, nil
	}
	defer s.Close()
	switch res.StatusCode / 100 {
	case 2:
		return nil, Errorf(provider.BadRequest, "%s answered with a web page; check the URL, which often ends in /v1", address)
	case 3:
		target, _, _ := strings.Cut(res.Header.Get("Location"), "?")
		err := Errorf(provider.BadRequest, "the service redirects to %q, and redirects are not followed; configure the new URL if you trust it", target)
		err.Status = res.StatusCode
		return nil, err
	}
	// The status alone is enough if the body is cut or never comes.
	s.Hurry(5 * time.Second)
	defer s.watch()()
	text, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody))
	return nil, Categorize(res.StatusCode, res.Header, text)
}

// Fetch is Open for a small answer that is read whole.
func (e *Endpoint) Fetch(ctx context.Context, address string, body []byte, timeout time.Duration) ([]byte, error) {
	s, err := e.Open(ctx, address, body, timeout)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	defer s.watch()()
	data, err := io.ReadAll(io.LimitReader(s.body, maxEvent))
	if err != nil {
		return nil, s.failure("the answer was cut", err)
	}
	return data, nil
}

// Public returns err as a caller may see it: the context's error once that has
// ended, else a short one without the credential, which services echo.
func (e *Endpoint) Public(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var failure *provider.Error
	if !errors.As(err, &failure) {
		failure = &provider.Error{Category: provider.Unavailable, Message: err.Error(), Err: err}
	}
	for _, secret := range e.Secrets {
		failure.Message = strings.ReplaceAll(failure.Message, secret, "[redacted]")
		failure.Message = strings.ReplaceAll(failure.Message, url.QueryEscape(secret), "[redacted]")
		if failure.Err != nil && strings.Contains(failure.Err.Error(), secret) {
			failure.Err = nil
		}
	}
	text := strings.Join(strings.FieldsFunc(failure.Message, func(r rune) bool { return r <= ' ' }), " ")
	if len(text) > maxMessage {
		text = text[:maxMessage] + "…"
	}
	failure.Message = strings.ToValidUTF8(text, "")
	return failure
}

// Errorf returns a failure of the given category.
func Errorf(category provider.Category, format string, args ...any) *provider.Error {
	return &provider.Error{Category: category, Message: fmt.Sprintf(format, args...)}
}
