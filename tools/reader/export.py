"""Exports a checkpoint as one int8 ONNX model, with its tokenizer and labels, and makes a checkpoint of one again."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import onnx
import torch
from network import PAIR_HEADS, TOKEN_HEADS, Network, from_checkpoint
from onnxruntime.quantization import QuantType, quant_pre_process, quantize_dynamic
from torch import Tensor, nn


class Sifted(nn.Module):
    """Finishes only the inputs whose sift logit for the task is above the floor, and says which they are."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor, task: Tensor, floor: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states, sift = self.network.begin(ids)
        logits = sift.index_select(1, task)[:, 0]
        # The likeliest always goes on, since the layers cannot take an empty batch.
        rows = (logits >= torch.minimum(floor, logits.max())).nonzero()[:, 0]
        return rows, *self.network.finish(ids[rows], states[rows])


def export(work: Path, out: Path) -> None:
    """Writes the model of the checkpoint in `work` into the folder `out`."""
    torch.onnx.export(
        Sifted(from_checkpoint(work / "checkpoint.pt")).eval(),
        (torch.randint(4, 1000, (3, 9)), torch.tensor([0]), torch.tensor([-9.0])),
        work / "float.onnx",
        input_names=["ids", "task", "floor"],
        output_names=["rows", "tokens", "pair"],
        dynamic_axes={
            "ids": {0: "batch", 1: "length"},
            "rows": {0: "kept"},
            "tokens": {0: "kept", 1: "length"},
            "pair": {0: "kept"},
        },
        opset_version=20,
        dynamo=False,
    )
    # Folds the transposes of weights that are used twice, which would otherwise stay unquantised.
    quant_pre_process(work / "float.onnx", work / "folded.onnx", skip_symbolic_shape=True)
    out.mkdir(parents=True, exist_ok=True)
    # Seven-bit weights cannot overflow the 16-bit sums of processors without VNNI.
    quantize_dynamic(
        work / "folded.onnx",
        out / "model.onnx",
        op_types_to_quantize=["MatMul", "Gather"],
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
    )
    shutil.copy(work / "tokenizer.json", out)
    version = hashlib.sha256((out / "model.onnx").read_bytes()).hexdigest()[:6]
    (out / "labels.json").write_text(json.dumps({"version": version, "tokens": TOKEN_HEADS, "pair": PAIR_HEADS}) + "\n")


def restore(model: Path, work: Path) -> None:
    """Writes the exported model in the folder `model` into `work` as a checkpoint, so that training can go on."""
    graph = onnx.load(model / "model.onnx").graph
    arrays = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}

    def dequantised(quantised: str) -> Tensor:
        name = quantised.removesuffix("_quantized")
        return (arrays[quantised].float() - arrays[f"{name}_zero_point"]) * arrays[f"{name}_scale"]

    saved = {name.removeprefix("network."): array for name, array in arrays.items()}
    saved["words.weight"] = dequantised("network.words.weight_quantized")
    for node in graph.node:
        # The exporter renames a linear layer's matrix, but names the node that uses it by the layer's path.
        if node.op_type == "MatMulInteger":
            layer = ".".join(node.name.split("/")[1:-1]).replace("sift_head.sift_head", "sift_head")
            saved[f"{layer}.weight"] = dequantised(node.input[1]).T
    network = Network(len(saved["words.weight"]))
    for name, weight in network.state_dict().items():
        # A head that has gained labels keeps the rows that it had.
        weight[: len(saved[name])] = saved[name]
    work.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), work / "checkpoint.pt")
    shutil.copy(model / "tokenizer.json", work)


if __name__ == "__main__":
    export(Path(sys.argv[1]), Path(sys.argv[2]))
