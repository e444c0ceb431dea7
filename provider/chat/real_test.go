//go:build gate

// These tests need a real Ollama and a real llama-server. Run them with .ci/gates live.
package chat

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/jinn/jinn/provider"
)

// onRealServers runs a test with a client of each server, which both have the
// same model of 350 million parameters.
func onRealServers(t *testing.T, test func(*testing.T, *Client)) {
	for name, cfg := range map[string]Config{
		"Ollama":       {URL: os.Getenv("JINN_TEST_OLLAMA"), Model: "granite"},
		"llama-server": {URL: os.Getenv("JINN_TEST_LLAMA"), APIKey: os.Getenv("LOCAL_API_KEY")},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := Local(cfg)
			if err != nil {
				t.Fatal(err)
			}
			test(t, c)
		})
	}
}

func TestRealServersTellTheirSizes(t *testing.T) {
	onRealServers(t, func(t *testing.T, c *Client) {
		got, err := c.Preflight(t.Context())
		if err != nil || got.ContextTokens != 8192 || got.Parameters/1e7 != 35 {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func withWeatherTool(text string) *provider.Request {
	return &provider.Request{
		System:   "You are a helpful assistant.",
		Messages: []provider.Message{user(text)},
		Tools: []provider.Tool{{
			Name: "get_weather", Description: "Get the current weather in a city.",
			Schema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
		}},
	}
}

// A session also reads calls that come as text, so only the bare client can show
// that they are native.
func TestRealServersCallToolsNatively(t *testing.T) {
	onRealServers(t, func(t *testing.T, c *Client) {
		req := withWeatherTool("What is the weather in Boston?")
		asked := complete(t, c, req).Message
		if len(asked.Calls) != 1 || asked.Calls[0].Name != "get_weather" || !strings.Contains(asked.Calls[0].Args, "Boston") {
			t.Fatalf("got %+v", asked)
		}
		req.Messages = append(req.Messages, asked, result(asked.Calls[0].ID, "Foggy, 41 degrees."))
		if answer := complete(t, c, req).Message.Text; !strings.Contains(answer, "41") {
			t.Errorf("got %q", answer)
		}
	})
}

func TestRealServersCanBeMadeToCall(t *testing.T) {
	onRealServers(t, func(t *testing.T, c *Client) {
		// Once it has the result, a model that is left free answers in words.
		req := withWeatherTool("What is the weather in Boston?")
		call := provider.Call{ID: "call_1", Name: "get_weather", Args: `{"city":"Boston"}`}
		asked := provider.Message{Role: provider.RoleAssistant, Calls: []provider.Call{call}}
		req.Messages = append(req.Messages, asked, result(call.ID, "Foggy, 41 degrees."))
		if free := complete(t, c, req).Message; len(free.Calls) > 0 {
			t.Fatalf("the model calls unasked, so this shows nothing: %+v", free)
		}
		req.RequireCall = true
		if forced := complete(t, c, req).Message; len(forced.Calls) == 0 || forced.Calls[0].Name != "get_weather" {
			t.Errorf("got %+v", forced)
		}
	})
}
