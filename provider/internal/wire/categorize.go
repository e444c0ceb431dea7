package wire

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// A sign is what services write, in lower case, for one category of failure.
type sign struct {
	category provider.Category
	phrases  []string
}

// strongSigns outrank the status: a spent quota can come as 400, 403 or 429,
// and a server without tools can answer 500.
var strongSigns = []sign{
	{provider.Quota, []string{
		"insufficient_quota", "insufficient balance", "insufficient credit", "credit_balance_exhausted",
		"credit balance is too low", "spend_limit", "usage_limit_exceeded", "api usage limits",
		"billing_error", "exceeded your current quota",
	}},
	{provider.ContextOverflow, []string{
		"maximum context length", "context_length_exceeded", "exceeds the context window",
		"prompt is too long", "request_too_large", "exceed_context_size_error",
		"exceeds the available context size", "context size has been exceeded",
		"than the context length", "exceeds the context length", "trying to keep the first",
	}},
	{provider.ToolContract, []string{
		"does not support tools", "requires --jinja", "--enable-auto-tool-choice", "--tool-call-parser",
		"tools are not supported", "does not support function calling", "failed to parse grammar",
	}},
	{provider.ContentFilter, []string{"content exists risk", "content_filter", "invalid_prompt", "content_policy_violation"}},
}

// weakSigns stand in for the status of an error inside a stream.
var weakSigns = []sign{
	{provider.Auth, []string{"authentication_error", "permission_error", "invalid_api_key"}},
	{provider.RateLimit, []string{"rate_limit", "rate limit", "slow_down"}},
	{provider.Timeout, []string{"timeout_error"}},
	{provider.BadRequest, []string{"invalid_request_error", "not_found_error", "unexpected endpoint"}},
}

var contextSize = regexp.MustCompile(`(?:context length (?:is|of only|of)|context size \(|tokens >) ?(\d+)`)

// Categorize reads a service's error. The status is 0 for one that arrived
// inside a successful answer.
func Categorize(status int, header http.Header, body []byte) *provider.Error {
	var detail gjson.Result
	if gjson.ValidBytes(body) {
		if detail = gjson.ParseBytes(body); detail.Get("error").IsObject() {
			detail = detail.Get("error")
		}
	}
	field := func(path string) string { return detail.Get(path).String() }
	err := &provider.Error{
		Status:     status,
		RetryAfter: retryAfter(header),
		Message:    cmp.Or(field("message"), field("error"), field("detail"), strings.TrimSpace(string(body)), http.StatusText(status)),
	}
	text := strings.ToLower(strings.Join([]string{err.Message, field("type"), field("code"), field("details.error_code")}, " "))
	if code := detail.Get("code").Int(); status == 0 && code >= 400 && code < 600 {
		status = int(code)
	}
	err.Category = cmp.Or(match(strongSigns, text), byStatus(status, text), match(weakSigns, text), provider.Unavailable)
	if err.Category == provider.ContextOverflow {
		size := field("n_ctx")
		if m := contextSize.FindStringSubmatch(text); size == "" && m != nil {
			size = m[1]
		}
		if n, bad := strconv.ParseUint(size, 10, 31); bad == nil {
			err.ContextTokens = int(n)
		}
	}
	return err
}

func match(signs []sign, text string) provider.Category {
	for _, s := range signs {
		if ContainsAny(text, s.phrases...) {
			return s.category
		}
	}
	return ""
}

// ContainsAny reports whether text holds one of the phrases.
func ContainsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
}

func byStatus(status int, text string) provider.Category {
	switch status {
	case 0:
		return ""
	case http.StatusForbidden:
		if ContainsAny(text, "quota", "usage limit", "credit", "billing") {
			return provider.Quota
		}
		return provider.Auth
	case http.StatusUnauthorized, http.StatusProxyAuthRequired:
		return provider.Auth
	case http.StatusPaymentRequired:
		return provider.Quota
	case http.StatusTooManyRequests:
		return provider.RateLimit
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return provider.Timeout
	case http.StatusRequestEntityTooLarge:
		return provider.ContextOverflow
	}
	if status >= 500 && status != http.StatusNotImplemented {
		return provider.Unavailable
	}
	return provider.BadRequest
}

// retryAfter returns the wait that the service asked for. Callers cap it.
func retryAfter(h http.Header) time.Duration {
	if d, err := time.ParseDuration(h.Get("Retry-After-Ms") + "ms"); err == nil && d > 0 {
		return d
	}
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The service's own clock, where it shows it, since ours may differ.
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(at.Sub(now), 0)
}
