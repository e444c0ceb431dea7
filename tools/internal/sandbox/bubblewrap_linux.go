package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// bubblewrap gives each run its own view of the files, its own processes and
// its own loopback.
type bubblewrap struct {
	bwrap, nsenter string

	mu sync.Mutex
	// holder keeps the network namespace that runs share once one serves.
	holder    *exec.Cmd
	holderPID string
	release   io.Closer
}

func newBubblewrap() (backend, error) {
	bwrap, err := exec.LookPath("bwrap")
	nsenter, nsenterErr := exec.LookPath("nsenter")
	if err := errors.Join(err, nsenterErr); err != nil {
		return nil, err
	}
	return &bubblewrap{bwrap: bwrap, nsenter: nsenter}, nil
}

func (b *bubblewrap) name() string { return Bubblewrap }

// base is the least that a run needs of the machine.
func base() []string {
	args := []string{"--unshare-pid", "--unshare-ipc", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	if os.Geteuid() == 0 { // enough to work on other users' files, and no more
		args = append(args, "--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "--cap-add", "CAP_CHOWN")
	}
	return args
}

func (b *bubblewrap) works() bool {
	return exec.Command(b.bwrap, append(base(), "--unshare-net", "true")...).Run() == nil
}

func (b *bubblewrap) start(l *launch) error {
	args, err := b.network(l)
	if err != nil {
		return err
	}
	args = append(args, base()...)
	var seal []string
	rules := slices.Concat(l.paths(), gitRules(l), l.box.secrets.find(l.box.ws))
	// Each mount costs time, so the temp folder gets only one: /tmp.
	ownTmp := slices.ContainsFunc(rules, func(r rule) bool { return r.path == "/tmp" && r.access == hidden })
	for _, r := range rules {
		switch {
		case ownTmp && (r.path == l.temp || r.path == l.gate()):
		case r.access == writable:
			args = append(args, "--bind", r.path, r.path)
		case r.access == readable:
			args = append(args, "--ro-bind", r.path, r.path)
		case r.path == "/tmp":
			args, l.cmd.Env = append(args, "--bind", l.temp, r.path), append(l.cmd.Env, "TMPDIR=/tmp", "TMP=/tmp", "TEMP=/tmp")
		case slices.Contains(shared, r.path):
			args = append(args, "--tmpfs", r.path)
		case r.info.IsDir():
			args, seal = append(args, "--tmpfs", r.path), append(seal, "--remount-ro", r.path)
		default:
			args = append(args, "--ro-bind", filepath.Join(l.root, "empty"), r.path)
		}
	}
	l.cmd.Args = slices.Concat(args, seal, []string{"--chdir", l.Dir, "--"}, l.cmd.Args)
	l.cmd.Path = args[0]
	return l.spawn()
}

// gitRules keep a command from planting a hook for the user's own git to run.
// A mount point cannot be renamed, so .git becomes one too.
func gitRules(l *launch) []rule {
	git := filepath.Join(l.box.ws.Dir, ".git")
	hooks := filepath.Join(git, "hooks")
	if info, err := os.Stat(hooks); l.ReadOnly || err != nil || !info.IsDir() || resolve(hooks) != hooks {
		return nil
	}
	return []rule{{path: git, access: writable}, {path: hooks, access: readable}}
}

// network returns the start of the command line.
func (b *bubblewrap) network(l *launch) ([]string, error) {
	if l.box.Network {
		return []string{b.bwrap}, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holder == nil && l.Serves {
		if err := b.hold(l.bash); err != nil {
			return nil, fmt.Errorf("cannot make a shared loopback: %w", err)
		}
	}
	switch {
	case b.holder == nil:
		return []string{b.bwrap, "--unshare-net"}, nil
	case os.Geteuid() == 0 && sameUserNamespace(b.holderPID):
		return []string{b.nsenter, "--target", b.holderPID, "--net", "--", b.bwrap}, nil
	}
	return []string{b.nsenter, "--target", b.holderPID, "--user", "--preserve-credentials", "--net", "--", b.bwrap}, nil
}

func sameUserNamespace(pid string) bool {
	ours, _ := os.Readlink("/proc/self/ns/user")
	theirs, _ := os.Readlink("/proc/" + pid + "/ns/user")
	return ours == theirs
}

// hold starts a process that lives until its input ends, at Close or with the host.
func (b *bubblewrap) hold(bash string) error {
	cmd := exec.Command(b.bwrap, "--unshare-net", "--dev-bind", "/", "/", "--", bash, "-c", "echo $$; read -r _")
	cmd.Env, cmd.Dir = []string{}, "/"
	ownSession(cmd)
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	pid, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return errors.Join(err, cmd.Wait())
	}
	b.holder, b.holderPID, b.release = cmd, strings.TrimSpace(pid), input
	return nil
}

func (b *bubblewrap) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holder != nil {
		_, _ = b.release.Close(), b.holder.Wait() // read fails at the end of input
	}
	return nil
}
