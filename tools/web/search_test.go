package web_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
	"github.com/jinn/jinn/tools/web"
)

const (
	key   = "s3cret/key"
	query = `a&b="c" é`
)

// service starts a server that takes only the request that the named API expects.
func service(t *testing.T, name string, status int, answer string) tools.Tool {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Errorf("%s followed a redirect", name) })
	q := url.QueryEscape(query)
	want := map[string][4]string{
		"searxng": {"GET /sub/search?format=json&q=" + q},
		"brave":   {"GET /?count=2&q=" + q + "&text_decorations=false", key},
		"exa":     {"POST /", "", key, `application/json{"query":"a\u0026b=\"c\" é","type":"auto","numResults":2,"contents":{"highlights":true}}`},
	}[name]
	u := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h := r.Header
		if got := [4]string{r.Method + " " + r.RequestURI, h.Get("X-Subscription-Token"), h.Get("X-Api-Key"), h.Get("Content-Type") + string(body)}; got != want {
			t.Errorf("%s got %q, want %q", name, got, want)
		}
		w.Header().Set("Location", elsewhere)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	})
	return web.Search(map[string]web.Searcher{
		"searxng": web.SearXNG{URL: u + "/sub/"},
		"brave":   web.Brave{URL: u, Key: key + "\n"},
		"exa":     web.Exa{URL: u, Key: key, Client: &http.Client{}},
	}[name])
}

func TestSearchResults(t *testing.T) {
	const one, none = `{"results":[{"title":"T","url":"https://a.test/","snippet":"x & y"}]}`, `{"results":[]}`
	for _, c := range [][3]string{
		{"searxng", `{"results":[{"title":"T","url":"https://a.test/","content":"x &\n y"}],"unresponsive_engines":[["bing","timeout"]]}`, one},
		{"searxng", `{"results":[],"unresponsive_engines":[]}`, none},
		{"brave", `{"web":{"results":[{"title":"T","url":"https://a.test/","description":"x &amp; y"}]}}`, one},
		{"brave", `{"type":"search"}`, none},
		{"exa", `{"results":[{"title":null,"url":"https://a.test/","highlights":["x","y"]}]}`, `{"results":[{"title":"","url":"https://a.test/","snippet":"x … y"}]}`},
		{"exa", none, none},
	} {
		if res := call(t, service(t, c[0], 200, c[1]), web.SearchArgs{Query: query, Count: 2}); res.Text != c[2] {
			t.Errorf("%s: got %s (%s), want %s", c[0], res.Text, res.Error, c[2])
		}
	}
}

func TestSearchErrors(t *testing.T) {
	brave := func(code string) string { return `{"error":{"code":"` + code + `","detail":"` + key + `"}}` }
	const exa = `{"requestId":"1","error":"bad s3cret\/key","tag":"T"}`
	for _, c := range []struct {
		name   string
		status int
		body   string
		code   tools.Code
		says   string
	}{
		{"searxng", 200, `{"results":[],"unresponsive_engines":[["bing","CAPTCHA"]]}`, tools.ErrUnavailable, "CAPTCHA"},
		{"searxng", 200, `<html>`, tools.ErrUnavailable, "URL"},
		{"searxng", 200, `{}`, tools.ErrUnavailable, "URL"},
		{"searxng", 400, `{"error":"No query"}`, tools.ErrInvalidArgs, "No query"},
		{"searxng", 403, "Forbidden", tools.ErrInvalidConfig, "search.formats"},
		{"searxng", 429, "Too Many Requests", tools.ErrUnavailable, "wait"},
		{"searxng", 500, `{"error":"search error"}`, tools.ErrUnavailable, "wait"},
		{"brave", 302, "", tools.ErrInvalidConfig, "redirect"},
		{"brave", 422, brave("SUBSCRIPTION_TOKEN_INVALID"), tools.ErrInvalidConfig, "API key"},
		{"brave", 422, brave("VALIDATION"), tools.ErrInvalidArgs, "query"},
		{"brave", 429, brave("RATE_LIMITED"), tools.ErrUnavailable, "wait"},
		{"brave", 429, brave("QUOTA_LIMITED"), tools.ErrLimitExceeded, "quota"},
		{"brave", 402, brave("QUOTA_LIMITED"), tools.ErrLimitExceeded, "quota"},
		{"exa", 307, "", tools.ErrInvalidConfig, "redirect"},
		{"exa", 400, exa, tools.ErrInvalidArgs, "query"},
		{"exa", 401, exa, tools.ErrInvalidConfig, "API key"},
		{"exa", 402, exa, tools.ErrLimitExceeded, "credit"},
		{"exa", 403, exa, tools.ErrPermissionDenied, "reword"},
		{"exa", 429, exa, tools.ErrUnavailable, "wait"},
	} {
		res := call(t, service(t, c.name, c.status, c.body), web.SearchArgs{Query: query, Count: 2})
		wantCode(t, fmt.Sprint(c.name, c.status), res, c.code)
		if said := res.Error + res.Suggestion; !strings.Contains(said, c.says) || strings.Contains(said, "s3cret") {
			t.Errorf("%s %d: want %q and no key in %q", c.name, c.status, c.says, said)
		}
	}
}

func TestSearchRefusesBeforeSending(t *testing.T) {
	u := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for _, a := range []web.SearchArgs{{Query: " "}, {Query: "a", Count: -1}, {Query: strings.Repeat("a", 401)}, {Query: strings.Repeat("a ", 51)}} {
		wantCode(t, a.Query, call(t, web.Search(web.Brave{URL: u, Key: key}), a), tools.ErrInvalidArgs)
	}
	wantCode(t, "long", call(t, web.Search(web.SearXNG{URL: u}), web.SearchArgs{Query: strings.Repeat("a", 2001)}), tools.ErrInvalidArgs)
	for _, s := range []web.Searcher{nil, web.SearXNG{}, web.Brave{URL: u}, web.Exa{URL: u}} {
		wantCode(t, fmt.Sprintf("%T", s), call(t, web.Search(s), web.SearchArgs{Query: "a"}), tools.ErrInvalidConfig)
	}
}

func TestSearchQueryStaysText(t *testing.T) {
	u := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"results":[{"title":%q}]}`, r.FormValue("q"))
	})
	hits, err := web.SearXNG{URL: u + "/search"}.Search(t.Context(), "css !! :is <3", 1)
	if err != nil || len(hits) != 1 || hits[0].Title != `css "!!" ":is" "<3"` {
		t.Errorf("got %v, %v", hits, err)
	}
}

func TestSearchBoundsItsText(t *testing.T) {
	tool := web.Search(web.SearcherFunc(func(context.Context, string, int) ([]web.Hit, error) {
		return slices.Repeat([]web.Hit{{URL: "https://a.test/", Snippet: strings.Repeat("日", 5000)}}, 50), nil
	}))
	for count, want := range map[int]int{0: 8, 3: 3, 99: 20} {
		res := call(t, tool, web.SearchArgs{Query: "a", Count: count})
		if got := strings.Count(res.Text, `日…"`); got != want || len(res.Text) > 24<<10 {
			t.Errorf("count %d: %d results in %d bytes, want %d", count, got, len(res.Text), want)
		}
	}
}
