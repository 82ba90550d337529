"""Cuts a message of a coding session down to the sentences that tell most."""

from collections.abc import Iterator, Mapping

from engrain.read.work.lines import opening
from engrain.store.protocol import Row
from engrain.text.analysis import term_hash
from engrain.text.english.coding import ANNOUNCES, CORRECTS, EXPLAINS, PLEASANTRY
from engrain.text.english.cues import SMALL_TALK
from engrain.text.passages import Span, passages, sentences
from engrain.text.terms import terms

_LONGEST = 20_000
_SENTENCE = 300
_SHORTEST = 100
# What each adds to a sentence's worth, beside the share of the query that it holds.
_CUE, _CODE, _PASSAGE, _EARLY, _AFTER_A_MATCH = 0.2, 0.1, 0.2, 0.25, 0.5
_ANNOUNCES_THE_MATTER = 0.5


class Excerpt:
    """A message's sentences, without those that only announce or applaud."""

    def __init__(self, row: Row, weights: Mapping[int, float], matches: Mapping[int, float]) -> None:
        """`weights` are those of the query's terms, and `matches` tells how well each passage matched."""
        text, is_request = row.record.text, row.record.role == "user"
        cuts, best = passages(text), max(matches.values(), default=0.0) or 1.0
        near = [(cuts[number], share / best) for number, share in matches.items() if number < len(cuts)]
        spans = _pieces(text[:_LONGEST])
        spans += [(a + c, a + d) for (a, b), _ in near if a >= _LONGEST for c, d in sentences(text[a:b])]
        self._texts: list[str] = []
        self._worth: dict[int, float] = {}
        self.has_cue = False
        """Whether it explains a cause, or for a person's message, lays down a rule."""
        before = 0.0
        for start, end in sorted(spans):
            sentence = opening(text[start:end], _SENTENCE)
            said = terms(sentence)
            found = {term_hash(term) for term in said}
            if not found or PLEASANTRY.match(sentence):
                continue
            share = sum(weights.get(term, 0.0) for term in found)
            cue = bool((CORRECTS if is_request else EXPLAINS).search(sentence))
            announces = ANNOUNCES.match(sentence) and not cue and share < _ANNOUNCES_THE_MATTER
            idle = not is_request and (announces or (not share and SMALL_TALK.issuperset(said)))
            if idle or (len(found) == 1 and not share and len(spans) > 1):
                continue
            self.has_cue |= cue
            passage = max((share for (first, last), share in near if first <= start < last), default=0.0)
            # A heading or a sentence that ends in a colon is there for what follows it.
            worth = share + _AFTER_A_MATCH * before + _CUE * cue + _PASSAGE * passage + _EARLY / (1 + len(self._texts))
            worth += _CODE * ("`" in text[start:end])
            before = max(share, before * _AFTER_A_MATCH)
            self._worth[len(self._texts)] = worth
            self._texts.append(sentence)

    def __bool__(self) -> bool:
        return bool(self._texts)

    def wordings(self, limit: int) -> Iterator[str]:
        """Yields the best sentences within so many characters, in their order, and then ever fewer."""
        ranked = sorted(self._worth, key=self._worth.__getitem__, reverse=True)
        while ranked:
            kept, room = ranked[:1], limit - len(self._texts[ranked[0]])
            for place in ranked[1:]:
                if len(self._texts[place]) < room:
                    kept.append(place)
                    room -= len(self._texts[place]) + 1
            yield self._joined(set(kept))
            if (limit := limit // 2) < _SHORTEST:
                return

    def _joined(self, kept: set[int]) -> str:
        parts = [text if place in kept else "…" for place, text in enumerate(self._texts)]
        return " ".join(part for place, part in enumerate(parts) if place in kept or place - 1 in kept or not place)


def _pieces(text: str) -> list[Span]:
    """Returns the spans of the sentences. A fenced block of code is one, since a line of it says little alone."""
    spans, start = [], 0
    for number, part in enumerate(text.split("```")):
        fenced = [(start - 3, start + len(part))] if number % 2 else []
        spans += fenced or [(start + first, start + last) for first, last in sentences(part)]
        start += len(part) + 3
    return spans
