"""Decodes the model's logits for one window into marked spans of text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from engrain.claims.network import Logits, sigmoid, softmax
from engrain.claims.tokens import Range
from engrain.claims.windows import Window
from engrain.text.passages import sentences
from engrain.text.secrets import marker_around

FAINTEST = 0.05
"""The least score of a span that is decoded at all."""

_OUTSIDE, _BEGIN, _INSIDE, _QUOTED = range(4)
_SPAN_EDGE = 0.3
_LEAST_ROLE, _LEAST_VALUE = 0.25, 0.1
_LEAST_RELATION = 0.5
_LEAST_BEARING, _MOST_BEARINGS = 0.01, 4
_EDGE_MARKS = " \t\r\n,;:.!?…–—"
_FULL_STOP = re.compile(r"[.!]{1,3}(?!\S)")
# The model often stops a few words short of the end of a clause.
_TAIL = re.compile(r"(?: [\w'’-]{1,24}){1,4}(?=[.!,;\n]|$)")
_LOOSE_END = re.compile(r",? (?:and|but|or|so|as|since|because|cause|cuz|the|my)$")
_JOINING = "_-'’"


@dataclass(frozen=True, slots=True, kw_only=True)
class Span:
    """Words that may be worth keeping, and what the model saw in them."""

    start: int
    end: int
    score: float
    wholeness: float
    """The chance that it begins and ends where a span does, and so is no fragment."""
    relation: str
    clarity: float
    """The chance of the likeliest relation. A passing remark fits none well."""
    bears_on: dict[str, float]
    """The relations of the earlier facts that it may change, each with its chance."""
    flags: frozenset[str]
    value: Range | None
    value_score: float
    """The chance that the value is one. Where the model sees none, its best guess is marked."""
    subject: Range | None
    ties: tuple[Range, ...]
    entities: tuple[tuple[Range, str], ...]
    referent: Range | None
    referent_is_before: bool
    """Whether the referent's range is of the turn before."""


class Decoder:
    """Reads one window's logits."""

    def __init__(
        self, window: Window, logits: Logits, labels: Mapping[str, Sequence[str]], text: str, before: str
    ) -> None:
        self._window, self._logits, self._labels = window, logits, labels
        self._text, self._before = text, before
        self._tags = softmax(logits["tag"])
        self._kept = self._tags[:, _BEGIN] + self._tags[:, _INSIDE]

    def spans(self) -> Iterator[Span]:
        """Yields the window's spans in order. They do not overlap."""
        if self._kept[self._window.own].max() < FAINTEST:
            return
        reached = 0
        for clause in self._clauses():
            tokens = _strongest_run(self._kept, clause, FAINTEST, _SPAN_EDGE)
            if not tokens or self._tags[tokens, _QUOTED].mean() > self._kept[tokens].mean():
                continue
            start, end = self._words(tokens, self._text)
            if tail := _TAIL.match(self._text, end, self._window.ranges[clause.stop - 1][1]):
                end = tail.end()
            if loose := _LOOSE_END.search(self._text, max(start, end - 20), end):
                end = loose.start()
            end = stop.end() if (stop := _FULL_STOP.match(self._text, end)) else end
            if start >= reached and any(map(str.isalnum, self._text[start:end])):
                yield self._span(tokens, start, end)
                reached = end

    def quoted(self) -> list[Range]:
        """Returns the ranges of text that the speaker pasted or drafted."""
        return [self._words(run, self._text) for run in _runs(self._tags[:, _QUOTED] > 0.5, self._window.own)]

    def _clauses(self) -> Iterator[range]:
        """Yields runs of tokens that can hold one span each: sentences, cut where another span begins."""
        own, ranges = self._window.own, self._window.ranges
        first, last = self._window.reads
        sentence_starts = {first + start for start, _ in sentences(self._text[first:last])}
        cuts = [own.start]
        for at in own[1:]:
            start = ranges[at][0]
            if start == ranges[at - 1][0] or marker_around(self._text, start):
                continue
            begins = self._tags[at, _BEGIN] > max(self._tags[at, _INSIDE], FAINTEST) and start > ranges[at - 1][1]
            # Two tokens in a row may both look like the beginning of one span.
            just_begun = at - cuts[-1] < 3 and self._tags[cuts[-1], _BEGIN] > self._tags[at, _BEGIN] / 2
            if start in sentence_starts or (begins and not just_begun):
                cuts.append(at)
        return (range(start, end) for start, end in pairwise([*cuts, own.stop]))

    def _span(self, tokens: range, start: int, end: int) -> Span:
        relations = self._labels["relation"]
        chances = softmax(self._logits["relation"][tokens].mean(0))
        bearing = softmax(self._logits["bears_on"][tokens].mean(0))
        likeliest = [at for at in np.argsort(-bearing)[:_MOST_BEARINGS] if bearing[at] >= _LEAST_BEARING]
        flags = zip(self._labels["flag"], self._logits["flag"][tokens].mean(0), strict=True)
        referent = _strongest_run(self._role("r"), range(self._window.context.stop + 1, tokens.start), _LEAST_ROLE)
        in_turn_before = None if referent else _strongest_run(self._role("r"), self._window.context, _LEAST_ROLE)
        ties = [self._words(run, self._text) for run in _runs(self._role("tie") > 0.5, tokens)]
        return Span(
            start=start,
            end=end,
            score=float(self._kept[tokens].mean()),
            wholeness=self._wholeness(tokens),
            relation=next(
                (relations[int(c.argmax())] for c in (chances, bearing) if c.max() >= _LEAST_RELATION), "other"
            ),
            clarity=float(chances.max()),
            bears_on={relations[at]: round(float(bearing[at]), 2) for at in likeliest},
            flags=frozenset(flag for flag, logit in flags if logit > 0),
            value=self._marked("v", tokens, _LEAST_VALUE),
            value_score=float(self._role("v")[tokens].max()),
            subject=self._marked("s", tokens, _LEAST_ROLE),
            ties=tuple(
                where for where in ties if self._text[where[0] : where[0] + 2].isalpha() and where[1] > where[0] + 1
            ),
            entities=tuple(dict(self._entities(tokens)).items()),
            referent=self._referent(referent, in_turn_before),
            referent_is_before=bool(in_turn_before),
        )

    def _wholeness(self, tokens: range) -> float:
        begins = self._tags[tokens.start, _BEGIN] / self._kept[tokens.start]
        goes_on = self._tags[tokens.stop, _INSIDE] if tokens.stop < self._window.own.stop else 0
        return float(begins * max(0, 1 - goes_on / self._kept[tokens].mean()))

    def _referent(self, in_message: range | None, in_turn_before: range | None) -> Range | None:
        if in_message:
            return self._words(in_message, self._text)
        return self._words(in_turn_before, self._before) if in_turn_before else None

    def _entities(self, tokens: range) -> Iterator[tuple[Range, str]]:
        chances = softmax(self._logits["entity"])
        for run in _runs(chances[:, 0] < 0.5, tokens):
            start, end = self._words(run, self._text)
            if self._text[start:end].endswith(("'s", "’s")) and self._window.ranges[run.stop - 1][1] < end:
                end -= 2
            if any(map(str.isalpha, self._text[start:end])) and not marker_around(self._text, end - 1):
                yield (start, end), self._labels["entity"][1 + int(chances[run, 1:].mean(0).argmax())]

    def _role(self, name: str) -> NDArray[np.float32]:
        return sigmoid(self._logits["role"][:, self._labels["role"].index(name)])

    def _marked(self, role: str, tokens: range, least: float) -> Range | None:
        run = _strongest_run(self._role(role), tokens, least)
        return self._words(run, self._text) if run else None

    def _words(self, tokens: range, text: str) -> Range:
        """Returns the range of the tokens, widened to whole words and markers, without the punctuation around it."""
        start, end = self._window.ranges[tokens.start][0], self._window.ranges[tokens.stop - 1][1]
        while start < end and text[start] in _EDGE_MARKS and not (text[start] == "." and _in_word(text, start + 1)):
            start += 1
        while start < end and text[end - 1] in _EDGE_MARKS:
            end -= 1
        while start < end and _in_word(text, start) and _in_word(text, start - 1):
            start -= 1
        while start < end and _in_word(text, end - 1) and _in_word(text, end):
            end += 1
        return (marker_around(text, start) or (start, end))[0], (marker_around(text, end) or (start, end))[1]


def _in_word(text: str, at: int) -> bool:
    if not 0 <= at < len(text):
        return False
    joins = text[at] in _JOINING and text[at - 1 : at].isalnum() and text[at + 1 : at + 2].isalnum()
    return text[at].isalnum() or joins


def _runs(chosen: NDArray[np.bool_], tokens: range) -> Iterator[range]:
    for is_chosen, group in groupby(tokens, chosen.__getitem__):
        if is_chosen:
            run = list(group)
            yield range(run[0], run[-1] + 1)


def _strongest_run(chances: NDArray[np.float32], tokens: range, least: float, share: float = 0.5) -> range | None:
    """Returns the run that most exceeds a share of the peak, so that a dip inside it does not split it."""
    peak = float(chances[tokens].max()) if tokens else 0.0
    if peak < least:
        return None
    best, best_sum, start, running = tokens, 0.0, tokens.start, 0.0
    for at in tokens:
        if running <= 0:
            start, running = at, 0.0
        running += float(chances[at]) - peak * share
        if running > best_sum:
            best, best_sum = range(start, at + 1), running
    return best
