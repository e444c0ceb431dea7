# The example CLI answers a question through a real llama-server and model
#
# The model is small enough for any CPU and far too small to write code, so
# this checks the path to a real server, not the quality of an agent.

model=SmolLM2-135M-Instruct
weights_sha256=5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c
gguf=$cache/$model-q8_0.gguf

convert_model() {
	local file
	for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
		fetch "https://huggingface.co/HuggingFaceTB/$model/resolve/main/$file" "$scratch/$file"
	done
	sha256sum --check --quiet <<<"$weights_sha256  $scratch/model.safetensors" || fail "the weights of $model have changed"
	python3 -m venv "$scratch/venv"
	"$scratch/venv/bin/pip" install -q --disable-pip-version-check gguf==0.19.0 safetensors==0.8.0
	"$scratch/venv/bin/python" .ci/gates.d/smollm_gguf.py "$scratch" "$scratch/f16.gguf"
	"$cache/llama/bin/llama-quantize" "$scratch/f16.gguf" "$gguf.part" q8_0 >"$scratch/quantize.log" 2>&1 ||
		fail "cannot quantise $model: $(tail -n 5 "$scratch/quantize.log")"
	mv "$gguf.part" "$gguf"
}

need go python3 jq
conda_env llama 'llama.cpp=9222=cpu*'
[[ -f $gguf ]] || convert_model
go build -o "$scratch/jinn" ./examples/jinn

export LOCAL_API_KEY=made-up-key DEEPSEEK_API_KEY=made-up-and-wrong JINN_CONFIG_DIR=$scratch/config
port=$(free_port)
serve llama-server "http://127.0.0.1:$port/health" "$cache/llama/bin/llama-server" \
	--host 127.0.0.1 --port "$port" --model "$gguf" --alias "$model" --chat-template-file .ci/gates.d/tools.jinja \
	--api-key "$LOCAL_API_KEY" --ctx-size 8192 --parallel 1 --threads "$(nproc)" --temp 0 --n-predict 256

mkdir "$scratch/work"
cd "$scratch/work"
url=url=http://127.0.0.1:$port/v1
question="What is the capital of France?"
jinn() { timeout 600 "$scratch/jinn" "$@" --json --read-only --max-steps 5 --provider "local,$url" || true; }
events() { jq -s 'map(.data)' "$JINN_CONFIG_DIR/jinn/sessions/$1/events.jsonl"; }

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
