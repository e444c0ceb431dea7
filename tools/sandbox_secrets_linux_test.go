package tools_test

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jinn/jinn/tools"
)

func lacksText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(got, part) {
			t.Errorf("%.2000q has %q", got, part)
		}
	}
}

const madeUpKey = "-----BEGIN PRIVATE KEY-----\nbWFkZS11cC1rZXktMDEyMzQ1Njc4OS1tYWRlLXVw\n-----END PRIVATE KEY-----\n"

func TestSandboxShowsNoSecrets(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		b := newBox(t, files{"fixture.key": "tracked\n", ".env.test": "TOKEN=made-up-tracked\n", "app.py": "MODE = 'production'\n"}, sandboxed(tools.Sandbox{Backend: backend}))
		b.git("", "init", "-q")
		b.git("", "add", ".")
		b.git("", "remote", "add", "origin", "https://user:made-up-0123@example.invalid/r.git")
		b.passes("true")
		b.put(".env", "MODE=production\r\nDB_PASSWORD=hunter\r\nURL=postgres://app:made-up-4567@db/app\r\n")
		b.put(".envrc", `export API_KEY="made-up-89"`)
		b.put("deep/er/.env.local", "SECRET=made-up-deep\n")
		b.put("tls/server.key", madeUpKey)

		got := b.passes("grep -r -e = -e tracked -e bWFk . --exclude-dir=hooks; git remote -v")
		wantText(t, got, "./fixture.key:tracked\n", "MODE = 'production'", "https://user:[secret]@example.invalid")
		lacksText(t, got, "made-up", "hunter", "bWFk")
		// A secret that comes in pieces, or whose folder has been moved, stays one.
		lacksText(t, b.passes("printf made-up; sleep 0.05; printf -- -0123; mkdir node_modules; mv deep node_modules"), "made-up")
		lacksText(t, b.passes("grep -r SECRET .; grep -r --color=always up-45 . || true"), "made-up")
		if got := b.passes("git status --short"); strings.Contains(got, "AM") {
			t.Errorf("git sees a mask as a change: %s", got)
		}
		if backend == tools.Namespaces {
			if got := b.passes("cat .env .envrc tls/* node_modules/deep/er/.env.local | wc -c"); got != "0\n" {
				t.Errorf("the masked files have %s bytes", got)
			}
			wantText(t, b.sh("echo x > .env").Text, "[exit: 1]")
			// An editor saves by putting a new file in the old one's place.
			b.check(os.Remove(b.path(".env")))
			b.put(".env", "TOKEN=made-up-later\n")
			wantText(t, b.passes("wc -c .env"), "0 .env")
		}
	})
}

// withNamespaces returns a workspace that is a repository, in a new home.
func withNamespaces(t *testing.T, tree files) *box {
	if !hasNamespaces() {
		lacking(t, "user namespaces")
	}
	inHome(t, nil)
	b := newBox(t, tree, sandboxed(tools.Sandbox{Backend: tools.Namespaces}))
	b.git("", "init", "-q")
	return b
}

// again returns a later Runtime of the same workspace.
func (b *box) again(t *testing.T) *box {
	b.check(b.Close())
	return newBox(t, nil, in(b.dir, tools.Sandbox{Backend: tools.Namespaces}), func(c *tools.Config) { c.StateDir = b.state })
}

// job starts a command that waits in the middle. finish lets it go on, and
// returns its output.
func (b *box) job(before, after string) (finish func() string) {
	command := before + "; touch waiting; until [ -f go ]; do sleep 0.01; done; rm waiting go; " + after
	started := b.ok("run_shell", tools.RunShellArgs{Command: command, Background: true, Force: true})
	eventually(b.t, "the job waits", b.has("waiting"))
	return func() string {
		b.put("go", "")
		return started.Text + b.ok("job", tools.JobArgs{Action: "wait", ID: started.Meta.JobID}).Text
	}
}

// everything prints all files in a way that no redaction can follow.
const everything = "find . -type f -exec cat {} + 2>/dev/null | tr a-z A-Z | grep -a -e MADE-UP -e PUBLIC; true"

func TestSandboxShowsOnlyWhatGitHasOfATrackedSecret(t *testing.T) {
	b := withNamespaces(t, files{".env": "TOKEN=public-1\n", ".env.test": "TOKEN=public-2\n", ".aws/config": "public-3\n", ".gitignore": "credentials\n", "a": ""})
	b.check(os.Chmod(b.path(".env"), 0o755))
	b.git("", "add", ".")
	b.git("", "commit", "-qm", "one")
	b.put(".env", "TOKEN=made-up-0123\n")
	b.put("not [ignored]/.env", "TOKEN=made-up-89\n")
	b.put(".aws/credentials", "key = made-up-4567\n")

	got := b.passes(everything)
	wantText(t, got, "PUBLIC-1", "PUBLIC-2", "PUBLIC-3")
	lacksText(t, got, "MADE-UP")
	if got := b.passes("git status --short"); got != "" {
		t.Errorf("git sees changes: %s", got)
	}
	// The agent's own change to such a file is there to be committed.
	b.passes("echo MORE=1 >> .env.test; echo 2 > a")
	b.passes("git stash -qu && git stash pop -q && git add -A && git commit -qm two && git rebase -qf HEAD~")
	if got := b.git("", "show", "--format=", "--name-only") + b.git("", "status", "--short", "-uno"); got != ".env.test\na\n M .env\n" {
		t.Errorf("committed, and left:\n%s", got)
	}
	wantText(t, b.get(".env"), "made-up-0123")

	// A file that the user renames and adds is the project's.
	b.check(os.Rename(b.path("not [ignored]/.env"), b.path("sample")))
	b.git("", "add", "sample")
	wantText(t, b.passes("git status --short"), "A  sample")
	b.git("", "rm", "-qf", "sample")
	b.git("", "prune")

	// An entry in the index does not open a file.
	b.passes("git update-index --add --cacheinfo 100644,$(git rev-parse :a),.aws/credentials")
	lacksText(t, b.again(t).passes(everything), "MADE-UP")
}

func TestSandboxMasksSecretsAmongPackages(t *testing.T) {
	b := withNamespaces(t, files{
		".venv/pyvenv.cfg": "", ".venv/bin/.env": "TOKEN=made-up-1\n", "web/node_modules/ours/.env": "TOKEN=made-up-2\n",
		"node_modules/a/.env": "HOST=public-1\n", "node_modules/a/test/.env": "TOKEN=public-2\n", "node_modules/a/ssl/dev.key": "public-3\n",
	})
	got := b.passes(everything)
	wantText(t, got, "PUBLIC-1", "PUBLIC-2", "PUBLIC-3")
	lacksText(t, got, "MADE-UP")
	b.passes("rm -r node_modules")
}

func TestSandboxKeepsASecretWhereverItIsPut(t *testing.T) {
	for _, change := range []string{
		"mkdir node_modules && mv conf node_modules", "mv conf testdata", "touch conf/CACHEDIR.TAG",
		"git init -q && mv conf .git", "rm .env", "chmod 0 conf/tls", "chmod 600 conf/tls",
	} {
		b := withNamespaces(t, files{"conf/tls/prod.key": "made-up-1\n", "conf/values": "TOKEN=made-up-2\n"})
		b.check(os.RemoveAll(b.path(".git")))
		b.check(os.Symlink("conf/values", b.path(".env")))
		b.passes(change)
		later := b.again(t)
		for range 2 {
			if got := later.passes("chmod 755 conf/tls 2>/dev/null; " + everything); strings.Contains(got, "MADE-UP") {
				t.Errorf("after %s: %s", change, got)
			}
		}
		_ = os.Chmod(b.path("conf/tls"), 0o755) // so that it can be removed
	}
}

func TestSandboxFollowsSecretsWhileAJobRuns(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		b := newBox(t, files{".env": "TOKEN=made-up-first\n"}, sandboxed(tools.Sandbox{Backend: backend}))
		after := "sleep 0.2; cat .env sub/.env; echo done"
		if backend == tools.Namespaces {
			after = "while [ -s .env ] && ((SECONDS < 20)); do sleep 0.01; done; wc -c .env; " + after
		}
		finish := b.job("true", after)
		b.put("saved", "TOKEN=made-up-replaced\n")
		b.check(os.Rename(b.path("saved"), b.path(".env")))
		b.put("sub/.env", "TOKEN=made-up-added\n")
		got := finish()
		wantText(t, got, "TOKEN=[secret]\ndone")
		lacksText(t, got, "made-up")
		if backend == tools.Namespaces {
			wantText(t, got, "0 .env")
		}
	})
}

func TestSandboxLetsTheAgentUseItsOwnKeys(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		b := newBox(t, files{"prod.key": madeUpKey, ".env.example": "MODE=test\n"}, sandboxed(tools.Sandbox{Backend: backend}))
		run := func(command string) string {
			return b.ok("run_shell", tools.RunShellArgs{Command: command}).Meta.Output
		}
		run("echo ZGV2LWtleS0wMTIzNDU2Nzg5LWRldg > dev.key")
		b.ok("write_file", `{"path":"tls/other.key","content":"b3RoZXIta2V5LTAxMjM0NTY3ODk\n"}`)
		wantText(t, run("cat dev.key tls/other.key"), "ZGV2", "b3RoZXI")
		wantText(t, b.ok("read_file", `{"path":"dev.key"}`).Text, "ZGV2")
		b.passes("cp .env.example .env")
		wantText(t, b.passes("cat .env"), "MODE=test")

		// The user's keys stay secrets: an old one, a copy of it, and one that takes the agent's place.
		b.fails(tools.ErrBlocked, "run_shell", `{"command":"echo x > prod.key"}`)
		b.fails(tools.ErrSensitivePath, "write_file", `{"path":"prod.key","content":"x"}`)
		b.passes("cp prod.key copy.key")
		r, _ := b.Call(t.Context(), tools.Request{Tool: "read_file", Args: `{"path":"copy.key"}`})
		lacksText(t, r.Text, "bWFk")
		b.put("dev.key", madeUpKey)
		b.fails(tools.ErrSensitivePath, "read_file", `{"path":"dev.key"}`)
		lacksText(t, b.passes("cat dev.key"), "bWFk")
	})
}

func TestSandboxTakesASecretSavedDuringACommandForTheUsers(t *testing.T) {
	b := withNamespaces(t, files{".env.test": "TOKEN=public-1\n", "setup.sh": "echo TOKEN=public-2 > .env.local; echo PUBLIC-3 > dev.key"})
	b.git("", "add", ".")
	var command sync.WaitGroup
	var output string
	command.Go(func() {
		output = b.sh("sh setup.sh; sleep 2.1; touch waiting; until [ -f go ]; do sleep 0.01; done; sleep 0.2; cat prod.*; echo TOKEN=public-4 > .envrc").Text
	})
	eventually(t, "the command waits", b.has("waiting"))
	b.put(".env", "TOKEN=made-up-1\n")
	b.put(".env.test", "TOKEN=made-up-2\n")
	b.put(".env.local", "TOKEN=made-up-3\n")
	b.put("prod.key", madeUpKey)
	b.put("go", "")
	command.Wait()

	got := b.passes(everything)
	wantText(t, got, "PUBLIC-1", "PUBLIC-3", "PUBLIC-4")
	lacksText(t, got, "MADE-UP")
	b.ok("read_file", `{"path":"dev.key"}`)
	// A slow build could have made the key, so commands keep it. The model does not see it.
	b.fails(tools.ErrSensitivePath, "read_file", `{"path":"prod.key"}`)
	output += b.passes("cat prod.key")
	wantText(t, output, "BEGIN PRIVATE KEY")
	lacksText(t, output, "bWFk")
	b.passes("rm prod.key")
}

func TestSandboxLetsASlowCommandFinishItsWork(t *testing.T) {
	b := withNamespaces(t, files{".env.test": "TOKEN=public-0123456\n", "key": madeUpKey, "make.sh": "mkdir out; cp key out/dev.key"})
	b.git("", "add", ".")
	b.passes(`git commit -qm one && git checkout -qb topic && echo A=1 >> .env.test && git commit -qam two
		git checkout -q - && echo A=2 >> .env.test && git commit -qam three; echo TOKEN=public-7890123 > .env`)
	wantText(t, b.sh("sleep 2.1; sh make.sh; git merge topic").Text, "CONFLICT")
	b.passes("git merge --abort; cp -r out copy; mv out moved; cp .env .env.local")
	b.passes("cmp key copy/dev.key && cmp key moved/dev.key && cmp .env .env.local && rm -r copy moved && git diff --exit-code")
}

func TestSandboxLetsABuildCopyATrackedKey(t *testing.T) {
	b := withNamespaces(t, files{"resources/test.jks": madeUpKey})
	b.git("", "add", ".")
	b.passes("cp -r resources target")
	b.fails(tools.ErrSensitivePath, "read_file", `{"path":"target/test.jks"}`)
	b.passes("diff -r resources target && rm -r target")
}

// inHome gives the test a new home folder in which git can commit.
func inHome(t *testing.T, tree files) *box {
	home := newBox(t, tree)
	home.put(".gitconfig", "[include]\npath = ~/.gitconfig.local\n[init]\ndefaultBranch = main\n[github]\ntoken = made-up-0123\n")
	home.put(".gitconfig.local", "[user]\nname = T\nemail = t@example.com\n")
	t.Setenv("HOME", home.dir)
	for _, name := range strings.Fields("GIT_CONFIG_GLOBAL XDG_CACHE_HOME XDG_CONFIG_HOME GOPATH GOMODCACHE GOCACHE npm_config_cache") {
		t.Setenv(name, "")
		home.check(os.Unsetenv(name))
	}
	return home
}

func in(dir string, s tools.Sandbox) func(*tools.Config) {
	return func(c *tools.Config) { c.Workspace, c.Sandbox = dir, s }
}

func TestSandboxKeepsTheUsersCaches(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		const module = "go/pkg/mod/example.com/dep@v1.0.0/dep.go"
		home := inHome(t, files{".npm/_cacache/warm": "users", module: "package dep", ".cache/mail/inbox": "made-up", "notes": "made-up"})
		before := home.tree()
		const cache = "cd ${npm_config_cache:-~/.npm} && mkdir -p _cacache && "
		b := newBox(t, nil, sandboxed(tools.Sandbox{Backend: backend}))
		if backend == tools.Namespaces {
			wantText(t, b.passes(cache+"cat _cacache/warm"), "users")
		}
		b.passes(cache + "echo ours > _cacache/warm && mkdir -p ${XDG_CACHE_HOME:-~/.cache}/new-tool && ! cat ~/.cache/mail/inbox")
		fetched := strings.TrimSpace(b.passes("cd ${GOMODCACHE:-~/go/pkg/mod} && echo 'package fetched' > f.go && ln -s ~/notes l.go && pwd"))
		home.wantTree(before)

		wantText(t, b.ok("read_file", tools.ReadFileArgs{Path: home.path(module)}).Text, "package dep")
		wantText(t, b.ok("read_file", tools.ReadFileArgs{Path: fetched + "/f.go"}).Text, "package fetched")
		for _, path := range []string{fetched + "/l.go", home.path("notes"), home.path(".cache/mail/inbox"), home.path(".gitconfig"), "/etc/passwd"} {
			b.fails(tools.ErrOutsideWorkspace, "read_file", tools.ReadFileArgs{Path: path})
		}

		b.check(b.Close())
		later := newBox(t, nil, in(b.dir, tools.Sandbox{Backend: backend}), func(c *tools.Config) { c.StateDir = b.state })
		wantText(t, later.passes(cache+"cat _cacache/warm"), "ours")
		newBox(t, nil, sandboxed(tools.Sandbox{Backend: backend, PrivateCaches: true})).passes(cache + "! cat _cacache/warm ~/.npm/_cacache/warm")
		newBox(t, nil, sandboxed(tools.Sandbox{Backend: backend, SharedCaches: true})).passes(cache + "echo shared > _cacache/warm")
		wantText(t, home.get(".npm/_cacache/warm"), "shared")
	})
}
