package providertest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
)

func Example() {
	model := providertest.New(
		providertest.Batch(
			providertest.Call("read_file", map[string]string{"path": "go.mod"}),
			providertest.Call("list_dir", nil),
			providertest.Call("stat_file", json.RawMessage(`{"path":`)),
		),
		providertest.Fail(provider.RateLimit, "slow down"),
		providertest.Say("All done."),
	)
	req := &provider.Request{OnText: func(delta string) { fmt.Printf("%q\n", delta) }}
	for range 4 {
		if res, err := model.Complete(context.Background(), req); err != nil {
			fmt.Println(err)
		} else if len(res.Message.Calls) > 0 {
			fmt.Println(res.Message.Calls)
		}
	}
	// Output:
	// [{call_1 read_file {"path":"go.mod"}} {call_2 list_dir {}} {call_3 stat_file {"path":}]
	// rate_limit: slow down
	// "All "
	// "done."
	// bad_request: providertest: request 4 is past the end of a script of 3 steps; add a step, or use Loop
}

func refused(err error) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	return ok && failure.Category == provider.BadRequest
}

func TestPairing(t *testing.T) {
	messages := map[string]provider.Message{
		"calls": {Role: provider.RoleAssistant, Calls: []provider.Call{{ID: "a"}, {ID: "b"}}},
		"a":     {Role: provider.RoleTool, CallID: "a"},
		"b":     {Role: provider.RoleTool, CallID: "b"},
		"user":  {Role: provider.RoleUser},
	}
	for history, bad := range map[string]bool{
		"user calls b a user": false, "user calls a": true, "user a": true, "calls a user b": true, "calls a a b": true,
	} {
		var req provider.Request
		for name := range strings.FieldsSeq(history) {
			req.Messages = append(req.Messages, messages[name])
		}
		if _, err := providertest.Loop(providertest.Say("ok")).Complete(t.Context(), &req); refused(err) != bad {
			t.Errorf("%s: got %v", history, err)
		}
	}
}

func TestScopeUsesNoStep(t *testing.T) {
	req := &provider.Request{Tools: []provider.Tool{{Name: "declare_scope"}}}
	for want, model := range map[string]*providertest.Script{
		`{"needs":[],"paths":[]}`: providertest.New(),
		`{"needs":["file"]}`:      providertest.New().Scope(`{"needs":["file"]}`),
	} {
		res, err := model.Complete(t.Context(), req)
		if err != nil || res.Message.Calls[0].Name != "declare_scope" || res.Message.Calls[0].Args != want || len(model.Requests()) != 0 {
			t.Errorf("got %+v, %v", res, err)
		}
	}
}

func TestRequestsAreCopies(t *testing.T) {
	model := providertest.Loop(providertest.Say("ok")).Named("backup")
	req := &provider.Request{Messages: []provider.Message{{Role: provider.RoleUser}}}
	for _, text := range []string{"first", "second"} {
		req.Messages[0].Text = text
		if _, err := model.Complete(t.Context(), req); err != nil {
			t.Fatal(err)
		}
	}
	if got := model.Requests(); len(got) != 2 || got[0].Messages[0].Text != "first" || model.Info().Name != "backup" {
		t.Errorf("got %+v from %v", got, model.Info())
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	model := providertest.Loop(func(req *provider.Request) (*provider.Response, error) {
		cancel()
		return providertest.Say("late")(req)
	})
	for range 2 {
		if _, err := model.Complete(ctx, &provider.Request{}); !errors.Is(err, context.Canceled) || len(model.Requests()) != 1 {
			t.Errorf("got %v after %d requests", err, len(model.Requests()))
		}
	}
}

func TestMistakesInAScript(t *testing.T) {
	silent := func(*provider.Request) (*provider.Response, error) { return nil, nil }
	for i, step := range []providertest.Step{nil, silent, providertest.Batch(silent), providertest.Call("x", make(chan int))} {
		if _, err := providertest.New(step).Complete(t.Context(), &provider.Request{}); !refused(err) {
			t.Errorf("step %d: got %v", i, err)
		}
	}
}
