package tools_test

import (
	"os"
	"strings"
	"testing"

	"github.com/jinn/jinn/tools"
)

func TestSandboxLeavesNoProgramInGit(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		inHome(t, nil)
		b := newBox(t, nil, sandboxed(tools.Sandbox{Backend: backend}))
		b.git("", "init", "-q")
		b.git("", "config", "core.editor", "users-own")
		b.put(".git/hooks/post-merge", "users-own")
		lacksText(t, b.passes("git config --list"), "made-up")
		for _, plant := range []string{
			"git config core.fsmonitor planted", "git config core.editor planted", "git config alias.st '!planted'",
			"git config filter.x.clean planted", "git config include.path ../planted", "git remote add up ext::planted",
			`printf '[CORE] sshCommand = "pla\\\nnted"\n' >> .git/config`,
			"echo planted > .git/hooks/pre-commit", "echo planted > .git/hooks/post-merge",
			"mv .git/hooks .git/old && mkdir $TMPDIR/h && echo planted > $TMPDIR/h/pre-push && ln -s $TMPDIR/h .git/hooks",
			"git init -q sub && git -C sub config core.pager planted && echo planted > sub/.git/hooks/pre-commit",
			"git init -q $TMPDIR/planted && echo $TMPDIR/planted/.git > .git/commondir",
		} {
			wantText(t, b.sh(plant).Text, "[sandbox: ")
			state := b.get(".git/config")
			for _, path := range []string{".git/commondir", ".git/hooks/pre-commit", ".git/hooks/post-merge", ".git/hooks/pre-push", "sub/.git/config", "sub/.git/hooks/pre-commit"} {
				content, _ := os.ReadFile(b.path(path))
				state += string(content)
			}
			if strings.Contains(state, "nted") || !strings.Contains(state, "editor = users-own") {
				t.Fatalf("after %s:\n%s", plant, state)
			}
		}
		b.ok("run_shell", tools.RunShellArgs{Command: "git config core.pager planted; touch set; sleep 600", Background: true, Force: true})
		eventually(t, "a job's setting goes while it runs", func() bool { return b.has("set")() && !strings.Contains(b.get(".git/config"), "planted") })

		lacksText(t, b.sh("git config user.name Kept && git remote add origin ../x && git commit -q --allow-empty -m one").Text, "[sandbox: ", "[exit: 1")
		b.ok("run_shell", tools.RunShellArgs{Command: "mkdir -p .git/hooks; echo agreed > .git/hooks/pre-commit", AllowWrite: []string{".git"}, Force: true})
		b.passes("true")
		wantText(t, b.get(".git/config")+b.get(".git/hooks/pre-commit"), "name = Kept", "agreed")
	})
}

func TestSandboxVetsSettingsBeforeTheyCount(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		inHome(t, nil)
		b := newBox(t, nil, sandboxed(tools.Sandbox{Backend: backend}))
		b.git("", "init", "-q")
		b.git("", "commit", "-q", "--allow-empty", "-m", "one")
		// Not even the command's own next git finds the setting.
		r := b.sh(`git init -q made; git clone -q -c core.fsmonitor=planted . cloned; git worktree add -q tree
			git config extensions.worktreeConfig true; git -C tree config --worktree core.pager planted
			for repo in . made cloned tree; do
				git -C $repo config alias.x '!planted'; git -C $repo config user.name Kept; git -C $repo config --get-regexp 'alias|core|user.name'
			done`)
		lacksText(t, r.Meta.Output, "planted", "error", "fatal")
		wantText(t, r.Text, "were undone")
		wantText(t, b.get(".git/config"), "name = Kept")
		wantText(t, b.get("made/.git/config"), "name = Kept")
		b.passes("git init -q && git worktree remove tree && rm -rf cloned && cp -a .git $TMPDIR/copy && git -C $TMPDIR/copy config user.name Other")
		wantText(t, b.get(".git/config"), "name = Kept", "filemode = true")
		// A repository in the temp folder is the command's own affair.
		wantText(t, b.passes("cd $TMPDIR && git init -q own && cd own && git config alias.x '!echo ran' && git x"), "ran")

		finish := b.job("git init -q byhand; printf '[core]\\npager = planted\\n' >> byhand/.git/config", "true")
		eventually(t, "a new repository is mended while its job runs", func() bool { return !strings.Contains(b.get("byhand/.git/config"), "planted") })
		finish()
	})
}

func TestSandboxLeavesTheRealSettingsToTheUser(t *testing.T) {
	b := withNamespaces(t, files{"myhooks/pre-commit": "users-own"})
	covered := "until grep -q .git/config /proc/self/mountinfo || ((SECONDS > 20)); do sleep 0.01; done; "
	finish := b.job(`printf '[core]\npager = planted\n[user]\nname = Early\n' >> .git/config`,
		covered+`git config alias.st; git config user.name Kept; tr a-z A-Z < .git/config; printf '[core]\neditor = planted\nabbrev = 9\n' >> .git/config`)
	lacksText(t, b.get(".git/config"), "planted")
	b.git("", "config", "alias.st", "!users-own")
	b.git("", "config", "core.hooksPath", "myhooks")
	b.git("", "remote", "add", "origin", "https://user:made-up-4567@example.invalid/r.git")
	b.passes("sleep 0.3") // several looks
	got := finish()
	wantText(t, got, "!users-own", "EXAMPLE.INVALID", `were undone: "core.editor"`)
	lacksText(t, got, "MADE-UP")
	wantText(t, b.get(".git/config"), "st = !users-own", "hooksPath = myhooks", "made-up-4567", "name = Kept", "abbrev = 9")
	lacksText(t, b.get(".git/config"), "planted")
	b.get("myhooks/pre-commit")

	// A mount holds only in the namespace that has it.
	wantText(t, b.sh("unshare -Um true").Text, "[exit: 1]", "not permitted")
	b.passes("unshare -U true")
}

func TestSandboxSealsSubmodules(t *testing.T) {
	b := withNamespaces(t, nil)
	b.addSubmodule(t, "vendor/lib")
	const dir = ".git/modules/vendor/lib"

	finish := b.job(`echo planted > `+dir+`/hooks/pre-commit; printf '[core]\npager = planted\n' >> `+dir+`/config; mv .git/modules/vendor .git/modules/aside`, "true")
	lacksText(t, b.get(dir+"/config"), "planted")
	b.put(dir+"/hooks/post-merge", "users-own")
	b.git("", "-C", "vendor/lib", "config", "core.editor", "users-own")
	b.passes("sleep 0.3") // several looks
	wantText(t, finish(), "pre-commit: Read-only file system", "busy")
	wantText(t, b.get(dir+"/hooks/post-merge")+b.get(dir+"/config"), "users-own[core]", "editor = users-own")

	b.passes("git -C vendor/lib config user.name Kept && git submodule -q deinit -f . && git submodule -q update --init && git mv vendor/lib lib && git -C lib status")
	wantText(t, b.get(dir+"/config"), "name = Kept")
}

func TestSandboxKeepsARemotesLoginFromPrograms(t *testing.T) {
	b := withNamespaces(t, nil)
	b.git("", "remote", "add", "origin", "https://user:made-up-4567@example.invalid/r.git")
	const encoded = "cat .git/config ~/.gitconfig | tr a-z A-Z"
	job := b.ok("run_shell", tools.RunShellArgs{Command: "until [ -f go ]; do sleep 0.01; done; " + encoded, Background: true, Force: true}).Meta.JobID

	r := b.sh("git config user.name Kept && git remote rename origin up && git config core.fsmonitor planted && " + encoded)
	wantText(t, r.Text, "KEPT", `were undone: "core.fsmonitor"`)
	b.put("go", "")
	lacksText(t, r.Text+b.ok("job", tools.JobArgs{Action: "wait", ID: job}).Text, "MADE-UP")
	wantText(t, b.get(".git/config"), "name = Kept", "[remote \"up\"]\n\turl = https://user:made-up-4567@example.invalid/r.git\n")
	lacksText(t, b.get(".git/config"), "planted", "[secret]")

	b.passes("git remote remove up && git commit -q --allow-empty -m one")
	lacksText(t, b.get(".git/config"), "example.invalid")
}

func TestSandboxGitWorksInEveryLayout(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend tools.Backend) {
		home := inHome(t, files{"repo/pkg/a": "1\n", "repo/other/.env": "TOKEN=made-up-4567\n", "repo/.gitignore": ".env\n", "lib/a": "1\n", "forged/a": ""})
		options := tools.Sandbox{Backend: backend}
		newBox(t, nil, in(home.dir+"/lib", options)).passes("git init -q && git add . && git commit -qm one")
		options.Readable = []string{home.path("lib")}
		repo := newBox(t, nil, in(home.dir+"/repo", options))
		repo.passes("git init -q && git add . && git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm one")
		repo.git("", "worktree", "add", "-q", "../tree", "-b", "topic")
		repo.passes("git commit -q --allow-empty -m two")

		const work = "echo 2 >> a && git commit -qm more a && git switch -qc next && git branch gone && git branch -qd gone"
		for dir, more := range map[string]string{"tree/pkg": "git rebase -q main", "repo/pkg": "! touch ../new", "repo/lib": "git gc -q"} {
			b := newBox(t, nil, in(home.path(dir), tools.Sandbox{Backend: backend}))
			b.passes(strings.Replace(work, "next", "next-"+dir, 1) + " && " + more)
			lacksText(t, b.sh("grep -r TOKEN ..").Text, "made-up")
			wantText(t, b.sh("git config core.fsmonitor planted").Text, "were undone")
		}
		lacksText(t, home.get("repo/.git/config")+home.get("repo/.git/modules/lib/config"), "planted")

		tenant := newBox(t, nil, in(home.path("repo/pkg"), tools.Sandbox{Backend: backend, Hidden: []string{home.path("repo")}}))
		wantText(t, tenant.sh("cat ../.git/HEAD").Text, "[exit: 1]")
		home.put("forged/.git", "gitdir: ../repo/.git/worktrees/tree\n")
		wantText(t, newBox(t, nil, in(home.path("forged"), tools.Sandbox{Backend: backend})).sh("cat ../repo/.git/HEAD").Text, "[exit: 1]")
	})
}
