package sandbox

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

type access int

const (
	hidden access = iota
	readable
	writable
)

// A rule sets the access to a path and all below it, until a deeper rule does.
// Whatever no rule covers is readable.
type rule struct {
	path   string
	access access
	info   os.FileInfo // set once the path is resolved
}

// credentials are hidden in the home folder.
var credentials = strings.Fields(`
	.ssh .aws .gnupg .netrc .git-credentials .pgpass .my.cnf .env .kube .docker .azure .oci .vault-token .password-store .pypirc
	.config/gcloud .config/gh .config/hub .config/glab-cli .config/git/credentials .config/rclone .config/op .config/github-copilot
	.cargo/credentials .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json .m2/settings-security.xml
	.claude .claude.json .codex .gemini .cache/huggingface/token .local/share/keyrings .bash_history .zsh_history
	.mozilla .config/google-chrome .config/chromium Library/Keychains Library/Cookies`)

// settings are needed for ordinary work, so they are hidden only if they hold a login.
var (
	settings = strings.Fields(".npmrc .yarnrc.yml .m2/settings.xml .gradle/gradle.properties .config/pip/pip.conf")
	hasLogin = regexp.MustCompile(`(?i)_auth|token|password|secret|://[^/@\s]*@`)
)

// shared are the folders where other programs keep their files and sockets.
var shared = []string{"/tmp", "/var/tmp", "/run"}

func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return ok && (rest == "" || rest[0] == filepath.Separator)
}

// resolutions remembers where paths lead, for as long as it is to the same file.
type resolutions struct{ sync.Map }

func (c *resolutions) get(path string, info os.FileInfo) string {
	if known, ok := c.Load(path); ok {
		if now, err := os.Lstat(known.(string)); err == nil && os.SameFile(now, info) {
			return known.(string)
		}
	}
	resolved := resolve(path)
	c.Store(path, resolved)
	return resolved
}

func rulesFor(a access, paths ...string) (rules []rule) {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			rules = append(rules, rule{path: filepath.Clean(path), access: a})
		}
	}
	return rules
}

// rules returns the rules that do not change from run to run. For one path,
// the last wins.
func (b *Box) rules(s *setup, caches []rule) []rule {
	_ = os.MkdirAll(b.ws.StateDir, 0o700) // it must exist to be covered
	rules := rulesFor(hidden, append(slices.Clone(shared), os.TempDir())...)
	for _, path := range b.needed(s) {
		if slices.ContainsFunc(rules, func(r rule) bool {
			return r.access == hidden && r.path != path && within(resolve(r.path), resolve(path))
		}) {
			rules = append(rules, rulesFor(readable, path)...)
		}
	}
	rules = append(rules, caches...)
	homes := []string{os.Getenv("HOME")}
	if u, err := user.Current(); err == nil && u.HomeDir != homes[0] {
		homes = append(homes, u.HomeDir)
	}
	for _, home := range homes {
		for _, name := range credentials {
			rules = append(rules, rulesFor(hidden, filepath.Join(home, name))...)
		}
		for _, name := range settings {
			if content, _ := os.ReadFile(filepath.Join(home, name)); hasLogin.Match(content) {
				rules = append(rules, rulesFor(hidden, filepath.Join(home, name))...)
			}
		}
	}
	if os.Geteuid() == 0 {
		hostKeys, _ := filepath.Glob("/etc/ssh/ssh_host_*_key")
		rules = append(rules, rulesFor(hidden, append(hostKeys, "/etc/shadow", "/etc/shadow-", "/etc/ssl/private")...)...)
	}
	return slices.Concat(rules, rulesFor(hidden, b.ws.StateDir),
		rulesFor(hidden, b.Hidden...), rulesFor(readable, b.Readable...), rulesFor(writable, b.Writable...),
		rulesFor(readable, s.gate()), rulesFor(writable, s.temp))
}

// needed returns the paths that tools are told about, which must stay readable
// even inside a shared folder.
func (b *Box) needed(s *setup) []string {
	paths := []string{resolve("/etc/resolv.conf"), "/run/current-system"}
	for _, entry := range s.env {
		name, value, _ := strings.Cut(entry, "=")
		for _, path := range filepath.SplitList(strings.ReplaceAll(value, "file://", "")) {
			if name == "PATH" && filepath.Base(path) == "bin" { // a toolchain's other files are beside bin
				paths = append(paths, filepath.Dir(path))
			}
			if path, _, _ = strings.Cut(path, ","); filepath.IsAbs(path) && !within(s.root, path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	for dir := b.ws.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return append(paths, dir)
		}
	}
	return paths
}

// paths returns a run's rules for the paths that exist now, parents first.
func (l *launch) paths() []rule {
	work := writable
	if l.ReadOnly {
		work = readable
	}
	ws := l.box.ws.Dir
	var rules, spills []rule
	if dir := l.box.ws.SpillDir(); strings.Contains(l.Script, dir) {
		spills = rulesFor(readable, dir)
	}
	for _, r := range slices.Concat(l.rules, l.extra, spills, worktreeRules(ws, work), rulesFor(work, ws)) {
		info, err := os.Stat(r.path)
		if err != nil {
			continue
		}
		inside := within(ws, r.path)
		if r.path, r.info = l.resolved.get(r.path, info), info; r.access == writable && within(ws, r.path) {
			r.access = work
		} else if inside && r.access != hidden && !within(ws, r.path) {
			continue // a command could have made that link, to gain what it leads to
		}
		rules = append(slices.DeleteFunc(rules, func(old rule) bool { return old.path == r.path }), r)
	}
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(len(a.path), len(b.path)) })
	return withoutRedundant(rules)
}

// withoutRedundant drops the rules that repeat the one above them, since each
// adds to the cost of every run.
func withoutRedundant(rules []rule) (kept []rule) {
	for _, r := range rules {
		above := readable
		for _, k := range kept {
			if within(k.path, r.path) {
				above = k.access
			}
		}
		if r.access != above {
			kept = append(kept, r)
		}
	}
	return kept
}

// worktreeRules lets a linked git worktree commit. A command can write the
// .git file, so it counts only if the repository points back at it.
func worktreeRules(ws string, work access) []rule {
	link := filepath.Join(ws, ".git")
	if info, err := os.Lstat(link); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return nil
	}
	content, _ := os.ReadFile(link)
	own := resolve(strings.TrimSpace(strings.TrimPrefix(string(content), "gitdir:")))
	common := filepath.Dir(filepath.Dir(own))
	if _, err := os.Stat(filepath.Join(common, "HEAD")); err != nil || within(ws, own) || filepath.Base(filepath.Dir(own)) != "worktrees" {
		return nil
	}
	if back, _ := os.ReadFile(filepath.Join(own, "gitdir")); resolve(strings.TrimSpace(string(back))) != link {
		return nil
	}
	rules := rulesFor(readable, common)
	for _, path := range []string{own, filepath.Join(common, "objects"), filepath.Join(common, "refs"), filepath.Join(common, "logs")} {
		if resolve(path) == path {
			rules = append(rules, rulesFor(work, path)...)
		}
	}
	return rules
}

// denials are what programs print when the sandbox stops them.
var (
	fileDenial    = regexp.MustCompile(`(?i)read-only file system|permission denied|operation not permitted|EROFS|EACCES`)
	networkDenial = regexp.MustCompile(`(?i)network is unreachable|could not resolve|couldn't resolve|name resolution|no such host|dial (tcp|udp)|connection refused|failed to connect|unable to resolve|UnknownHost|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED`)
	missing       = regexp.MustCompile(`(?i)no such file`)
)

// Explain says what the sandbox may have denied a failed command, and which
// option allows it. It returns "" if the output shows no sign of that.
func (b *Box) Explain(output string, readOnly bool) string {
	b.mu.Lock()
	s := b.setup
	b.mu.Unlock()
	if s == nil || b.Launch != nil || !b.Confines() {
		return ""
	}
	namesHidden := func(r rule) bool {
		return r.access == hidden && !slices.Contains(shared, r.path) && !within(r.path, s.root) && !within(r.path, b.ws.Dir) && strings.Contains(output, r.path)
	}
	switch {
	case !b.Network && networkDenial.MatchString(output):
		return "commands have no network, and reach only servers started by this command or by a background job; the host can allow it with Sandbox.Network"
	case (fileDenial.MatchString(output) || missing.MatchString(output)) && slices.ContainsFunc(s.rules, namesHidden):
		return "credentials and jinn's state are hidden from commands; the host can allow a path with Sandbox.Readable"
	case fileDenial.MatchString(output) && readOnly:
		return "the workspace is read-only here; only $TMPDIR and build caches can be written"
	case fileDenial.MatchString(output):
		return "commands can write only to the workspace, $TMPDIR and build caches; the host can allow more with Sandbox.Writable or Sandbox.Readable"
	}
	return ""
}
