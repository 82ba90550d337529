"""Numbers and letters that tell one thing from its fellows: "Gate 14", "plan B", "user_7"."""

import re
from collections.abc import Iterable
from dataclasses import replace

from engrain.claims.extract.lexicon import Label, Token, Word, lexicon

_MAY_HOLD = re.compile(r"\d| [A-HJ-Z]\b| I(?: is| has|:|\.?$)")
_DIGITS = re.compile(r"\d+")
_BEFORE_A_NOUN = frozenset({"the", "a", "my", "their", "possessive", "preposition", "be", "have", "stop", "value"})


def marked(found: list[Token], text: str) -> list[Token]:
    """The tokens, with each label joined to its noun."""
    if not found or not _MAY_HOLD.search(text, found[0][1], found[-1][2]):
        return found
    tokens = list(found)
    for at, (word, start, end) in enumerate(found):
        if noun := _labelled_noun(found, at, text):
            mark = text[start:end].lstrip("#").lower()
            number = {"number": mark} if mark[0].isdigit() else {"letter": mark}
            word = Word(text[start:end], mark, mark, "", tag="value", values=number, label=(noun, mark))
        elif "code" in word.sorts and _DIGITS.search(word.low):
            word = replace(word, label=(_DIGITS.sub("", word.low), word.low))
        elif word.tag == "number" and _stands_apart(found, at):
            word = replace(word, label=("", word.low))
        tokens[at] = (word, start, end)
    return tokens


def labels_in(words: Iterable[Word]) -> tuple[Label, ...]:
    return tuple(dict.fromkeys(word.label for word in words if word.label))


def _labelled_noun(found: list[Token], at: int, text: str) -> str:
    word, start, end = found[at]
    written = text[start:end]
    ahead = found[at + 1][0] if at + 1 < len(found) else None
    if not at or not (_is_serial(word, written, ahead) or _is_letter(written, ahead)):
        return ""
    noun = found[at - 1][0]
    if noun.tag != "open" or noun.values.keys() & {"month", "weekday"} or noun.form in ("past", "predicate"):
        return ""
    if any(lexicon().relations[name].type == "tool" for name in noun.values if name in lexicon().relations):
        # A version.
        return ""
    return noun.lemma if not noun.form or _is_used_as_noun(found, at - 1) else ""


def _is_serial(word: Word, written: str, ahead: Word | None) -> bool:
    if word.tag != "number" or word.low == "one":
        return word.tag == "open" and written[0].isdigit() and "code" in word.sorts
    return ahead is None or not (ahead.tag == "number" or ahead.unit or "month" in ahead.values)


def _is_letter(written: str, ahead: Word | None) -> bool:
    if written == "I":
        return ahead is None or ahead.low in ("is", "has", ":")
    return len(written) == 1 and written.isupper()


def _is_used_as_noun(found: list[Token], at: int) -> bool:
    """ "Test 4 passed" and "in test 4", but not "I test 4 builds"."""
    word = found[at][0]
    if word.form != "base":
        return not at and word.form == "ing"
    return not at or found[at - 1][0].tag in _BEFORE_A_NOUN | {"open", "number"}


def _stands_apart(found: list[Token], at: int) -> bool:
    """ "(4)", "4: ...", "#4"."""
    before = found[at - 1][0].tag if at else "stop"
    after = found[at + 1][0].tag if at + 1 < len(found) else "stop"
    return found[at][0].low.startswith("#") or (before == "stop" and after in ("stop", "self", "my", "the"))
