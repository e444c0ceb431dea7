# A live model writes a file, which is then compared byte by byte

need go jq cmp
go build -o "$scratch/jinn" ./examples/jinn
source .ci/gates.d/model.bash
export JINN_CONFIG_DIR=$scratch/config

mkdir "$scratch/work"
cd "$scratch/work"
content="Build 4172 is ready"
out=$(timeout 600 "$scratch/jinn" run --json --session artifact --max-steps 5 --provider "local,url=$model_url" \
	--expect-file status.txt "Create the file status.txt with exactly this content, and no final newline: \"$content\"" || true)
echo "$out"
expect "the run is verified" '.ok and .verified' "$out"
cmp status.txt <(printf %s "$content") || fail "status.txt has other bytes: $(od -c status.txt | head)"
echo "ok: status.txt has exactly the requested bytes"
expect "the evidence is that file and its hash" \
	".evidence.files | map([.path, .after]) == [[\"status.txt\", \"$(sha256sum status.txt | cut -d ' ' -f 1)\"]]" "$out"
# .jinn holds the runtime's pointer to the session.
[[ $(ls -A -I .jinn) == status.txt ]] || fail "the workspace has more than status.txt: $(ls -A)"
