package sandbox

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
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
	PYTHON* PYENV_* VIRTUAL_ENV CONDA_PREFIX PIP_CACHE_DIR PIP_INDEX_URL PIP_CERT UV_CACHE_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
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
// or an interactive rebase would be accepted unseen.
var quiet = []string{
	"TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "EDITOR=false", "VISUAL=false",
	"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=false", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
	"DEBIAN_FRONTEND=noninteractive", "PIP_NO_INPUT=1", "PYTHONUNBUFFERED=1", "npm_config_update_notifier=false",
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok })
}

// environment lists later entries to override earlier ones, as os/exec does.
func (b *Box) environment(temp string, cacheEnv []string) []string {
	var env []string
	if b.Launch == nil { // a container has its own tools
		for _, entry := range os.Environ() {
			name, _, _ := strings.Cut(entry, "=")
			if (matchesAny(passed, name) || b.Network && slices.Contains(proxies, name)) && !secret.MatchString(entry) {
				env = append(env, entry)
			}
		}
		env = append(append(env, "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp), cacheEnv...)
	}
	env = append(env, quiet...)
	for _, entry := range b.Env {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		} else if value, ok := os.LookupEnv(entry); ok {
			env = append(env, entry+"="+value)
		}
	}
	return env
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

// caches returns the rules for build caches, and variables that point at them.
func (b *Box) caches() (rules []rule, env []string) {
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	at := func(variable, base string, parts ...string) string {
		if value := b.getenv(variable); filepath.IsAbs(value) || base == "" {
			return value
		}
		return filepath.Join(append([]string{base}, parts...)...)
	}
	gopath, _, _ := strings.Cut(at("GOPATH", home, "go"), string(os.PathListSeparator))
	cargo, gradle := at("CARGO_HOME", home, ".cargo"), at("GRADLE_USER_HOME", home, ".gradle")
	goCache, npmCache := at("GOCACHE", cache, "go-build"), at("npm_config_cache", home, ".npm")
	// Downloads are the same for everyone; builds hold their project's code.
	downloads := []string{at("GOMODCACHE", ""), at("", gopath, "pkg"), at("", cargo, "registry"), at("", cargo, "git")}
	builds := []string{goCache, npmCache, at("CARGO_TARGET_DIR", ""), at("CCACHE_DIR", cache, "ccache"), at("PIP_CACHE_DIR", cache, "pip"), at("UV_CACHE_DIR", cache, "uv")}
	if b.Network { // a first download needs its folder
		for _, dir := range append(downloads, npmCache) {
			_ = os.MkdirAll(dir, 0o755)
		}
	}
	for _, name := range strings.Fields(".package-cache .package-cache-mutate .global-cache") {
		downloads = append(downloads, at("", cargo, name))
	}
	downloads = append(downloads, at("", home, ".m2", "repository"), at("", gradle, "wrapper"), at("", home, ".nuget", "packages"), at("", home, ".local", "share", "pnpm", "store"))
	for _, name := range strings.Fields("gopls golangci-lint staticcheck yarn pnpm node-gyp typescript deno zig pypoetry jedi clangd sccache composer") {
		builds = append(builds, at("", cache, name))
	}
	builds = append(builds, at("", gradle, "caches"), at("", gradle, "daemon"), at("", gradle, "native"))

	if b.PrivateCaches {
		rules = append(rulesFor(readable, downloads...), rulesFor(hidden, builds...)...)
	} else {
		rules = rulesFor(writable, append(downloads, builds...)...)
	}
	// Go cannot build without a cache, as under a user with no home.
	if b.PrivateCaches || os.MkdirAll(goCache, 0o755) != nil {
		own := filepath.Join(b.ws.Private, "cache")
		_ = os.MkdirAll(own, 0o700)
		rules = append(rules, rulesFor(writable, own)...)
		env = []string{"XDG_CACHE_HOME=" + own, "GOCACHE=" + filepath.Join(own, "go-build"), "npm_config_cache=" + filepath.Join(own, "npm")}
	}
	return rules, env
}
