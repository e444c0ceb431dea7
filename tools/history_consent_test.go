//go:build linux || darwin

package tools_test

import (
	"os"
	"testing"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools"
)

func TestWhatAModelMayRemoveWithoutConsent(t *testing.T) {
	b := newBox(t, files{
		"old.py": "1\n", "calc.py": "1\n", "notes.txt": "1\n", "shared.py": "1\n", "staged.py": "1\n", "local.cfg": "1\n", "dropped.py": "1\n",
		"added.py": "1\n", "src/a.py": "1\n", "src/b.py": "1\n", "dos.bat": "1\r\n", ".gitattributes": "*.bat text eol=crlf\n", ".gitignore": "node_modules\n*.csv\n",
	})
	b.gitWith("", "init", "-q")
	b.gitWith("", "add", "-A")
	b.gitWith("", "commit", "-qm", "start")
	b.gitWith("", "update-index", "--assume-unchanged", "local.cfg")
	for _, path := range []string{"notes.txt", "shared.py", "staged.py", "local.cfg", "draft.txt", "data.csv", "wip.txt", "node_modules/p/i.js", "node_modules/.cache/c", "src/__pycache__/a.pyc"} {
		b.put(path, "a person's\n")
	}
	b.gitWith("", "add", "staged.py")
	me := b.agent("me")
	me.write("written.py", "mine")
	me.sh(`mkdir tmp mixed taken; echo 5 > tmp/a; echo 6 > mixed/a; echo 2 > repro.py; echo 3 > out1.log; echo 4 > out2.log; ln -s src link
		for f in calc.py shared.py staged.py added.py; do echo mine >> $f; done; git add added.py; rm dropped.py; mv wip.txt taken/; ln -s "$PWD" $TMPDIR/back`)
	b.put("mixed/theirs", "t")
	b.agent("other").write("others.py", "o")

	model := tools.Restrict(me.ctx(), tools.Policy{Untrusted: true})
	for command, free := range map[string]bool{
		"rm repro.py written.py":                   true,
		"rm -rf tmp":                               true,
		"rm -rf tmp/ ./tmp/* out*.log":             true,
		"cd tmp && rm a":                           true,
		"rm -f missing":                            true,
		"rm link":                                  true,
		"echo 1 > t.py && python3 t.py; rm t.py":   true,
		"rm -rf src/__pycache__":                   true,
		"rm -rf node_modules/.cache":               true,
		"rm old.py src/a.py dos.bat":               true,
		"rm -rf /tmp/scratch-of-a-test":            true,
		`rm -rf "$TMPDIR/scratch" $TMPDIR/*.txt`:   true,
		"git restore calc.py":                      true,
		"git checkout -- calc.py dropped.py src":   true,
		"git restore --staged --worktree added.py": true,

		"rm draft.txt":                              false,
		"rm notes.txt":                              false,
		"rm data.csv":                               false,
		"rm shared.py":                              false,
		"rm staged.py":                              false,
		"rm others.py":                              false,
		"rm -rf src":                                false,
		"rm src/*.py":                               false,
		"rm -rf mixed":                              false,
		"rm -rf taken":                              false,
		"rm -rf link/":                              false,
		"rm -rf node_modules":                       false,
		"rm -rf node_modules/p":                     false,
		"rm -rf .":                                  false,
		"rm -rf *":                                  false,
		"rm -rf ../x":                               false,
		"rm {repro.py,draft.txt}":                   false,
		"rm -rf " + b.dir:                           false,
		"rm -rf /tmp/*":                             false,
		"rm -rf $TMPDIR/back/src":                   false,
		"TMPDIR=.; rm -rf $TMPDIR/src":              false,
		"cd nowhere; rm -rf src":                    false,
		"mv draft.txt tmp/ && rm -rf tmp":           false,
		"rm repro.py && git push --force":           false,
		"git restore notes.txt":                     false,
		"git restore shared.py":                     false,
		"git restore local.cfg":                     false,
		"git restore .":                             false,
		"git restore '*.txt'":                       false,
		"git checkout HEAD -- staged.py":            false,
		"git stash pop && git restore calc.py":      false,
		"git restore --staged --worktree staged.py": false,
	} {
		request := tools.Request{Tool: "run_shell", Args: tools.RunShellArgs{Command: command}}
		call, err := b.Inspect(model, request)
		if (err == nil) != free || (call.Risk == classify.Caution) != free {
			t.Errorf("%s: rated %s, %v", command, call.Risk, err)
		}
		dry, err := b.Call(model, tools.Request{Tool: "run_shell", Args: tools.RunShellArgs{Command: command, DryRun: true}})
		if err != nil || dry.Risk != call.Risk {
			t.Errorf("%s: rated %s, but its dry run says %s, %v", command, call.Risk, dry.Risk, err)
		}
		// The host's own call keeps the classifier's rating.
		call, _ = b.Inspect(me.ctx(), request)
		if call.Risk != classify.Dangerous {
			t.Errorf("%s: the host's call is rated %s", command, call.Risk)
		}
	}

	_, err := b.Call(model, tools.Request{Tool: "run_shell", Args: tools.RunShellArgs{Command: "rm a && git restore ../calc.py", Cwd: "tmp"}})
	b.check(err)
	_, err = os.Stat(b.path("tmp/a"))
	if err == nil || b.get("calc.py") != "1\n" {
		t.Error("the command did not run")
	}
}
