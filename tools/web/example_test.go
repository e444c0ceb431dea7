package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/tools"
	"github.com/jinn/jinn/tools/web"
)

// show makes one call on a Runtime that has the tool, and prints the result.
func show(tool tools.Tool, args any) {
	dir, err := os.MkdirTemp("", "jinn-example-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	rt, err := jinn.New(jinn.WithWorkspace(dir), jinn.WithStateDir(dir+"/state"), jinn.WithTools(tool))
	if err != nil {
		panic(err)
	}
	defer rt.Close()
	res, err := rt.Call(context.Background(), jinn.ToolRequest{Tool: tool.Name(), Args: args})
	if err != nil {
		panic(err)
	}
	fmt.Println(res.Text)
}

func ExampleFetch() {
	wiki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html><title>Releases</title><p>We ship on <b>Tuesdays</b>.</p>")
	}))
	defer wiki.Close()

	// The wiki is on loopback, which web_fetch refuses unless it is allowed.
	fetch := web.Fetch(web.FetchConfig{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	show(fetch, web.FetchArgs{URL: wiki.URL})
	// Output:
	// # Releases
	//
	// We ship on **Tuesdays**.
}

func ExampleSearch() {
	// A host's own index stands where web.Brave, web.Exa or web.SearXNG could.
	index := web.SearcherFunc(func(_ context.Context, query string, _ int) ([]web.Hit, error) {
		return []web.Hit{{Title: "Releases", URL: "https://wiki.example/releases", Snippet: "All about " + query}}, nil
	})
	show(web.Search(index), web.SearchArgs{Query: "shipping"})
	// Output: {"results":[{"title":"Releases","url":"https://wiki.example/releases","snippet":"All about shipping"}]}
}
