# Sourcing this gets granite-4.0-350m, a small model that was trained to call
# tools. It sets granite to a GGUF file of it, and granite_jinja to its chat template.

granite=$cache/granite-4.0-350m-q8_0.gguf
granite_jinja=$cache/granite-4.0-350m.jinja
granite_hub=https://huggingface.co/ibm-granite/granite-4.0-350m/resolve/main

convert_granite() {
	local file folder weights=21bc1ccaf0eb6a8a503addd93cb7422df71129de0a641a5525e4a665813b6dfc
	folder=$(mktemp -d -p "$scratch")
	for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
		fetch "$granite_hub/$file" "$folder/$file"
	done
	sha256sum --check --quiet <<<"$weights  $folder/model.safetensors" || fail "the model's weights have changed"
	python3 -m venv "$folder/venv"
	"$folder/venv/bin/pip" install -q --disable-pip-version-check gguf==0.19.0 safetensors==0.8.0
	"$folder/venv/bin/python" .ci/gates.d/to_gguf.py "$folder" "$granite.part" || fail "cannot convert the model"
	mv "$granite.part" "$granite"
}

[[ -f $granite ]] || convert_granite
[[ -f $granite_jinja ]] || fetch "$granite_hub/chat_template.jinja" "$granite_jinja"
