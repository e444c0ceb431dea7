package sandbox

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// passed are the variables that say where tools are and how they behave. All
// others are withheld, since any of them may be a secret.
var passed = strings.Fields(`
	PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ CI SOURCE_DATE_EPOCH
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_DATA_DIRS SSL_CERT_* NIX_* LOCALE_ARCHIVE
	GIT_AUTHOR_* GIT_COMMITTER_* GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM GIT_EXEC_PATH EMAIL
	GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOOS GOARCH GOAMD64 GOEXPERIMENT GODEBUG GOWORK GO111MODULE
	GOTOOLCHAIN GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB GOMAXPROCS CGO_*
	CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_* CCACHE_DIR SDKROOT DEVELOPER_DIR
	CARGO_HOME CARGO_TARGET_DIR CARGO_BUILD_* CARGO_NET_OFFLINE CARGO_HTTP_CAINFO RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS
	PYTHON* PYENV_* VIRTUAL_ENV CONDA_PREFIX PIP_CACHE_DIR PIP_INDEX_URL PIP_CERT PIP_FIND_LINKS UV_CACHE_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	NODE_PATH NODE_ENV NODE_EXTRA_CA_CERTS NVM_DIR VOLTA_HOME PNPM_HOME npm_config_cache npm_config_registry
	JAVA_HOME MAVEN_HOME M2_HOME GRADLE_USER_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_* ASDF_* MISE_DATA_DIR HOMEBREW_PREFIX
	SYSTEMROOT SystemRoot COMSPEC ComSpec PATHEXT Path USERPROFILE APPDATA LOCALAPPDATA`)

var (
	proxies = strings.Fields("HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy")
	// secret matches NAME=value if the name says so, or the value has a URL with a login.
	secret = regexp.MustCompile(`(?i)^[^=]*(token|secret|passw|credential|key)[^=]*=|://[^/@\s]*@`)
)

// quiet keeps programs from waiting for a person. The editor accepts a
// prepared message, as git rebase --continue needs; the sequence editor fails,
// or an interactive rebase would be accepted unseen. NO_COLOR is not set, since
// it fails the tests of programs that honour it.
var quiet = []string{
	"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "EDITOR=false", "VISUAL=false",
	"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=false", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
	"DEBIAN_FRONTEND=noninteractive", "PIP_NO_INPUT=1", "PYTHONUNBUFFERED=1", "npm_config_update_notifier=false",
}

//go:noinline
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok })
}

// passedEnvironment returns the host's variables that commands get.
func (b *Box) passedEnvironment() (env []string) {
	if b.Launch != nil { // a container has its own tools
		return nil
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if matchesAny(passed, name) && !secret.MatchString(entry) {
			env = append(env, entry)
		}
	}
	return env
}

// hostEnvironment returns the variables of Options.Env, which override all others.
func (b *Box) hostEnvironment() (env []string) {
	for _, entry := range b.Env {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		} else if value, ok := os.LookupEnv(entry); ok {
			env = append(env, entry+"="+value)
		}
	}
	return env
}

// environment returns the variables that are the same for each run.
func (s *station) environment(temp string) []string {
	env := concat(s.passedEnvironment(), quiet, s.layer.env)
	if s.backend == Namespaces {
		temp = "/tmp"
	}
	if s.Launch == nil {
		env = append(env, "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp)
	}
	return env
}

// runEnvironment returns the variables that depend on the run.
func (s *station) runEnvironment(l *launch, temp string) (env []string) {
	if s.Launch != nil {
		return nil
	}
	// Java ignores TMPDIR and the variables of proxies.
	java := slices.Clone(s.layer.java)
	if s.backend == Landlock || s.backend == Seatbelt {
		java = append(java, javaProperty("java.io.tmpdir", temp))
	}
	switch {
	case l.network:
		for _, name := range proxies {
			if entry := name + "=" + os.Getenv(name); os.Getenv(name) != "" && !secret.MatchString(entry) {
				env = append(env, entry)
			}
		}
	case s.proxy != nil:
		for _, name := range proxies {
			value := "http://127.0.0.1:" + strconv.Itoa(s.proxyPort)
			if strings.EqualFold(name, "NO_PROXY") {
				value = "localhost,127.0.0.1,::1" // the commands' own servers
			}
			env = append(env, name+"="+value)
		}
		env = append(env, "NODE_USE_ENV_PROXY=1")
		for _, scheme := range []string{"http", "https"} {
			java = append(java, javaProperty(scheme+".proxyHost", "127.0.0.1"), javaProperty(scheme+".proxyPort", strconv.Itoa(s.proxyPort)))
		}
	}
	if len(java) > 0 {
		env = append(env, "JAVA_TOOL_OPTIONS="+strings.Join(java, " "))
	}
	// pnpm would put its store in the project, which is on another mount than the
	// home folder. npm warns of these names, so only projects of pnpm get them.
	if store := s.layer.pnpmStore; store != "" && (l.secrets.Manifests["pnpm-lock.yaml"] || strings.Contains(l.Script, "pnpm")) {
		env = append(env, "npm_config_store_dir="+store, "pnpm_config_store_dir="+store)
	}
	return env
}

func javaProperty(name, value string) string {
	if strings.ContainsAny(value, " \t'") {
		value = `"` + value + `"`
	}
	return "-D" + name + "=" + value
}

// lastOfEach keeps only the last entry for each name.
func lastOfEach(env []string) (kept []string) {
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		name, _, _ := strings.Cut(entry, "=")
		if !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}

// getenv is a variable as commands will see it, or as go env -w has set it.
func (b *Box) getenv(name string) string {
	for _, entry := range slices.Backward(b.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	if value := os.Getenv(name); value != "" || !strings.HasPrefix(name, "GO") {
		return value
	}
	config, _ := os.UserConfigDir()
	settings, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	for line := range strings.Lines(string(settings)) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
