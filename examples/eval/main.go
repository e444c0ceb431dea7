// Command eval gives a model small real tasks through jinn, judges each apart
// from the session, and prints Markdown tables. It fails if a verified result
// was false. See docs/evaluation.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/examples/internal/trial"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", demo.Printable(err.Error()))
		os.Exit(1)
	}
}

func run() error {
	var chain demo.Chain
	flag.Var(&chain, "provider", demo.ProviderUsage)
	settings := trial.Flags()
	flag.Parse()
	if len(chain) == 0 {
		return errors.New("give a -provider")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return settings.Run(ctx, os.Stdout, os.Stderr, trial.Checked(chain))
}
