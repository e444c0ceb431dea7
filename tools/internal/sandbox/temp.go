package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
)

// A tempFolder is a Box's $TMPDIR. Its name has the host's process id, so that
// a later host can remove it if this one is killed while it has no holder.
type tempFolder struct {
	// lasting is set for a routine's, which outlives the host.
	lasting bool

	mu   sync.Mutex
	path string
}

// ensure returns the folder, and makes it again if it was cleaned away.
func (t *tempFolder) ensure() (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.path == "" {
		return t.create()
	}
	info, err := os.Lstat(t.path)
	if err != nil {
		_ = os.MkdirAll(t.path, 0o700) // the next look tells
		info, err = os.Lstat(t.path)
	}
	if err == nil && !isOwnFolder(info) {
		err = fs.ErrPermission
	}
	return t.path, fault.FS("the temp folder", err)
}

func (t *tempFolder) create() (string, error) {
	// Process ids mean something only within one process namespace.
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	prefix := "jinn-" + strings.Trim(namespace, "pid:[]") + "-"
	sweepTemp(prefix)
	name := fmt.Sprint(prefix, os.Getpid(), "-")
	if t.lasting {
		name = "jinn-routine-"
	}
	path, err := os.MkdirTemp("", name)
	if err == nil {
		t.path, err = filepath.EvalSymlinks(path)
	}
	return t.path, fault.FS("the temp folder", err)
}

// sweepTemp removes the temp folders of this user's hosts that have died.
func sweepTemp(prefix string) {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		rest, isOurs := strings.CutPrefix(entry.Name(), prefix)
		owner, _, _ := strings.Cut(rest, "-")
		pid, err := strconv.Atoi(owner)
		if !isOurs || err != nil || isRunning(pid) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		if info, err := os.Lstat(path); err == nil && isOwnFolder(info) {
			holder.RemoveAll(path)
		}
	}
}

func (t *tempFolder) remove() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.path != "" {
		holder.RemoveAll(t.path)
	}
}
