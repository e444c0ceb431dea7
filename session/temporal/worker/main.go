// Command worker is a Temporal worker that runs jinn sessions over Postgres.
// Each workspace is a folder below -root, which all workers share.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider/chat"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/postgres"
	"github.com/jinn/jinn/session/temporal"
	"github.com/jinn/jinn/tools"
)

var (
	address = flag.String("temporal", client.DefaultHostPort, "the Temporal server")
	queue   = flag.String("queue", "jinn", "the task queue")
	root    = flag.String("root", "", "the folder of all workspaces")
	model   = flag.String("model", "", "the URL of a Chat Completions server, whose key is in LOCAL_API_KEY")
	lease   = flag.Duration("lease", 30*time.Second, "how long a dead worker keeps its sessions")
)

func main() {
	if flag.Parse(); *root == "" || *model == "" || os.Getenv("DATABASE_URL") == "" {
		log.Fatal("give -root and -model, and set DATABASE_URL")
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	shared, err := filepath.Abs(*root)
	local, modelErr := chat.Local(chat.Config{URL: *model, APIKey: os.Getenv("LOCAL_API_KEY")})
	pool, poolErr := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err := errors.Join(err, modelErr, poolErr); err != nil {
		return err
	}
	defer pool.Close()
	store, err := postgres.Open(ctx, pool, postgres.Config{LeaseTime: *lease})
	if err != nil {
		return err
	}
	c, err := client.Dial(client.Options{HostPort: *address})
	if err != nil {
		return err
	}
	defer c.Close()

	var mu sync.Mutex
	runtimes := map[string]*jinn.Runtime{}
	w := worker.New(c, *queue, worker.Options{WorkerStopTimeout: 10 * time.Second})
	temporal.Register(w, func(_ context.Context, name string) (_ *jinn.Runtime, err error) {
		if !session.ValidID(name) { // so it is one folder's name
			return nil, fmt.Errorf("invalid workspace %q", name)
		}
		mu.Lock()
		defer mu.Unlock()
		if runtimes[name] == nil {
			runtimes[name], err = jinn.New(
				jinn.WithWorkspace(filepath.Join(shared, name)), jinn.WithStateDir(filepath.Join(shared, ".state", name)),
				jinn.WithStore(store), jinn.WithProvider(local), jinn.WithSandbox(tools.Sandbox{Hidden: []string{shared}, PrivateCaches: true}),
				jinn.WithApprover(func(context.Context, tools.Call) tools.Decision { return tools.Ask }))
		}
		return runtimes[name], err
	})
	err = w.Run(worker.InterruptCh())
	mu.Lock()
	defer mu.Unlock()
	for _, rt := range runtimes {
		if rt != nil {
			err = errors.Join(err, rt.Close())
		}
	}
	return err
}
