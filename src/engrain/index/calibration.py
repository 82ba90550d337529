"""Puts any embedder's cosines on the scale of the default one, which the ranker was fitted with.

Embedders differ in the cosine that they give to unrelated texts, and in how much they add to it for related ones.
Both are measured on a few fixed probes.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engrain.index.columns import Floats
from engrain.index.vectors import unit

REFERENCE = "all-MiniLM-L6-v2"

# Each question is answered by the statement beside it, and has nothing to do with the others.
QUESTIONS, STATEMENTS = zip(
    ("Which instrument do I play?", "I have had violin lessons since I was nine."),
    ("Why did the build fail?", "The compiler stopped at a missing header file."),
    ("What should I cook for dinner?", "There are leeks and potatoes left, so a soup would be easy."),
    ("When is the rent due?", "The landlord wants to be paid on the first of each month."),
    ("How high is the tallest volcano?", "Ojos del Salado rises to nearly 6,900 metres."),
    ("Who won the match?", "United scored twice in extra time and took the cup."),
    ("Is the dog ill?", "The vet found an ear infection and gave us drops."),
    ("How do I get to the airport?", "A train leaves for the terminal every ten minutes."),
    ("What caused the war?", "The two kingdoms had long fought over the border."),
    ("Will it rain tomorrow?", "The forecast says showers until noon, then sun."),
    strict=True,
)
# The default embedder's mean cosines: of a question with the other statements, and with its own; of two statements.
_UNRELATED, _RELATED, _UNRELATED_STATEMENTS = 0.027, 0.418, 0.025
# An embedder that cannot tell the probes apart, such as one for another language, gets no more than this.
_LEAST_GAIN, _MOST_GAIN = 0.5, 8.0


class Scale(NamedTuple):
    """Turns an embedder's cosine into the default embedder's, as `gain * cosine + shift`."""

    gain: float = 1.0
    shift: float = 0.0
    """For the cosine of the query with a passage."""
    passage_shift: float = 0.0
    """For that of two passages."""

    def between_passages(self, cosines: Floats) -> Floats:
        """Returns cosines of passages with each other on the default embedder's scale."""
        scaled: Floats = np.minimum(self.gain * cosines + self.passage_shift, 1)
        return scaled


class Calibration(NamedTuple):
    """What one embedder makes of the probes."""

    gain: float
    passage_shift: float
    background: Floats
    """The mean of the statements' vectors."""

    @classmethod
    def of(cls, questions: NDArray[np.int8], statements: NDArray[np.int8]) -> Self:
        asked, stated = unit(questions.astype(np.float32)), unit(statements.astype(np.float32))
        others = ~np.eye(len(stated), dtype=bool)
        cosines = asked @ stated.T
        unrelated = float(cosines[others].mean())
        margin = float(cosines.diagonal().mean()) - unrelated
        # Without a margin to go by, the range from unrelated to identical is made to match.
        gain = (_RELATED - _UNRELATED) / margin if _MOST_GAIN * margin > _RELATED else 1 / max(1 - unrelated, 1e-3)
        gain = min(max(gain, _LEAST_GAIN), _MOST_GAIN)
        return cls(gain, _UNRELATED_STATEMENTS - gain * float((stated @ stated.T)[others].mean()), stated.mean(axis=0))

    def scale(self, query: NDArray[np.int8]) -> Scale:
        """Returns the scale for a query. Its own cosine with the probes says what unrelated is, in any language."""
        unrelated = float(unit(query.astype(np.float32)) @ self.background)
        return Scale(self.gain, _UNRELATED - self.gain * unrelated, self.passage_shift)
