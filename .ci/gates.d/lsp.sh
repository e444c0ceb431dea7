# Queries five real language servers under the default sandbox.

gopls=v0.23.0
python=(python-lsp-server==1.13.1 pyflakes==3.4.0)
typescript=(typescript@5.9.3 typescript-language-server@4.4.1)

# once NAME WHAT COMMAND... runs a command that fills $cache/NAME, unless WHAT is there already.
once() {
	local dir=$cache/$1 what=$2
	shift 2
	[[ -f $dir/.specs && $(<"$dir/.specs") == "$what" ]] && return
	rm -rf "$dir"
	"$@" || fail "cannot install $what"
	echo "$what" >"$dir/.specs"
}

install_pylsp() { python3 -m venv "$cache/pylsp" && "$cache/pylsp/bin/pip" install -q "${python[@]}"; }

need go npm python3
once gopls "$gopls" env GOBIN="$cache/gopls/bin" go install "golang.org/x/tools/gopls@$gopls"
once pylsp "${python[*]}" install_pylsp
once typescript "${typescript[*]}" npm install --silent --global --prefix "$cache/typescript" "${typescript[@]}"
apt_install clangd:clangd
# By full path, since rustup has programs of these names even where it lacks the component.
apt_install rust-web-analyzer:/usr/bin/rust-analyzer cargo-web:/usr/bin/cargo rust-web-src:/usr/bin/rust-analyzer
mkdir -p "$cache/rust/bin"
ln -sf /usr/bin/{rust-analyzer,cargo,rustc} "$cache/rust/bin"
export PATH=$cache/gopls/bin:$cache/pylsp/bin:$cache/typescript/bin:$cache/rust/bin:$PATH

go test -tags lsp -count=1 -run '^TestRealServers$' -v ./tools
go test -tags lsp -run '^$' -bench '^BenchmarkWarmServers$' -benchtime 1x ./tools
