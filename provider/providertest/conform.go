package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jinn/jinn/provider"
)

// patience is how long a check waits before it takes a provider to be stuck.
const patience = 30 * time.Second

// Conform tests a [provider.Provider] against that interface's contract.
//
// connect returns the Provider under test, wired to a fake of its service. The
// fake decodes each request, passes it to model with the request's context, and
// encodes the reply; it turns a [*provider.Error] into the service's error of
// that category. connect is called at least once in each subtest.
//
//	func TestClient(t *testing.T) {
//		providertest.Conform(t, func(t *testing.T, model provider.Provider) provider.Provider {
//			srv := httptest.NewServer(fakeService(model))
//			t.Cleanup(srv.Close)
//			return NewClient(srv.URL)
//		})
//	}
func Conform(t *testing.T, connect func(t *testing.T, model provider.Provider) provider.Provider) {
	t.Helper()
	for _, c := range checks() {
		t.Run(c.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			if err := c.run(ctx, func(model provider.Provider) provider.Provider { return connect(t, model) }); err != nil {
				t.Error(err)
			}
		})
	}
}

// A connector puts the provider under test in front of a model.
type connector func(model provider.Provider) provider.Provider

type check struct {
	name string
	run  func(context.Context, connector) error
}

func checks() []check {
	return []check{
		{"Text", checkText}, {"EmptyReply", checkEmptyReply}, {"Request", checkRequest},
		{"ToolLoop", checkToolLoop}, {"BrokenArguments", checkBrokenArguments},
		{"ForeignReasoning", checkForeignReasoning}, {"Truncation", checkTruncation}, {"Usage", checkUsage},
		{"Categories", checkCategories}, {"CutStream", checkCutStream},
		{"Cancellation", checkCancellation}, {"Concurrency", checkConcurrency},
	}
}

// complete makes one request, and checks what must hold for every request.
func complete(ctx context.Context, p provider.Provider, req *provider.Request) (*provider.Response, error) {
	var streamed strings.Builder
	if req.OnText == nil {
		req.OnText = func(delta string) { streamed.WriteString(delta) }
	}
	info, before := p.Info(), jsonText(req)
	res, err := p.Complete(ctx, req)
	switch after := jsonText(req); {
	case after != before:
		return nil, fmt.Errorf("the request was modified:\nbefore %.1000s\nafter  %.1000s", before, after)
	case info.Name == "" || p.Info() != info:
		return nil, fmt.Errorf("the Info must have a name and never change; it was %+v, then %+v", info, p.Info())
	case (res == nil) == (err == nil):
		return nil, errors.New("want either a response or an error; got both or neither")
	case err != nil:
		return nil, err
	case res.Message.Role != provider.RoleAssistant:
		return nil, fmt.Errorf("the reply has the role %q", res.Message.Role)
	case streamed.String() != res.Message.Text:
		return nil, fmt.Errorf("OnText got %.200q, but the reply is %.200q", streamed.String(), res.Message.Text)
	}
	return res, nil
}

// shown returns the one request that the model gets for req.
func shown(ctx context.Context, connect connector, req *provider.Request) (provider.Request, error) {
	model := New(Say("ok"))
	if _, err := complete(ctx, connect(model), req); err != nil {
		return provider.Request{}, err
	}
	return lastRequest(model, 1)
}

func lastRequest(model *Script, want int) (provider.Request, error) {
	seen := model.Requests()
	if len(seen) != want {
		return provider.Request{}, fmt.Errorf("the service got %d requests, want %d: Complete makes one attempt", len(seen), want)
	}
	return seen[want-1], nil
}

func question(text string, history ...provider.Message) *provider.Request {
	return &provider.Request{
		System:   "Be brief.",
		Messages: append([]provider.Message{{Role: provider.RoleUser, Text: text}}, history...),
		Tools: []provider.Tool{{
			Name: "read_file", Description: "Reads a file.",
			Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`),
		}},
	}
}

func answer(res provider.Response) Step {
	return func(*provider.Request) (*provider.Response, error) { return &res, nil }
}

// jsonText is a deep snapshot of v.
func jsonText(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func sameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}
