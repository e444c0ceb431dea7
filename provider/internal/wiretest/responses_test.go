package wiretest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider/providertest"
)

func responsesPost(h http.Handler, path, body string) (int, string) {
	w, r := httptest.NewRecorder(), httptest.NewRequest("POST", path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer key")
	r.Header.Set("Anthropic-Version", "2023-06-01")
	h.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func TestResponsesRules(t *testing.T) {
	h := Responses(providertest.Loop(providertest.Say("ok")), "key")
	post := func(items string) (int, string) {
		return responsesPost(h, "/v1/responses", `{"model":"m","new":1,"input":[{"role":"user","content":"hi"}`+items+`]}`)
	}
	_, first := post("")
	thought, said := ","+gjson.Get(first, "output.0").Raw, ","+gjson.Get(first, "output.1").Raw
	for items, want := range map[string]string{
		thought + said: `"status":"completed"`,
		thought:        "required following item",
		said + said:    "Duplicate item",
		strings.Replace(thought, ".", ".0", 1) + said:                       "invalid_encrypted_content",
		`,{"type":"function_call","call_id":"a","name":"f","arguments":""}`: "No tool output",
		`,{"type":"function_call_output","call_id":"a","output":""}`:        "No tool call",
		`,{"role":"assistant","content":[{"type":"input_text"}]}`:           "Invalid value",
	} {
		if status, body := post(items); !strings.Contains(body, want) {
			t.Errorf("%s gave %d %s, want %s", items, status, body, want)
		}
	}
}

func TestMessagesRules(t *testing.T) {
	h := Messages(providertest.Loop(providertest.Say("ok")), "key")
	post := func(turns string) (int, string) {
		return responsesPost(h, "/v1/messages?beta=true", `{"model":"m","new":1,"max_tokens":9,"messages":[`+turns+`]}`)
	}
	const user = `{"role":"user","content":"hi"}`
	_, first := post(user)
	said := gjson.Get(first, "content").Raw
	between := func(content string) string { return user + `,{"role":"assistant","content":` + content + "}," + user }
	for turns, want := range map[string]string{
		between(said):              "end_turn",
		user + "," + between(said): "bound to a different conversation",
		between(strings.Replace(said, `"thinking":""`, `"thinking":"x"`, 1)): "Invalid `signature`",
		between(`[]`):                                          "non-empty",
		between(`[{"type":"text","text":" "}]`):                "non-whitespace",
		between(`[{"type":"tool_use","id":"a.b","input":{}}]`): "should match pattern",
		between(`[{"type":"tool_use","id":"a","input":{}}]`):   "without `tool_result`",
		user + `,{"role":"assistant","content":"a"}`:           "must end with a user",
		`{"role":"user","content":[{"type":"tool_result"}]}`:   "unexpected `tool_use_id`",
	} {
		if status, body := post(turns); !strings.Contains(body, want) {
			t.Errorf("%s gave %d %s, want %s", turns, status, body, want)
		}
	}
}
