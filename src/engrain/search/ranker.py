"""The linear ranking model. `tools/fit_ranker.py` writes its weights, and docs/ranking.md explains them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.search.signals import Evidence

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
GROUPS = ("keyword", "meaning", "context", "time", "speaker", "style")

_LEADERS = 5


@dataclass(frozen=True, slots=True)
class Ranker:
    conditions: tuple[str, ...]
    signals: dict[str, int]
    """Each signal's column in `weights` and in `membership`."""
    weights: Floats
    """Conditions by signals."""
    membership: Floats
    """Groups by signals."""
    relevance: Mapping[str, float]
    cosine: Mapping[str, float]
    """The chance of relevance where a cosine is all that is known."""
    gates: Mapping[str, Mapping[str, float]]
    versions: Mapping[str, Mapping[str, float]]
    instructions: Mapping[str, Mapping[str, float]]
    """These three hold several models, by name."""

    @classmethod
    def from_dict(cls, fitted: Mapping[str, Any]) -> "Ranker":
        signals = fitted["signals"]
        return cls(
            conditions=tuple(fitted["conditions"]),
            signals={name: column for column, name in enumerate(signals)},
            weights=np.array(list(signals.values()), np.float32).T.copy(),
            membership=np.array([[name.startswith(group) for name in signals] for group in GROUPS], np.float32),
            **{name: fitted.get(name, {}) for name in ("relevance", "cosine", "gates", "versions", "instructions")},
        )

    def contributions(self, evidence: Evidence) -> Floats:
        """Returns what each group of signals adds to each candidate's score."""
        conditions = np.array([evidence.conditions.get(name, 0) for name in self.conditions], np.float32)
        columns = [self.signals[name] for name in evidence.signals]
        weights = (self.membership * (conditions @ self.weights)).take(columns, axis=1)
        # Joining the signals end to end is several times as quick as stacking them.
        values = np.concatenate(list(evidence.signals.values()), dtype=np.float32)
        return weights @ values.reshape(len(columns), -1)

    def answerable(self, evidence: Evidence, scores: Floats) -> float:
        """Returns the log-odds that the scope holds something on the query. From 0 up is worth a look."""
        weights = self.gates[model_name(evidence)]
        return sum(weights.get(name, 0) * value for name, value in gate_features(evidence, scores).items())

    def chances(self, evidence: Evidence, scores: Floats, chosen: Ints, answerable: float) -> Floats:
        """Returns the calibrated probability that each chosen candidate is relevant."""
        return probability(self.relevance, relevance_features(evidence, scores, chosen, answerable))


@lru_cache(maxsize=1)
def shipped_ranker() -> Ranker:
    """Returns the ranker of `weights.json`, loaded once."""
    return Ranker.from_dict(json.loads(WEIGHTS_PATH.read_text(encoding="utf-8")))


def model_name(evidence: Evidence) -> str:
    """Returns which of a pair of models applies: that with vectors, or that for words alone."""
    return "vectors" if evidence.reads_meaning else "words"


def probability(weights: Mapping[str, float], features: Mapping[str, float | Floats]) -> Floats:
    """Returns what a logistic model makes of the features, of which at least one is an array."""
    against, factors, columns = 0.0, [], []
    for name, value in features.items():
        if isinstance(value, np.ndarray):
            factors.append(weights[name])
            columns.append(value)
        else:
            against -= weights[name] * value
    chances: Floats = np.exp(-np.logaddexp(0, against - np.dot(factors, columns)))
    return chances


def falling(chances: Sequence[float]) -> list[float]:
    """Returns the nearest chances that never rise, by isotonic regression: those out of order share their mean."""
    pools: list[tuple[float, int]] = []
    for chance in chances:
        mean, count = chance, 1
        while pools and pools[-1][0] < mean:
            other, others = pools.pop()
            mean, count = (mean * count + other * others) / (count + others), count + others
        pools.append((mean, count))
    return [mean for mean, count in pools for _ in range(count)]


def gate_features(evidence: Evidence, scores: Floats) -> dict[str, float]:
    """Returns the features of answerability: the kind of query, and how good its best matches are."""
    leaders = (-scores).argsort(kind="stable")[:_LEADERS]
    features = dict(evidence.conditions)
    small = features["small_scope"]
    for name in ("keyword.soft", "context.words_wide", "meaning.near"):
        if name in evidence.signals:
            values = evidence.signals[name].take(leaders).tolist()
            best = max(values)
            features |= {f"best {name}": best, f"first {name}": values[0], f"small {name}": small * best}
    personal = float(evidence.signals["style.first_person"][leaders[0]])
    features |= {"first personal": personal, "small personal": small * personal}
    for cue in ("advice", "possessive", "own"):
        features[f"small {cue}"] = small * features.get(cue, 0)
    return features


def relevance_features(
    evidence: Evidence, scores: Floats, chosen: Ints, answerable: float
) -> dict[str, float | Floats]:
    """Returns the features of calibration: how far each stands out from its rivals, and how well it matches."""
    behind = scores - scores.max()
    nearness = evidence.signals.get("meaning.near")
    # Among a handful of records, being second best says little against one.
    rivalry = 1 - 0.6 * evidence.conditions["small_scope"]
    return {
        "always": 1.0,
        "no_vectors": evidence.conditions["no_vectors"],
        "small_scope": evidence.conditions["small_scope"],
        "doubt": math.log1p(math.exp(-max(answerable, -30))),
        "share": rivalry * (behind.take(chosen) - math.log(np.exp(behind).sum())),
        "words": evidence.signals["keyword.soft"].take(chosen),
        "nearness": 0.0 if nearness is None else nearness.take(chosen),
    }
