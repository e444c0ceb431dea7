package jinn_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/tools"
)

// scratch returns a workspace and a state folder for an example.
func scratch() (dir, state string, remove func()) {
	root, err := os.MkdirTemp("", "jinn-example-")
	if err == nil {
		err = os.Mkdir(root+"/work", 0o755)
	}
	if err != nil {
		log.Fatal(err)
	}
	return root + "/work", root + "/state", func() { _ = os.RemoveAll(root) }
}

func Example() {
	dir, state, remove := scratch()
	defer remove()
	ctx := context.Background()
	model := providertest.New(
		providertest.Call("write_file", tools.WriteFileArgs{Path: "hello.sh", Content: "echo hello\n"}),
		providertest.Say("I wrote hello.sh."),
	)

	rt, err := jinn.New(jinn.WithWorkspace(dir), jinn.WithStateDir(state), jinn.WithProvider(model))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	s, err := rt.NewSession(ctx)
	if err != nil {
		log.Fatal(err)
	}
	out, err := s.Resume(ctx, session.Request{
		Text:    "Write a script that says hello.",
		Require: []session.Check{session.CommandPasses("sh hello.sh | grep hello")},
	})
	fmt.Println(out.OK, out.Verified, out.Text, err)

	res, err := rt.Call(ctx, jinn.ToolRequest{Tool: "read_file", Args: tools.ReadFileArgs{Path: "hello.sh"}})
	fmt.Printf("%q %v\n", res.Text, err)
	// Output:
	// true true I wrote hello.sh. <nil>
	// "1\techo hello\n" <nil>
}
