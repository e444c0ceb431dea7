# A live model tries the unseen tasks through a plain loop and through jinn

need go python3 node cc make
go build -C examples/peers -o "$scratch/contest" ./contest
source .ci/gates.d/model.bash

rm -rf "$cache/contest"
"$scratch/contest" -keep "$cache/contest" -url "$model_url" -model "$model" -half unseen | tee "$scratch/table" ||
	fail "a verified result was false, or the model could not be asked"
read -r plain tasks < <(sed -nE 's/^\| plain loop \| ([0-9]+) of ([0-9]+) .*/\1 \2/p' "$scratch/table")
for agent in "jinn, with checks" "jinn, no checks"; do
	ours=$(sed -nE "s/^\| $agent \| ([0-9]+) of .*/\1/p" "$scratch/table")
	((2 * ours >= 3 * plain && 3 * ours >= tasks)) ||
		fail "$agent solved $ours of $tasks and the plain loop $plain; the target is 1.5 times as many, and a third"
done
