# Another module installs from a local git URL, reports the version and restarts

need go git
module=github.com/jinn/jinn
git clone -q --bare . "$scratch/jinn.git"
commit=$(git rev-parse HEAD) repository=$PWD

mkdir "$scratch/host"
cd "$scratch/host"
echo "read through Call" >note.txt
cp "$repository/examples/internal/installed/main.go" .

# The README's steps, with git configured for this gate alone.
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/jinn.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
export GOPRIVATE=$module
go mod init example.com/host
go get "$module@$commit"
go build -o host .

export JINN_CONFIG_DIR=$scratch/config
out=$(./host)
expect "the host reads a file" '.read | test("read through Call")' "$out"
expect "the version names the commit" ".version | endswith(\"${commit:0:12}\") or . == \"$(git -C "$repository" describe --tags --exact-match 2>/dev/null)\"" "$out"
expect "a session pauses" '.run.reason == "max_steps_reached"' "$out"
expect "a second start completes it" '.run | .ok and .resumed and .verified' "$(./host)"
[[ $(<effects) == once ]] || fail "the effect was not made exactly once: $(<effects)"
