"""Fits the logistic models that follow the ranking: the gate, the chances of relevance, versions and instructions."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from engrain.search.instructions import instruction_features
from engrain.search.order import by_record, leaders_of
from engrain.search.ranker import Ranker, gate_features, model_name, relevance_features
from engrain.search.versions import ENGLISH_FEATURES, OTHER_LANGUAGES, pairs_in_time, version_features
from ranker.samples import Sample

# What leaving out an answer costs, against showing what was not needed, by whether the scope is small.
# A small scope would be shown whole, on every prompt.
ANSWERABLE_WEIGHT = {False: 5.0, True: 0.7}
GATE_PENALTY = 0.03
# What a change and another pair count, by whether they were written as examples. A stale answer in first place
# costs more than a right one in second, and real changes are few.
PAIR_WEIGHTS = {False: (24.0, 1.0), True: (4.0, 3.0)}
# In English the reader catches most changes. In other languages this model is all there is.
WITHOUT_THE_READER = 4.0
PAIR_PENALTY = 0.3
LOWERING = ("ahead", "behind", "lost", "apart")
# An instruction that is left out is disobeyed, which costs more than one that is given in vain.
INSTRUCTION_WEIGHT = 3.0
FOR_INSTRUCTIONS = ("instructions", "long chat, instruction", "long chat, preference")
HITS = 30
# A query whose answer is ranked lower than this gains nothing from passing the gate.
WITHIN_REACH = 10


def fit_gates(samples: Sequence[Sample], ranker: Ranker) -> dict[str, dict[str, float]]:
    gates = {}
    for name in ("vectors", "words"):
        rows, kinds = [], []
        for sample in samples:
            intent = sample.evidence.intent
            if model_name(sample.evidence) != name or intent.small_talk or intent.only_time:
                continue
            if sample.source in FOR_INSTRUCTIONS:
                continue
            scores = ranker.contributions(sample.evidence).sum(axis=0)
            if not sample.answers or sample.relevant[np.argsort(-scores)[:WITHIN_REACH]].any():
                rows.append(gate_features(sample.evidence, scores))
                kinds.append((sample.source.startswith("small"), sample.answers > 0))
        counts = Counter(kinds)
        weights = [
            counts[small, False] / counts[small, True] * ANSWERABLE_WEIGHT[small] if answerable else 1.0
            for small, answerable in kinds
        ]
        labels = [answerable for _, answerable in kinds]
        gates[name] = _logistic(rows, labels, weights, GATE_PENALTY)
    return gates


def fit_relevance(samples: Sequence[Sample], ranker: Ranker) -> dict[str, float]:
    rows, labels = [], []
    for sample in samples:
        # The long chats' questions were chosen for having many answers, which would make every weak match look likely.
        if sample.evidence.intent.small_talk or sample.source.startswith(("instructions", "long chat")):
            continue
        scores = ranker.contributions(sample.evidence).sum(axis=0)
        chosen = best_of_each_record(sample, scores)[:HITS]
        features = relevance_features(sample.evidence, scores, chosen, ranker.answerable(sample.evidence, scores))
        rows += _rows(features)
        labels += sample.relevant[chosen].tolist()
    return _logistic(rows, labels, [1.0] * len(rows), 1.0)


def fit_cosine(samples: Sequence[Sample]) -> dict[str, float]:
    rows, labels = [], []
    for sample in samples:
        if sample.evidence.reads_meaning and sample.answers:
            mean, nearness = sample.evidence.conditions["mean"], sample.evidence.signals["meaning.near"]
            chosen = best_of_each_record(sample, nearness)[:WITHIN_REACH]
            rows += _rows({"always": 1.0, "cosine": mean + (1 - mean) * nearness[chosen]})
            labels += sample.relevant[chosen].tolist()
    return _logistic(rows, labels, [1.0] * len(rows), GATE_PENALTY)


def fit_versions(samples: Sequence[Sample], ranker: Ranker) -> dict[str, dict[str, float]]:
    """A pair is right if the later changes the earlier, and wrong if it would put what is no answer before one."""
    models = {}
    for name in ("vectors", "words"):
        rows, labels, weights = [], [], []
        for sample in samples:
            evidence = sample.evidence
            if model_name(evidence) != name or not sample.relevant.any():
                continue
            scores = ranker.contributions(evidence).sum(axis=0)
            leaders = leaders_of(by_record(sample.index, evidence, scores, 1))
            earlier, later, _, _ = pairs = pairs_in_time(sample.index, evidence, leaders)
            relevant = sample.relevant[leaders]
            right = sample.stale[leaders[earlier]] & relevant[later]
            if (kept := right | (relevant[earlier] & ~relevant[later])).any():
                rows += _rows(version_features(sample.index, evidence, leaders, pairs[:, kept]))
                labels += right[kept].tolist()
                weights += np.where(right[kept], *PAIR_WEIGHTS[sample.source.endswith(("changes", "change"))]).tolist()
        models[name] = _logistic(rows, labels, weights, PAIR_PENALTY, against=LOWERING)
        if name == "vectors":
            rows = [row | dict.fromkeys(ENGLISH_FEATURES, 0.0) for row in rows]
            weights = np.where(labels, WITHOUT_THE_READER, 1) * weights
            models[OTHER_LANGUAGES] = _logistic(rows, labels, weights, PAIR_PENALTY, against=LOWERING)
    return models


def fit_instructions(samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
    models = {}
    for name in ("vectors", "words"):
        rows, labels = [], []
        for sample in samples:
            if model_name(sample.evidence) == name and len(places := sample.evidence.candidates.instructions):
                rows += _rows(instruction_features(sample.index, sample.evidence))
                labels += sample.relevant[places].tolist()
        obeyed = [label and not row["preference"] for row, label in zip(rows, labels, strict=True)]
        models[name] = _logistic(rows, labels, np.where(obeyed, INSTRUCTION_WEIGHT, 1.0), GATE_PENALTY)
    return models


def best_of_each_record(sample: Sample, scores: np.ndarray) -> np.ndarray:
    order = np.argsort(-scores, kind="stable")
    return order[np.sort(np.unique(sample.evidence.candidates.records[order], return_index=True)[1])]


def _rows(features: Mapping[str, float | np.ndarray]) -> list[dict[str, float]]:
    columns = [column.tolist() for column in np.broadcast_arrays(*features.values())]
    return [dict(zip(features, values, strict=True)) for values in zip(*columns, strict=True)]


def _logistic(
    rows: Sequence[Mapping[str, float]],
    labels: Sequence[bool],
    weights: Sequence[float],
    penalty: float,
    against: Sequence[str] = (),
) -> dict[str, float]:
    """A feature whose name holds a word of `against` may only lower the odds."""
    names = sorted({name for row in rows for name in row})
    values = np.array([[row.get(name, 0) for name in names] for row in rows])
    wanted, weight = np.array(labels, float), np.array(weights)

    def objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = values @ coefficients
        loss = weight @ (np.logaddexp(0, odds) - wanted * odds) + penalty * coefficients @ coefficients / 2
        return loss, (weight * (expit(odds) - wanted)) @ values + penalty * coefficients

    bounds = [(None, 0 if any(word in name for word in against) else None) for name in names]
    fitted = minimize(objective, np.zeros(len(names)), bounds=bounds, jac=True, method="L-BFGS-B").x
    return dict(zip(names, fitted.round(3).tolist(), strict=True))
