package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jinn/jinn/tools"
)

// UseConfig says how another server's tools become jinn tools.
type UseConfig struct {
	// Prefix goes before each name, to keep it apart from other tools.
	Prefix string
	// Options gives a tool's options, such as tools.ReadOnly(). With none it
	// counts as mutating, whatever the server's own annotations claim.
	Options func(*sdk.Tool) []tools.Option
}

// Tools returns a connected server's tools, for jinn.WithTools. Their calls go
// through the dispatcher like any other. The session stays the caller's, and
// the server runs outside jinn's sandbox.
func Tools(ctx context.Context, server *sdk.ClientSession, c UseConfig) ([]tools.Tool, error) {
	var all []tools.Tool
	for remote, err := range server.Tools(ctx, nil) {
		if err != nil {
			return nil, &tools.Error{Code: tools.ErrUnavailable, Message: "cannot list the MCP server's tools: " + err.Error(), Suggestion: "check that it runs", Err: err}
		}
		schema, _ := json.Marshal(remote.InputSchema) // it came as JSON
		var options []tools.Option
		if c.Options != nil {
			options = c.Options(remote)
		}
		all = append(all, tools.Raw(localName(c.Prefix+remote.Name), remote.Description, schema, func(ctx context.Context, args json.RawMessage) (tools.Result, error) {
			return call(ctx, server, remote.Name, args)
		}, options...))
	}
	return all, nil
}

var unsafeName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// localName fits a name to what model services accept, and keeps it unique.
func localName(name string) string {
	if len(name) <= 64 && !unsafeName.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.55s_%x", unsafeName.ReplaceAllString(name, "_"), sum[:3])
}

func call(ctx context.Context, server *sdk.ClientSession, name string, args json.RawMessage) (result tools.Result, _ error) {
	got, err := server.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		return result, &tools.Error{Code: tools.ErrUnavailable, Message: "the MCP server gave no result: " + err.Error(), Suggestion: "check whether the call had its effect before you repeat it", Err: err}
	}
	var parts []string
	for _, content := range got.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ImageContent:
			if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, c.MIMEType) {
				result.Images = append(result.Images, tools.Image{MediaType: c.MIMEType, Data: c.Data})
			}
			parts = append(parts, "[image: "+c.MIMEType+"]")
		case *sdk.ResourceLink:
			parts = append(parts, "[resource "+c.URI+"]")
		case *sdk.EmbeddedResource:
			if c.Resource != nil {
				parts = append(parts, "[resource "+c.Resource.URI+"]\n"+c.Resource.Text)
			}
		default:
			parts = append(parts, "[content that cannot be shown]")
		}
	}
	if len(parts) == 0 && got.StructuredContent != nil {
		data, _ := json.Marshal(got.StructuredContent) // it came as JSON
		parts = append(parts, string(data))
	}
	if got.IsError || got.NeedsInput() {
		return result, &tools.Error{Code: tools.ErrToolFailed, Message: name + " failed: " + strings.Join(parts, "\n"), Suggestion: "fix the cause, or take another approach"}
	}
	result.Text = strings.Join(parts, "\n")
	return result, nil
}
