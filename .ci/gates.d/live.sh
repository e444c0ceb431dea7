# The example CLI answers questions through a real llama-server and a real Ollama
#
# This checks the path to a real server, not the quality of an agent.

need go jq
go build -o "$scratch/jinn" ./examples/jinn
source .ci/gates.d/ollama.bash
import_granite cramped 4096 # Ollama's default context
source .ci/gates.d/llama.bash
# This build has no fast half-precision arithmetic, so plain attention in f32 is
# several times quicker. More threads stall when the CPUs are busy.
MKL_NUM_THREADS=1 serve_llama "$granite" --chat-template-file "$granite_jinja" --n-predict 96 --threads 1 --flash-attn off -ctk f32 -ctv f32
JINN_TEST_OLLAMA=$ollama_url JINN_TEST_LLAMA=$model_url go test -tags gate -count=1 -run TestReal ./provider/chat
export DEEPSEEK_API_KEY=made-up-and-wrong JINN_CONFIG_DIR=$scratch/config

mkdir "$scratch/work"
cd "$scratch/work"
url=url=$model_url
echo "The password is marmalade." >notes.txt
question="Read the file notes.txt and tell me the password in it."
jinn() { timeout 600 "$scratch/jinn" "$@" --json --read-only --max-steps 5 --provider "local,$url" || true; }

out=$(jinn run "$question")
echo "$out"
expect "the answer is right" '.ok and (.result | test("marmalade"))' "$out"
expect "the model's name is learned from the server" ".provider == \"local\" and .model == \"$model\"" "$out"
expect "tokens are counted" '.usage.outputTokens > 0' "$out"

# The primary is the same server with a key that it rejects.
out=$(jinn run --session handed --provider "deepseek,$url,model=$model" "$question")
expect "the fallback answers" '.ok and .provider == "local" and (.result | test("marmalade"))' "$out"
expect "the hand-off is logged" 'any(.type == "handed_off" and .data.cause == "auth")' "$(events handed)"

# Each of these numbers takes several tokens, so this is far longer than its size suggests.
out=$(jinn run --session long "Remember these numbers: $(seq -s ' ' 3600)")
expect "a request that cannot fit fails as such" '.reason == "provider_context_overflow" and .failed' "$out"
out=$(jinn resume long "$question")
expect "the session goes on" '.ok' "$out"
expect "the server's overflow led to compaction" 'any(.type == "compacted" and .data.cause == "overflow")' "$(events long)"

url=url=$ollama_url,model=granite
out=$(jinn run "$question")
echo "$out"
expect "Ollama's model answers from a file" '.ok and (.result | test("marmalade"))' "$out"

# Ollama would answer this with status 200, after dropping part of it.
url=url=$ollama_url,model=cramped
out=$(jinn run --session cramped "Remember these numbers: $(seq -s ' ' 3000)")
expect "an overflow fails, and says how to raise the context" \
	'.reason == "provider_context_overflow" and (.result | test("OLLAMA_CONTEXT_LENGTH"))' "$out"
out=$(jinn resume cramped "$question")
expect "the session goes on" '.ok' "$out"
expect "the small context is reported" '.warning | test("OLLAMA_CONTEXT_LENGTH")' "$out"
