//go:build gate

package mcp_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/tools"
	"github.com/jinn/jinn/tools/mcp"
)

// Run this with .ci/gates mcp, which installs the server.
func TestTheReferenceFilesystemServer(t *testing.T) {
	dir := t.TempDir()
	server := connect(t, &sdk.CommandTransport{Command: exec.Command(os.Getenv("JINN_TEST_MCP_SERVER"), dir)})
	borrowed, err := mcp.Tools(t.Context(), server, mcp.UseConfig{Prefix: "fs_"})
	check(t, err)
	rt, _ := runtime(t, jinn.WithTools(borrowed...))
	path := filepath.Join(dir, "note")
	_, err = rt.Call(t.Context(), jinn.ToolRequest{Tool: "fs_write_file", Args: tools.WriteFileArgs{Path: path, Content: "through MCP"}})
	check(t, err)
	if got, _ := os.ReadFile(path); string(got) != "through MCP" {
		t.Errorf("the file has %q", got)
	}
	if _, err := rt.Call(t.Context(), jinn.ToolRequest{Tool: "fs_write_file", Args: `{"path":7}`}); !errors.Is(err, tools.ErrInvalidArgs) {
		t.Errorf("bad arguments gave %v", err)
	}
}
