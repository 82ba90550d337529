"""The ranker's input and output types."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.index.calibration import Scale
from engrain.records import Kind, Level
from engrain.text.terms import token_terms, tokens

_SAME_SCALE = Scale()


@dataclass(frozen=True, kw_only=True, slots=True)
class Query:
    text: str
    now: datetime
    """Anchors expressions like "last week"."""
    vector: NDArray[np.int8] | None = None
    multilingual: bool = False
    """Whether the embedder is known to read more than English. If not, other scripts lean on exact matches."""
    scale: Scale = _SAME_SCALE
    tokens: list[str] = field(init=False)
    terms: list[tuple[str, ...]] = field(init=False)
    """Those of each token."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "tokens", tokens(self.text))
        object.__setattr__(self, "terms", list(map(token_terms, self.tokens)))


@dataclass(frozen=True, kw_only=True, slots=True)
class Filters:
    """Which records may be hits. A record that is filtered out still counts as its neighbours' context."""

    present: datetime
    """What has expired by then is left out."""
    levels: frozenset[Level] | None = None
    """By default, every level but wiki pages and steps."""
    kinds: frozenset[Kind] | None = None
    since: datetime | None = None
    until: datetime | None = None
    """`since` and `until` both include their moment."""
    as_of: datetime | None = None
    """Takes what was valid at that moment, superseded or not, in place of what is current."""
    min_importance: float | None = None
    seqs: Collection[int] | None = None
    """Only these, if given."""
    without: frozenset[int] = frozenset()
    """None of these seqs."""


class Match(NamedTuple):
    """One record that the ranker found. `read.recall` joins it with its row to make a hit."""

    seq: int
    score: float
    """The calibrated chance that it is relevant."""
    why: dict[str, float]
    passages: tuple[int, ...] = (0,)
    """The numbers of its passages that matter, best first."""
    cover: float = 0.0
    """The share of the query's words, by their weight, that its best passage has."""
    nearness: float = 0.0
    """How near that passage is in meaning: 0 for the scope's usual, 1 for the same."""
    among: int = 0
    """How many passages were searched; 0 if that is not known."""
    answerable: bool = True
    """Whether the scope seems to hold anything on the query at all. The same for all matches of a search."""
