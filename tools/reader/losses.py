"""The loss of the network's answers against their targets."""

import torch
from markup import CHANGES
from network import TOKEN_HEADS, Network
from torch import Tensor
from torch.nn import functional

_WEIGHTS = {"tag": 2.0, "relation": 0.8, "bears_on": 0.4, "flag": 0.6, "role": 0.08, "entity": 0.1}
_WEIGHTS |= {"verdict": 2.0, "relevance": 2.0, "sift": 0.3}
_INDEPENDENT = ("flag", "role", "relevance", "sift")
_OF_A_SPAN = ("relation", "bears_on", "flag")
# Every pair is taught a small chance that both hold, so that only plain changes reach certainty.
_SMOOTHING = 0.01


def losses(network: Network, batch: dict[str, Tensor], nudge: Tensor | None = None) -> dict[str, Tensor]:
    """Returns each head's weighted loss, summed over the batch. `nudge` is added to the tokens' embeddings."""
    ids = batch["ids"]
    # Without native bfloat16, autocast is slower than float32.
    with torch.autocast(ids.device.type, torch.bfloat16, enabled=ids.is_cuda or torch.cpu._is_avx512_bf16_supported()):
        tokens, pairs, sift = network(ids, nudge)
    answers = dict(zip(TOKEN_HEADS, tokens.float().split([*map(len, TOKEN_HEADS.values())], -1), strict=True))
    answers["verdict"], relevance = pairs.float().tensor_split([len(CHANGES)], -1)
    answers |= {"relevance": relevance[..., None], "sift": sift[..., None]}

    found = {}
    for head, logits in answers.items():
        if head in _OF_A_SPAN:
            logits = batch["span"] @ logits
        if head in _INDEPENDENT:
            each = functional.binary_cross_entropy_with_logits(logits, batch[head], reduction="none").sum(-1)
        elif head == "verdict":
            chances = logits.log_softmax(-1)
            each = -(chances - 1e4 * (1 - batch[head])).logsumexp(-1) - _SMOOTHING * chances[:, 0]
        else:
            each = -(logits.log_softmax(-1) * batch[head]).sum(-1)
        found[head] = (each * batch[f"{head} weight"]).sum() * _WEIGHTS[head]
    return found
