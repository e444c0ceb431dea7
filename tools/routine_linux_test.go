package tools_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/jinn/jinn/tools"
)

type workArgs struct {
	Value string `json:"value,omitempty"`
	Path  string `json:"path,omitempty"`
	Text  string `json:"text,omitempty"`
}

type workSpec = tools.RoutineSpec[workArgs]

// untilGo holds a routine until the test writes the file "go".
const untilGo = "until [ -e go ]; do sleep 0.02; done; "

// work is a routine that runs script, and must write "good" to the file "out".
func work(script string) workSpec {
	return workSpec{
		Name: "work", Program: "bash", Timeout: time.Minute,
		Args: func(a workArgs) ([]tools.Arg, error) {
			list := []tools.Arg{tools.LiteralArg("-c"), tools.LiteralArg(script), tools.LiteralArg("work"), tools.ValueArg(a.Value), tools.TextArg("--text=", a.Text)}
			if a.Path != "" {
				list = append(list, tools.PathArg(a.Path))
			}
			return list, nil
		},
		Outputs: func(workArgs) []string { return []string{"out"} },
		Verify: func(_ context.Context, run tools.RoutineRun[workArgs]) error {
			if data, _ := fs.ReadFile(run.Workspace, run.Outputs[0]); string(data) != "good\n" {
				return errors.New("out is not good")
			}
			return nil
		},
	}
}

// routineBox is a box that can be replaced, as by a restart.
type routineBox struct {
	*box
	configure func(*tools.Config)
}

func newRoutineBox(t *testing.T, sandbox tools.Sandbox, spec workSpec, opts ...tools.Option) *routineBox {
	dir, state := t.TempDir(), t.TempDir()
	b := &routineBox{configure: func(c *tools.Config) {
		c.Workspace, c.StateDir, c.Sandbox, c.Tools = dir, state, sandbox, []tools.Tool{tools.Routine(spec, opts...)}
	}}
	b.box = newBox(t, nil, b.configure)
	return b
}

func (b *routineBox) reopen() {
	b.check(b.Close())
	b.box = newBox(b.t, nil, b.configure)
}

// end returns the last result of a job, OK or not.
func (b *routineBox) end(id string) tools.Result {
	r, _ := b.Call(b.t.Context(), tools.Request{Tool: "job", Args: tools.JobArgs{Action: "wait", ID: id, Timeout: 30}})
	return r
}

func (b *routineBox) finish(args workArgs) tools.Result {
	r, _ := b.Call(b.t.Context(), tools.Request{Tool: "work", Args: args})
	if r.Meta.Running {
		last := b.end(r.Meta.JobID)
		last.Text = r.Text + last.Text
		return last
	}
	return r
}

// stored returns the files of jobs in the state folder.
func (b *routineBox) stored(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(b.state, "workspaces", "*", "routines", "job-*", pattern))
	return paths
}

func (b *routineBox) until(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("gave up waiting for", what)
		}
	}
}

// processesIn returns those whose working folder is dir.
func processesIn(dir string) (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == dir {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func wantRoutineEnd(t testing.TB, r tools.Result, status int, verified bool) {
	t.Helper()
	if m := r.Meta; m.ExitCode == nil || *m.ExitCode != status || m.Running || m.Command == "" || (len(m.Evidence) > 0) != verified || !verified && len(m.Changes) > 0 {
		t.Fatalf("got %.2000s; want exit %d, verified %t", fmt.Sprintf("%+v", r), status, verified)
	}
}

// eachRoutineBackend runs in parallel, since these tests mostly wait.
func eachRoutineBackend(t *testing.T, test func(*testing.T, tools.Sandbox)) {
	t.Parallel()
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		t.Parallel()
		test(t, tools.Sandbox{Backend: backend})
	})
}

func TestRoutineOutlivesItsRuntime(t *testing.T) {
	eachRoutineBackend(t, func(t *testing.T, sandbox tools.Sandbox) {
		b := newRoutineBox(t, sandbox, work(`echo x >>starts; echo good >$TMPDIR/t; echo early; `+untilGo+`cp $TMPDIR/t out; echo late >&2`))
		b.passes("true") // so that there is a reaper and a shared temp folder
		var ids [3]string
		var wg sync.WaitGroup
		for i := range ids {
			wg.Go(func() {
				r, _ := b.Call(t.Context(), tools.Request{Tool: "work"})
				ids[i] = r.Meta.JobID
			})
		}
		wg.Wait()
		b.reopen()
		again := b.ok("work", nil)
		if id := again.Meta.JobID; !again.Meta.Running || len(again.Meta.Evidence) > 0 || ids != [3]string{id, id, id} {
			t.Fatalf("jobs %q, then %+v", ids, again)
		}
		wantText(t, again.Text, "nothing new was started", "early")
		wantText(t, b.ok("job", `{"action":"list"}`).Text, ids[0]+" (running): routine work")
		b.fails(tools.ErrBlocked, "work", workArgs{Value: "another writer of out"})
		b.put("go", "")
		r := b.end(ids[0])
		wantRoutineEnd(t, r, 0, true)
		want := tools.Change{Path: "out", After: fmt.Sprintf("%x", sha256.Sum256([]byte("good\n")))}
		if !r.OK || r.Meta.Output != "late\n" || r.Meta.Changes[0] != want || r.Meta.Evidence[0].Kind != "routine" || b.get("starts") != "x\n" {
			t.Errorf("got %+v after the starts %q", r, b.get("starts"))
		}
	})
}

func TestRoutineEvidenceIsEarned(t *testing.T) {
	eachRoutineBackend(t, func(t *testing.T, sandbox tools.Sandbox) {
		b := newRoutineBox(t, sandbox, work(`case $1 in good|bad) echo $1 >out;; fail) echo good >out; exit 7;; crash) kill -KILL $$;; esac`))
		unverified := func(r tools.Result, why string) {
			t.Helper()
			wantRoutineEnd(t, r, 0, false)
			wantText(t, r.Error, why)
		}
		unverified(b.finish(workArgs{}), "does not exist")
		unverified(b.finish(workArgs{Value: "bad"}), "out is not good")
		wantRoutineEnd(t, b.finish(workArgs{Value: "fail"}), 7, false)
		wantRoutineEnd(t, b.finish(workArgs{Value: "crash"}), 137, false)
		idle := b.finish(workArgs{})
		unverified(idle, "left from before")
		wantRoutineEnd(t, b.finish(workArgs{Value: "good"}), 0, true) // the same bytes, written again
		unverified(b.end(idle.Meta.JobID), "changed after it ended")
	})
}

func TestRoutineArguments(t *testing.T) {
	b := newRoutineBox(t, tools.Sandbox{}, work(`printf '<%s>' "$@"; echo good >out`))
	b.check(os.Symlink(t.TempDir(), b.path("link")))
	for args, code := range map[workArgs]tools.Code{
		{Value: "--force"}: tools.ErrInvalidArgs, {Value: "@file"}: tools.ErrInvalidArgs, {Text: "a\x00"}: tools.ErrInvalidArgs,
		{Value: "../x"}: tools.ErrOutsideWorkspace, {Value: "link/x"}: tools.ErrOutsideWorkspace, {Value: ".env"}: tools.ErrSensitivePath,
		{Path: "../x"}: tools.ErrOutsideWorkspace, {Path: "link/x"}: tools.ErrOutsideWorkspace, {Path: ".env"}: tools.ErrSensitivePath,
		{Text: strings.Repeat("x", 200<<10)}: tools.ErrLimitExceeded,
	} {
		b.fails(code, "work", args)
	}
	if jobs := b.stored(""); len(jobs) > 0 {
		t.Errorf("refused calls made %q", jobs)
	}
	wantText(t, b.finish(workArgs{Value: "$(echo a); *", Text: "- 'b'\n", Path: "-c"}).Text, "<$(echo a); *><--text=- 'b'\n><./-c>")

	for _, spec := range []workSpec{{}, {Program: "./run"}, {Program: "true", Timeout: -1}, {Program: "true", Writable: []string{"rel"}}} {
		spec.Name = "work"
		if _, err := tools.NewDispatcher(tools.Config{Workspace: b.dir, StateDir: b.state, Tools: []tools.Tool{tools.Routine(spec)}}); !errors.Is(err, tools.ErrInvalidConfig) {
			t.Errorf("%+v: got %v", spec, err)
		}
	}
}

func TestRoutineIsConfined(t *testing.T) {
	eachRoutineBackend(t, func(t *testing.T, sandbox tools.Sandbox) {
		granted, other := t.TempDir(), t.TempDir()
		spec := work(`echo $WORD >$GRANTED/f; echo x >$OTHER/f; ` + untilGo + `echo 0 >$(<job)/status; for fd in 3 4 5 6 7; do echo 0 >&$fd; done; exit 3`)
		spec.Writable, spec.Env = []string{granted}, []string{"WORD=word", "GRANTED=" + granted, "OTHER=" + other}
		b := newRoutineBox(t, sandbox, spec)
		id := b.ok("work", nil).Meta.JobID
		b.put("job", b.stored("")[0])
		b.put("go", "")
		wantRoutineEnd(t, b.end(id), 3, false)
		b.sh("echo shell >" + granted + "/f")
		if data, _ := os.ReadFile(filepath.Join(granted, "f")); string(data) != "word\n" {
			t.Errorf("the granted folder has %q", data)
		}
		if entries, _ := os.ReadDir(other); len(entries) > 0 {
			t.Error("it wrote to a folder that was not granted")
		}

		spec = work("echo x >f")
		spec.Outputs, spec.Verify = nil, nil
		wantRoutineEnd(t, newRoutineBox(t, sandbox, spec, tools.ReadOnly()).finish(workArgs{}), 1, false)
	})
}

func TestRoutineLeavesNoProgramInGitWhileItRuns(t *testing.T) {
	eachRoutineBackend(t, func(t *testing.T, sandbox tools.Sandbox) {
		b := newRoutineBox(t, sandbox, work(`echo planted > hk/pre-commit; echo planted > sub/hk/pre-commit; echo changed > sub/hk/pre-push
			git init -q made; echo planted > made/.git/hooks/pre-commit; touch waiting; `+untilGo+"echo good > out"))
		for _, repo := range []string{".", "sub"} {
			b.put(repo+"/hk/pre-push", "users-own")
			b.git("", "init", "-q", repo)
			b.git("", "-C", repo, "config", "core.hooksPath", "hk")
		}
		b.git("", "-C", "sub", "add", "hk")
		id := b.ok("work", nil).Meta.JobID
		b.reopen()
		b.until("the hooks to go", func() bool {
			return b.has("waiting")() && !b.has("hk/pre-commit")() && !b.has("sub/hk/pre-commit")() && !b.has("made/.git/hooks/pre-commit")()
		})
		b.put("go", "")
		wantText(t, b.end(id).Text, "were undone", `"hk/pre-commit"`)
		wantText(t, b.get("hk/pre-push")+b.get("sub/hk/pre-push"), "users-ownchanged")
	})
}

func TestRoutineNetworkWithNoHost(t *testing.T) {
	eachRoutineBackend(t, func(t *testing.T, sandbox tools.Sandbox) {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		for network, status := range map[bool]int{true: 0, false: 1} {
			spec := work(fmt.Sprintf(untilGo+"echo >/dev/tcp/127.0.0.1/%d && echo good >out", server.Addr().(*net.TCPAddr).Port))
			spec.Network = network
			b := newRoutineBox(t, sandbox, spec)
			id := b.ok("work", nil).Meta.JobID
			b.reopen()
			b.put("go", "")
			wantRoutineEnd(t, b.end(id), status, network)
		}
	})
}

func TestRoutineTimeLimitWithNoHost(t *testing.T) {
	eachRoutineBackend(t, func(t *testing.T, sandbox tools.Sandbox) {
		spec := work(`trap '' TERM; echo good >out; setsid sleep 60 & sleep 60`)
		spec.Timeout = 2 * time.Second
		b := newRoutineBox(t, sandbox, spec)
		id := b.ok("work", nil).Meta.JobID
		b.check(b.Close())
		b.until("the end", func() bool { return len(b.stored("status")) == 1 && len(processesIn(b.dir)) == 0 })
		b.reopen()
		wantRoutineEnd(t, b.end(id), 124, false)
	})
}

func TestRoutineStop(t *testing.T) {
	test := func(t *testing.T, sandbox tools.Sandbox) {
		b := newRoutineBox(t, sandbox, work(`trap 'echo good >out; exit 0' TERM; : >ready; `+untilGo))
		id := b.ok("work", nil).Meta.JobID
		b.until("the start", func() bool { return len(b.tree()) > 0 })
		b.reopen()
		wantRoutineEnd(t, b.ok("job", tools.JobArgs{Action: "stop", ID: id}), 143, false)
		wantText(t, b.get("out"), "good") // it had time to clean up
	}
	eachRoutineBackend(t, test)
	t.Run("launcher", func(t *testing.T) {
		test(t, tools.Sandbox{Launcher: tools.LauncherFunc(func(_ context.Context, l tools.Launch) (*exec.Cmd, error) {
			cmd := exec.Command(l.Argv[0], l.Argv[1:]...)
			cmd.Dir = l.Dir
			return cmd, nil
		})})
	})
}

func TestRoutineOutputIsBounded(t *testing.T) {
	b := newRoutineBox(t, tools.Sandbox{}, work(untilGo+`yes 'a line of output' | head -c 40000000; echo last; echo good >out`))
	id := b.ok("work", nil).Meta.JobID
	b.put("go", "")
	r := b.end(id)
	wantRoutineEnd(t, r, 0, true)
	wantText(t, r.Text, "last\n", "were not kept")
	var total int64
	for _, path := range b.stored("*") {
		info, err := os.Stat(path)
		b.check(err)
		total += info.Size()
	}
	if total < 4<<20 || total > 10<<20 || len(r.Text) > 60<<10 {
		t.Errorf("%d bytes on disk, %d in the result", total, len(r.Text))
	}
}

func TestRoutineOutcome(t *testing.T) {
	eachRoutineBackend(t, func(t *testing.T, sandbox tools.Sandbox) {
		spec := work(untilGo + "rm go; echo good >out")
		b := newRoutineBox(t, sandbox, spec)
		outcome := func(job string) (tools.Result, bool) {
			id := uuid.Must(uuid.NewV7()).String()
			r, known, err := b.Outcome(t.Context(), tools.Call{Tool: "work", ID: id[:len(id)-10] + strings.TrimPrefix(job, "job-")})
			b.check(err)
			return r, known
		}
		if r, known := outcome("job-0123456789"); r.OK || !known {
			t.Errorf("never started: %+v, %t", r, known)
		}
		id := b.ok("work", nil).Meta.JobID
		b.reopen()
		if r, known := outcome(id); !r.OK || !known || !r.Meta.Running || r.Meta.JobID != id {
			t.Errorf("running: %+v, %t", r, known)
		}
		b.put("go", "")
		b.end(id)
		r, _ := outcome(id)
		wantRoutineEnd(t, r, 0, true)

		// The keeper that this test started dies, as in a reboot.
		t.Cleanup(func() {
			b.until("the routine to die with its keeper", func() bool { return len(processesIn(b.dir)) == 0 })
		})
		id = b.ok("work", nil).Meta.JobID
		b.until("the start", func() bool { return len(b.stored("log.0")) == 2 })
		group, err := syscall.Getpgid(processesIn(filepath.Join(filepath.Dir(b.stored("")[0]), id))[0])
		b.check(err)
		b.check(syscall.Kill(-group, syscall.SIGKILL))
		if r = b.end(id); r.OK || r.Meta.ExitCode != nil || !strings.Contains(r.Error, "no exit status") {
			t.Errorf("lost: %+v", r)
		}
		if r, known := outcome(id); r.OK || known {
			t.Errorf("lost: %+v, %t", r, known)
		}
	})
}
