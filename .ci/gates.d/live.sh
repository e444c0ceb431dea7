# The example CLI answers a question through a real llama-server and model
#
# This checks the path to a real server, not the quality of an agent.

need go jq
go build -o "$scratch/jinn" ./examples/jinn
source .ci/gates.d/model.bash
export DEEPSEEK_API_KEY=made-up-and-wrong

mkdir "$scratch/work"
cd "$scratch/work"
url=url=$model_url
question="What is the capital of France?"
jinn() { timeout 600 "$scratch/jinn" "$@" --json --read-only --max-steps 5 --provider "local,$url" || true; }

out=$(jinn run "$question")
echo "$out"
expect "the answer is right" '.ok and (.result | test("Paris"))' "$out"
expect "the model's name is learned from the server" ".provider == \"local\" and .model == \"$model\"" "$out"
expect "tokens are counted" '.usage.outputTokens > 0' "$out"

# The primary is the same server with a key that it rejects.
out=$(jinn run --session handed --provider "deepseek,$url,model=$model" "$question")
expect "the fallback answers" '.ok and .provider == "local" and (.result | test("Paris"))' "$out"
expect "the hand-off is logged" 'any(.type == "handed_off" and .data.cause == "auth")' "$(events handed)"

# Each digit is a token, so this is far longer than its size suggests.
out=$(jinn run --session long "Remember these numbers: $(seq -s ' ' 2200)")
expect "a request that cannot fit fails as such" '.reason == "provider_context_overflow" and .failed' "$out"
out=$(jinn resume long "$question")
expect "the session goes on" '.ok' "$out"
expect "the server's overflow led to compaction" 'any(.type == "compacted" and .data.cause == "overflow")' "$(events long)"
