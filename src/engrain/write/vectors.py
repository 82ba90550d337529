"""Gives vectors to records that have none. The text is always committed first, so a failure loses nothing."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from engrain.core.runtime import Runtime
from engrain.core.scope import Scope
from engrain.errors import EmbedderMismatch, MissingExtra, ModelError, ModelUnavailable, StoreError
from engrain.index.space import Vectoriser
from engrain.records import Emotion, Level, revised
from engrain.reports import Progress, Tended
from engrain.store.protocol import Row
from engrain.text.emotion import estimate_emotion, reads_vectors_of
from engrain.text.passages import passage_at, passages

# Enough for batches of like length to form, and little enough to lose to an interruption.
_BATCH_ROWS = 512
# After this many texts fail one by one, with none succeeding, the model is taken to be down.
_FAILURES_IN_A_ROW = 8


def fill_vectors(
    scope: Scope,
    seqs: Sequence[int] | None = None,
    *,
    progress: Progress | None = None,
    in_hand: Iterable[Row] = (),
    estimate: bool = True,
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
            progress("Embedding", len(seqs) - len(waiting), len(seqs))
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
    """Halves a batch that fails, so that one bad text costs no other its vector."""

    def __init__(self, vectoriser: Vectoriser) -> None:
        self._vectoriser = vectoriser
        self._failures = 0
        self.error: Exception | None = None

    @property
    def given_up(self) -> bool:
        return self._failures >= _FAILURES_IN_A_ROW

    def embed(self, rows: Sequence[Row]) -> dict[int, np.ndarray]:
        if not rows or self.given_up:
            return {}
        texts = [[row.record.text[start:end] for start, end in passages(row.record.text)] for row in rows]
        try:
            vectors = self._vectoriser.passages([text for pieces in texts for text in pieces])
        except (ModelUnavailable, MissingExtra) as error:
            self.error, self._failures = error, _FAILURES_IN_A_ROW
            return {}
        except ModelError as error:
            if len(rows) > 1:
                return self.embed(rows[: len(rows) // 2]) | self.embed(rows[len(rows) // 2 :])
            self.error = error
            self._failures += 1
            return {}
        self._failures = 0
        ends = np.cumsum([len(pieces) for pieces in texts]).tolist()
        return {row.seq: vectors[end - len(pieces) : end] for row, pieces, end in zip(rows, texts, ends, strict=True)}


def _vectors_of(rows: Sequence[Row], attempt: _Attempt) -> dict[int, np.ndarray]:
    """A fact quoted from a message that is at hand takes the vector of its passage, and costs no inference."""
    whole = {row.seq: row for row in rows if row.record.level is Level.MESSAGE and row.whole_text is None}
    quoting = {row.seq: row for row in rows if row.derived and row.supports and row.supports[0].seq in whole}
    quoting = {seq: row for seq, row in quoting.items() if row.record.level is Level.FACT}
    vectors = attempt.embed([row for row in rows if row.seq not in quoting])
    for seq, fact in quoting.items():
        source, _, start, _ = fact.supports[0]
        if source in vectors:
            number = passage_at(whole[source].record.text, start or 0)
            vectors[seq] = vectors[source][[number] * len(passages(fact.record.text))]
    return vectors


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
    return len(unchanged)
