package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/jinn/jinn/tools"
)

const (
	searchTimeout = 30 * time.Second
	maxAnswer     = 8 << 20

	checkKey    = "have the host check the API key"
	checkURLSet = "have the host check the search service's URL"
	addCredit   = "have the host add credit or raise the quota"
	tryLater    = "wait, then search again"
	rephrase    = "shorten or simplify the query"
)

// An exchange is one request to a search service.
type exchange struct {
	service, url, path string
	client             *http.Client
	keyHeader, key     string
	query              url.Values
	body               []byte // sent by POST
	// explain codes the failures that are particular to the service, or returns "".
	explain func(status int, body []byte) (code tools.Code, next string)
}

// do sends the request and decodes the answer into out.
func (x exchange) do(ctx context.Context, out any) error {
	x.key = strings.TrimSpace(x.key)
	limited, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	req, err := x.request(limited)
	if err != nil {
		return err
	}
	status, body, err := x.send(req)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fail(tools.ErrUnavailable, tryLater, "no answer from %s: %s", x.service, x.quote(err.Error()))
	case status != http.StatusOK:
		return x.refusal(status, body)
	case json.Unmarshal(body, out) != nil:
		return notResults(x.service)
	}
	return nil
}

func notResults(service string) error {
	return fail(tools.ErrUnavailable, checkURLSet, "the answer is not %s's search results", service)
}

func (x exchange) request(ctx context.Context) (*http.Request, error) {
	method := http.MethodGet
	if x.body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, x.url, bytes.NewReader(x.body))
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, fail(tools.ErrInvalidConfig, checkURLSet, "%s's URL is not an http or https address", x.service)
	}
	if x.path != "" {
		req.URL.Path = strings.TrimSuffix(strings.TrimRight(req.URL.Path, "/"), x.path) + x.path
	}
	query := req.URL.Query()
	maps.Copy(query, x.query)
	req.URL.RawQuery = query.Encode()
	req.Header.Set("User-Agent", userAgent)
	req.Header.Set("Accept", "application/json")
	if x.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if x.keyHeader != "" {
		if x.key == "" {
			return nil, fail(tools.ErrInvalidConfig, checkKey, "%s has no API key", x.service)
		}
		req.Header.Set(x.keyHeader, x.key)
	}
	return req, nil
}

func (x exchange) send(req *http.Request) (status int, body []byte, _ error) {
	client := *cmp.Or(x.client, http.DefaultClient)
	// net/http would send a key in a custom header on to any host.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := client.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // the URL may hold a secret
	}
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, over, err := readAtMost(resp.Body, maxAnswer)
	if over {
		err = errors.New("the response is over 8 MiB")
	}
	return resp.StatusCode, body, err
}

func (x exchange) refusal(status int, body []byte) error {
	code, next := x.explain(status, body)
	switch {
	case code != "":
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity, status == http.StatusRequestURITooLong:
		code, next = tools.ErrInvalidArgs, rephrase
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		code, next = tools.ErrInvalidConfig, checkKey
	case status == http.StatusPaymentRequired:
		code, next = tools.ErrLimitExceeded, addCredit
	case status == http.StatusTooManyRequests, status >= 500:
		code, next = tools.ErrUnavailable, tryLater
	default:
		code, next = tools.ErrInvalidConfig, checkURLSet
	}
	if status/100 == 3 {
		body = []byte("redirects are not followed")
	}
	// Encoding afresh undoes escapes that would hide an echoed key from quote.
	var v any
	if json.Unmarshal(body, &v) == nil {
		body, _ = json.Marshal(v)
	}
	return fail(code, next, "%s answered %d: %s", x.service, status, x.quote(string(body)))
}

// quote makes a service's words fit for an error: short, and without the key.
func (x exchange) quote(s string) string {
	if x.key != "" {
		escaped, _ := json.Marshal(x.key)
		s = strings.NewReplacer(x.key, "[key]", string(escaped[1:len(escaped)-1]), "[key]").Replace(s)
	}
	return brief(strings.ToValidUTF8(s, ""), 300)
}
