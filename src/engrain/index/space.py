"""Keeps the embedder in use and the store's vectors in one space."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from engrain.errors import EmbedderMismatch, MissingExtra, ModelError
from engrain.index import calibration
from engrain.index.calibration import Calibration, Scale
from engrain.index.vectors import quantise
from engrain.models.edition import Edition, prefixes_of
from engrain.models.protocols import Embedder
from engrain.store.protocol import Space, Store

logger = logging.getLogger("engrain")

_ENGLISH_ONLY = ("all-MiniLM-", "all-mpnet-", "multi-qa-", "-en-", "/e5-")


class Vectoriser:
    """Embeds passages and queries as int8 vectors, and refuses to mix them with another embedder's."""

    def __init__(self, embedder: Embedder, store: Store) -> None:
        self._embedder = embedder
        self._store = store
        self._space: Space | None = None
        self._last_warning = ""
        self._loading_started = False
        self._family: str | None = getattr(embedder, "family", None)
        self._recorded: Edition | None = None
        self._calibration: Calibration | None = None

    @property
    def name(self) -> str:
        return self._embedder.name

    @property
    def batch_texts(self) -> int | None:
        """How many texts go into one request, if the model is served."""
        return getattr(self._embedder, "batch_texts", None)

    @property
    def multilingual(self) -> bool:
        """Whether the embedder reads more than English. It is trusted to, unless it is known not to."""
        return not any(family in self.name for family in _ENGLISH_ONLY)

    def start_loading(self) -> bool:
        """Starts loading the model in the background, and returns whether this call began that."""
        start = None if self._loading_started else getattr(self._embedder, "start_loading", None)
        self._loading_started = True
        if start:
            start()
        return start is not None

    def check(self) -> None:
        """Takes on the store's edition of the embedder, or refuses a store of another embedder.

        The model is loaded only to describe a mismatch.
        """
        recorded = self._store.space()
        if recorded is None:
            return
        if (edition := Edition.parse(recorded.name)).name == self.name:
            self._recorded, self._family = edition, edition.family
            if edition.revision and hasattr(self._embedder, "at_revision"):
                self._embedder = self._embedder.at_revision(edition.revision)
        else:
            try:
                dimensions = self.dimensions()
            except (ModelError, MissingExtra):
                dimensions = None
            raise self._mismatch(recorded, dimensions)

    def dimensions(self) -> int:
        return int(self.passages(["Any text will do."]).shape[1])

    def passages(self, texts: Sequence[str]) -> NDArray[np.int8]:
        prefix = prefixes_of(self._family).passage
        return quantise(np.asarray(self._embedder.embed([prefix + text for text in texts]), np.float32))

    def query(self, text: str) -> NDArray[np.int8] | None:
        """Returns the query's vector. If the model fails, warns and returns `None`, so the search goes on by words."""
        embed_query = getattr(self._embedder, "embed_query", None)
        text = prefixes_of(self._family).query + text
        try:
            vectors = [embed_query(text)] if embed_query else self._embedder.embed([text])
        except (ModelError, MissingExtra) as error:
            self.warn(f"{error} Searching by words alone.")
            return None
        vector: NDArray[np.int8] = quantise(np.asarray(vectors, np.float32))[0]
        return vector

    def scale(self, query: NDArray[np.int8] | None) -> Scale:
        """Returns how to read the cosines of a query's vector. The first call embeds the probes, in one batch."""
        if query is None or calibration.REFERENCE in self.name:
            return Scale()
        if self._calibration is None:
            prefixes = prefixes_of(self._family)
            probes = [prefixes.query + text for text in calibration.QUESTIONS]
            probes += [prefixes.passage + text for text in calibration.STATEMENTS]
            try:
                self._calibration = Calibration.of(*np.split(quantise(self._embedder.embed(probes)), 2))
            except (ModelError, MissingExtra) as error:
                self.warn(f"{error} This search cannot be calibrated, so its scores may be too high.")
                return Scale()
        return self._calibration.scale(query)

    def space(self, dimensions: int) -> Space:
        name = str(self._recorded or Edition(self.name, getattr(self._embedder, "revision", None), self._family))
        return Space(name, dimensions, self._store.key("space", name, str(dimensions)))

    def confirm(self, dimensions: int, stored_key: int) -> Space:
        """Returns our space, or raises `EmbedderMismatch` if another process has moved the store to another."""
        if self._space is None or (self._space.dimensions, self._space.key) != (dimensions, stored_key):
            ours = self.space(dimensions)
            recorded = self._store.space() or self._store.set_space(ours, replace=False)
            if recorded != ours:
                raise self._mismatch(recorded, dimensions)
            self._space = ours
        return self._space

    def confirm_reading(self, dimensions: int, stored_key: int) -> None:
        """Like `confirm`, but a store that has no vectors yet is left undecided."""
        if stored_key:
            self.confirm(dimensions, stored_key)

    def warn(self, message: str) -> None:
        """Logs the warning, unless it is the same as the last."""
        if message != self._last_warning:
            self._last_warning = message
            logger.warning("%s", message)

    def _mismatch(self, recorded: Space, dimensions: int | None) -> EmbedderMismatch:
        ours = f"{self.name} ({dimensions} dimensions)" if dimensions else self.name
        return EmbedderMismatch(
            f"The vectors in {self._store.location} were made by {recorded.name} ({recorded.dimensions} dimensions), "
            f"but this embedder is {ours}. Open it with the first, or move it to the second with `engrain reembed` "
            '(in Python: open with embedder="none" and call reembed). Nothing was lost.'
        )
