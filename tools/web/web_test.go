package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/plan"
	"github.com/jinn/jinn/tools"
	"github.com/jinn/jinn/tools/web"
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

func newRuntime(t *testing.T, tool tools.Tool) *jinn.Runtime {
	t.Helper()
	rt, err := jinn.New(jinn.WithWorkspace(t.TempDir()), jinn.WithStateDir(t.TempDir()), jinn.WithTools(tool))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() })
	return rt
}

func call(t *testing.T, tool tools.Tool, args any) tools.Result {
	t.Helper()
	res, _ := newRuntime(t, tool).Call(t.Context(), tools.Request{Tool: tool.Name(), Args: args})
	return res
}

func serve(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func wantCode(t *testing.T, what string, res tools.Result, code tools.Code) {
	t.Helper()
	if res.Code != code || res.Suggestion == "" || res.Meta.Evidence != nil {
		t.Errorf("%.80s: got %q, %q (%q); want %s and a next step", what, res.Code, res.Error, res.Suggestion, code)
	}
}

func refusedInPlans(t *testing.T, tool tools.Tool, args any, calls *atomic.Int32) {
	rt := newRuntime(t, tool)
	op := func(name string, args any) plan.Op {
		raw, err := json.Marshal(args)
		if err != nil {
			t.Fatal(err)
		}
		return plan.Op{Tool: name, Args: raw}
	}
	for _, n := range []plan.Node{{}, {Parallel: true}, {Mutates: true}, {Mutates: true, Force: true}} {
		next := op(tool.Name(), args)
		for depth := range 3 {
			n.ID, n.Commands = "a", []plan.Op{next}
			tree := plan.Tree{Root: "a", Nodes: []plan.Node{n}, Force: n.Force}
			if _, err := rt.RunPlan(t.Context(), tree); !errors.Is(err, tools.ErrBlocked) || calls.Load() != 0 {
				t.Errorf("mutates %t, force %t, depth %d: %v after %d calls", n.Mutates, n.Force, depth, err, calls.Load())
			}
			next = op(plan.ToolName, plan.Args{Plan: tree})
		}
	}
	if _, err := rt.Call(t.Context(), tools.Request{Tool: tool.Name(), Args: args}); err != nil || calls.Load() != 1 {
		t.Errorf("outside a plan: %v after %d calls", err, calls.Load())
	}
	if d := tool.Definition(); !d.ReadOnly || !d.Network {
		t.Errorf("read-only %t, network %t", d.ReadOnly, d.Network)
	}
}

func TestFetchIsRefusedInPlans(t *testing.T) {
	var calls atomic.Int32
	u := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		_, _ = w.Write([]byte("hello"))
	})
	refusedInPlans(t, web.Fetch(web.FetchConfig{Allow: loopback}), web.FetchArgs{URL: u}, &calls)
}

func TestSearchIsRefusedInPlans(t *testing.T) {
	var calls atomic.Int32
	refusedInPlans(t, web.Search(web.SearcherFunc(func(context.Context, string, int) ([]web.Hit, error) {
		calls.Add(1)
		return nil, nil
	})), web.SearchArgs{Query: "go"}, &calls)
}
