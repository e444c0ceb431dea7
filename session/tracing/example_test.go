package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/tracing"
)

func ExampleObserver() {
	root, err := os.MkdirTemp("", "jinn-example-")
	if err = errors.Join(err, os.Mkdir(root+"/work", 0o755)); err != nil {
		log.Fatal(err)
	}
	spans := tracetest.NewSpanRecorder()
	rt, err := jinn.New(jinn.WithWorkspace(root+"/work"), jinn.WithStateDir(root+"/state"),
		jinn.WithProvider(providertest.New(providertest.Call("list_dir", nil), providertest.Say("Nothing."))),
		jinn.WithObserver(tracing.Observer(tracing.Config{Provider: sdk.NewTracerProvider(sdk.WithSpanProcessor(spans))})))
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	s, err := rt.NewSession(ctx)
	if err == nil {
		_, err = s.Resume(ctx, session.Request{Text: "What is here?", ReadOnly: true})
	}
	// Close waits for the observer.
	if err := errors.Join(err, rt.Close(), os.RemoveAll(root)); err != nil {
		log.Fatal(err)
	}
	for _, span := range spans.Started() {
		fmt.Println(span.Name())
	}
	// Output:
	// invoke_agent jinn
	// chat script
	// execute_tool list_dir
	// chat script
}
