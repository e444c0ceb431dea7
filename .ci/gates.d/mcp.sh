# The official TypeScript client uses our server, and we use a reference server

need go
npm_env mcp @modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/server-filesystem@2026.8.31
go build -o "$scratch/jinn" ./examples/jinn
mkdir "$scratch/work"
run_node mcp tools/mcp/testdata/client.mjs "$scratch/jinn" "$scratch/work" "$scratch/config"
JINN_TEST_MCP_SERVER=$cache/mcp/node_modules/.bin/mcp-server-filesystem go test -tags gate -count=1 -run Reference ./tools/mcp
