"""Who speaks in a scope, and what their vectors have in common."""

import numpy as np

from engrain.index.columns import Floats, Ints


class Speakers:
    """Numbers each role and name, and keeps the sum of their passages' unit vectors."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str | None, bytes], int] = {}
        self._named: dict[int, list[int]] = {}
        self._sums: dict[int, Floats] = {}
        self._counts: dict[int, int] = {}
        self.total: Floats = np.zeros(1)
        self.count = 0
        """How many vectors `total` is the sum of."""

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def nbytes(self) -> int:
        return len(self._sums) * self.total.nbytes

    def number(self, role: str | None, name_terms: bytes) -> int:
        number = self._numbers.get((role, name_terms))
        if number is None:
            number = self._numbers[role, name_terms] = len(self._numbers)
            for term in np.frombuffer(name_terms, "<u4").tolist():
                self._named.setdefault(term, []).append(number)
        return number

    @property
    def nameless(self) -> list[int]:
        return [number for (_, name_terms), number in self._numbers.items() if not name_terms]

    def named(self, term: int) -> list[int]:
        """The speakers with that term in their name."""
        return self._named.get(term, [])

    def tally(self, speakers: Ints, units: Floats, sign: int) -> None:
        """Counts the vectors in (1) or out (-1)."""
        for speaker in set(speakers.tolist()):
            own = units[speakers == speaker]
            change = sign * own.sum(axis=0).astype(np.float64)
            self._sums[speaker] = self._sums.get(speaker, 0) + change
            self._counts[speaker] = self._counts.get(speaker, 0) + sign * len(own)
            self.total = self.total + change
        self.count += sign * len(units)

    def mean(self, speaker: int, prior: int) -> Floats:
        """The speaker's mean vector, as if they had `prior` vectors of zeros too: a few say little of it."""
        total = self._sums.get(speaker)
        return np.zeros_like(self.total) if total is None else total / (self._counts[speaker] + prior)
