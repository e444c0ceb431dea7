package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/jinn/jinn/provider"
)

const testKey = "sk-made-up-0123456789"

// A sent is a request as a service reads it. Unknown fields are refused.
type sent struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens       int                    `json:"max_tokens,omitempty"`
	ReasoningEffort string                 `json:"reasoning_effort,omitempty"`
	Thinking        *struct{ Type string } `json:"thinking,omitempty"`
	Tools           []struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        map[string]any
		}
	} `json:"tools,omitempty"`
	Messages []sentMessage `json:"messages"`
}

type sentMessage struct {
	Role             string `json:"role"`
	Content          any    `json:"content"`
	ReasoningContent string `json:"reasoning_content,omitempty"`
	Reasoning        string `json:"reasoning,omitempty"`
	ToolCallID       string `json:"tool_call_id,omitempty"`
	ToolCalls        []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls,omitempty"`
}

var callID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

// parseStrictly applies the strictest rule of any documented server.
func parseStrictly(body []byte, deepSeek bool) (*sent, error) {
	var req sent
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&req); err != nil {
		return nil, err
	}
	if !utf8.Valid(body) || !json.Valid(body) || req.Model == "" || !req.Stream || !req.StreamOptions.IncludeUsage {
		return nil, errors.New("want UTF-8 JSON with a model, streaming and usage")
	}
	for _, tool := range req.Tools {
		if tool.Type != "function" || tool.Function.Name == "" || tool.Function.Parameters["type"] != "object" {
			return nil, errors.New("malformed tool")
		}
	}
	var open, used []string
	last := ""
	for i, m := range req.Messages {
		_, isText := m.Content.(string)
		rule := ""
		switch {
		case m.Role == "system" && i > 0:
			rule = "System message must be at the beginning"
		case !isText && (m.Role != "user" || m.Content == nil):
			rule = "content must be a string"
		case m.Content == "" && len(m.ToolCalls) == 0:
			rule = "empty message"
		case m.Role == "tool" && !slices.Contains(open, m.ToolCallID):
			rule = "result without a call"
		case m.Role != "tool" && len(open) > 0:
			rule = "insufficient tool messages"
		case m.Role != "tool" && m.Role == last, m.Role == "assistant" && (last == "" || last == "system"):
			rule = "roles must alternate"
		case m.Role == "assistant" && deepSeek && len(req.Tools) > 0 && m.ReasoningContent == "":
			rule = "reasoning_content must be passed back to the API"
		}
		open = slices.DeleteFunc(open, func(id string) bool { return id == m.ToolCallID })
		for _, call := range m.ToolCalls {
			var args map[string]any
			if json.Unmarshal([]byte(call.Function.Arguments), &args) != nil || args == nil {
				rule = "arguments must be an object"
			}
			if call.Type != "function" || !callID.MatchString(call.ID) || slices.Contains(used, call.ID) {
				rule = "bad or repeated call id"
			}
			open, used = append(open, call.ID), append(used, call.ID)
		}
		if rule != "" {
			return nil, fmt.Errorf("message %d: %s", i, rule)
		}
		last = m.Role
	}
	if len(open) > 0 || last != "user" && last != "tool" {
		return nil, errors.New("the history must end with the user or with every result")
	}
	return &req, nil
}

// A service is a strict Chat Completions server on loopback.
type service struct {
	*http.ServeMux
	url   string
	conns atomic.Int32

	mu       sync.Mutex
	requests []*sent
}

// serve starts a service that gives valid requests to answer. It takes the
// model "deepseek-flash" to mean DeepSeek's rules.
func serve(t *testing.T, answer http.HandlerFunc) *service {
	s := &service{ServeMux: http.NewServeMux()}
	s.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		req, err := parseStrictly(body, bytes.Contains(body, []byte(deepSeekModel)))
		if err != nil || r.Header.Get("Content-Type") != "application/json" || r.Header.Get("Authorization") != "Bearer "+testKey {
			t.Errorf("the service refuses the request: %v\n%v\n%.2000s", err, r.Header, body)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, req)
		s.mu.Unlock()
		answer(w, r)
	})
	srv := httptest.NewUnstartedServer(s)
	srv.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.conns.Add(1)
		}
	}
	srv.Start()
	t.Cleanup(srv.Close)
	s.url = srv.URL + "/v1"
	return s
}

func (s *service) seen() []*sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *service) last() *sent { return s.seen()[len(s.seen())-1] }

func (s *service) client(t *testing.T, open func(Config) (*Client, error), cfg Config) *Client {
	t.Helper()
	cfg.URL, cfg.APIKey = s.url, testKey
	c, err := open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func respond(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.WriteHeader(status)
		flush(w, body)
	}
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

const done = "data: [DONE]\n\n"

func event(data string) string { return "data: " + data + "\n\n" }
func change(d string) string   { return event(`{"choices":[{"delta":` + d + `,"finish_reason":null}]}`) }
func says(text string) string  { return change(`{"content":"` + text + `"}`) }
func calls(f string) string    { return change(`{"tool_calls":[` + f + `]}`) }
func ends(why string) string {
	return event(`{"choices":[{"delta":{},"finish_reason":"` + why + `"}]}`)
}
func hello() http.HandlerFunc { return respond(200, says("hello")+ends("stop")+done) }

func user(text string) provider.Message { return provider.Message{Role: provider.RoleUser, Text: text} }

func ask(history ...provider.Message) *provider.Request {
	return &provider.Request{
		System:   "Be brief.",
		Messages: append([]provider.Message{user("hi")}, history...),
		Tools:    []provider.Tool{{Name: "read", Description: "Reads.", Schema: json.RawMessage(`{"type":"object"}`)}, {Name: "bare"}},
	}
}

func complete(t *testing.T, c *Client, req *provider.Request) *provider.Response {
	t.Helper()
	res, err := c.Complete(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func wantFailure(t *testing.T, err error, category provider.Category, text string) provider.Error {
	t.Helper()
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok || failure.Category != category || !strings.Contains(failure.Message, text) {
		t.Fatalf("got %.300v, want %s with %q", err, category, text)
	}
	return *failure
}
