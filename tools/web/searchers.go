package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/tools"
)

// SearXNG searches with a SearXNG instance whose search.formats setting lists json.
type SearXNG struct {
	// URL is the instance's address, with or without /search.
	URL string
	// Client defaults to [http.DefaultClient]. Redirects are never followed.
	Client *http.Client
}

// Search implements [Searcher].
func (s SearXNG) Search(ctx context.Context, query string, count int) ([]Hit, error) {
	var answer struct {
		Results []struct{ Title, URL, Content string }
		Failed  [][]string `json:"unresponsive_engines"`
	}
	err := exchange{
		service: "SearXNG", url: s.URL, path: "/search", client: s.Client,
		query: url.Values{"q": {plainWords(query)}, "format": {"json"}},
		explain: func(status int, _ []byte) (tools.Code, string) {
			if status == http.StatusForbidden {
				return tools.ErrInvalidConfig, "have the host add json to search.formats in SearXNG's settings.yml"
			}
			return "", ""
		},
	}.do(ctx, &answer)
	switch {
	case err != nil:
		return nil, err
	case answer.Results == nil:
		return nil, notResults("SearXNG")
	case len(answer.Results) == 0 && len(answer.Failed) > 0:
		return nil, fail(tools.ErrUnavailable, tryLater, "SearXNG's engines failed: %s", brief(fmt.Sprint(answer.Failed), 300))
	}
	var hits []Hit
	for _, r := range first(answer.Results, count) {
		hits = append(hits, Hit{r.Title, r.URL, r.Content})
	}
	return hits, nil
}

// plainWords quotes the words that SearXNG would take as commands: an engine or a
// redirect (!), a language (:) or a timeout (<).
func plainWords(query string) string {
	words := strings.Fields(query)
	for i, w := range words {
		if strings.ContainsAny(w[:1], "!:<") {
			words[i] = `"` + w + `"`
		}
	}
	return strings.Join(words, " ")
}

// Brave searches with the Brave Search API.
type Brave struct {
	// Key is the subscription token.
	Key string
	// URL defaults to https://api.search.brave.com/res/v1/web/search.
	URL string
	// Client defaults to [http.DefaultClient]. Redirects are never followed.
	Client *http.Client
}

// Search implements [Searcher].
func (b Brave) Search(ctx context.Context, query string, count int) ([]Hit, error) {
	if utf8.RuneCountInString(query) > 400 || len(strings.Fields(query)) > 50 {
		return nil, fail(tools.ErrInvalidArgs, "shorten the query", "Brave takes at most 400 characters and 50 words")
	}
	var answer struct {
		Web struct {
			Results []struct{ Title, URL, Description string }
		}
	}
	err := exchange{
		service: "Brave", url: cmp.Or(b.URL, "https://api.search.brave.com/res/v1/web/search"), client: b.Client,
		keyHeader: "X-Subscription-Token", key: b.Key,
		query: url.Values{"q": {query}, "count": {strconv.Itoa(min(max(count, 1), 20))}, "text_decorations": {"false"}},
		explain: func(_ int, body []byte) (tools.Code, string) {
			switch gjson.GetBytes(body, "error.code").Str {
			case "SUBSCRIPTION_TOKEN_INVALID":
				return tools.ErrInvalidConfig, checkKey
			case "QUOTA_LIMITED":
				return tools.ErrLimitExceeded, addCredit
			}
			return "", ""
		},
	}.do(ctx, &answer)
	var hits []Hit
	for _, r := range first(answer.Web.Results, count) {
		hits = append(hits, Hit{html.UnescapeString(r.Title), r.URL, html.UnescapeString(r.Description)})
	}
	return hits, err
}

// Exa searches with the Exa API.
type Exa struct {
	// Key is the API key.
	Key string
	// URL defaults to https://api.exa.ai/search.
	URL string
	// Client defaults to [http.DefaultClient]. Redirects are never followed.
	Client *http.Client
}

// Search implements [Searcher].
func (e Exa) Search(ctx context.Context, query string, count int) ([]Hit, error) {
	request := struct {
		Query      string `json:"query"`
		Type       string `json:"type"`
		NumResults int    `json:"numResults"`
		Contents   struct {
			Highlights bool `json:"highlights"`
		} `json:"contents"`
	}{Query: query, Type: "auto", NumResults: min(max(count, 1), 100)}
	request.Contents.Highlights = true
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Results []struct {
			Title, URL string
			Highlights []string
		}
	}
	err = exchange{
		service: "Exa", url: cmp.Or(e.URL, "https://api.exa.ai/search"), client: e.Client,
		keyHeader: "X-Api-Key", key: e.Key, body: body,
		explain: func(status int, _ []byte) (tools.Code, string) {
			if status == http.StatusForbidden {
				return tools.ErrPermissionDenied, "reword the query, or have the host check what the key may do"
			}
			return "", ""
		},
	}.do(ctx, &answer)
	if err != nil {
		return nil, err
	}
	if answer.Results == nil {
		return nil, notResults("Exa")
	}
	var hits []Hit
	for _, r := range first(answer.Results, count) {
		hits = append(hits, Hit{r.Title, r.URL, strings.Join(r.Highlights, " … ")})
	}
	return hits, nil
}

func first[T any](list []T, n int) []T { return list[:min(len(list), max(n, 0))] }
