package demo

import (
	"log"
	"os"
	"path/filepath"

	"github.com/jinn/jinn"
)

// Scratch returns a Runtime on an empty temp workspace, and a function that
// closes it and removes all it left. It ends the program if it cannot.
func Scratch(opts ...jinn.Option) (rt *jinn.Runtime, done func()) {
	temp, err := os.MkdirTemp("", "jinn-example-")
	work := filepath.Join(temp, "work")
	if err == nil {
		err = os.Mkdir(work, 0o755)
	}
	if err == nil {
		rt, err = jinn.New(append(opts, jinn.WithWorkspace(work), jinn.WithStateDir(filepath.Join(temp, "state")))...)
	}
	if err != nil {
		log.Fatal(err)
	}
	return rt, func() { _, _ = rt.Close(), os.RemoveAll(temp) }
}
