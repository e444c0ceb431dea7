package tools_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jinn/jinn/tools"
)

func hasNamespaces() bool {
	return exec.Command("unshare", "-Urmpf", "--mount-proc", "true").Run() == nil
}

// lacking skips a test on a developer's machine, and fails it in CI.
func lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("needs %s", what)
}

func eachBackend(t *testing.T, test func(*testing.T, tools.Backend)) {
	t.Run("namespaces", func(t *testing.T) {
		if !hasNamespaces() {
			lacking(t, "user namespaces")
		}
		test(t, tools.Namespaces)
	})
	t.Run("landlock", func(t *testing.T) {
		if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 || abi < 3 {
			lacking(t, "Landlock")
		}
		test(t, tools.Landlock)
	})
}

func TestSandboxFiles(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		home := newBox(t, files{".ssh/id": "made-up", ".npmrc": "_authToken=made-up", ".bashrc": "made-up", ".psql_history": "made-up",
			".local/bin/tool": "", ".local/lib/x": "", ".local/share/fish/fish_history": "made-up", "project/.env": "made-up", "notes": "public",
			"extra/f": "", "tenants/other/f": "made-up", "tenants/ours/f": "ours"})
		t.Setenv("HOME", home.dir)
		t.Setenv("PATH", home.path(".local/bin")+":"+os.Getenv("PATH"))
		t.Setenv("PYTHONPATH", home.dir)
		t.Setenv("SERVICE_TOKEN", "made-up")
		t.Setenv("GOPROXY", "https://user:made-up@example.com")
		t.Setenv("WANTED", "passed")
		b := newBox(t, nil, func(c *tools.Config) {
			c.Workspace = home.path("tenants/ours")
			c.Sandbox = tools.Sandbox{
				Backend: backend, Env: []string{"WANTED"},
				Readable: []string{home.path("notes")}, Writable: []string{home.path("extra")}, Hidden: []string{home.path("tenants")},
			}
		})
		temps := t.TempDir()
		t.Setenv("TMPDIR", temps)
		b.check(os.WriteFile(filepath.Join(b.state, "secret"), []byte("made-up"), 0o600))
		before := home.tree()
		inherited, err := unix.Open(home.path(".bashrc"), unix.O_RDONLY, 0) // left open across exec
		b.check(err)
		defer unix.Close(inherited)
		lacksText(t, b.sh(fmt.Sprint("cat <&", inherited)).Text, "made-up")

		got := b.sh(fmt.Sprintf(`grep -rs made-up ~; cat ~/.ssh/id ~/.npmrc ../other/f %s/secret /proc/%d/environ /proc/%[2]d/task/*/environ; ln ~/.ssh/id l; cat l; env; cat ~/notes f`, b.state, os.Getpid())).Meta.Output
		if wantText(t, got, "WANTED=passed", "publicours"); strings.Contains(got, "made-up") {
			t.Errorf("a secret got through:\n%s", got)
		}
		for _, command := range []string{"echo x > ~/new", "echo x >> ~/notes", "truncate -s 0 ~/notes", "rm ~/notes", "mv f ~/f", "ln -s ~/notes $TMPDIR/l && echo x > $TMPDIR/l"} {
			wantText(t, b.sh(command).Text, "[exit: 1]", "allow_write")
		}
		r, err := b.Call(tools.Restrict(t.Context(), tools.Policy{ReadOnly: true}), tools.Request{Tool: "run_shell", Args: `{"command":"echo kept > $TMPDIR/t; touch f g"}`})
		b.check(err)
		wantText(t, r.Text, "the workspace is read-only here")
		home.wantTree(before)

		wantText(t, b.passes("echo x > ~/extra/g; mkdir d; echo x > d/g; mv d/g .; echo x > /dev/stderr; cat $TMPDIR/t"), "kept")
		during, _ := os.ReadDir(temps)
		b.check(b.Close())
		if after, _ := os.ReadDir(temps); len(during) != 1 || len(after) != 0 {
			t.Error("the temp folder outlived the Runtime")
		}
		// The host process itself was never confined.
		home.put("after", "x")
	})
}

// The test binary doubles as a client and a server inside the sandbox.
func TestHelperProgram(t *testing.T) {
	network, address, _ := strings.Cut(os.Getenv("DIAL"), " ")
	switch {
	case network != "":
		conn, err := net.Dial(network, address)
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.Close()
	case os.Getenv("SERVE") != "":
		server := httptest.NewServer(http.NotFoundHandler())
		if err := os.WriteFile("address", []byte(server.Listener.Addr().String()), 0o644); err != nil {
			t.Fatal(err)
		}
		select {}
	case os.Getenv("HOST") != "":
		b := newBox(t, nil, func(c *tools.Config) {
			c.Workspace, c.StateDir, c.Sandbox.Backend = ".", os.Getenv("STATE"), tools.Backend(os.Getenv("HOST"))
		})
		b.sh(`git config core.fsmonitor planted; git init -q made
			while :; do echo planted > made/.git/hooks/pre-commit; done &
			` + lingering)
	default:
		t.Skip("only run by other tests")
	}
}

func withHelper(s tools.Sandbox) func(*tools.Config) {
	self, _ := os.Executable()
	s.Readable, s.Env = []string{self}, []string{"HELPER=" + self + " -test.run=^TestHelperProgram$"}
	return sandboxed(s)
}

func TestSandboxNetwork(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	dir, err := os.MkdirTemp("", "sock")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	socket, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	dial := func(network, address string) string { return fmt.Sprintf("DIAL='%s %s' $HELPER", network, address) }

	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		b := newBox(t, nil, withHelper(tools.Sandbox{Backend: backend}))
		outside := dial("tcp", server.Listener.Addr().String())
		wantText(t, b.sh(outside).Text, "[exit: 1]", "allow_network")
		wantText(t, b.sh(dial("unix", socket.Addr().String())).Text, "[exit: 1]")

		b.ok("run_shell", tools.RunShellArgs{Command: "SERVE=1 $HELPER", Background: true, Force: true})
		eventually(t, "the job listens", func() bool { return b.has("address")() && b.get("address") != "" })
		b.passes(dial("tcp", b.get("address")))
		wantText(t, b.sh(outside).Text, "[exit: 1]")
		wantText(t, newBox(t, nil, withHelper(tools.Sandbox{Backend: backend})).sh(dial("tcp", b.get("address"))).Text, "[exit: 1]")

		newBox(t, nil, withHelper(tools.Sandbox{Backend: backend, Network: true})).passes(outside)
	})
}

func TestSandboxKeepsAbstractSocketsFromTheNetwork(t *testing.T) {
	name := fmt.Sprint("@jinn-test-", os.Getpid())
	socket, err := net.Listen("unix", name)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		b := newBox(t, nil, withHelper(tools.Sandbox{Backend: backend, Network: true}))
		// The kernel's own protection, from 6.12 on, would say "not permitted".
		wantText(t, b.sh("DIAL='unix "+name+"' $HELPER").Text, "[exit: 1]", "connection refused")
		b.passes(`python3 -c '
import socket
for address in "\0own-` + name + `", "file":
    server = socket.socket(socket.AF_UNIX); server.bind(address); server.listen()
    socket.socket(socket.AF_UNIX).connect(address)'`)
	})
}

// lingering starts processes that hold a lock on the file "held" while they
// live: one that ignores TERM, and one that leaves the session.
const lingering = `exec 9>held; flock 9
(trap '' TERM; touch a; sleep 600) &
(setsid bash -c 'touch b; sleep 600' >/dev/null 2>&1 &)
trap 'echo got TERM; exit 0' TERM
until [ -f a -a -f b ]; do sleep 0.01; done; touch ready; sleep 600 & wait`

func (b *box) allEnded() bool {
	f, err := os.Open(b.path("held"))
	b.check(err)
	defer f.Close()
	return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

func TestSandboxLeavesNoProcessBehind(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		t.Parallel()
		b := newBox(t, nil, sandboxed(tools.Sandbox{Backend: backend}))
		id := b.ok("run_shell", tools.RunShellArgs{Command: lingering, Background: true, Force: true}).Meta.JobID
		eventually(t, "all have started", b.has("ready"))
		wantText(t, b.ok("job", tools.JobArgs{Action: "stop", ID: id}).Text, "got TERM", "[exit: 143]")
		eventually(t, "a stopped job's processes end", b.allEnded)

		r := b.ok("run_shell", tools.RunShellArgs{Command: "exec 9>held; flock 9; trap 'exit 0' TERM; sleep 600 | cat & wait", Timeout: 0.5})
		wantText(t, r.Text, "[exit: 124]", "classification: timeout")
		eventually(t, "a timeout's processes end", b.allEnded)

		for _, child := range []string{"sleep 600", "yes", "setsid sleep 600"} {
			wantText(t, b.sh("exec 9>held; flock 9; "+child+" & sleep 0.05").Text, "[exit: 0]", "background:true")
			eventually(t, child+" ends with its shell", b.allEnded)
		}

		b = newBox(t, nil)
		b.git("", "init", "-q")
		temps := t.TempDir()
		self, _ := os.Executable()
		host := exec.Command(self, "-test.run=^TestHelperProgram$")
		host.Dir, host.Env = b.dir, append(os.Environ(), "HOST="+string(backend), "STATE="+b.state, "TMPDIR="+temps)
		b.check(host.Start())
		eventually(t, "the host's command starts", b.has("ready"))
		b.check(host.Process.Kill())
		_ = host.Wait()
		eventually(t, "a killed host's processes end", b.allEnded)
		eventually(t, "its temp folder goes", func() bool {
			left, _ := filepath.Glob(temps + "/jinn-*")
			return len(left) == 0
		})
		if strings.Contains(b.get(".git/config"), "planted") || b.has("made/.git/hooks/pre-commit")() {
			t.Error("a killed host's command left a program for git to run")
		}
	})
}

func TestSandboxFallsBackWithoutUserNamespaces(t *testing.T) {
	if os.Getenv("NO_NAMESPACES") == "" {
		if !hasNamespaces() {
			lacking(t, "user namespaces")
		}
		// The limit is that of the new namespace alone.
		self, _ := os.Executable()
		cmd := exec.Command("unshare", "-Ur", "sh", "-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"`, "sh", self, "-test.run=^"+t.Name())
		cmd.Env = append(os.Environ(), "NO_NAMESPACES=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
		return
	}
	newBox(t, nil, sandboxed(tools.Sandbox{Backend: tools.Namespaces})).fails(tools.ErrUnavailable, "run_shell", `{"command":"ls"}`)
	wantText(t, newBox(t, nil).sh("echo ran; echo x > "+t.TempDir()+"/f").Meta.Output, "ran\n", "Permission denied")
}

// Some containers trap system calls themselves, and a process can have only one guard.
func TestSandboxWorksUnderAnotherGuard(t *testing.T) {
	if os.Getenv("GUARDED") != "" {
		b := withNamespaces(t, nil)
		wantText(t, b.sh("git config core.pager planted").Text, "resource busy")
		wantText(t, b.sh("unshare -Um true").Text, "not permitted")
		b.passes("git commit -q --allow-empty -m one")
		return
	}
	runtime.LockOSThread() // for good, so that the filter ends with the test
	allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // the next call tells
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allow)))
	if errno != 0 {
		lacking(t, "a seccomp listener")
	}
	defer unix.Close(int(listener))
	self, _ := os.Executable()
	cmd := exec.Command(self, "-test.run=^"+t.Name())
	cmd.Env = append(os.Environ(), "GUARDED=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestSandboxAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests have run as one")
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("", "user")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	self, _ := os.Executable()
	binary := filepath.Join(dir, "tools.test")
	if out, err := exec.Command("cp", self, binary).CombinedOutput(); err != nil || os.Chown(dir, nobody, nobody) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.Command(binary, "-test.run=^TestSandbox[^A]")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/nonexistent", "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestOrdinaryWorkNeedsNoOptions(t *testing.T) {
	sums, err := os.ReadFile("../go.sum")
	if err != nil {
		t.Fatal(err)
	}
	projects := []struct {
		needs, command string
		tree           files
	}{
		{"go version", "go test -mod=mod ./...", files{
			"go.mod": "module m\n\ngo 1.24\n\nrequire github.com/google/uuid v1.6.0\n", "go.sum": string(sums),
			"m_test.go": `package m
import ("net"; "testing"; "github.com/google/uuid")
func TestServe(t *testing.T) {
	l, err := net.Listen("tcp", "localhost:0")
	if err == nil { _, err = net.Dial("tcp", l.Addr().String()) }
	if err != nil { t.Fatal(uuid.New(), err) }
}`}},
		{"python3 -m pytest --version", "python3 -m pytest -q", files{"test_a.py": "import multiprocessing, socket\ndef test_a(tmp_path):\n    (tmp_path / 'f').write_text('x')\n" +
			"    with multiprocessing.Pool(2) as p: assert p.map(abs, [-1]) == [1]\n    s = socket.create_server(('localhost', 0)); socket.create_connection(s.getsockname()[:2])\n"}},
		{"npm --version", "npm test", files{"package.json": `{"scripts":{"test":"node --test"}}`, "a.test.js": "require('node:test')('a', () => require('node:assert').equal(1, 1))\n"}},
		{"cargo --version", "cargo test -q", files{"Cargo.toml": "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n"}},
		{"make --version", "make", files{"Makefile": "all:\n\twhoami\n\tdiff Makefile - < Makefile\n\tmktemp\n"}},
		{"git --version", "git init -q && git config user.name T && git config user.email t@example.com && git add -A", files{"f": "x"}},
	}
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		for _, p := range projects {
			t.Run(strings.Fields(p.needs)[0], func(t *testing.T) {
				if exec.Command("sh", "-c", p.needs).Run() != nil {
					lacking(t, p.needs)
				}
				b := newBox(t, p.tree, sandboxed(tools.Sandbox{Backend: backend}))
				if b.passes(p.command); !b.has(".git")() {
					return
				}
				b.passes("git commit -qm first")
				linked := newBox(t, nil, sandboxed(tools.Sandbox{Backend: backend}))
				b.git("", "worktree", "add", "-q", linked.dir)
				linked.passes("echo y > f && git commit -qam 'in a linked worktree'")
			})
		}
	})
}

// BenchmarkShellTrue compares run_shell with bash under no sandbox at all.
func BenchmarkShellTrue(b *testing.B) {
	for _, backend := range []tools.Backend{tools.Namespaces, tools.Landlock} {
		b.Run(string(backend), func(b *testing.B) {
			box := newBox(b, files{"src/f": "", ".env": "API_KEY=made-up-0123\n"}, sandboxed(tools.Sandbox{Backend: backend}))
			box.git("", "init", "-q")
			box.passes("true")
			reportRatio(b, "x-plain-bash", func() { box.passes("true") }, func() {
				_, err := exec.Command("bash", "-c", "true").CombinedOutput()
				box.check(err)
			})
		})
	}
}
