// Package tools is jinn's tool layer: the built-in tools, [Func] for a host's
// own, and the [Dispatcher] that every call goes through. It needs no model.
//
//	greet := tools.Func("greet", "Greet someone by name.",
//		func(ctx context.Context, a struct {
//			Name string `json:"name"`
//		}) (string, error) {
//			return "Hello, " + a.Name, nil
//		}, tools.ReadOnly())
//
// Pass such a tool to jinn.WithTools. Each built-in tool has an argument
// struct, such as [ReadFileArgs], to put in a [Request].
package tools
