package lsp

import (
	"path"
	"slices"
	"strings"

	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// A language is a family of files, and what is known of its server.
type language struct {
	command []string
	// script starts the command, if it must be told where it may write.
	script  string
	install string
	// ids are the protocol's language names, by extension.
	ids map[string]string
	// roots mark a project's folder. Workspaces win over roots, from further up.
	roots, workspaces []string
	// settings are other files that the server reads as it starts.
	settings []string
	// indexes are the files without which the server knows only open documents.
	indexes []string
	// options go with initialize, and config answers for the settings. Both are JSON.
	options, config string
	// live servers take in every change on disk before the next request.
	live bool
	// headers are extensions whose changes do not reach the files that include them.
	headers []string
	// reportsStatus servers are loading until they say otherwise.
	reportsStatus bool
	// parsesLate servers index a document with its diagnostics, not as it opens.
	parsesLate bool
	// runes servers count code points, though the protocol says UTF-16 units.
	runes bool
	// cargo servers leave most errors to a compiler run.
	cargo bool
}

func languages() []*language {
	words := strings.Fields
	return []*language{{
		command: words("gopls"), install: "go install golang.org/x/tools/gopls@latest",
		ids:   map[string]string{".go": "go"},
		roots: words("go.mod"), workspaces: words("go.work"), settings: words("go.sum modules.txt"),
		options: `{"pullDiagnostics":true}`, live: true,
	}, {
		command: words("rust-analyzer"), install: "rustup component add rust-analyzer rust-src",
		script: `export CARGO_TARGET_DIR="${TMPDIR:-/tmp}/lsp-cargo"; exec "$@"`,
		ids:    map[string]string{".rs": "rust"},
		roots:  words("Cargo.toml rust-project.json"), workspaces: words("Cargo.lock"), settings: words("build.rs rust-toolchain.toml config.toml"),
		options: `{"checkOnSave":false,"cachePriming":{"enable":false}}`, reportsStatus: true, cargo: true,
	}, {
		command: words("pylsp"), install: "pip install 'python-lsp-server[pyflakes]'",
		// Jedi finds nothing if it cannot write its cache, and trusts old entries by their time.
		script: `XDG_CACHE_HOME=$(mktemp -d) && export XDG_CACHE_HOME && exec "$@"`,
		ids:    map[string]string{".py": "python", ".pyi": "python"},
		roots:  words("pyproject.toml setup.py setup.cfg"), settings: words(".venv venv"),
		config: `{"pylsp":{"plugins":{"jedi_symbols":{"include_import_symbols":false}}}}`, runes: true,
	}, {
		command: words("typescript-language-server --stdio"), install: "npm install -g typescript@5 typescript-language-server",
		ids: map[string]string{
			".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact",
			".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact",
		},
		roots: words("tsconfig.json jsconfig.json package.json"), indexes: words("tsconfig.json jsconfig.json"),
		settings: words("tsconfig.*.json package-lock.json yarn.lock pnpm-lock.yaml node_modules"),
		// The syntax server would answer from one file while the project loads.
		options: `{"disableAutomaticTypingAcquisition":true,"tsserver":{"useSyntaxServer":"never"}}`,
	}, {
		command: words("clangd --log=error --pch-storage=memory"), install: "apt install clangd (or brew install llvm)",
		ids:   map[string]string{".c": "c", ".h": "c", ".cpp": "cpp", ".cc": "cpp", ".cxx": "cpp", ".hpp": "cpp"},
		roots: words("compile_commands.json build/compile_commands.json compile_flags.txt"), settings: words(".clangd"),
		indexes: words("compile_commands.json build/compile_commands.json"), headers: words(".h .hpp"), parsesLate: true,
	}, {
		command: words("jdtls"), install: "brew install jdtls (or unpack Eclipse JDT LS onto the PATH)",
		script: `dir=$(mktemp -d) && exec "$@" -configuration "$dir/config" -data "$dir/data"`,
		ids:    map[string]string{".java": "java"},
		roots:  words("pom.xml build.gradle build.gradle.kts"), workspaces: words("settings.gradle settings.gradle.kts"), reportsStatus: true,
	}, {
		command: words("lua-language-server"), install: "brew install lua-language-server (or unpack a LuaLS release onto the PATH)",
		script: `dir=$(mktemp -d) && exec "$@" --logpath="$dir/log" --metapath="$dir/meta"`,
		ids:    map[string]string{".lua": "lua"}, roots: words(".luarc.json .luarc.jsonc"),
	}, {
		command: words("zls"), install: "brew install zls (or unpack a ZLS release onto the PATH)",
		ids: map[string]string{".zig": "zig"}, roots: words("build.zig"), settings: words("build.zig.zon zls.json"),
	}}
}

func extension(rel string) string { return strings.ToLower(path.Ext(rel)) }

func (p *Pool) languageOf(rel string) (*language, error) {
	var known []string
	for _, l := range p.languages {
		if l.owns(rel) {
			return l, nil
		}
		for ext := range l.ids {
			known = append(known, ext)
		}
	}
	slices.Sort(known)
	return nil, fault.New(fault.InvalidArgs, "use search_files, or name a file ending in "+strings.Join(known, " "), "no language server handles %s", rel)
}

func (l *language) name() string { return l.command[0] }

func (l *language) owns(rel string) bool { return l.ids[extension(rel)] != "" }

func (l *language) configuredBy(rel string) bool {
	matches := func(pattern string) bool { ok, _ := path.Match(pattern, path.Base(rel)); return ok }
	return slices.ContainsFunc(l.roots, matches) || slices.ContainsFunc(l.workspaces, matches) || slices.ContainsFunc(l.settings, matches)
}

// rootOf returns the folder of the project that rel belongs to.
func (l *language) rootOf(ws *workspace.Workspace, rel string) string {
	for _, markers := range [][]string{l.workspaces, l.roots} {
		for dir := rel; dir != "."; {
			if dir = path.Dir(dir); holds(ws, dir, markers) {
				return dir
			}
		}
	}
	return "."
}

func holds(ws *workspace.Workspace, dir string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { _, err := ws.Root.Stat(path.Join(dir, name)); return err == nil })
}
