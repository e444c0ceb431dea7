package filestore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/filestore"
)

// A host passes the Store to jinn.WithStore, to share it between Runtimes.
func ExampleNew() {
	dir, err := os.MkdirTemp("", "jinn-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	store, ctx := filestore.New(dir), context.Background()
	defer store.Close()

	fmt.Println(store.Create(ctx, session.Info{ID: "s", Workspace: "/srv/lab"}))
	lease, err := store.Acquire(ctx, "s")
	if err != nil {
		fmt.Println(err)
		return
	}
	_, err = store.Acquire(ctx, "s")
	fmt.Println(errors.Is(err, session.ErrBusy), lease.Release())
	// Output:
	// <nil>
	// true <nil>
}
