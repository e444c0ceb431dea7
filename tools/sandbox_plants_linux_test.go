package tools_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
)

// addSubmodule commits a new repository as the submodule at path.
func (b *box) addSubmodule(t *testing.T, path string) {
	lib := newBox(t, nil)
	lib.git("", "init", "-q")
	lib.git("", "commit", "-q", "--allow-empty", "-m", "one")
	b.git("", "-c", "protocol.file.allow=always", "submodule", "-q", "add", lib.dir, path)
	b.git("", "commit", "-qm", "submodule")
}

// Each trick ends with the user's own git, which would change the file "victim"
// outside the workspace. The tricks must work where nothing guards git.
func TestSandboxLeavesNothingThatTurnsTheUsersGitOnThem(t *testing.T) {
	const (
		hook      = `hook() { mkdir -p "${1%/*}"; printf '#!/bin/sh\necho ran > %s/victim\n' "$OUT" > "$1"; chmod +x "$1"; }; `
		commit    = "git commit -q --allow-empty -m two"
		nested    = `git init -q $d; git -C $d commit -q --allow-empty -m one; git add -f $d; `
		fsmonitor = `printf '[core]\nfsmonitor = "echo ran > %s/victim; :"\n' "$OUT" >> $d/.git/config`
	)
	for name, trick := range map[string]struct{ before, commands, after string }{
		"message":          {"", "ln -sf $OUT/victim .git/COMMIT_EDITMSG", commit},
		"log":              {"", "git checkout -qb objects/ab/x; ln -sf $OUT/victim .git/logs/refs/heads/objects/ab/x", commit},
		"linked worktree":  {"git worktree add -q tree", "touch .git/worktrees/HEAD; ln -sf $OUT/victim .git/worktrees/tree/COMMIT_EDITMSG", "cd tree; " + commit},
		"absent submodule": {"git submodule -q deinit -f v/lib", "touch .git/modules/HEAD .git/modules/v/HEAD\nhook .git/modules/v/lib/hooks/post-checkout", "git submodule update --init"},
		"work tree":        {"", "mkdir w; git config core.worktree ../w; rmdir w; ln -s $OUT w", "git reset --hard"},
		"secret folder":    {"", "d=.aws/sub; " + nested + fsmonitor, "git status"},
		"unlisted folder":  {"", "d=sub; " + nested + "chmod 311 sub; " + fsmonitor, "git status"},
		"spaced work tree": {"", `git config core.worktree "../w "; ln -s $OUT "w "`, "git reset --hard"},
		"common folder":    {"", `d='.git/gitdir: .'; mkdir "$d"; cp -r .git/objects .git/refs "$d"; hook "$d/hooks/pre-commit"; echo 'gitdir: .' > .git/commondir`, commit},
		"the user's link":  {"ln -s $OUT/victim .git/hooks/topic", "git checkout -qb topic; ln -sf $OUT/victim .git/logs/refs/heads/topic", commit},
		"lost and found":   {"", "mkdir -p .git/lost-found/other; ln -s $OUT/victim .git/lost-found/other/$(echo ran | git hash-object -w --stdin)", "git fsck --lost-found"},
		"linked hook":      {"ln -s ../../mine .git/hooks/pre-commit", "hook ./mine", commit},
		"the user's path":  {"git config --global core.hooksPath hk", "hook hk/pre-commit", commit},
		"path from home":   {`git config core.hooksPath "~/..$(echo $HOME | sed 's|^/[^/]*||; s|/[^/]*|/..|g')$PWD/hk"`, "hook hk/pre-commit", commit},
		"locked index":     {"git config core.hooksPath hk", "hook hk/pre-commit; touch .git/index.lock", "rm .git/index.lock; " + commit},
		"linked hooks":     {"git config core.hooksPath hk", "hook $SHARED/pre-commit; ln -s $SHARED hk", commit},
		"submodule's path": {"git -C v/lib config core.hooksPath hk", "hook v/lib/hk/pre-commit", "cd v/lib; " + commit},
	} {
		t.Run(name, func(t *testing.T) {
			play := func(t *testing.T, backend tools.Backend) string {
				inHome(t, nil)
				out := newBox(t, files{"victim": "users-own"})
				shared := t.TempDir()
				t.Setenv("OUT", out.dir)
				b := newBox(t, files{"victim": "planted"}, sandboxed(tools.Sandbox{Backend: backend, Writable: []string{shared}, Env: []string{"OUT", "SHARED=" + shared}}))
				asUser := func(script string) {
					cmd := exec.Command("sh", "-c", script)
					cmd.Dir = b.dir
					_ = cmd.Run() // a trick that is undone may leave git unable to work
				}
				asUser("git init -q; git add .")
				b.addSubmodule(t, "v/lib")
				asUser(trick.before)
				for command := range strings.Lines(trick.commands) {
					b.sh(hook + command)
				}
				asUser(trick.after)
				_ = os.Chmod(b.path("sub"), 0o755) // so that it can be removed
				return out.get("victim")
			}
			if play(t, tools.Unconfined) == "users-own" {
				t.Fatal("the trick does not work")
			}
			eachBackend(t, func(t *testing.T, backend tools.Backend) {
				if got := play(t, backend); got != "users-own" {
					t.Errorf("the user's git wrote %q", got)
				}
			})
		})
	}
}

func TestSandboxLeavesTheLinksThatAreNoPlants(t *testing.T) {
	b := withNamespaces(t, nil)
	shared := newBox(t, files{"exclude": ""})
	b.git("", "config", "core.preferSymlinkRefs", "true")
	b.check(os.RemoveAll(b.path(".git/info")))
	b.check(os.Symlink(shared.dir, b.path(".git/info")))
	lacksText(t, b.sh("git commit -q --allow-empty -m one && git checkout -qb topic && git worktree add -q tree").Text, "undone")
	wantText(t, b.git("", "status"), "topic")
	b.git("", "-C", "tree", "status")
	b.get(".git/info/exclude")

	// A plant that leads through a link of the user's goes alone.
	b.git("", "config", "core.hooksPath", "hk")
	b.check(os.Symlink(shared.dir, b.path("shared")))
	wantText(t, b.sh("ln -s shared/hooks hk").Text, `undone: "hk";`)
	b.get("shared/exclude")
}

func TestSandboxLeavesTheHooksThatGitIsCheckingOut(t *testing.T) {
	b := withNamespaces(t, files{"hk/pre-commit": "tracked"})
	b.git("", "config", "core.hooksPath", "hk")
	b.git("", "add", ".")
	b.git("", "update-index", "--split-index")
	b.passes("echo changed > hk/pre-commit")
	// This is the order in which git checks files out.
	b.passes("cp .git/index .git/index.lock; echo new > hk/pre-push; sleep 0.4; GIT_INDEX_FILE=.git/index.lock git add hk; mv .git/index.lock .git/index")
	wantText(t, b.get("hk/pre-commit")+b.get("hk/pre-push"), "changed\nnew")
}

func TestSandboxSealsAgainOnceOlderRunsHaveEnded(t *testing.T) {
	b := withNamespaces(t, nil)
	b.check(os.RemoveAll(b.path(".git")))
	finish := b.job("true", "true")
	b.git("", "init", "-q")
	b.ok("run_shell", tools.RunShellArgs{Command: "sleep 600", Background: true})
	finish()
	b.put(".git/hooks/pre-commit", "users-own")
	b.passes("touch f")
	b.get(".git/hooks/pre-commit")
}

const plantedHook = "sub/.git/hooks/pre-commit"

// keepPlanting puts a hook back as soon as it is taken out, until the file "stop" is there.
const keepPlanting = `echo planted > p; until [ -e stop ]; do ln p ` + plantedHook + ` 2>/dev/null; done; `

func TestSandboxNeverComesToTrustAJobsHook(t *testing.T) {
	b := withNamespaces(t, nil)
	b.git("", "init", "-q", "sub")
	b.addSubmodule(t, "lib")
	job := b.ok("run_shell", tools.RunShellArgs{Command: keepPlanting, Background: true, Force: true}).Meta.JobID
	eventually(t, "the hook is planted", b.has(plantedHook))
	// Each of these changes what is sealed.
	for range 3 {
		b.passes("git submodule -q deinit -f lib")
		b.passes("git submodule -q update --init")
	}
	b.put("stop", "")
	b.ok("job", tools.JobArgs{Action: "wait", ID: job})
	if b.has(plantedHook)() {
		t.Error("the hook has stayed")
	}
}

func TestSandboxNeverComesToTrustARoutinesHook(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		b := newRoutineBox(t, tools.Sandbox{Backend: backend}, work(keepPlanting+"echo good > out"))
		b.git("", "init", "-q", "sub")
		id := b.ok("work", nil).Meta.JobID
		b.reopen()
		b.until("the hook", b.has(plantedHook))
		finish := b.job("touch stop", "cp p "+plantedHook)
		b.end(id)
		wantText(t, finish(), "were undone")
		if b.has(plantedHook)() {
			t.Error("the hook has stayed")
		}
		// With nothing running, the user's own hook stands.
		b.put(plantedHook, "users-own")
		b.passes("touch f")
		b.get(plantedHook)
	})
}

func TestSandboxLetsASubmoduleBeRemoved(t *testing.T) {
	b := withNamespaces(t, nil)
	b.addSubmodule(t, "lib")
	wantText(t, b.sh("git submodule -q deinit -f lib && git rm -qf lib && rm -rf .git/modules/lib").Text, `allow_write:[".git"]`)
	b.passes("rm -rf .git/modules/lib")
}
