package openai_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/openai"
)

// A host passes the client to jinn.WithProvider. Here a loopback server stands
// in for the service.
func ExampleNew() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, event := range []string{
			`{"type":"response.output_item.done","output_index":0,"item":{"type":"message","content":[{"type":"output_text","text":"Hello."}]}}`,
			`{"type":"response.completed","response":{"usage":{"input_tokens":10,"output_tokens":2}}}`,
		} {
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}))
	defer service.Close()

	model, err := openai.New(openai.Config{URL: service.URL + "/v1", APIKey: "your key"})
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
	// Output: openai Hello. 12
}
