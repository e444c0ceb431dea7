package tools_test

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jinn/jinn/tools"
)

func TestSandboxHidesSecretsFromAJobThatDodgesTheScan(t *testing.T) {
	for name, dodge := range map[string]string{
		"move": "rename 'a', 'b'; rename 'b', 'a'",
		"swap": "rename 'a/deep', 'aside'; rename 'decoy', 'a/deep'; rename 'a/deep', 'decoy'; rename 'aside', 'a/deep'",
		"lock": "chmod 0, 'a'; select undef, undef, undef, 0.0001; chmod 0755, 'a'; select undef, undef, undef, 0.0001",
	} {
		t.Run(name, func(t *testing.T) {
			b := withNamespaces(t, files{"a/deep/.env": "TOKEN=made-up-1\n", "decoy/.env": "TOKEN=other-value\n"})
			b.git("", "add", "decoy")
			b.git("", "-C", "a/deep", "init", "-q")
			b.git("", "-C", "a/deep", "remote", "add", "origin", "https://user:made-up-2@example.invalid/r.git")
			finish := b.job(`perl -e "until (-e 'go') { `+dodge+` }" & true`, "wait")
			defer finish()
			const read = "for i in {1..20}; do for d in a/deep b/deep aside; do cat $d/.env $d/.git/config; done; done 2>/dev/null | tr a-z A-Z | grep MADE-UP"
			for range 40 {
				// A refusal is fine.
				r, _ := b.Call(t.Context(), tools.Request{Tool: "run_shell", Args: tools.RunShellArgs{Command: read, Force: true}})
				if strings.Contains(r.Meta.Output, "MADE-UP") {
					t.Fatal(r.Text)
				}
			}
		})
	}
}

func TestSandboxKeepsALoginWhateverBecomesOfItsRepository(t *testing.T) {
	for _, change := range []string{
		"true", "chmod 644 .git", "chmod 644 sub", "chmod 644 .git/modules",
		"git -C sub config user.name New && rm sub/.git/HEAD && mv sub/.git sub/old",
		"git -C bare.git config user.name New && rm bare.git/HEAD", "rm .git/modules/gone/HEAD",
	} {
		b := withNamespaces(t, files{".git/modules/.keep": ""})
		b.git("", "init", "-q", "sub")
		b.git("", "init", "-q", "--bare", "bare.git")
		b.git("", "init", "-q", "--bare", ".git/modules/gone")
		for _, file := range []string{".git/config", ".git/config.worktree", "sub/.git/config", "bare.git/config", ".git/modules/gone/config"} {
			b.git("", "config", "-f", file, "remote.origin.url", "https://user:made-up-0123@example.invalid/r.git")
		}
		b.sh(change)
		later := b.again(t)
		for range 2 {
			if got := later.passes("chmod 755 .git sub .git/modules 2>/dev/null; " + everything); strings.Contains(got, "MADE-UP") {
				t.Errorf("after %s: %s", change, got)
			}
		}
		for _, folder := range []string{".git", "sub", ".git/modules"} {
			b.check(os.Chmod(b.path(folder), 0o755)) // so that it can be removed
		}
	}
}

func TestSandboxMovesASecretsFolderOnlyForALoneCommand(t *testing.T) {
	b := withNamespaces(t, files{"api/conf/.env": "TOKEN=made-up-1\n", "api/conf/a": "", "web/b": ""})
	other := newBox(t, nil, in(b.dir, tools.Sandbox{Backend: tools.Namespaces}), func(c *tools.Config) { c.StateDir = b.state })

	finish := b.job("true", "mv api moved")
	wantText(t, other.sh("cd api; mv conf ../web").Text, "[exit: 1]", "while no job or other command runs")
	// Whatever else is in those folders moves as ever, and a rename does not become a copy.
	other.passes(`perl -e 'rename "api/conf/a", "a" and rename "web", "api/conf/web" or die $!'; find /dev/pins -type f | (! grep .)`)
	wantText(t, finish(), "busy")

	// A job that only reads is no obstacle.
	_, err := b.Call(tools.Restrict(t.Context(), tools.Policy{ReadOnly: true}), tools.Request{Tool: "run_shell", Args: `{"command":"sleep 600","background":true}`})
	b.check(err)

	// Another command waits for the one that has moved a folder.
	var mover sync.WaitGroup
	defer mover.Wait()
	mover.Go(func() {
		b.sh(`mv api/ backend; touch moved; perl -e 'rename("backend", "b"), rename("b", "backend") for 1..2000'; touch ended`)
	})
	eventually(t, "the folder has moved", b.has("moved"))
	lacksText(t, other.passes("test -f ended && test ! -e api && { "+everything+"; }"), "MADE-UP")
}

func TestSandboxMovesNoSecretOutFromUnderAJobsMask(t *testing.T) {
	b := withNamespaces(t, files{"a/deep/.env": "TOKEN=made-up-1\n"})
	b.check(os.RemoveAll(b.path(".git")))
	// For an ordinary user, the second job's mask is on the locked folder.
	unlock := b.job("chmod 0 a", "chmod 755 a")
	reader := b.ok("run_shell", tools.RunShellArgs{Command: "until [ -e out ]; do sleep 0.01; done; " + everything, Background: true, Force: true})
	unlock()
	b.passes("mv a/deep out || mkdir out")
	lacksText(t, b.ok("job", tools.JobArgs{Action: "wait", ID: reader.Meta.JobID}).Text, "MADE-UP")
}

func TestSandboxKeepsAHiddenFolderInItsPlace(t *testing.T) {
	b := withNamespaces(t, files{"data/private/notes": "made-up\n"})
	b = newBox(t, nil, in(b.dir, tools.Sandbox{Backend: tools.Namespaces, Hidden: []string{b.path("data/private")}}))
	for _, change := range []string{"mv data elsewhere", "chmod 644 data"} {
		b.sh(change)
		lacksText(t, b.passes("chmod 755 data; "+everything), "MADE-UP")
	}
	b.check(os.Chmod(b.path("data"), 0o755)) // so that it can be removed
}
