"""Fits the gate, which says whether a scope holds anything on a query, and each hit's chance of relevance."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from engrain.search.ranker import Ranker, gate_features, gate_name, relevance_features
from ranker.samples import Sample

# What leaving out an answer costs, against showing what was not needed, by whether the scope is small.
# A small scope would be shown whole, on every prompt.
ANSWERABLE_WEIGHT = {False: 5.0, True: 0.7}
GATE_PENALTY = 0.03
HITS = 30
# A query whose answer is ranked lower than this gains nothing from passing the gate.
WITHIN_REACH = 10


def fit_gates(samples: Sequence[Sample], ranker: Ranker) -> dict[str, dict[str, float]]:
    gates = {}
    for name in ("vectors", "words"):
        rows, kinds = [], []
        for sample in samples:
            intent = sample.evidence.intent
            if gate_name(sample.evidence) != name or intent.small_talk or intent.only_time:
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
        if sample.evidence.intent.small_talk:
            continue
        scores = ranker.contributions(sample.evidence).sum(axis=0)
        chosen = best_of_each_record(sample, scores)[:HITS]
        features = relevance_features(sample.evidence, scores, chosen, ranker.answerable(sample.evidence, scores))
        columns = np.broadcast_arrays(*features.values())
        rows += [dict(zip(features, values, strict=True)) for values in zip(*columns, strict=True)]
        labels += sample.relevant[chosen].tolist()
    return _logistic(rows, labels, [1.0] * len(rows), 1.0)


def best_of_each_record(sample: Sample, scores: np.ndarray) -> np.ndarray:
    order = np.argsort(-scores, kind="stable")
    return order[np.sort(np.unique(sample.evidence.candidates.records[order], return_index=True)[1])]


def _logistic(
    rows: Sequence[Mapping[str, float]], labels: Sequence[bool], weights: Sequence[float], penalty: float
) -> dict[str, float]:
    names = sorted({name for row in rows for name in row})
    values = np.array([[row.get(name, 0) for name in names] for row in rows])
    wanted, weight = np.array(labels, float), np.array(weights)

    def objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = values @ coefficients
        loss = weight @ (np.logaddexp(0, odds) - wanted * odds) + penalty * coefficients @ coefficients / 2
        return loss, (weight * (expit(odds) - wanted)) @ values + penalty * coefficients

    fitted = minimize(objective, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, fitted.round(3).tolist(), strict=True))
