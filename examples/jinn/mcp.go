package main

import (
	"context"
	"errors"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jinn/jinn/tools/mcp"
)

func (c *cli) mcp(ctx context.Context, args []string) error {
	flags := c.flags("mcp")
	profile := flags.String("profile", string(mcp.Full), "which tools to serve: read-only, network or full")
	if words, err := parse(flags, args); err != nil || len(words) > 0 {
		return errors.Join(err, errors.New("use mcp [--profile NAME]"))
	}
	rt, err := open()
	if err != nil {
		return err
	}
	defer rt.Close()
	server, err := mcp.NewServer(rt, mcp.Profile(*profile))
	if err != nil {
		return err
	}
	return server.Run(ctx, &sdk.StdioTransport{})
}
