"""The targets of a batch of examples, and the loss against them."""

import torch
from markup import ANSWERS, APPLIES, ENTITY_TYPES, FLAGS, RELATIONS, ROLES, Mark
from network import PAIR_HEADS, TOKEN_HEADS, Network
from torch import Tensor
from torch.nn import functional

from engrain.claims.network import Task
from examples import Example

_WEIGHTS = {"tag": 2.0, "relation": 0.8, "bears_on": 0.4, "flag": 0.6, "role": 0.08, "entity": 0.1}
_INDEPENDENT = ("flag", "role")
_LONG = 20
_OF_A_SPAN = ("relation", "bears_on", "flag")
_VERDICT_WEIGHT, _SIFT_WEIGHT = 2.0, 0.3
# Every pair is taught a small chance that both hold, so that only plain changes reach certainty.
_SMOOTHING = 0.01


def losses(network: Network, batch: list[Example]) -> dict[str, Tensor]:
    """Returns each head's weighted loss, summed over the batch."""
    length = max(len(example.window.ids) for example in batch)
    ids = torch.tensor([example.window.ids + [0] * (length - len(example.window.ids)) for example in batch])
    # Without native bfloat16, autocast is slower than float32.
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        tokens, pairs, sift = network(ids)

    targets = {head: torch.zeros(len(batch), length, len(labels)) for head, labels in TOKEN_HEADS.items()}
    weights = {head: torch.zeros(len(batch), length) for head in TOKEN_HEADS}
    # Multiplying by this gives each token the mean of its span.
    targets["span"] = torch.zeros(len(batch), length, length)
    for row, example in enumerate(batch):
        if example.message:
            _fill(
                {h: t[row].numpy() for h, t in targets.items()},
                {h: w[row].numpy() for h, w in weights.items()},
                example,
            )

    found = {}
    for head, logits in zip(TOKEN_HEADS, tokens.float().split([*map(len, TOKEN_HEADS.values())], -1), strict=True):
        if head in _OF_A_SPAN:
            logits = targets["span"] @ logits
        if head in _INDEPENDENT:
            each = functional.binary_cross_entropy_with_logits(logits, targets[head], reduction="none").sum(-1)
        else:
            each = -(logits.log_softmax(-1) * targets[head]).sum(-1)
        found[head] = (each * weights[head]).sum() * _WEIGHTS[head]
    holds_span = targets["tag"][:, :, 1:3].sum((1, 2)) > 0
    return found | _whole_input_losses(batch, pairs.float(), sift, holds_span)


def _whole_input_losses(batch: list[Example], pairs: Tensor, sift: Tensor, holds_span: Tensor) -> dict[str, Tensor]:
    verdicts = PAIR_HEADS["verdict"]
    chances = pairs[:, : len(verdicts)].log_softmax(-1)
    applies, answers = pairs[:, len(verdicts) :].unbind(-1)
    verdict_loss, relevance_loss, sift_loss = torch.zeros(()), torch.zeros(()), torch.zeros(())
    for row, example in enumerate(batch):
        if example.verdict in (*APPLIES, *ANSWERS):
            task, logits = (Task.APPLY, applies) if example.verdict in APPLIES else (Task.ANSWER, answers)
            truth = example.verdict in ("applies", "answers")
            relevance_loss = relevance_loss + _binary(logits[row], truth)
            sift_loss = sift_loss + _binary(sift[row, task], truth)
        elif example.verdict:
            allowed = [verdicts.index(verdict) for verdict in example.verdict.split()]
            verdict_loss = verdict_loss - chances[row, allowed].logsumexp(0) - _SMOOTHING * chances[row, 0]
            sift_loss = sift_loss + _binary(sift[row, Task.JUDGE], "coexists" not in example.verdict)
        if example.message:
            sift_loss = sift_loss + _binary(sift[row, Task.READ], bool(holds_span[row]))
    return {
        "verdict": verdict_loss * _VERDICT_WEIGHT,
        "relevance": relevance_loss * _VERDICT_WEIGHT,
        "sift": sift_loss * _SIFT_WEIGHT,
    }


def _binary(logit: Tensor, truth: bool) -> Tensor:
    return -functional.logsigmoid(logit if truth else -logit)


def _fill(targets: dict, weights: dict, example: Example) -> None:
    """Writes one example's targets, and how much each token counts for each head."""
    window, message = example.window, example.message
    own, said = window.own, range(window.context.stop + 1, window.own.stop)

    def covered(mark: Mark, among: range) -> list[int]:
        return [at for at in among if mark.start < window.ranges[at][1] and window.ranges[at][0] < mark.end]

    tags, entities = dict.fromkeys(own, 0), dict.fromkeys(own, 0)
    # Nearly every later line holds a span, so pairs would teach that any statement is worth keeping.
    weights["tag"][own] = (0.25 if example.verdict else 1) / min(len(own), _LONG)
    weights["role"][: own.stop] = 1
    weights["entity"][own] = example.all_names_marked
    for span in message.spans:
        if not (tokens := covered(span, own)):
            continue
        relation, *flags = span.labels
        if relation == "quoted":
            tags |= dict.fromkeys(tokens, 3)
            weights["entity"][tokens] = 0
            continue
        tags |= dict.fromkeys(tokens, 2) | {tokens[0]: 1}
        weights["entity"][tokens] = 1
        weights["relation"][tokens] = weights["flag"][tokens] = 1 / len(tokens)
        targets["span"][tokens[0] : tokens[-1] + 1, tokens] = 1 / len(tokens)
        targets["relation"][tokens, RELATIONS.index(relation)] = 1
        for flag in flags:
            targets["flag"][tokens, FLAGS.index(flag)] = 1
        if not example.verdict:
            weights["bears_on"][tokens] = 1 / len(tokens)
            targets["bears_on"][tokens, RELATIONS.index(example.bears_on or relation)] = 1

    marked = [(mark, covered(mark, said)) for mark in message.marks]
    if message.before and not example.verdict:
        marked += [(mark, covered(mark, window.context)) for mark in message.before.marks if "r" in mark.labels]
    for mark, tokens in marked:
        for label in mark.labels:
            if label in ROLES:
                targets["role"][tokens, ROLES.index(label)] = 1
            else:
                entities |= {at: 1 + ENTITY_TYPES.index(label) for at in tokens if at in own}
    for head, chosen in (("tag", tags), ("entity", entities)):
        targets[head][list(chosen), list(chosen.values())] = 1
