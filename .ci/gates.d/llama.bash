# serve_llama FILE FLAG... serves a GGUF file with a real llama-server, for the
# rest of the gate. It sets model (its name), model_url and LOCAL_API_KEY.
serve_llama() {
	local port
	conda_env llama 'llama.cpp=9222=cpu*'
	export LOCAL_API_KEY=made-up-key
	port=$(free_port)
	model=$(basename "$1" .gguf)
	model_url=http://127.0.0.1:$port/v1
	serve llama-server "http://127.0.0.1:$port/health" "$cache/llama/bin/llama-server" \
		--host 127.0.0.1 --port "$port" --model "$1" --alias "$model" --api-key "$LOCAL_API_KEY" \
		--jinja --ctx-size 8192 --parallel 1 --temp 0 "${@:2}"
}
