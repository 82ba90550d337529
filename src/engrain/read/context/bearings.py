"""Turns a request's vector towards the facts that bear on it, as from "book a restaurant" to "allergic to nuts".

The map is linear, holds for the default embedder only, and is fitted by `tools/fit_bearings.py`.
"""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engrain.index.columns import Floats

PATH = Path(__file__).with_name("bearings.npz")


class Bearings(NamedTuple):
    mean_request: Floats
    mean_fact: Floats
    down: Floats
    up: Floats
    """The map is the product of `down` and `up`."""
    lean: Floats
    """Points to the facts that bear on many requests."""

    def turned(self, request: Floats) -> tuple[Floats, float]:
        """Returns a vector and an offset. A fact's score is its dot product with the first, plus the second."""
        turned = request + (request - self.mean_request) @ self.down @ self.up + self.lean
        return turned, -float(turned @ self.mean_fact)


@lru_cache(maxsize=1)
def shipped_bearings() -> Bearings:
    """Returns the fitted map, loaded once."""
    with np.load(PATH) as arrays:
        return Bearings(*(arrays[name].astype(np.float32) for name in Bearings._fields))
