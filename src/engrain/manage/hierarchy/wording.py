"""Extractive summaries: a name from the members' own phrases, and a summary from their own sentences."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engrain.core.keys import Rank, rank_of
from engrain.index.columns import Floats
from engrain.records import Record
from engrain.store.protocol import Row
from engrain.text import block
from engrain.text.english import vocabulary
from engrain.text.english.chatter import LEANING_OPENERS
from engrain.text.passages import sentences
from engrain.text.phrases import Phrase, phrases, title
from engrain.text.terms import terms, words

_READ_CHARACTERS = 1500
_QUOTE_CHARACTERS = 200
_SUMMARY_CHARACTERS = 330
_QUOTES = 3
_PHRASES_KEPT = 12
_SPEAKER_CHARACTERS = 40
_PARTS_NAMED = 12
_VOICES = {"assistant": 0.3, "tool": 0.05}
_CLAUSE, _WITH_EDGE = 0.4, 1.5
_OF_THE_BEST = 0.3
_GAP = "[…]"


class Quote(NamedTuple):
    speaker: str
    text: str
    worth: float


class Wording(NamedTuple):
    name: str
    summary: str
    phrases: list[Phrase]
    quotes: list[Quote]
    """The level above is worded from `phrases` and `quotes`."""


def summarise(rank: Rank, members: Sequence[Row], centrality: Floats) -> Wording:
    """Returns the name and summary of the members. `centrality` says how near each is to the middle of them all."""
    speakers = {term for member in members for term in terms(member.record.name or "")}
    lists_parts = all(rank_of(member) in (Rank.THEME, Rank.DOMAIN) for member in members)
    offers = [_candidates(member, speakers, quoting=not lists_parts) for member in members]
    ranked = _pooled([[phrase for _, found in offer for phrase in found] for offer in offers])
    rated = [
        (quote._replace(worth=quote.worth * max(float(near), 0.05)), {phrase.key for phrase in found})
        for offer, near in zip(offers, centrality, strict=True)
        for quote, found in offer
        if quote.text
    ]
    quotes = _best(rated, ranked)
    if lists_parts:
        summary = "; ".join(dict.fromkeys(filter(None, (member.record.topic for member in members[:_PARTS_NAMED]))))
    else:
        summary = _spoken(quotes)
    kept = sorted(ranked.values(), key=lambda phrase: (-phrase.weight, phrase.key))[:_PHRASES_KEPT]
    top = kept[0].weight if kept else 1
    size = math.sqrt(len(members)) if rank is not Rank.EPISODE else 1
    kept = [phrase._replace(weight=round(size * phrase.weight / max(top, 1), 2)) for phrase in kept]
    return Wording(title(ranked), summary, kept, quotes)


def _candidates(member: Row, speakers: set[str], *, quoting: bool) -> list[tuple[Quote, list[Phrase]]]:
    """Returns each sentence of the member that might be quoted, with its phrases."""
    if rank_of(member):
        quotes = [Quote(*quote) for quote in member.detail["quotes"] if quoting]
        own = [Phrase(*phrase) for phrase in member.detail["phrases"]]
        keys = [(quote, [phrase._replace(weight=0) for phrase in phrases(quote.text)]) for quote in quotes]
        return [(Quote("", "", 0), own), *keys]
    record = member.record
    text = record.text[:_READ_CHARACTERS]
    voice = _VOICES.get(record.role or "", 1.0)
    understood = _WITH_EDGE if member.detail.get("claim", {}).get("edges") else 1
    offer = []
    for start, end in sentences(text):
        sentence = text[start:end]
        found = [phrase._replace(weight=phrase.weight * voice) for phrase in phrases(sentence, speakers)]
        # A fact may be a clause of a sentence that its episode can quote whole.
        clause = member.derived and not (sentence[0].isupper() and sentence[-1] in ".!")
        worth = 0.0 if member.outdated_at else voice * _quotability(sentence) * (_CLAUSE if clause else 1) * understood
        offer.append((Quote(_speaker(record), _shortened(sentence), worth), found))
    return offer


def _quotability(sentence: str) -> float:
    """Returns a factor around 1 that favours a sentence which stands alone and is about its speaker."""
    said = words(sentence)
    if not said:
        return 0.0
    roots = {word.partition("'")[0] for word in said}
    factors = (
        (not roots.isdisjoint(vocabulary.FIRST_PERSON), 2.0),
        (not roots.isdisjoint(vocabulary.SECOND_PERSON), 0.5),
        (not roots.isdisjoint(vocabulary.TIMES) or not roots.isdisjoint(vocabulary.PAST), 1.25),
        (said[0] in LEANING_OPENERS, 0.6),
        ("?" in sentence[-3:], 0.35),
        (len(said) < 5, 0.6),
        (len(sentence) > _QUOTE_CHARACTERS, 0.6),
        (_GAP in sentence, 0.1),
        (sentence.count("[") != sentence.count("]"), 0.2),
    )
    return math.prod(factor for holds, factor in factors if holds)


def _pooled(members: Iterable[list[Phrase]]) -> dict[str, Phrase]:
    """Sums the members' phrases. A phrase counts once for each member, and keeps the spelling of its best use."""
    totals, counts = dict[str, float](), Counter[str]()
    best: dict[str, Phrase] = {}
    for found in members:
        for phrase in {phrase.key: phrase for phrase in sorted(found, key=lambda phrase: phrase.weight)}.values():
            totals[phrase.key] = totals.get(phrase.key, 0) + phrase.weight
            counts[phrase.key] += 1
            if phrase.key not in best or phrase.weight > best[phrase.key].weight:
                best[phrase.key] = phrase
    return {
        key: phrase._replace(weight=totals[key] * (0.6 if counts[key] == 1 else 1))
        for key, phrase in best.items()
        if totals[key]
    }


def _best(rated: Sequence[tuple[Quote, set[str]]], ranked: dict[str, Phrase]) -> list[Quote]:
    """Returns the sentences that cover the weightiest phrases, in the order they were said."""
    weights = {key: math.sqrt(phrase.weight) for key, phrase in ranked.items()}
    chosen: dict[int, float] = {}
    room = _SUMMARY_CHARACTERS

    def gain(place: int) -> float:
        quote, keys = rated[place]
        covered = sum(sorted((weights.get(key, 0) for key in keys), reverse=True)[:4])
        heard = any(rated[other][0].speaker == quote.speaker for other in chosen)
        return float(quote.worth * (covered + 0.01) / (60 + len(quote.text)) ** 0.3 * (0.7 if heard else 1))

    left = sorted(range(len(rated)), key=gain, reverse=True)[: 8 * _QUOTES]
    while left and len(chosen) < _QUOTES:
        place = max(left, key=gain)
        if chosen and gain(place) <= _OF_THE_BEST * max(chosen.values()):
            break
        chosen[place] = gain(place)
        quote, keys = rated[place]
        room -= len(quote.text)
        weights |= {key: weights[key] * 0.3 for key in keys if key in weights}
        left = [other for other in left if len(rated[other][0].text) <= room and not _repeats(rated[other][0], quote)]
    return [rated[place][0]._replace(worth=round(rated[place][0].worth, 2)) for place in sorted(chosen)]


def _repeats(quote: Quote, other: Quote) -> bool:
    return quote.text in other.text or other.text in quote.text


def _spoken(quotes: Sequence[Quote]) -> str:
    """Returns the quotes as one text, with each speaker's name before their own."""
    parts = []
    for before, quote in zip([None, *quotes], quotes, strict=False):
        opening = "" if before and before.speaker == quote.speaker else f"{quote.speaker}: "
        parts.append(f"{opening}“{quote.text}”")
    return " ".join(parts)


def _speaker(record: Record) -> str:
    name = block.inert((record.name or "")[:_SPEAKER_CHARACTERS].replace(":", " "))
    role = record.role or "user"
    return (name or role) if role == "user" else f"{role} {name}".strip()


def _shortened(sentence: str) -> str:
    """Returns the sentence on one line, cut to length, and unable to end its own quotation."""
    text = block.inert(sentence[: 2 * _QUOTE_CHARACTERS]).replace("“", '"').replace("”", '"')
    if len(text) <= _QUOTE_CHARACTERS:
        return text
    head = text[:_QUOTE_CHARACTERS]
    return f"{head.rpartition(' ')[0] or head} …"
