"""Describes a BERT checkpoint as an ONNX graph, so that a model with no ONNX file needs no PyTorch.

The graph is a few operators a layer. It is written out here because the `onnx` package, which could do
it, would be one of the largest dependencies. Field numbers are those of onnx.proto; the fused operators
are in ONNX Runtime's ContribOperators.md.
"""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[Any]]

_FUSED = "com.microsoft"
_FLOAT, _INT32, _INT64 = 1, 6, 7
_EXTERNAL = 1
_INPUTS = ("input_ids", "token_type_ids", "attention_mask")
_STORED_TYPES = {"F32": "<f4", "F16": "<f2"}


def bert_graph(checkpoint: Path, config: dict[str, Any]) -> tuple[bytes, Weights]:
    """Returns the serialised model, and the weights that it refers to by name.

    Its output is a classifier's logits if the checkpoint has one, else a vector for each token.
    """
    kind = (config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type"))
    if kind not in {("bert", "gelu", "absolute"), ("bert", "gelu", None)}:
        raise ValueError('only plain BERT runs without an ONNX file; use "sentence-transformers:MODEL"')
    graph = _Graph(_read_safetensors(checkpoint), float(config.get("layer_norm_eps", 1e-12)))
    ids, types, mask = (graph.node("Cast", name, to=_INT32) for name in _INPUTS)
    hidden = graph.embeddings(ids, types)
    for layer in range(config["num_hidden_layers"]):
        hidden = graph.layer(f"encoder.layer.{layer}", hidden, mask, config["num_attention_heads"])
    if "classifier.weight" in graph.stored:
        first = graph.node("Gather", hidden, graph.node("Constant", value_int=0), axis=1)
        hidden = graph.dense("classifier", graph.node("Tanh", graph.dense("pooler.dense", first)))
    return graph.serialised(hidden), graph.weights


class _Graph:
    """Collects nodes and weights. Each method returns the name of the value that it adds."""

    def __init__(self, stored: Weights, epsilon: float) -> None:
        self.stored = stored
        self.weights: Weights = {}
        self._epsilon = epsilon
        self._nodes: list[bytes] = []

    def embeddings(self, ids: str, types: str) -> str:
        parts = ("word", "position", "token_type")
        tables = [self._weight(self.stored[f"embeddings.{part}_embeddings.weight"]) for part in parts]
        inputs = (ids, types, *tables, *self._norm("embeddings"))
        output = self.node("EmbedLayerNormalization", *inputs, domain=_FUSED, epsilon=self._epsilon)
        # The operator insists on a second output, which nothing reads.
        self._nodes[-1] += _field(2, "mask_index")
        return output

    def layer(self, name: str, hidden: str, mask: str, heads: int) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        weight = self._weight(np.concatenate([self.stored[f"{part}.weight"] for part in parts]).T)
        bias = self._weight(np.concatenate([self.stored[f"{part}.bias"] for part in parts]))
        attended = self.node("Attention", hidden, weight, bias, mask, domain=_FUSED, num_heads=heads)
        hidden = self._residual(f"{name}.attention.output", attended, hidden)
        widened = self.node("Gelu", self.dense(f"{name}.intermediate.dense", hidden), domain=_FUSED)
        return self._residual(f"{name}.output", widened, hidden)

    def dense(self, name: str, value: str) -> str:
        product = self.node("MatMul", value, self._weight(self.stored[f"{name}.weight"].T))
        return self.node("Add", product, self._weight(self.stored[f"{name}.bias"]))

    def node(self, operator: str, *inputs: str, domain: str = "", **attributes: float) -> str:
        output = f"value{len(self._nodes)}"
        fields = [_field(1, name) for name in inputs] + [_field(2, output), _field(4, operator)]
        fields += [_field(5, _attribute(name, value)) for name, value in attributes.items()]
        self._nodes.append(b"".join(fields) + _field(7, domain))
        return output

    def serialised(self, output: str) -> bytes:
        fields = [_field(1, node) for node in self._nodes] + [_field(2, "bert")]
        fields += [_field(5, _placeholder(name, weight.shape)) for name, weight in self.weights.items()]
        fields += [_field(11, _value(name, _INT64)) for name in _INPUTS] + [_field(12, _value(output, _FLOAT))]
        operator_sets = _field(8, _field(2, 17)) + _field(8, _field(1, _FUSED) + _field(2, 1))
        return _field(1, 8) + _field(7, b"".join(fields)) + operator_sets

    def _residual(self, name: str, value: str, skipped: str) -> str:
        inputs = (self.dense(f"{name}.dense", value), skipped, *self._norm(name))
        return self.node("SkipLayerNormalization", *inputs, domain=_FUSED, epsilon=self._epsilon)

    def _norm(self, name: str) -> list[str]:
        return [self._weight(self.stored[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias")]

    def _weight(self, array: NDArray[Any]) -> str:
        name = f"weight{len(self.weights)}"
        self.weights[name] = np.require(array, np.float32, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
        return name


def _read_safetensors(path: Path) -> Weights:
    """Returns the weights in a safetensors file.

    The file is a length, a JSON index of that length, and the tensors' bytes.
    """
    content = np.memmap(path, np.uint8, mode="c")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if stored_type := _STORED_TYPES.get(entry.get("dtype")):
            first, end = entry["data_offsets"]
            flat = content[start + first : start + end].view(stored_type)
            tensors[name.removeprefix("bert.")] = flat.reshape(entry["shape"])
    return tensors


def _attribute(name: str, value: float) -> bytes:
    if isinstance(value, int):
        return _field(1, name) + _field(3, value) + _field(20, 2)
    return _field(1, name) + _field(2, value) + _field(20, 1)


def _placeholder(name: str, shape: tuple[int, ...]) -> bytes:
    """Returns a tensor whose content is handed to the session separately."""
    location = _field(13, _field(1, "location") + _field(2, name)) + _field(14, _EXTERNAL)
    return b"".join(_field(1, size) for size in shape) + _field(2, _FLOAT) + _field(8, name) + location


def _value(name: str, element_type: int) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, element_type)))


def _field(number: int, value: float | str | bytes) -> bytes:
    """Returns one field in the wire format of Protocol Buffers."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    rest = value >> 7
    return bytes([value & 0x7F | 0x80]) + _varint(rest) if rest else bytes([value])
