"""Converts a SmolLM2 model for llama-server: to_gguf.py REPOSITORY OUTPUT.

llama.cpp's own converter needs PyTorch, which is many times the size of this model.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

Keys = gguf.Keys
SIZES = {
    Keys.LLM.BLOCK_COUNT: "num_hidden_layers",
    Keys.LLM.CONTEXT_LENGTH: "max_position_embeddings",
    Keys.LLM.EMBEDDING_LENGTH: "hidden_size",
    Keys.LLM.FEED_FORWARD_LENGTH: "intermediate_size",
    Keys.Attention.HEAD_COUNT: "num_attention_heads",
    Keys.Attention.HEAD_COUNT_KV: "num_key_value_heads",
}
CONSTANTS = {Keys.Rope.FREQ_BASE: "rope_theta", Keys.Attention.LAYERNORM_RMS_EPS: "rms_norm_eps"}


def tensors(folder, config):
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, entry in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}; only BF16 is supported.")
        # A bfloat16 is the upper half of a float32.
        bits = np.frombuffer(entry["data"], "<u2").astype(np.uint32) << 16
        values = bits.view(np.float32).reshape(entry["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # For rotary positions, llama.cpp wants the two halves of each head interleaved.
            start, offset = np.divmod(np.arange(len(values)), head)
            values = values[start * head + offset // 2 + offset % 2 * (head // 2)]
        yield name.removesuffix(".weight"), values


def add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for token in tokenizer["added_tokens"]:
        kinds[token["id"]] = gguf.TokenType.CONTROL
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def convert(repository, output):
    folder = Path(snapshot_download(repository, allow_patterns=["config.json", "tokenizer*", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    for key, setting in SIZES.items():
        writer.add_uint32(key.format(arch="llama"), config[setting])
    for key, setting in CONSTANTS.items():
        writer.add_float32(key.format(arch="llama"), config[setting])
    add_vocabulary(writer, folder)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in tensors(folder, config):
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        writer.add_tensor(f"{names[name]}.weight", gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
