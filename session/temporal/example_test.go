package temporal_test

import (
	"context"
	"fmt"
	"log"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/temporal"
)

func ExampleRegister() {
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	runtimes := map[string]*jinn.Runtime{} // each made with the one shared Store
	w := worker.New(c, "jinn", worker.Options{})
	temporal.Register(w, func(_ context.Context, workspace string) (*jinn.Runtime, error) {
		if rt, ok := runtimes[workspace]; ok {
			return rt, nil
		}
		return nil, fmt.Errorf("no workspace %q", workspace)
	})
	if err := w.Run(worker.InterruptCh()); err != nil {
		log.Fatal(err)
	}
}

func ExampleWorkflow() {
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: "jinn"}, temporal.WorkflowName, temporal.Task{
		Workspace: "lab",
		Request:   session.Request{Text: "Make the tests pass.", Require: []session.Check{session.CommandPasses("go test ./...")}},
	})
	if err != nil {
		log.Fatal(err)
	}
	var result session.Result
	if err := run.Get(ctx, &result); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.OK, result.Text)
}
