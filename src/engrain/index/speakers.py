"""Who speaks in a scope."""

import numpy as np


class Speakers:
    """Gives each name a number. Whoever has no name is `NAMELESS`."""

    NAMELESS = 0

    def __init__(self) -> None:
        self._numbers = {b"": self.NAMELESS}
        self._named: dict[int, list[int]] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def nbytes(self) -> int:
        return 300 * len(self._numbers)

    def number(self, name_terms: bytes) -> int:
        number = self._numbers.get(name_terms)
        if number is None:
            number = self._numbers[name_terms] = len(self._numbers)
            for term in np.frombuffer(name_terms, "<u4").tolist():
                self._named.setdefault(term, []).append(number)
        return number

    def named(self, term: int) -> list[int]:
        """The speakers with that term in their name."""
        return self._named.get(term, [])
