# A live model calls a read-only routine, and the tree stays as it was

need go jq
go build -o "$scratch/host" ./examples/internal/readonly
source .ci/gates.d/model.bash
export JINN_CONFIG_DIR=$scratch/config

mkdir -p "$scratch/work/archive"
cd "$scratch/work"
seq -f 'order %g' 137 >orders.csv
seq -f 'order %g' 12 >archive/old.csv
tree() { find . -printf '%p %y %m %s %T@\n' -type f -exec sha256sum {} \; | sort; }
before=$(tree)

out=$(timeout 600 "$scratch/host" "$model_url" "Use count_lines on the file orders.csv. How many lines does it have?" || true)
echo "$out"
expect "the run is verified" '.ok and .verified' "$out"
expect "the model itself called the routine" 'any(.type == "model_replied" and any(.data.message.calls[]?; .name == "count_lines"))' "$(events readonly)"
expect "the routine's run is evidence" 'any(.evidence.recorded[]?; .kind == "routine")' "$out"
expect "the answer has the routine's count" '.result | test("\\b137\\b")' "$out"
diff <(echo "$before") <(tree) || fail "the tree has changed"
echo "ok: every name, mode, time and hash is as it was"
