# Helpers for gates. $cache outlives a gate; $scratch and servers do not.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/jinn-ci
mkdir -p "$cache"
scratch=$(mktemp -d)
servers=()
on_exit=() # commands

cleanup() {
	local pid command
	for pid in "${servers[@]}"; do
		kill "$pid" 2>/dev/null || continue
		timeout 10 tail --pid="$pid" -s 0.1 -f /dev/null || kill -KILL "$pid" 2>/dev/null || true
	done
	for command in "${on_exit[@]}"; do sh -c "$command" || true; done
	rm -rf "$scratch"
}
trap cleanup EXIT
trap 'exit 130' INT TERM

# fail MESSAGE ends the gate.
fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# go_test PACKAGE... is go test with $JINN_TEST_FLAGS, such as -race.
go_test() {
	local flags
	read -ra flags <<<"${JINN_TEST_FLAGS-}"
	go test "${flags[@]}" "$@"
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

# start_postgres starts Debian's server for the rest of the gate. It sets
# postgres_url, and postgres_restart to a command that crashes and restarts it.
start_postgres() {
	compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql:initdb
	local bin data=$scratch/postgres port as_user=
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
	port=$(free_port)
	mkdir "$data"
	if ((EUID == 0)); then # the server refuses to run as root
		chmod 755 "$scratch"
		chown postgres "$data"
		as_user="runuser -u postgres --"
	fi
	local control="cd / && $as_user $bin/pg_ctl -s -w -D $data -l $data/log"
	(cd / && $as_user "$bin/initdb" -D "$data" -U jinn -A trust >/dev/null)
	on_exit+=("$control -m immediate stop")
	sh -c "$control -o '-p $port -h 127.0.0.1 -k $data' start" || fail "PostgreSQL did not start"
	postgres_url="postgres://jinn@127.0.0.1:$port/postgres?sslmode=disable"
	postgres_restart="$control -m immediate restart"
}

# npm_env NAME SPEC... installs npm packages in $cache/NAME, unless that very
# list is there already.
npm_env() {
	local prefix=$cache/$1
	shift
	[[ -f $prefix/.specs && $(<"$prefix/.specs") == "$*" ]] && return
	apt_install nodejs:node npm:npm
	rm -rf "$prefix"
	npm install --silent --prefix "$prefix" "$@" || fail "cannot install $*"
	echo "$*" >"$prefix/.specs"
}

# run_node NAME SCRIPT ARG... runs a script with the packages of npm_env NAME.
run_node() {
	ln -sfn "$cache/$1/node_modules" "$scratch/node_modules"
	cp "$2" "$scratch/script.mjs"
	timeout 300 node "$scratch/script.mjs" "${@:3}"
}

# events ID prints the log of a session under $JINN_CONFIG_DIR as one JSON list.
events() { jq -s 'map(.data)' "$JINN_CONFIG_DIR/jinn/sessions/$1/events.jsonl"; }
