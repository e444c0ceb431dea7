package anthropic_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/anthropic"
)

// A host passes the client to jinn.WithProvider. Here a loopback server stands
// in for the service.
func ExampleNew() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, event := range []string{
			`{"type":"message_start","message":{"usage":{"input_tokens":10}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Hello."}}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}}`,
			`{"type":"message_stop"}`,
		} {
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}))
	defer service.Close()

	model, err := anthropic.New(anthropic.Config{URL: service.URL + "/v1", APIKey: "your key"})
	if err != nil {
		fmt.Println(err)
		return
	}
	reply, err := model.Complete(context.Background(), &provider.Request{Messages: []provider.Message{{Role: provider.RoleUser, Text: "Say hello."}}})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(model.Info().Name, reply.Message.Text, reply.Usage.Total())
	// Output: anthropic Hello. 12
}
