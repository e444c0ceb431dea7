# Sourcing this serves Granite with a real Ollama, for the rest of the gate. It
# sets ollama_url. The model is there as "granite", with a context of 8,192 tokens.

source .ci/gates.d/granite.bash

conda_env ollama 'ollama=0.24.0=cpu*'
ollama_host=127.0.0.1:$(free_port)
ollama_url=http://$ollama_host/v1
# On a CPU, plain attention reads a prompt faster.
ollama=(env HOME="$scratch" OLLAMA_HOST="$ollama_host" OLLAMA_NO_CLOUD=1 OLLAMA_MAX_LOADED_MODELS=1 OLLAMA_FLASH_ATTENTION=0 "$cache/ollama/bin/ollama")
serve ollama "http://$ollama_host/api/version" "${ollama[@]}" serve

# import_granite NAME CONTEXT adds the model to Ollama under a name.
import_granite() {
	local sentences
	sentences=$(sed -nE "s/^\{%- set (tools_system_message_[a-z]+|g4_default_system_message) = '(.*)' +%\}$/{{- \$\1 := \"\2\" -}}/p" "$granite_jinja")
	# One thread, since more of them stall when the CPUs are busy.
	cat >"$scratch/Modelfile" <<-END
		FROM $granite
		TEMPLATE """$sentences
		$(<.ci/gates.d/granite.template)
		"""
		PARAMETER num_ctx $2
		PARAMETER num_predict 400
		PARAMETER num_thread 1
		PARAMETER temperature 0
		PARAMETER repeat_penalty 1
	END
	"${ollama[@]}" create "$1" -f "$scratch/Modelfile" >"$scratch/create.log" 2>&1 ||
		fail "Ollama cannot import the model: $(tail -n 3 "$scratch/create.log")"
}

import_granite granite 8192
