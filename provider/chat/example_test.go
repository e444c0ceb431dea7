package chat_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/chat"
)

// A host passes the client to jinn.WithProvider. Here a loopback server stands
// in for the service.
func ExampleLocal() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, event := range []string{
			`{"choices":[{"delta":{"content":"Hello."},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":2}}`,
			`[DONE]`,
		} {
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}))
	defer service.Close()

	model, err := chat.Local(chat.Config{URL: service.URL + "/v1", Model: "qwen3"})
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
	// Output: local Hello. 12
}
