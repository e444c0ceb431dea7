package providertest_test

import (
	"context"
	"fmt"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
)

func ExampleNew() {
	model := providertest.New(
		providertest.Fail(provider.RateLimit, "slow down"),
		providertest.Call("read_file", `{"path":"go.mod"}`),
	)
	req := &provider.Request{Messages: []provider.Message{{Role: provider.RoleUser, Text: "Name the module."}}}
	_, err := model.Complete(context.Background(), req)
	fmt.Println(err)
	res, err := model.Complete(context.Background(), req)
	fmt.Println(res.Message.Calls, err)
	// Output:
	// rate_limit: slow down
	// [{call_1 read_file {"path":"go.mod"}}] <nil>
}

func ExampleLoop() {
	echo := providertest.Loop(func(req *provider.Request) (*provider.Response, error) {
		return providertest.Say("You said: " + req.Messages[0].Text)(req)
	})
	res, err := echo.Complete(context.Background(), &provider.Request{Messages: []provider.Message{{Role: provider.RoleUser, Text: "hello"}}})
	fmt.Println(res.Message.Text, err)
	// Output: You said: hello <nil>
}
