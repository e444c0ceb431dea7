# The runtime loses no case that hosted DeepSeek passes raw (needs JINN_GATE_DEEPSEEK_KEY)

if [[ -z ${JINN_GATE_DEEPSEEK_KEY:-} ]]; then
	echo "not run: this gate spends tokens at DeepSeek; set JINN_GATE_DEEPSEEK_KEY to run it"
	exit 77
fi

need go
go build -o "$scratch/attribution" ./examples/attribution
DEEPSEEK_API_KEY=$JINN_GATE_DEEPSEEK_KEY timeout 900 "$scratch/attribution" -provider deepseek ||
	fail "a case was lost, or nothing could be compared"
