// Command installed is what the install gate builds in a module of its own. It
// takes one step of a session each time that it is started.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

func main() {
	ctx := context.Background()
	step := providertest.Call("run_shell", tools.RunShellArgs{Command: "echo once >>effects"})
	if _, err := os.Stat("effects"); err == nil {
		step = providertest.Say("Done.")
	}
	rt, err := jinn.New(jinn.WithWorkspace("."), jinn.WithProvider(providertest.New(step)))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	s, err := rt.Session(ctx, "job")
	if errors.Is(err, session.ErrNotFound) {
		s, err = rt.NewSessionWithID(ctx, "job")
	}
	if err != nil {
		log.Fatal(err)
	}
	read, _ := rt.Call(ctx, jinn.ToolRequest{Tool: "read_file", Args: tools.ReadFileArgs{Path: "note.txt"}})
	run, _ := s.Resume(ctx, session.Request{ID: "r1", Text: "Make the effect.", Require: []session.Check{session.FileExists("effects")}, Budget: session.Budget{Steps: 1}})
	_ = json.NewEncoder(os.Stdout).Encode(struct {
		Version string         `json:"version"`
		Read    string         `json:"read"`
		Run     session.Result `json:"run"`
	}{jinn.Version(), read.Text, run})
}
