package wiretest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/jinn/jinn/provider"
)

// Chat serves the Chat Completions API under /v1, under the rules of
// [ParseChat]. A request must carry key, unless that is empty.
//
// Text is sent as model streams it. A failure after that is an error event, or
// a cut connection if it matches [io.ErrUnexpectedEOF].
func Chat(model provider.Provider, key string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"object":"list","data":[{"object":"model","id":%s}]}`, chatJSON(model.Info().Model))
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		s := &chatStream{w: w}
		req, err := chatRead(r, model.Info())
		if err != nil {
			s.fail(&provider.Error{Category: provider.BadRequest, Message: err.Error()})
			return
		}
		req.OnText = s.say
		res, err := model.Complete(r.Context(), req)
		if err != nil {
			s.fail(err)
			return
		}
		s.finish(res)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key != "" && r.Header.Get("Authorization") != "Bearer "+key {
			(&chatStream{w: w}).fail(&provider.Error{Category: provider.Auth, Message: "the key is wrong"})
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func chatRead(r *http.Request, model provider.Info) (*provider.Request, error) {
	if r.Header.Get("Content-Type") != "application/json" {
		return nil, errors.New("the content type must be application/json")
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	sent, err := ParseChat(body)
	if err != nil {
		return nil, err
	}
	return sent.neutral(model)
}

// chatJSON encodes a string, or a value that was decoded from JSON.
func chatJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// A chatStream is one answer.
type chatStream struct {
	w     http.ResponseWriter
	begun bool
	said  int // bytes of text sent
}

func (s *chatStream) event(format string, args ...any) {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(s.w, ": keep-alive\n\n")
	}
	_, _ = fmt.Fprintf(s.w, "data: "+format+"\n\n", args...)
	_ = http.NewResponseController(s.w).Flush()
}

func (s *chatStream) delta(format string, args ...any) {
	s.event(`{"choices":[{"index":0,"delta":{`+format+`},"finish_reason":null}]}`, args...)
}

func (s *chatStream) say(text string) {
	s.said += len(text)
	s.delta(`"content":%s`, chatJSON(text))
}

func (s *chatStream) finish(res *provider.Response) {
	m, u, reason := res.Message, res.Usage, "stop"
	if m.Reasoning != nil {
		s.delta(`"reasoning_content":%s`, chatJSON(m.Reasoning.Data))
	}
	if s.said < len(m.Text) {
		s.say(m.Text[s.said:])
	}
	for i, call := range m.Calls {
		reason = "tool_calls"
		s.delta(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`, i, chatJSON(call.ID), chatJSON(call.Name))
		for _, piece := range strings.SplitAfterN(call.Args, ":", 3) {
			s.delta(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, chatJSON(piece))
		}
	}
	if res.Truncated {
		reason = "length"
	}
	s.event(`{"choices":[{"index":0,"delta":{},"finish_reason":%q}]}`, reason)
	s.event(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}}`,
		u.Prompt(), u.OutputTokens, u.CacheReadTokens)
	s.event("[DONE]")
}

func (s *chatStream) fail(err error) {
	if s.begun && errors.Is(err, io.ErrUnexpectedEOF) {
		panic(http.ErrAbortHandler)
	}
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok {
		failure = &provider.Error{Category: provider.Unavailable, Message: err.Error()}
	}
	status, kind, words := chatError(failure)
	body := fmt.Sprintf(`{"error":{"code":%d,"type":%q,"message":%s}}`, status, kind, chatJSON(words+": "+failure.Message))
	if s.begun {
		s.event("%s", body)
		return
	}
	if failure.RetryAfter > 0 {
		s.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(failure.RetryAfter.Seconds()))))
	}
	s.w.Header().Set("Content-Type", "application/json")
	s.w.WriteHeader(status)
	_, _ = io.WriteString(s.w, body)
}

// chatError gives DeepSeek's form of a failure, or else a local server's or a gateway's.
func chatError(e *provider.Error) (status int, kind, words string) {
	const invalid = "invalid_request_error"
	switch e.Category {
	case provider.Auth:
		return http.StatusUnauthorized, "authentication_error", "Authentication Fails"
	case provider.Quota:
		return http.StatusPaymentRequired, "unknown_error", "Insufficient Balance"
	case provider.RateLimit:
		return http.StatusTooManyRequests, "rate_limit_error", "Rate Limit Reached"
	case provider.Timeout:
		return http.StatusGatewayTimeout, "server_error", "Gateway Timeout"
	case provider.ContextOverflow:
		return http.StatusBadRequest, invalid, fmt.Sprintf("This model's maximum context length is %d tokens", cmp.Or(e.ContextTokens, 1<<20))
	case provider.ContentFilter:
		return http.StatusBadRequest, invalid, "Content Exists Risk"
	case provider.ToolContract:
		return http.StatusBadRequest, invalid, "This model does not support tools"
	case provider.BadRequest:
		return http.StatusBadRequest, invalid, "Invalid Format"
	default:
		return http.StatusServiceUnavailable, "server_error", "Server Overloaded"
	}
}
