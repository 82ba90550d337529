"""Finds the phrases that could name what a text is about."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from engrain.text.analysis import term_hash
from engrain.text.english.chatter import ADJECTIVE_ENDINGS, BEFORE_NAMES, BEFORE_NOUNS, BEFORE_OTHERS, CHATTER
from engrain.text.english.vocabulary import JOINERS, STOP_WORDS
from engrain.text.lexicon import look_up
from engrain.text.terms import is_unspaced, terms

_WORD_OR_MARK = re.compile(r"\w+(?:[-'’.]\w+)*[+#]*|[^\w\s]")
_ADDRESS = re.compile(r"\b\w{1,16}://\S+|\[[^\]\n]{0,200}(?:\]|$)|^[^\[\n]{0,200}\]")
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
    tokens = ["", *_WORD_OR_MARK.findall(_ADDRESS.sub(" . ", sentence)), "", ""]
    run: list[_Word] = []
    for place in range(1, len(tokens) - 1):
        word = _telling(tokens[place]) or _within_a_name(*tokens[place - 1 : place + 2], inside=bool(run))
        if word and word.term not in without:
            run.append(word)
        elif run:
            yield from _phrases_of(run, tokens[place - len(run) - 1].casefold().replace("’", "'"), tokens[place])
            run = []


def title(ranked: Mapping[str, Phrase], most: int = 3) -> str:
    """Returns the weightiest phrases that share no word, as a heading."""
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
    """Returns "lava cake" rather than "cake", if that is how the word mostly came."""
    longer = [
        other
        for other in ranked.values()
        if f" {phrase.key} " in f" {other.key} "
        and other.weight >= 0.6 * phrase.weight
        and used.isdisjoint(other.key.split())
    ]
    return max(longer, key=lambda other: (other.key.count(" "), other.weight, other.key))


def _within_a_name(before: str, token: str, after: str, *, inside: bool) -> _Word | None:
    """Returns a word that tells nothing alone, as in "New Zealand" and "Bay of Biscay"."""
    if token in JOINERS:
        belongs = inside and before.istitle() and after.istitle() and _telling(after) is not None
    else:
        capital = token.istitle() and token.casefold() not in STOP_WORDS and "'" not in token and "’" not in token
        belongs = capital and before.isalnum() and after.istitle() and after != "I"
    return _Word(token, token.casefold(), 0) if belongs else None


def _phrases_of(run: list[_Word], before: str, after: str) -> Iterator[Phrase]:
    opens_sentence = not before[:1].isalnum() and before != ","
    opening = _NOUN if before in BEFORE_NOUNS else _OTHER if before in BEFORE_OTHERS else _UNSURE
    named = [word.text[0].isupper() or word.text in JOINERS for word in run]
    if opens_sentence and run[0].text[1:].islower() and named[1:2] != [True]:
        run[0], named[0] = run[0]._replace(text=run[0].text.lower()), False
    for start, end in combinations(range(len(run) + 1), 2):
        words = run[start:end]
        if len(words) > _LONGEST_PHRASE or not words[-1].rarity or words[0].text in JOINERS:
            continue
        if all(named[start:end]):
            beside = [run[at] for at in (start - 1, end) if 0 <= at < len(run) and named[at]]
            # A lone name that nothing leads to, as in "thanks, Marta!", is someone being addressed.
            addressed = len(run) == 1 and before not in BEFORE_NAMES and (not after.isalnum() or opening == _UNSURE)
            weight = _NAME if not beside else _NOUN if all(word.text in JOINERS for word in beside) else _OTHER
            weight = _OTHER if addressed else weight
        elif any(named[start:end]) and not (named[start] and all(word.rarity for word in words)):
            continue
        else:
            weight = max(opening, _UNSURE) if start else opening
            weight *= _ADJECTIVE if words[-1].text.endswith(ADJECTIVE_ENDINGS) else 1
            weight *= 1 if end == len(run) else _UNSURE
        rarity = max(word.rarity for word in words) * (1 + _EACH_FURTHER_WORD * (len(words) > 1))
        yield Phrase(" ".join(word.term for word in words), " ".join(word.text for word in words), weight * rarity)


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
