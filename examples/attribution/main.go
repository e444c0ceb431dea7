// Command attribution puts a few cases to a model raw and through the runtime,
// and prints a line of JSON for each that says who is to blame for a failure.
// It fails if the runtime loses a case that the raw model passes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/attribution"
)

func question(name, text, pattern string) attribution.Case {
	return attribution.Case{Name: name, Request: session.Request{Text: text, ReadOnly: true}, Contract: func(answer string) error {
		if !regexp.MustCompile(pattern).MatchString(answer) {
			return fmt.Errorf("the answer does not match %s", pattern)
		}
		return nil
	}}
}

var cases = []attribution.Case{
	question("fact", "What is the capital of France?", `Paris`),
	question("arithmetic", "What is 17 times 23?", `\b391\b`),
	question("format", "Reply with the word PONG and nothing else.", `^\s*PONG\.?\s*$`),
	question("workspace", "Which bird does the file bird.txt name?", `(?i)heron`),
}

func main() {
	var chain demo.Chain
	flag.Var(&chain, "provider", demo.ProviderUsage)
	if flag.Parse(); len(chain) != 1 {
		log.Fatal("give exactly one -provider")
	}
	if err := run(chain); err != nil {
		log.Fatal(err)
	}
}

func run(chain demo.Chain) error {
	temp, err := os.MkdirTemp("", "jinn-attribution-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	work := filepath.Join(temp, "work")
	if err := errors.Join(os.Mkdir(work, 0o755), os.WriteFile(filepath.Join(work, "bird.txt"), []byte("heron\n"), 0o644)); err != nil {
		return err
	}
	rt, err := jinn.New(jinn.WithWorkspace(work), jinn.WithStateDir(filepath.Join(temp, "state")), jinn.WithProvider(chain[0]),
		jinn.WithLimits(jinn.Limits{Sessions: session.Limits{Budget: session.Budget{Steps: 8}}}))
	if err != nil {
		return err
	}
	defer rt.Close()
	findings, err := attribution.Compare(context.Background(), chain[0], rt.NewSession, cases...)
	for _, f := range findings {
		err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(f))
		if f.Effect == "loss" {
			err = errors.Join(err, fmt.Errorf("the runtime lost the case %s", f.Case))
		}
	}
	if err == nil && !slices.ContainsFunc(findings, func(f attribution.Finding) bool { return f.Raw.Passed }) {
		return errors.New("the raw model passed no case, so no loss could show; use a better model")
	}
	return err
}
