"""Finds the phrases that could name what a text is about."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from engrain.text.analysis import term_hash
from engrain.text.chatter import ADJECTIVE_ENDINGS, BEFORE_NOUNS, BEFORE_OTHERS, CHATTER
from engrain.text.lexicon import look_up
from engrain.text.terms import is_unspaced, terms

_WORD_OR_MARK = re.compile(r"\w+(?:[-'’.]\w+)*[+#]*|[^\w\s]")
_ADDRESS = re.compile(r"\S+://\S+|\[[^\]\n]*\]")
_LONGEST_PHRASE = 3
_LONGEST_WORD = 24
_LONGEST_UNSPACED = 8
# Words that the lexicon lacks are names as often as they are slips of the hand.
_RAREST = 0.7
# How likely a run of words is to be a noun phrase, by what stands before it.
_NAME, _NOUN, _UNSURE, _OTHER = 1.3, 1.0, 0.45, 0.1
_ADJECTIVE = 0.25
_EACH_FURTHER_WORD = 0.35
_OF_THE_BEST = 0.3


class Phrase(NamedTuple):
    key: str
    """Its terms, joined by spaces."""
    text: str
    weight: float


class _Word(NamedTuple):
    text: str
    term: str
    rarity: float


def phrases(sentence: str, without: Collection[str] = ()) -> Iterator[Phrase]:
    """Runs of telling words. `without` are terms that tell nothing here, such as the speakers' names."""
    run: list[_Word] = []
    before = ""
    for token in [*_WORD_OR_MARK.findall(_ADDRESS.sub(" . ", sentence)), "."]:
        word = _telling(token)
        if word and word.term not in without:
            run.append(word)
            continue
        if run:
            yield from _phrases_of(run, before)
            run = []
        before = token.casefold().replace("’", "'")


def title(ranked: Mapping[str, Phrase], most: int = 3) -> str:
    """The weightiest phrases that share no word, as a heading."""
    chosen: list[Phrase] = []
    used: set[str] = set()
    for phrase in sorted(ranked.values(), key=lambda phrase: (-phrase.weight, phrase.key)):
        if len(chosen) == most or (chosen and phrase.weight < _OF_THE_BEST * chosen[0].weight):
            break
        if used.isdisjoint(phrase.key.split()):
            chosen.append(_in_full(phrase, ranked, used))
            used.update(chosen[-1].key.split())
    heading = ", ".join(phrase.text for phrase in chosen)
    return heading[:1].upper() + heading[1:] if heading[1:2].islower() else heading


def _in_full(phrase: Phrase, ranked: Mapping[str, Phrase], used: set[str]) -> Phrase:
    """ "Lava cake" rather than "cake", if that is how the word mostly came."""
    longer = [
        other
        for other in ranked.values()
        if f" {phrase.key} " in f" {other.key} "
        and other.weight >= 0.6 * phrase.weight
        and used.isdisjoint(other.key.split())
    ]
    return max(longer, key=lambda other: (other.key.count(" "), other.weight, other.key))


def _phrases_of(run: list[_Word], before: str) -> Iterator[Phrase]:
    opening = _NOUN if before in BEFORE_NOUNS else _OTHER if before in BEFORE_OTHERS else _UNSURE
    for start in range(len(run)):
        for end in range(start + 1, min(start + _LONGEST_PHRASE, len(run)) + 1):
            words = run[start:end]
            opens_sentence = not start and not before[:1].isalnum() and before != ","
            if all(word.text[0].isupper() for word in words) and not (opens_sentence and len(words) == 1):
                # Half a name is no name.
                cut = any(run[at].text[0].isupper() for at in (start - 1, end) if 0 <= at < len(run))
                weight = _OTHER if cut else _NAME
            else:
                weight = max(opening, _UNSURE) if start else opening
                weight *= _ADJECTIVE if words[-1].text.endswith(ADJECTIVE_ENDINGS) else 1
                weight *= 1 if end == len(run) else _UNSURE
                if opens_sentence and words[0].text[1:].islower():
                    words[0] = words[0]._replace(text=words[0].text.lower())
            rarity = max(word.rarity for word in words) * (1 + _EACH_FURTHER_WORD * (len(words) > 1))
            yield Phrase(" ".join(w.term for w in words), " ".join(w.text for w in words), weight * rarity)


@lru_cache(maxsize=1 << 15)
def _telling(token: str) -> _Word | None:
    token = token.removesuffix("'s").removesuffix("’s")
    if not token[:1].isalpha() or len(token) > _LONGEST_WORD:
        return None
    if is_unspaced(token):
        return _Word(token, token, _RAREST) if 1 < len(token) <= _LONGEST_UNSPACED else None
    found = terms(token)
    if not found or CHATTER.issuperset(found) or (len(token) < 3 and not token.isupper()) or len(token) < 2:
        return None
    return _Word(
        token, "-".join(found) if "-" in token else found[0], min(look_up(term_hash(found[0])).rarity, _RAREST)
    )
