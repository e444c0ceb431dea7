package mcp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/tools/mcp"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// dial connects a client to a server in the same process.
func dial(ctx context.Context, server *sdk.Server) *sdk.ClientSession {
	near, far := sdk.NewInMemoryTransports()
	must(server.Connect(ctx, far, nil))
	return must(sdk.NewClient(&sdk.Implementation{Name: "example"}, nil).Connect(ctx, near, nil))
}

func ExampleNewServer() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "jinn-example-"))
	defer os.RemoveAll(dir)
	rt := must(jinn.New(jinn.WithWorkspace(must(os.MkdirTemp(dir, "work"))), jinn.WithStateDir(filepath.Join(dir, "state"))))
	defer rt.Close()

	client := dial(ctx, must(mcp.NewServer(rt, mcp.ReadOnly)))
	defer client.Close()
	reply := must(client.CallTool(ctx, &sdk.CallToolParams{Name: "list_dir"}))
	fmt.Println(reply.Content[0].(*sdk.TextContent).Text)
	// Output: {"entries":[],"truncated":false,"total_count":0}
}

func ExampleTools() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "jinn-example-"))
	defer os.RemoveAll(dir)
	type ticket struct {
		Title string `json:"title"`
	}
	tracker := sdk.NewServer(&sdk.Implementation{Name: "tracker"}, nil)
	sdk.AddTool(tracker, &sdk.Tool{Name: "open"}, func(_ context.Context, _ *sdk.CallToolRequest, t ticket) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "opened: " + t.Title}}}, nil, nil
	})
	client := dial(ctx, tracker)
	defer client.Close()

	remote := must(mcp.Tools(ctx, client, mcp.UseConfig{Prefix: "tracker_"}))
	rt := must(jinn.New(jinn.WithWorkspace(must(os.MkdirTemp(dir, "work"))), jinn.WithStateDir(filepath.Join(dir, "state")), jinn.WithTools(remote...)))
	defer rt.Close()
	fmt.Println(must(rt.Call(ctx, jinn.ToolRequest{Tool: "tracker_open", Args: ticket{Title: "Slow start"}})).Text)
	// Output: opened: Slow start
}
