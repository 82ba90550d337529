"""Topic segmentation: where a run of messages changes its topic."""

from collections.abc import Sequence

import numpy as np

from engrain.index.columns import Floats
from engrain.index.features import Features
from engrain.store.protocol import IndexRow
from engrain.text import analysis

LONGEST = 40
_MINUTE = 60_000_000
SILENCE = 180 * _MINUTE
"""No episode spans a gap this long."""

# Prices are in units of the messages' variance. A cut at random gains about 1.
_CUT, _CUT_BY_WORDS = 1.25, 1.2
_BEFORE_A_REPLY, _AFTER_A_QUESTION = 3.0, 0.25
_PAUSE, _MOST_FOR_A_PAUSE = 10 * _MINUTE, 0.5
_TOO_SHORT = {1: 1.0, 2: 0.5, 3: 0.2}


def cut_points(messages: Sequence[IndexRow], dimensions: int) -> list[int]:
    """Returns where each episode starts, and the end.

    The cuts leave the least variance within episodes, at a price for each; dynamic programming finds them exactly.
    """
    count = len(messages)
    if count < 2 * len(_TOO_SHORT):
        return [0, count]
    features = Features.of(messages, dimensions)
    weights = features.weights()
    gains = _gains(features.points(), weights)
    for length, price in _TOO_SHORT.items():
        gains[length - 1] -= price
    prices = _prices(messages, _CUT if features.vectors.any() else _CUT_BY_WORDS)
    best, starts = np.zeros(count + 1), [0] * (count + 1)
    for end in range(1, count + 1):
        first = max(0, end - LONGEST)
        totals = best[first:end] - prices[first:end] + gains[: end - first, end][::-1]
        starts[end] = first + int(totals.argmax())
        best[end] = totals[starts[end] - first]
    points = [count]
    while points[-1]:
        points.append(starts[points[-1]])
    return points[::-1]


def _gains(points: Floats, weights: Floats) -> Floats:
    """Returns, at `[length - 1, end]`, the variance that the mean of those messages explains."""
    points = points - weights @ points / weights.sum()
    variance = max(float(weights @ (points**2).sum(axis=1)) / len(points), 1e-3)
    weighted = points * weights[:, None]
    # The sum of any square on the diagonal is then four look-ups.
    table = np.pad((weighted @ weighted.T).cumsum(axis=0, dtype=np.float64).cumsum(axis=1), (1, 0))
    mass = np.pad(weights.cumsum(dtype=np.float64), (1, 0))
    ends = np.arange(len(mass))
    starts = np.maximum(ends - np.arange(1, LONGEST + 1)[:, None], 0)
    squares = table[ends, ends] - 2 * table[starts, ends] + table[starts, starts]
    gains: Floats = squares / np.maximum(mass[ends] - mass[starts], 1e-6) / variance
    return gains


def _prices(messages: Sequence[IndexRow], usual: float) -> Floats:
    """Returns the price of a cut before each message."""
    gaps = np.abs(np.diff([message.at for message in messages], prepend=messages[0].at))
    pause = np.clip(np.log(np.maximum(gaps, 1) / _PAUSE) / np.log(SILENCE / _PAUSE), 0, 1)
    replies = np.array([message.role in ("assistant", "tool") for message in messages])
    asked = np.array([False, *(_asks(message) for message in messages[:-1])])
    prices: Floats = usual + _BEFORE_A_REPLY * replies + _AFTER_A_QUESTION * asked - _MOST_FOR_A_PAUSE * pause
    return prices


def _asks(message: IndexRow) -> bool:
    traits = int.from_bytes(analysis.body(message.terms)[:4], "little")
    return bool(traits & analysis.Trait.ENDS_IN_QUESTION.value)
