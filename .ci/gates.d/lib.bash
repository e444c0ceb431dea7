# Helpers for gates. $cache outlives a gate; $scratch and servers do not.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/jinn-ci
mkdir -p "$cache"
scratch=$(mktemp -d)
servers=()

cleanup() {
	local pid
	for pid in "${servers[@]}"; do
		kill "$pid" 2>/dev/null || continue
		timeout 10 tail --pid="$pid" -s 0.1 -f /dev/null || kill -KILL "$pid" 2>/dev/null || true
	done
	rm -rf "$scratch"
}
trap cleanup EXIT
trap 'exit 130' INT TERM

# fail MESSAGE ends the gate.
fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# need PROGRAM... fails unless each is on the PATH.
need() {
	local program
	for program; do
		command -v "$program" >/dev/null || fail "this gate needs $program; install it and run again"
	done
}

# apt_install PACKAGE:PROGRAM... installs each Debian package whose program is missing.
apt_install() {
	local pair missing=() as_root=()
	for pair; do
		command -v "${pair#*:}" >/dev/null || missing+=("${pair%%:*}")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null ||
		fail "cannot install ${missing[*]}"
}

# conda_env NAME SPEC... installs conda-forge packages in $cache/NAME, unless
# that very list is there already.
conda_env() {
	local prefix=$cache/$1
	shift
	[[ -f $prefix/.specs && $(<"$prefix/.specs") == "$*" ]] && return
	need micromamba
	rm -rf "$prefix"
	micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" || fail "cannot install $*"
	echo "$*" >"$prefix/.specs"
}

# fetch URL FILE downloads a file, whole or not at all.
fetch() {
	need curl
	curl -fsSL --retry 3 -o "$2.part" "$1" || fail "cannot download $1"
	mv "$2.part" "$2"
}

# free_port prints a loopback port that nothing listens on.
free_port() {
	need python3
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# serve NAME URL COMMAND... starts a server for the rest of the gate, and
# waits until URL answers.
serve() {
	local name=$1 url=$2 deadline=$((SECONDS + 120))
	shift 2
	need curl
	"$@" >"$scratch/$name.log" 2>&1 &
	servers+=($!)
	until curl -fs --noproxy '*' -m 5 -o /dev/null "$url"; do
		if ! kill -0 "${servers[-1]}" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 30 "$scratch/$name.log" >&2
			fail "$name did not start"
		fi
		sleep 0.2
	done
}

# expect WHAT FILTER JSON fails unless the jq filter holds for the JSON text.
expect() {
	need jq
	[[ -n $3 ]] && jq -e "$2" <<<"$3" >/dev/null || fail "$1: $2 does not hold for: $3"
	echo "ok: $1"
}
