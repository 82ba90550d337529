"""Turns a batch of examples into tensors: the model's input, and what each head should answer."""

import numpy as np
import torch
from markup import ANSWERS, APPLIES, CHANGES, ENTITY_TYPES, FLAGS, RELATIONS, ROLES, Mark
from network import TOKEN_HEADS
from torch import Tensor

from engrain.claims.network import Task
from examples import Example

_LONG = 20


def tensors(batch: list[Example]) -> dict[str, Tensor]:
    """Returns the `ids`, each head's targets by its name, and under "NAME weight" how much each of them counts."""
    length = max(len(example.window.ids) for example in batch)
    shapes = {head: (length, len(labels)) for head, labels in TOKEN_HEADS.items()}
    shapes |= {"verdict": (len(CHANGES),), "relevance": (2, 1), "sift": (len(Task), 1)}
    targets = {head: np.zeros((len(batch), *shape), np.float32) for head, shape in shapes.items()}
    weights = {head: np.zeros(target.shape[:-1], np.float32) for head, target in targets.items()}
    # Multiplying by this gives each token the mean of its span.
    targets["span"] = np.zeros((len(batch), length, length), np.float32)
    for row, example in enumerate(batch):
        own = [{head: array[row, ...] for head, array in arrays.items()} for arrays in (targets, weights)]
        if example.message:
            _fill_tokens(*own, example)
        if example.verdict:
            _fill_pair(*own, example.verdict)
    targets["ids"] = np.array([example.window.ids + [0] * (length - len(example.window.ids)) for example in batch])
    arrays = targets | {f"{head} weight": weight for head, weight in weights.items()}
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _fill_pair(targets: dict, weights: dict, verdict: str) -> None:
    """Writes a pair's targets. Of several verdicts, any is right."""
    if verdict in (*APPLIES, *ANSWERS):
        task, head = (Task.APPLY, 0) if verdict in APPLIES else (Task.ANSWER, 1)
        targets["relevance"][head] = targets["sift"][task] = verdict in ("applies", "answers")
        weights["relevance"][head] = weights["sift"][task] = 1
    else:
        targets["verdict"][[CHANGES.index(each) for each in verdict.split()]] = 1
        targets["sift"][Task.JUDGE] = "coexists" not in verdict
        weights["verdict"][...] = weights["sift"][Task.JUDGE] = 1


def _fill_tokens(targets: dict, weights: dict, example: Example) -> None:
    """Writes a message's targets, and how much each token counts for each head."""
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
    targets["sift"][Task.READ], weights["sift"][Task.READ] = targets["tag"][:, 1:3].any(), 1
