"""Gives vectors to records that have none. The text is always committed first, so a failure loses nothing."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import numpy as np

from engrain.core.runtime import Runtime
from engrain.core.scope import Scope
from engrain.errors import EmbedderMismatch, MissingExtra, ModelError, ModelUnavailable, StoreError
from engrain.index.space import Vectoriser
from engrain.inputs import Progress
from engrain.models.service import RateLimited, ServerFault
from engrain.records import Emotion, Level, revised
from engrain.reports import Tended
from engrain.store.protocol import Row
from engrain.text.emotion import estimate_emotion, reads_vectors_of
from engrain.text.passages import passage_at, passages
from engrain.write.ordering import by_time

# Enough for batches of like length to form, and little enough to lose to an interruption.
_BATCH_ROWS = 512
# Of a longer text, about 130 KB, only each end gets vectors. The rest is found by its words.
_MOST_PASSAGES = 256


def fill_vectors(
    scope: Scope,
    seqs: Sequence[int] | None = None,
    *,
    progress: Progress | None = None,
    in_hand: Iterable[Row] = (),
    estimate: bool = True,
    stage: str = "Embedding",
) -> Tended:
    """Embeds those rows, or all that lack vectors. The rows `in_hand` learn the emotion that their vectors show.

    Without `estimate`, rows keep the emotion that they came with.
    """
    vectoriser = scope.vectoriser
    if vectoriser is None:
        return Tended()
    if seqs is None:
        with scope.read() as reader:
            seqs = reader.without_vectors()
    seqs = sorted(set(seqs))
    if len(seqs) > _BATCH_ROWS:
        # What was said lately is asked about most, so it is the first to be found by its meaning.
        seqs = by_time(scope, seqs, newest_first=True)
    attempt = _Attempt(vectoriser)
    embedded = 0
    waiting = set(seqs)
    held = {row.seq: row for row in in_hand}
    for start in range(0, len(seqs), _BATCH_ROWS):
        try:
            batch = [seq for seq in seqs[start : start + _BATCH_ROWS] if seq in waiting]
            with scope.read() as reader:
                rows = reader.rows({*batch, *waiting.intersection(reader.dependents(batch))})
                space_key = reader.version().space
            waiting.difference_update(batch, (row.seq for row in rows))
            if vectors := _vectors_of(rows, attempt):
                emotions = _emotions_of(rows, vectors) if estimate and reads_vectors_of(vectoriser.name) else {}
                embedded += _store(scope, vectoriser, space_key, rows, vectors, emotions)
                for seq in held.keys() & emotions.keys():
                    held[seq].record = revised(held[seq].record, emotion=emotions[seq])
        except (StoreError, EmbedderMismatch) as error:
            # The text is committed, so raising would tell the caller that it was not.
            attempt.error = error
            break
        if progress:
            progress(stage, len(seqs) - len(waiting), len(seqs))
        if attempt.given_up:
            break
    if attempt.error is None:
        return Tended(embedded=embedded)
    vectoriser.warn(problem := f"{attempt.error} The text is stored and found by its words; `tend` adds the vectors.")
    return Tended(embedded=embedded, pending_vectors=len(seqs) - embedded, problems=(problem,))


def reembed(runtime: Runtime, vectoriser: Vectoriser, *, progress: Progress | None = None) -> Tended:
    """Moves every scope to another embedder. Old vectors stop counting at once, and are replaced one by one."""
    runtime.store.set_space(vectoriser.space(vectoriser.dimensions()), replace=True)
    runtime.vectoriser = vectoriser
    reports = [fill_vectors(Scope(runtime, name), progress=progress) for name in runtime.store.scopes()]
    if any(report.embedded for report in reports):
        runtime.store.compact()
    return Tended(
        embedded=sum(report.embedded for report in reports),
        pending_vectors=sum(report.pending_vectors for report in reports),
        problems=tuple(dict.fromkeys(problem for report in reports for problem in report.problems)),
    )


class _Attempt:
    """Halves a batch that fails, so that neither one bad text nor a rate limit costs the others their vectors."""

    def __init__(self, vectoriser: Vectoriser) -> None:
        self._vectoriser = vectoriser
        self._most_texts = vectoriser.batch_texts or _BATCH_ROWS
        self._in_doubt = False
        self.given_up = False
        self.error: Exception | None = None

    def embed(self, rows: Sequence[Row]) -> dict[int, np.ndarray]:
        """Returns a matrix for each row whose passages all succeeded. Passages that are skipped get zeros."""
        spans = {row.seq: passages(row.record.text) for row in rows}
        texts = [row.record.text[slice(*spans[row.seq][n])] for row in rows for n in _embedded(len(spans[row.seq]))]
        vectors = iter(self._each(texts))
        matrices = {}
        for seq, cuts in spans.items():
            numbers = _embedded(len(cuts))
            found = [vector for vector in islice(vectors, len(numbers)) if vector is not None]
            if len(found) == len(numbers):
                matrices[seq] = np.zeros((len(cuts), len(found[0])), np.int8)
                matrices[seq][numbers] = found
        return matrices

    def _each(self, texts: Sequence[str]) -> list[np.ndarray | None]:
        vectors: list[np.ndarray | None] = []
        while len(vectors) < len(texts) and self._is_working():
            vectors += self._batch(texts[len(vectors) : len(vectors) + self._most_texts])
        return vectors + [None] * (len(texts) - len(vectors))

    def _batch(self, texts: Sequence[str]) -> list[np.ndarray | None]:
        """Returns a vector or `None` for each text, or an empty list to have them sent again in smaller batches."""
        try:
            return list(self._vectoriser.passages(texts))
        except (ModelError, MissingExtra) as error:
            failure = error
        half = len(texts) // 2
        if isinstance(failure, RateLimited) and half:
            self._most_texts = half
            return []
        if isinstance(failure, ModelUnavailable | MissingExtra) and not isinstance(failure, ServerFault):
            self.error, self.given_up = failure, True
            return []
        self._in_doubt = True
        if half:
            return self._each(texts[:half]) + self._each(texts[half:])
        self.error = failure
        return [None]

    def _is_working(self) -> bool:
        """Returns whether to go on. After a failure it embeds a harmless text, to see if the model is at fault."""
        if self._in_doubt and not self.given_up:
            self._in_doubt = False
            try:
                self._vectoriser.dimensions()
            except ModelError as error:
                self.error, self.given_up = error, True
        return not self.given_up


def _embedded(count: int) -> list[int]:
    """Returns the numbers of the passages that get vectors."""
    end = _MOST_PASSAGES // 2
    return list(range(count)) if count <= _MOST_PASSAGES else [*range(end), *range(count - end, count)]


def _vectors_of(rows: Sequence[Row], attempt: _Attempt) -> dict[int, np.ndarray]:
    """Returns each row's vectors by seq. A fact quoted from a message among the rows reuses its passage's vector."""
    whole = {row.seq: row for row in rows if row.record.level is Level.MESSAGE and row.whole_text is None}
    quoting = {row.seq: row for row in rows if row.derived and row.supports and row.supports[0].seq in whole}
    quoting = {seq: row for seq, row in quoting.items() if row.record.level is Level.FACT}
    vectors = attempt.embed([row for row in rows if row.seq not in quoting])
    for seq, fact in quoting.items():
        source, _, start, _ = fact.supports[0]
        if source in vectors:
            number = passage_at(whole[source].record.text, start or 0)
            vectors[seq] = vectors[source][[number] * len(passages(fact.record.text))]
    return vectors | attempt.embed([fact for seq, fact in quoting.items() if seq in vectors and not vectors[seq].any()])


def _emotions_of(rows: Sequence[Row], vectors: Mapping[int, np.ndarray]) -> dict[int, Emotion]:
    estimated = (row for row in rows if row.seq in vectors and row.record.emotion.estimated)
    return {row.seq: estimate_emotion(row.record.text, vectors[row.seq]) for row in estimated}


def _store(
    scope: Scope,
    vectoriser: Vectoriser,
    space_key: int,
    rows: Sequence[Row],
    vectors: dict[int, np.ndarray],
    emotions: Mapping[int, Emotion],
) -> int:
    space = vectoriser.confirm(next(iter(vectors.values())).shape[1], space_key)
    embedded = {row.seq: (row.record.id, row.record.text) for row in rows}
    with scope.write() as writer:
        # While the model ran, a row may have been erased, whole or in part.
        unchanged = [row.seq for row in writer.rows(vectors) if (row.record.id, row.record.text) == embedded[row.seq]]
        writer.put_vectors(space, {seq: vectors[seq].tobytes() for seq in unchanged})
        writer.put_emotions({seq: emotions[seq] for seq in unchanged if seq in emotions})
    scope.snapshots.wrote(scope.name, len(unchanged))
    return len(unchanged)
