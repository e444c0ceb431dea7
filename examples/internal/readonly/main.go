// Command readonly URL REQUEST is the readonly gate's host. It registers wc as a
// read-only routine, runs one session in the current folder and prints its result.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider/chat"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

type countArgs struct {
	Path string `json:"path"`
}

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url, request string) error {
	model, err := chat.Local(chat.Config{URL: url, APIKey: os.Getenv("LOCAL_API_KEY")})
	if err != nil {
		return err
	}
	count := tools.Routine(tools.RoutineSpec[countArgs]{
		Name: "count_lines", Description: "Count the lines of a file.", Program: "wc",
		Args: func(a countArgs) ([]tools.Arg, error) {
			return []tools.Arg{tools.LiteralArg("-l"), tools.PathArg(a.Path)}, nil
		},
	}, tools.ReadOnly())
	rt, err := jinn.New(jinn.WithWorkspace("."), jinn.WithProvider(model), jinn.WithTools(count))
	if err != nil {
		return err
	}
	defer rt.Close()
	s, err := rt.NewSessionWithID(ctx, "readonly")
	if err != nil {
		return err
	}
	out, err := s.Resume(ctx, session.Request{
		Text: request, ReadOnly: true, Require: []session.Check{session.ToolSucceeded("count_lines")}, Budget: session.Budget{Steps: 5},
	})
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(out))
}
