"""Converts a dense Granite checkpoint to an 8-bit GGUF: to_gguf.py FOLDER OUTPUT.

llama.cpp's own converter is not in its conda package, and needs PyTorch.
"""
import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors

folder, output = Path(sys.argv[1]), sys.argv[2]
config = json.loads((folder / "config.json").read_text())
tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]

out = gguf.GGUFWriter(output, "granite")
out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
out.add_quantization_version(gguf.GGML_QUANT_VERSION)
out.add_block_count(config["num_hidden_layers"])
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(heads)
out.add_head_count_kv(kv_heads)
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_rope_freq_base(config["rope_theta"])
out.add_attention_scale(config["attention_multiplier"])
out.add_embedding_scale(config["embedding_multiplier"])
out.add_residual_scale(config["residual_multiplier"])
out.add_logit_scale(config["logits_scaling"])

vocab = tokenizer["model"]["vocab"]
kinds = {}
for token in tokenizer["added_tokens"]:
    vocab[token["content"]] = token["id"]
    kinds[token["content"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
tokens = sorted(vocab, key=vocab.get)
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("dbrx")
out.add_token_list(tokens)
out.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
special = gguf.SpecialVocab(folder, load_merges=True)
special.add_special_token["bos"] = False
special.add_to_gguf(out)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])


def add(name, data):
    """Adds a tensor under llama.cpp's name for it. Only matrices are quantised."""
    name = names.get_name(name, try_suffixes=[".weight"])
    kind = gguf.GGMLQuantizationType.Q8_0 if data.ndim == 2 else gguf.GGMLQuantizationType.F32
    out.add_tensor(name, gguf.quantize(data, kind), raw_dtype=kind)


for name, tensor in sorted(safetensors.deserialize((folder / "model.safetensors").read_bytes())):
    assert tensor["dtype"] == "BF16", name
    # A bfloat16 is the upper half of a float32.
    data = (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
    # llama.cpp rotates neighbouring rows of a head, where transformers pairs its halves.
    if n := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
        data = data.reshape(n, 2, -1, data.shape[1]).swapaxes(1, 2).reshape(data.shape)
    # Granite keeps the gate and the up projection in one matrix.
    if "shared_mlp.input_linear" in name:
        for part, half in zip(["mlp.gate_proj", "mlp.up_proj"], np.split(data, 2)):
            add(name.replace("shared_mlp.input_linear", part), half)
    else:
        add(name.replace("shared_mlp.output_linear", "mlp.down_proj"), data)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
