"""Fits the signals' weights, by a softmax loss over each query's candidates."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from engrain.search.ranker import Ranker
from ranker.samples import Sample

CONDITIONS = (
    "always",
    "no_vectors",
    "advice",
    "own",
    "possessive",
    "summary",
    "sequence",
    "names_speaker",
    "dated",
    "when",
    "assistant",
    "covered",
    "terse",
    "small_scope",
)
SOURCE_WEIGHTS = {
    "realtalk": 1.0,
    "realtalk, loosened": 0.3,
    "longmemeval": 1.0,
    "longmemeval, one subject": 1.5,
    "advice, one subject": 0.9,
    "answers": 0.6,
    "overviews": 0.5,
    "small answers": 0.4,
    "musique": 1.0,
    "advice": 0.5,
    "notes": 0.3,
    "lookups": 0.3,
    "small": 0.4,
} | {f"long chat, {kind}": 1.0 for kind in ("detail", "exchange", "several", "sequence", "summary", "advice")}
WITHOUT_VECTORS = 0.5
# Weights that hold always are free to grow; those that hold under a condition must earn more.
PENALTY, CONDITIONAL_PENALTY = 0.5, 6.0


class Batch:
    """Samples as padded arrays: queries by candidates by signals."""

    def __init__(self, samples: Sequence[Sample], signals: Sequence[str]) -> None:
        width = max(len(sample.relevant) for sample in samples)
        places = {name: place for place, name in enumerate(signals)}
        self.values = np.zeros((len(samples), len(signals), width), np.float32)
        self.padding = np.full((len(samples), width), -1e4, np.float32)
        self.conditions = np.array(
            [[sample.evidence.conditions.get(name, 0) for name in CONDITIONS] for sample in samples], np.float32
        )
        answers = []
        for number, sample in enumerate(samples):
            count = len(sample.relevant)
            self.padding[number, :count] = 0
            for name, values in sample.evidence.signals.items():
                if name in places:
                    self.values[number, places[name], :count] = values
            records = sample.evidence.candidates.records
            share = SOURCE_WEIGHTS[sample.source] * (1 if sample.with_vectors else WITHOUT_VECTORS) / sample.answers
            for record in set(records[sample.relevant].tolist()):
                answers.append((number, share, np.pad(records == record, (0, width - count))))
        self.query, self.share, self.answer = (np.array(column) for column in zip(*answers, strict=True))
        self.query_share = np.bincount(self.query, self.share, len(samples)).astype(np.float32)

    def loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """A record is found if any of its passages is, so their chances are summed."""
        scores = ((self.conditions @ weights.astype(np.float32))[:, None] @ self.values)[:, 0] + self.padding
        chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -60))
        chances /= chances.sum(axis=1, keepdims=True)
        own = chances[self.query] * self.answer
        found = own.sum(axis=1)
        slopes = chances * self.query_share[:, None]
        firsts = np.flatnonzero(np.diff(self.query, prepend=-1))
        slopes -= np.add.reduceat(own * (self.share / found)[:, None], firsts).astype(np.float32)
        gradient = self.conditions.T @ (self.values @ slopes[:, :, None])[:, :, 0]
        return float(-self.share @ np.log(found)), gradient.astype(np.float64)


def signal_names(samples: Sequence[Sample]) -> list[str]:
    return sorted({name for sample in samples for name in sample.evidence.signals})


def _penalty(condition: str, signal: str) -> float:
    # Without vectors the words must do more, but who said a thing, and how, matters just as much.
    shifts = condition == "no_vectors" and signal.startswith(("keyword", "context"))
    # Whose turn is wanted is told by the query's form above all.
    shifts |= signal == "speaker.assistant" and condition != "no_vectors"
    return PENALTY if condition == "always" or shifts else CONDITIONAL_PENALTY


def _of_replies(condition: str, signal: str) -> bool:
    """Whether the weight is one for long replies or for overviews."""
    replies = signal.startswith(("speaker.assistant", "context.prompt", "keyword.elsewhere"))
    return replies or condition in ("summary", "sequence")


def fit(
    samples: Sequence[Sample], signals: Sequence[str], start: Ranker, *, whole: bool, steps: int = 150
) -> np.ndarray:
    """The weights, as conditions by signals. Unless `whole`, those that rank people's turns stay as in `start`."""
    usable = [sample for sample in samples if sample.relevant.any() and sample.source in SOURCE_WEIGHTS]
    usable.sort(key=lambda sample: len(sample.relevant))
    batches = [Batch(usable[start : start + 256], signals) for start in range(0, len(usable), 256)]
    penalties = np.array([[_penalty(condition, signal) for signal in signals] for condition in CONDITIONS])

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(len(CONDITIONS), -1)
        losses, gradients = zip(*(batch.loss(weights) for batch in batches), strict=True)
        return sum(losses) + (penalties * weights**2).sum() / 2, (sum(gradients) + penalties * weights).ravel()

    known = {
        (condition, signal): start.weights[row, column]
        for row, condition in enumerate(start.conditions)
        for signal, column in start.signals.items()
    }
    first = np.array([known.get((condition, signal), 0.0) for condition in CONDITIONS for signal in signals])
    free = [whole or _of_replies(condition, signal) for condition in CONDITIONS for signal in signals]
    bounds = [(None, None) if moves else (value, value) for value, moves in zip(first, free, strict=True)]
    result = minimize(objective, first, bounds=bounds, jac=True, method="L-BFGS-B", options={"maxiter": steps})
    return result.x.reshape(len(CONDITIONS), -1)
