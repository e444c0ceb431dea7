# A live model tries the evaluation's tuning tasks, with no false verified

need go python3 node cc make
go build -o "$scratch/eval" ./examples/eval
source .ci/gates.d/model.bash

rm -rf "$cache/eval"
"$scratch/eval" -provider "local,url=$model_url,model=$model" -keep "$cache/eval" | tee "$scratch/table" ||
	fail "a verified result was false, or the model could not be asked"
# A model that does nothing has no false success either.
(($(grep -c '\*\*solved\*\*' "$scratch/table") * 3 >= $(grep -c ' at step ' "$scratch/table"))) ||
	fail "under a third of the tasks were solved"
