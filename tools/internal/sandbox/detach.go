package sandbox

import (
	"os"
	"os/exec"
)

// Detached is a run that outlives the host.
type Detached struct {
	// Argv is the program and its arguments, which no shell interprets.
	Argv     []string
	ReadOnly bool
	// These add to the Box's options.
	Readable, Writable, Env []string
	Network                 bool
}

// Held is a detached run whose sandbox is up, and whose program has not
// started. It is for a keeper, an unconfined process, to take over.
type Held struct {
	// Backend names what confines it, and Bash is the shell that was found.
	Backend, Bash string
	// Group is its process group. Mark is in the environment of its processes.
	Group int
	Mark  string
	// Temp is its temp folder, which the keeper must remove.
	Temp string
	// A line written to Release starts the program. Output has all that it
	// prints. Status gives its exit status as a line, or ends without one. The
	// run is killed once no process has Lifeline open.
	Release, Output, Status, Lifeline *os.File
}

// Close gives up the host's share in the run.
func (h *Held) Close() { closeAll(h.Release, h.Output, h.Status, h.Lifeline) }

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // it may be nil, or closed
	}
}

// reap collects a child whenever it ends, if the host is still there by then.
func reap(cmd *exec.Cmd) { go func() { _ = cmd.Wait() }() }

// StartKeeper starts cmd in a session of its own, and leaves it to run.
func StartKeeper(cmd *exec.Cmd) error {
	ownSession(cmd)
	err := cmd.Start()
	if err == nil {
		reap(cmd)
	}
	return err
}
