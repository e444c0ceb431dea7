package holder

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// The numbers of rename and renameat, which only older architectures have.
const (
	renameOnAMD64   = 82
	renameatOnAMD64 = 264
	renameatOnARM64 = 38
)

// renameTraps returns the rules that send a run's renames to its guard.
func renameTraps(r *run) (rules program) {
	if r.Git == nil && !r.MayMove {
		return nil
	}
	switch runtime.GOARCH {
	case "amd64":
		rules = join(when(renameOnAMD64, trap()), when(renameatOnAMD64, trap()))
	case "arm64":
		rules = when(renameatOnARM64, trap())
	}
	return join(rules, when(unix.SYS_RENAMEAT2, trap()))
}

// rename looks at what a call renames. It reports whether it has answered the
// call itself; if not, the kernel is to go on with it.
func (g *guard) rename(call *trapped) (answered bool, _ error) {
	dir := int32(call.args[0])
	address := call.args[1]
	if call.number == renameOnAMD64 {
		dir = unix.AT_FDCWD
		address = call.args[0]
	}
	memory, _ := call.read(address, unix.PathMax)
	text, _, _ := bytes.Cut(memory, []byte{0})
	name := string(text)
	base := path.Base(name)
	if g.run.Git != nil && isNewSettings(base) {
		return g.vetRename(call, call.resolve(dir, name))
	}
	for _, m := range g.run.Mounts {
		if g.run.MayMove && m.Kind == Pin && path.Base(m.Path) == base && m.Path == call.resolve(dir, name) {
			g.run.unpin()
		}
	}
	return false, nil
}

// resolve returns the path that the caller means by name, in its open folder dir.
func (c *trapped) resolve(dir int32, name string) string {
	link := fmt.Sprint("/proc/", c.pid, "/cwd")
	if dir != unix.AT_FDCWD {
		link = fmt.Sprint("/proc/", c.pid, "/fd/", dir)
	}
	start, _ := os.Readlink(link)
	return realpath.From(start, name)
}
