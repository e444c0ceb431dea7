# The runtime loses no case that the local model passes raw

need go
go build -o "$scratch/attribution" ./examples/attribution
source .ci/gates.d/model.bash

timeout 900 "$scratch/attribution" -provider "local,url=$model_url" || fail "a case was lost, or nothing could be compared"
