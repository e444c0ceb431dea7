package provider_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/jinn/jinn/provider"
)

// shouter is the least that a provider has to be.
type shouter struct{}

func (shouter) Info() provider.Info { return provider.Info{Name: "shouter"} }

func (shouter) Complete(_ context.Context, req *provider.Request) (*provider.Response, error) {
	if len(req.Messages) == 0 {
		return nil, &provider.Error{Category: provider.BadRequest, Message: "nothing to repeat"}
	}
	text := strings.ToUpper(req.Messages[len(req.Messages)-1].Text)
	return &provider.Response{Message: provider.Message{Role: provider.RoleAssistant, Text: text}}, nil
}

func ExampleProvider() {
	var model provider.Provider = shouter{}
	ctx := context.Background()
	reply, _ := model.Complete(ctx, &provider.Request{Messages: []provider.Message{{Role: provider.RoleUser, Text: "hello"}}})
	fmt.Println(reply.Message.Text)
	_, err := model.Complete(ctx, &provider.Request{})
	fmt.Println(err)
	// Output:
	// HELLO
	// bad_request: nothing to repeat
}
