package agentcli_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/jinn/jinn/provider/agentcli"
)

// With the host's environment, the program is found and uses its own login.
func ExampleClaude() {
	model, err := agentcli.Claude(agentcli.Config{Env: os.Environ()})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Info())
	// Output: {claude default}
}

// Nothing is inherited: with no PATH in Env, the program is not found.
func ExampleCodex() {
	model, err := agentcli.Codex(agentcli.Config{})
	if err != nil {
		log.Fatal(err)
	}
	_, err = model.Preflight(context.Background())
	fmt.Println(errors.Is(err, exec.ErrNotFound))
	// Output: true
}
