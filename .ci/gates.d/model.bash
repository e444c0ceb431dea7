# Sourcing this serves a model for the rest of the gate, and sets model (its
# name) and model_url.
#
# The default is Granite on Ollama, which runs on any CPU. Set JINN_GATE_GGUF to
# the path of another; it runs on llama-server, with its own chat template.

if [[ -n ${JINN_GATE_GGUF:-} ]]; then
	[[ -f $JINN_GATE_GGUF ]] || fail "JINN_GATE_GGUF names no file: $JINN_GATE_GGUF"
	source .ci/gates.d/llama.bash
	serve_llama "$JINN_GATE_GGUF" --n-predict 2048 --threads "$(nproc)"
else
	source .ci/gates.d/ollama.bash
	model=granite
	model_url=$ollama_url
fi
