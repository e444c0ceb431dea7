package sandbox

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
	"github.com/jinn/jinn/tools/internal/sandbox/holder"
	"github.com/jinn/jinn/tools/internal/sandbox/realpath"
)

// This file lists what commands may read of the machine.

var (
	// installed are the system's folders of programs and libraries.
	installed = strings.Fields(`
		/usr /bin /sbin /lib /lib32 /lib64 /libx32 /opt /nix/store /gnu/store /snap /home/linuxbrew
		/System /Library/Developer /Library/Frameworks /Library/Java /Library/Apple /Applications`)
	// systemPrograms are the folders of the PATH that the system's packages fill.
	systemPrograms = strings.Fields("/usr/bin /usr/sbin /bin /sbin /nix/store /gnu/store")
	// systemData is what those programs read besides.
	systemData = strings.Fields(`
		/etc /etc/resolv.conf /sys /run/current-system /nix/var/nix/profiles /var/cache/fontconfig
		/var/lib/dpkg /var/lib/apt/lists /var/lib/rpm /var/lib/ca-certificates /var/lib/gems /var/lib/texmf
		/Library/Preferences /Library/Fonts /private/var/db/timezone /private/var/db/dyld /private/var/select`)
	// homeToolchains are where version managers and installers put toolchains.
	homeToolchains = strings.Fields(`
		.rustup .pyenv .nvm .volta .fnm .bun .deno .rbenv .rvm .gem .asdf .sdkman .jenv .jdks .ghcup .opam .dotnet
		.cargo/bin .gradle/jdks sdk miniconda3 anaconda3 miniforge3 mambaforge .conda/envs .virtualenvs .nix-profile
		.local/bin .local/lib .local/pipx .local/share/pipx .local/share/mise .local/share/fnm .local/share/uv/python
		.local/share/uv/tools .local/share/virtualenvs .local/share/gem Library/Python Library/Android/sdk`)
	// homeSettings are needed for ordinary work. One that holds a login stays closed.
	homeSettings = strings.Fields(`
		.npmrc .yarnrc .yarnrc.yml .config/pnpm/rc .m2/settings.xml .m2/toolchains.xml .gradle/gradle.properties
		.cargo/config.toml .cargo/config .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/go/env
		.config/ccache/ccache.conf .config/mise/config.toml .tool-versions .python-version .condarc .gemrc
		.config/git/ignore .config/git/attributes`)
	hasLogin = regexp.MustCompile(`(?i)_auth|token|password|secret|://[^/@\s]*@`)
	// homeCredentials stay closed even if the home folder is the workspace, or is granted.
	homeCredentials = strings.Fields(`
		.kube .docker .azure .oci .vault-token .password-store .my.cnf .config/gcloud .config/gh .config/hub
		.config/glab-cli .config/git/credentials .config/rclone .config/op .config/github-copilot .gem/credentials
		.cargo/credentials .cargo/credentials.toml .terraform.d/credentials.tfrc.json .m2/settings-security.xml
		.claude .claude.json .codex .gemini .cache/huggingface/token .local/share/keyrings .local/share/fish
		.mozilla .config/google-chrome .config/chromium Library/Keychains Library/Cookies`)
	// notToolchains are variables that hold a path, but not one to open.
	notToolchains = strings.Fields(`PATH HOME TMP* TEMP XDG_* GOPATH GOWORK *CACHE* *_cache CARGO_HOME CARGO_TARGET_DIR GRADLE_USER_HOME GIT_CONFIG_GLOBAL`)
)

// homes returns $HOME, and the account's home folder if that is another. Java
// and ssh go by the account's.
func homes() []string {
	var dirs []string
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		dirs = append(dirs, filepath.Clean(home))
	}
	if account := accountHome(); account != "" && !contains(dirs, account) {
		dirs = append(dirs, account)
	}
	return dirs
}

func accountHome() string {
	if account, err := user.Current(); err == nil && filepath.IsAbs(account.HomeDir) {
		return filepath.Clean(account.HomeDir)
	}
	return ""
}

// holdsHome reports whether a resolved folder is a home folder, or above one.
//
//go:noinline
func holdsHome(dir string) bool {
	return slices.ContainsFunc(homes(), func(home string) bool { return within(dir, realpath.Of(home)) })
}

//go:noinline
func under(dir string, names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func (s *station) machineRules() []rule {
	rules := append(s.installedRules(), rulesFor(holder.Read, systemData...)...)
	if os.Geteuid() == 0 {
		rules = append(rules, rulesFor(holder.Hide, privateFiles("/etc", 3)...)...)
	}
	rules = append(rules, rulesFor(holder.Read, s.toolchains()...)...)
	for _, home := range homes() {
		rules = append(rules, homeRules(home)...)
	}
	return append(rules, s.gitSettingsRules()...)
}

// installedRules opens the system's programs. Some machines also keep projects
// or home folders among them, as in /opt/app, and those stay closed.
func (b *Box) installedRules() []rule {
	rules := rulesFor(holder.Read, installed...)
	mixed := []string{"/opt", "/usr/src", "/usr/home", "/usr/local/src", "/usr/share/nginx"}
	for _, dir := range append(homes(), filepath.Dir(b.project().root)) {
		if withinAny(mixed, realpath.Of(dir)) {
			rules = append(rules, rulesFor(holder.Hide, dir)...)
		}
	}
	return rules
}

// privateFiles returns what only its owner may read below dir. Commands that run
// as root could read all of it.
func privateFiles(dir string, depth int) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		switch {
		case err != nil:
		case info.Mode().Perm()&0o004 == 0 && info.Size() > 0:
			paths = append(paths, path)
		case info.IsDir() && depth > 1:
			paths = append(paths, privateFiles(path, depth-1)...)
		}
	}
	return paths
}

func homeRules(home string) (rules []rule) {
	for _, path := range under(home, homeSettings) {
		kind := holder.Read
		if content, _ := os.ReadFile(path); hasLogin.Match(content) {
			kind = holder.Hide
		}
		rules = append(rules, rulesFor(kind, path)...)
	}
	closed := slices.Clone(homeCredentials)
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if name := entry.Name(); name != ".git" && classify.SensitivePath(name) || strings.HasSuffix(name, "_history") {
			closed = append(closed, name)
		}
	}
	return append(rules, rulesFor(holder.Hide, existing(under(home, closed))...)...)
}

//go:noinline
func existing(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return !exists(path) })
}

//go:noinline
func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// toolchains returns the folders and files of the tools that commands are told
// about, by the PATH or by the tools' own variables.
func (b *Box) toolchains() []string {
	var paths []string
	for _, home := range homes() {
		paths = append(paths, under(home, homeToolchains)...)
	}
	for _, entry := range concat(b.passedEnvironment(), b.hostEnvironment()) {
		name, value, _ := strings.Cut(entry, "=")
		if !matchesAny(notToolchains, name) {
			value = strings.NewReplacer("file://", "", ",", ":").Replace(value)
			paths = append(paths, filepath.SplitList(value)...)
		}
	}
	for _, dir := range filepath.SplitList(b.getenv("PATH")) {
		paths = append(paths, b.programsIn(dir)...)
	}
	slices.Sort(paths)
	// A variable such as PYTHONPATH=/ must not open everything.
	guarded := []string{b.ws.Dir, realpath.Of(os.TempDir()), realpath.Of("/var/tmp"), realpath.Of("/run")}
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		if !filepath.IsAbs(path) || !exists(path) {
			return true
		}
		path = realpath.Of(path)
		return holdsHome(path) || within(b.ws.StateDir, path) || withinAny(b.Hidden, path) && !within(b.ws.Dir, path) ||
			slices.ContainsFunc(guarded, func(g string) bool { return within(path, g) })
	})
}

// programsIn returns a folder of the PATH with the installations that it is
// part of, or that its links lead to.
func (b *Box) programsIn(dir string) []string {
	resolved, links := realpath.Follow(dir)
	// Commands could change what a folder of theirs holds.
	if !filepath.IsAbs(dir) || within(b.ws.Dir, resolved) || withinAny(b.Writable, resolved) || b.plantable(links) {
		return nil
	}
	paths := []string{dir, installationOf(dir)}
	if withinAny(systemPrograms, resolved) {
		return paths
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 {
			continue
		}
		link := filepath.Join(dir, entry.Name())
		program := realpath.Of(link)
		info, err := os.Stat(program)
		if err == nil && !info.IsDir() && !within("/usr", program) && !within(resolved, program) {
			paths = append(paths, link, installationOf(filepath.Dir(program)))
		}
	}
	return paths
}

// installationOf returns the folder that has the rest of a toolchain whose
// programs are in bin, or "". Folders such as ~/.local and ~/go have more than that.
func installationOf(bin string) string {
	if packages, _, found := strings.Cut(bin, "/node_modules/"); found {
		return packages + "/node_modules"
	}
	dir := filepath.Dir(filepath.Clean(bin))
	has := func(name string) bool { return exists(filepath.Join(dir, name)) }
	isBin := contains([]string{"bin", "sbin", "shims"}, filepath.Base(bin))
	isProject := has(".git") && !strings.HasPrefix(filepath.Base(dir), ".") && !has("libexec")
	if !isBin || isProject || filepath.Base(dir) == ".local" {
		return ""
	}
	if slices.ContainsFunc([]string{"lib", "libexec", "versions", "installs", "Cellar"}, has) {
		return dir
	}
	return ""
}

// userGitSettings returns the user's files of git settings, with those that
// they include.
func userGitSettings(getenv func(string) string) []string {
	home := getenv("HOME")
	xdg := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	files := existing([]string{cmp.Or(getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig")), filepath.Join(xdg, "git", "config")})
	for i := 0; i < len(files); i++ {
		for _, path := range namedInGitSettings(files[i], home, "include.path", "includeif.path") {
			if !contains(files, path) {
				files = append(files, path)
			}
		}
	}
	return files
}

// valuesInGitSettings returns the values that a file gives for those keys.
func valuesInGitSettings(file string, keys ...string) (values []string) {
	content, _ := os.ReadFile(file)
	settings, _ := gitguard.Parse(string(content))
	for _, setting := range settings {
		if contains(keys, setting.Section+"."+setting.Name) {
			values = append(values, setting.Value)
		}
	}
	return values
}

// namedInGitSettings returns the paths that a file gives for those keys.
func namedInGitSettings(file, home string, keys ...string) (paths []string) {
	for _, path := range valuesInGitSettings(file, keys...) {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(file), path)
		}
		paths = append(paths, path)
	}
	return existing(paths)
}

// gitSettingsRules opens the user's git settings, which a commit needs. With
// namespaces, commands get a copy without the logins.
func (s *station) gitSettingsRules() (rules []rule) {
	for _, file := range s.gitSettings {
		if within(s.ws.Dir, realpath.Of(file)) { // commands can write it, so it may name anything
			continue
		}
		named := namedInGitSettings(file, s.getenv("HOME"), "core.excludesfile", "core.attributesfile", "commit.template")
		rules = append(rules, rulesFor(holder.Read, append(named, file)...)...)
		content, _ := os.ReadFile(file)
		if public := gitguard.WithoutLogins(string(content)); public != string(content) && s.backend == Namespaces {
			rules = append(rules, rule{path: file, kind: holder.Hide, text: public})
		}
	}
	return rules
}
