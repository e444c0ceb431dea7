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

port=$(free_port)
serve llama-server "http://127.0.0.1:$port/health" "$cache/llama/bin/llama-server" \
	--host 127.0.0.1 --port "$port" --model "$gguf" --alias "$model" --chat-template-file .ci/gates.d/tools.jinja \
	--ctx-size 8192 --parallel 1 --threads 1 --temp 0 --n-predict 256

mkdir "$scratch/work"
cd "$scratch/work"
status=0
out=$(JINN_CONFIG_DIR=$scratch/config timeout 600 "$scratch/jinn" run --json --read-only --max-steps 5 \
	--provider "local,url=http://127.0.0.1:$port/v1" "What is the capital of France?") || status=$?
echo "$out"
expect "the run succeeds" ".ok == true and $status == 0" "$out"
expect "the answer is right" '.result | test("Paris")' "$out"
expect "the model's name is learned from the server" ".provider == \"local\" and .model == \"$model\"" "$out"
expect "tokens are counted" '.usage.outputTokens > 0' "$out"
