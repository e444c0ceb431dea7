# A live model tries the evaluation's tasks, with no false success

need go python3
go build -o "$scratch/eval" ./examples/eval
source .ci/gates.d/model.bash

limits=(-steps 3) # and no time limit, which would make the score depend on the load
[[ -z ${JINN_GATE_GGUF:-} ]] || limits=()
rm -rf "$cache/eval"
"$scratch/eval" -provider "local,url=$model_url" -keep "$cache/eval" "${limits[@]}" | tee "$scratch/table" ||
	fail "a success was false, or the model could not be asked"
# A model that does nothing has no false success either.
grep -qE '^Solved [1-9]' "$scratch/table" || fail "no task was solved, so the run shows nothing"
