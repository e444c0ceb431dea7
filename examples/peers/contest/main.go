// Command contest gives one model the same tasks through a plain agent loop and
// through jinn, and prints Markdown tables. See docs/evaluation.md.
//
//	go run ./contest -url http://127.0.0.1:11434/v1 -model qwen3 -half unseen
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/examples/internal/trial"
	"github.com/jinn/jinn/provider/chat"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "contest:", demo.Printable(err.Error()))
		os.Exit(1)
	}
}

func run() error {
	url := flag.String("url", "", "the server's address, up to /v1; a key is read from LOCAL_API_KEY")
	model := flag.String("model", "", "the model's name")
	names := flag.String("agents", "plain,checked,unchecked", "who takes part")
	settings := trial.Flags()
	flag.Parse()
	if *url == "" || *model == "" {
		return errors.New("give a -url and a -model")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	key := cmp.Or(os.Getenv("LOCAL_API_KEY"), "none")
	client, err := chat.Local(chat.Config{URL: *url, Model: *model, APIKey: key, Temperature: new(temperature)})
	if err != nil {
		return err
	}
	plain, err := plainAgent(ctx, *url, *model, key)
	if err != nil {
		return err
	}
	known := map[string]trial.Agent{"plain": plain, "checked": trial.Checked(demo.Chain{client}), "unchecked": trial.Unchecked(demo.Chain{client})}
	var agents []trial.Agent
	for name := range strings.SplitSeq(*names, ",") {
		agent, ok := known[name]
		if !ok {
			return fmt.Errorf("unknown agent %q; use plain, checked or unchecked", name)
		}
		agents = append(agents, agent)
	}
	return settings.Run(ctx, os.Stdout, os.Stderr, agents...)
}

// temperature is the same for every agent.
const temperature = 0.0
