package chat

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
)

// local returns a client of a server with these pages, which gives each answer
// in turn, and the bodies that it has been sent.
func local(t *testing.T, cfg Config, pages map[string]string, answers ...answer) (*Client, *[]gjson.Result) {
	var bodies []gjson.Result
	mux := http.NewServeMux()
	for pattern, page := range pages {
		mux.Handle(pattern, respond(200, page))
	}
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		next := answers[len(bodies)]
		bodies = append(bodies, gjson.ParseBytes(body))
		respond(next.status, next.body)(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	cfg.URL = server.URL
	cfg.Model = "m"
	c, err := Local(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return c, &bodies
}

var (
	ollamaPages = map[string]string{
		"GET /api/ps":    `{"models":[{"name":"m","context_length":4096}]}`,
		"POST /api/show": `{"model_info":{"general.parameter_count":352379904}}`,
	}
	llamaPages = map[string]string{
		"GET /v1/models": `{"data":[{"id":"m","meta":{"n_params":352379904}}]}`,
		"GET /props":     `{"default_generation_settings":{"n_ctx":4096}}`,
	}
)

func saying(text string) answer { return answer{200, says(text) + ends("stop") + done} }

func requiringCall() *provider.Request {
	req := ask()
	req.RequireCall = true
	return req
}

func TestTheModelsSizeIsTheServersOrTheHosts(t *testing.T) {
	for _, pages := range []map[string]string{ollamaPages, llamaPages} {
		for stated, want := range map[int64]int64{0: 352379904, 8e9: 8e9} {
			c, _ := local(t, Config{Parameters: stated}, pages)
			got, err := c.Preflight(t.Context())
			if err != nil || got.Parameters != want {
				t.Errorf("got %+v, %v; want %d", got, err, want)
			}
		}
	}
}

func TestALocalServerIsMadeToCallByASchema(t *testing.T) {
	for _, pages := range []map[string]string{ollamaPages, llamaPages} {
		c, sent := local(t, Config{}, pages, saying(`{\"name\": \"read\", \"arguments\": {\"path\": \"a\"}}\n\t`))
		req := requiringCall()
		req.OnText = func(text string) { t.Errorf("the call was streamed as text: %s", text) }
		got := complete(t, c, req).Message
		if got.Text != "" || len(got.Calls) != 1 || got.Calls[0].Name != "read" || got.Calls[0].Args != `{"path": "a"}` {
			t.Errorf("got %+v", got)
		}
		if names := (*sent)[0].Get("response_format.json_schema.schema.anyOf.#.properties.name.const").Raw; names != `["read","bare"]` {
			t.Errorf("sent %s", (*sent)[0].Raw)
		}
	}
}

func TestARefusedForcingIsDroppedForOneRequest(t *testing.T) {
	c, sent := local(t, Config{}, llamaPages, refusal(500, "failed to parse grammar"), saying("hello"), saying("hello"), saying("hello"))
	complete(t, c, requiringCall())
	complete(t, c, requiringCall())
	complete(t, c, ask())
	for i, want := range []string{"json_schema", "", "json_schema", ""} {
		if got := (*sent)[i].Get("response_format.type").Str; got != want {
			t.Errorf("request %d has the format %q", i, got)
		}
	}
}
