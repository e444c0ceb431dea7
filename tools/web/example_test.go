package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/tools/web"
)

func Example() {
	wiki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html><title>Releases</title><p>We ship on <b>Tuesdays</b>.</p>")
	}))
	defer wiki.Close()
	dir, err := os.MkdirTemp("", "jinn-example-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if err := os.Mkdir(dir+"/work", 0o755); err != nil {
		panic(err)
	}

	// The wiki is on loopback, which web_fetch refuses unless it is allowed.
	fetch := web.Fetch(web.FetchConfig{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	rt, err := jinn.New(jinn.WithWorkspace(dir+"/work"), jinn.WithStateDir(dir+"/state"), jinn.WithTools(fetch))
	if err != nil {
		panic(err)
	}
	defer rt.Close()

	res, err := rt.Call(context.Background(), jinn.ToolRequest{Tool: "web_fetch", Args: web.FetchArgs{URL: wiki.URL}})
	if err != nil {
		panic(err)
	}
	fmt.Println(res.Text)
	// Output:
	// # Releases
	//
	// We ship on **Tuesdays**.
}
