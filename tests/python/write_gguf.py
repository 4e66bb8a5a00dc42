"""write_gguf.py FOLDER f32|bf16 FILE: converts a SmolLM2 folder to what llama.cpp reads."""

import json
import sys
from pathlib import Path

import gguf
import safetensors.torch


def add_tokenizer(writer, folder, config):
    description = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = description["model"]["vocab"]
    special = {token["id"] for token in description["added_tokens"]}
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds[number in special] for number in range(len(vocabulary))])
    writer.add_token_merges(description["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def main(folder, kind, path):
    config = json.loads((folder / "config.json").read_text())
    features = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(features)
    add_tokenizer(writer, folder, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.torch.load_file(folder / "model.safetensors").items():
        values = tensor.float().numpy()
        if "q_proj" in name or "k_proj" in name:  # the rotary embedding will pair neighbours
            halves = values.reshape(-1, 2, features // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = gguf.GGMLQuantizationType[kind.upper() if values.ndim == 2 else "F32"]
        own_name = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(own_name, gguf.quantize(values, stored), raw_dtype=stored)
    finish(writer)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
