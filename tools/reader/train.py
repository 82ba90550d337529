"""Trains the reader and exports it into the package.

pip install -e . -r tools/reader/requirements.txt
python tools/reader/train.py DATA/gold
"""

import argparse
import copy
import math
import os
import time
from collections import Counter
from pathlib import Path
from random import Random

import corpus
import torch
from export import export, restore
from huggingface_hub import hf_hub_download
from losses import losses
from network import BASE, LAYERS, Network, from_base, from_checkpoint
from safetensors.torch import load_file
from vocabulary import write_tokenizer

from engrain.claims.tokens import Tokenizer
from examples import Example, epoch

_BATCH_TOKENS = 900
_RATE, _HEAD_RATE, _LAYER_DECAY = 1.3e-4, 2e-3, 0.93
_FROZEN_LAYERS = 2
_WARM_UP = 60
_REPORT_EVERY = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold", type=Path, help="the folder with realtalk.jsonl.xz and longmemeval.jsonl.xz")
    parser.add_argument("--epochs", type=float, default=5)
    parser.add_argument("--rates", type=float, nargs=2, default=(1, 0), help="first and last share of the full rate")
    parser.add_argument("--work", type=Path, default=Path("build/reader"), help="where checkpoints go")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--resume", action="store_true", help="start from the checkpoint, not from the base model")
    start.add_argument(
        "--start", type=Path, help="start from the exported model in this folder; replaces the checkpoint"
    )
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "src/engrain/claims/model")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    # Each shape of batch has its own kernels, and compiling them again costs a sixth of the time.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "20000")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "20000")
    torch.manual_seed(options.seed)
    data = corpus.load(options.gold)
    if options.start:
        restore(options.start, options.work)
    is_trained = options.resume or options.start
    network = from_checkpoint(options.work / "checkpoint.pt") if is_trained else _fresh(data, options.work)
    tokenizer = Tokenizer(options.work / "tokenizer.json")
    random = Random(options.seed)
    batches: list[list[Example]] = []
    for done in range(math.ceil(options.epochs)):
        one = _batches(epoch(data, tokenizer, random), random)
        batches += one[: round(len(one) * min(1, options.epochs - done))]
    _train(network, batches, options.rates, options.work / "checkpoint.pt")
    export(options.work, options.out)


def _fresh(data: corpus.Corpus, work: Path) -> Network:
    texts = [message.text for block in data.blocks for message in (block.said, *(later for _, later in block.later))]
    texts += [later for _, later, _ in data.pairs] + [one.text for said in data.real.values() for one in said]
    work.mkdir(parents=True, exist_ok=True)
    pieces = write_tokenizer(hf_hub_download(BASE, "tokenizer.json"), texts, work / "tokenizer.json")
    return from_base(load_file(hf_hub_download(BASE, "model.safetensors")), pieces)


def _batches(examples: list[Example], random: Random) -> list[list[Example]]:
    """Returns shuffled batches, each of examples of about one length."""
    batches: list[list[Example]] = [[]]
    for example in sorted(examples, key=lambda example: (len(example.window.ids), random.random())):
        if (len(batches[-1]) + 1) * len(example.window.ids) > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(example)
    random.shuffle(batches)
    return batches


def _train(network: Network, batches: list[list[Example]], rates: tuple[float, float], checkpoint: Path) -> None:
    """Trains on the batches in order. The checkpoint holds a moving average of the weights."""
    network.words_norm.requires_grad_(False)
    network.layers[:_FROZEN_LAYERS].requires_grad_(False)
    groups = [
        {"params": network.layers[depth].parameters(), "lr": _RATE * _LAYER_DECAY ** (LAYERS - 1 - depth)}
        for depth in range(_FROZEN_LAYERS, LAYERS)
    ]
    groups.append({"params": network.pool.parameters(), "lr": _RATE})
    groups += [
        {"params": h.parameters(), "lr": _HEAD_RATE}
        for h in (network.token_head, network.word_head, network.pair_head, network.sift_head)
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / _WARM_UP) * (rates[0] + (rates[1] - rates[0]) * step / len(batches))
    )
    average = copy.deepcopy(network)
    totals: Counter[str] = Counter()
    seen, began = 0, time.monotonic()
    for step, batch in enumerate(batches, 1):
        parts = losses(network, batch)
        (sum(parts.values()) / len(batch) ** 0.5).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        totals.update({head: loss.item() for head, loss in parts.items()})
        seen += len(batch)
        if step % 5 == 0:
            for mean, weight in zip(average.parameters(), network.parameters(), strict=True):
                mean.data.lerp_(weight.data, max(0.1, 5 / step))
        if step % _REPORT_EVERY == 0 or step == len(batches):
            torch.save(average.state_dict(), checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)
            means = " ".join(f"{head} {total / seen:.3f}" for head, total in totals.items())
            print(f"step {step} of {len(batches)}, {time.monotonic() - began:.0f} s: {means}", flush=True)
            totals, seen = Counter(), 0


if __name__ == "__main__":
    main()
