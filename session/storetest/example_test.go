package storetest_test

import (
	"testing"

	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/filestore"
	"github.com/jinn/jinn/session/storetest"
)

func ExampleRun() {
	var t *testing.T // that of your test
	storetest.Run(t, func(t *testing.T) func() session.Store {
		dir := t.TempDir() // empty storage, which each connection shares
		return func() session.Store {
			store := filestore.New(dir)
			t.Cleanup(func() { _ = store.Close() })
			return store
		}
	})
}
