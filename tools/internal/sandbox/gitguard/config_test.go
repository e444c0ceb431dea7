package gitguard

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var samples = []string{
	"[core]\n\tbare = false\n\tfsmonitor = x\n",
	"\uFEFF[CORE] FsMonitor = \"a ; b\" # c\r\n[user]name=T\r\n",
	"[core]\n\tpager = a\\\n[user]\n\tname = T\n",
	"[core]\n# a comment \\\n\tpager = b",
	"[remote \"a\\\"b\"]url=ext::sh\n[Filter.X]clean=c\n[a.b \"c\"]\nd = \"\\t\\\\\"e\n",
	"[core]\nworktree = \" w \"  \na = \"\" b  c \"\" ; d\nb = c \\\n\n",
	"[user][core]editor\t=\tvi\n",
	"[core\n", "[core]\nx = \"open\n", "[core]\n1x = y\n", "[core]\nx = \\q\n",
}

func TestParseAgreesWithGit(t *testing.T) {
	for _, text := range samples {
		git := exec.Command("git", "config", "--file", "-", "--list", "--null")
		git.Stdin = strings.NewReader(text)
		want, err := git.Output()
		settings, ok := Parse(text)
		got := ""
		for _, s := range settings {
			got += s.Key() + "\n" + s.Value + "\x00"
		}
		if ok != (err == nil) || ok && got != string(want) {
			t.Errorf("%q: got %q, %t; git says %q, %v", text, got, ok, want, err)
		}
	}
}

func TestRunsProgram(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {
			"[core]hooksPath=x", "[core]sshCommand=x", "[core]askPass=x", "[sequence]editor=x", "[diff]external=x", "[diff \"a\"]textconv=x",
			"[merge \"a\"]driver=x", "[gpg \"ssh\"]program=x", "[credential]helper=x", "[includeIf \"gitdir:/\"]path=x", "[pager]log=x",
			"[submodule \"a\"]update=!x", "[remote \"a\"]uploadpack=x", "[url \"ext::x\"]insteadOf=a", "[core]worktree=/", "[interactive]diffFilter=x",
		},
		false: {
			"[user]name=x", "[core]autocrlf=true", "[core]fsmonitor=false", "[branch \"a\"]remote=b", "[remote \"a\"]url=ssh://[::1]/r",
			"[pull]rebase=true", "[submodule \"a\"]url=../a", "[extensions]worktreeConfig=true", "[myapp]colour=red",
		},
	} {
		for _, text := range texts {
			if settings, _ := Parse(text); len(settings) != 1 || settings[0].RunsProgram() != want {
				t.Errorf("%s: got %+v", text, settings)
			}
		}
	}
}

func TestLoginsAreHiddenAndPutBack(t *testing.T) {
	const kept = `[remote "a"]
	url = git@example.com:a/b.git
	url = ssh://git@example.com/a
	url = https://example.com/@scope/a?x=1
[user]
	signingkey = 0123456789ABCDEF
[myapp]
	useToken = true
`
	const original = kept + `[url "https://made-up-0123456789-abcdef@example.com/"]
	insteadOf = https://me:made-up/1@example.com/
	insteadOf = https://me:made-up-2@example.com/
# url = https://example.com/a?private_token=made-up-3&x=1
[http]
	extraHeader = "AUTHORIZATION: basic made-up-4=="
[credential]
	helper = "!f() { echo password=made-up-5; }; f"
`
	shown := WithoutLogins(original)
	if _, ok := Parse(shown); !ok || !strings.HasPrefix(shown, kept) || strings.Contains(shown, "made-up") {
		t.Errorf("shown as:\n%s", shown)
	}
	if got := WithLogins("[a]\n"+shown, original); got != "[a]\n"+original {
		t.Errorf("put back as:\n%s", got)
	}
}

func FuzzWithoutLogins(f *testing.F) {
	f.Add("[a]\r\n\ttoken = x\\\n\turl = a://b:c@d?sig=e\n")
	f.Fuzz(func(t *testing.T, text string) {
		if shown := WithoutLogins(text); strings.Count(shown, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q", text, shown)
		}
	})
}

// Taking settings out must leave the others as they were, and make no new ones.
func FuzzWithout(f *testing.F) {
	for _, text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, ok := Parse(text)
		if !ok {
			return
		}
		planted := slices.DeleteFunc(slices.Clone(settings), func(s Setting) bool { return !s.RunsProgram() })
		want := slices.DeleteFunc(settings, func(s Setting) bool { return s.RunsProgram() })
		got, ok := Parse(Without(text, planted))
		if !ok || !slices.EqualFunc(got, want, func(a, b Setting) bool { return a.id() == b.id() }) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
