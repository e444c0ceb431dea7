// Package mcp connects jinn's tools to the Model Context Protocol, in both
// directions. Only hosts that import it link the MCP SDK.
package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jinn/jinn/tools"
)

// A Runtime has tools to serve. *jinn.Runtime is one.
type Runtime interface {
	Tools() []tools.Definition
	Call(context.Context, tools.Request) (tools.Result, error)
}

// A Profile says which tools a server offers.
type Profile string

// The profiles.
const (
	ReadOnly Profile = "read-only" // tools that have no effect and stay on the machine
	Network  Profile = "network"   // those, and read-only ones that use the network
	Full     Profile = "full"      // all
)

// NewServer returns a server of rt's tools, to run on any transport of the SDK.
// A client has a model's authority: its force is a request to the Approver.
func NewServer(rt Runtime, profile Profile) (*sdk.Server, error) {
	if !slices.Contains([]Profile{ReadOnly, Network, Full}, profile) {
		return nil, &tools.Error{Code: tools.ErrInvalidConfig, Message: fmt.Sprintf("unknown MCP profile %q", profile), Suggestion: "use read-only, network or full"}
	}
	policy := tools.Policy{Untrusted: true, SafeOnly: profile != Full, NoNetwork: profile == ReadOnly}
	server := sdk.NewServer(&sdk.Implementation{Name: "jinn", Version: tools.Version()}, nil)
	for _, def := range rt.Tools() {
		if policy.SafeOnly && !def.ReadOnly || policy.NoNetwork && def.Network {
			continue
		}
		server.AddTool(&sdk.Tool{Name: def.Name, Description: def.Description, InputSchema: def.Schema, Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint: def.ReadOnly, IdempotentHint: def.ReadOnly, DestructiveHint: new(!def.ReadOnly), OpenWorldHint: new(def.OpenWorld),
		}}, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			// A tool's failure is a result for the model, not a protocol error.
			result, _ := rt.Call(tools.Restrict(ctx, policy), tools.Request{Tool: def.Name, Args: req.Params.Arguments})
			return reply(result), nil
		})
	}
	return server, nil
}

func reply(r tools.Result) *sdk.CallToolResult {
	text := r.Text
	if !r.OK {
		text = strings.TrimSpace(fmt.Sprintf("error [%s]: %s\nnext: %s\n%s", r.Code, r.Error, r.Suggestion, r.Text))
	}
	// A client's model sees only the text, and needs these for later calls.
	if r.Meta.SHA256 != "" {
		text += "\n[sha256: " + r.Meta.SHA256 + "]"
	}
	if r.Meta.UndoID != "" {
		text += "\n[undo id: " + r.Meta.UndoID + "]"
	}
	out := &sdk.CallToolResult{IsError: !r.OK, Content: []sdk.Content{&sdk.TextContent{Text: cmp.Or(text, "(empty)")}}}
	for _, image := range r.Images {
		out.Content = append(out.Content, &sdk.ImageContent{MIMEType: image.MediaType, Data: image.Data})
	}
	return out
}
