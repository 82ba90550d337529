"""Turns a sentence into tagged words, joining fixed phrases, names and amounts."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from engrain.claims.extract.cues import Cue
from engrain.claims.extract.labels import marked
from engrain.claims.extract.lexicon import Token, Word, lexicon

_TOKEN = re.compile(
    r"""[A-Za-z]++(?= |$)|"""  # most words, quickly
    r"""(?:[$€£¥+#@~/]|(?<!\S)\.(?=\w))?\w+(?:(?:://|[-.:/@'’+&°])\w+|,\d{3}\b)*[+#%]*"""
    r"""|`[^`]{1,80}`|["“][^"“”]{1,60}["”]|->|[,;:?()—–&→]|(?<=\s)--?(?=\s)"""
)
_SHAPES = re.compile(
    r"""(?P<email>[^@\s]+@[^@\s]+\.\w+)
    |(?P<day>\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}|q[1-4])
    |(?P<time>(?:\d\d?:\d\d(?:[ap]m)?|\d\d?(?:\.\d\d)?[ap]m)(?:-.+)?|\d\d?-\d\d?[ap]m|noon|midday|midnight)
    |(?P<ordinal>\d+)(?:st|nd|rd|th)
    |(?P<phone>\+\d[\d-]*|\d{3,5}(?:-\d{3,6}){1,2})
    |(?P<money>[$€£¥]\d[\d,.]*[km]?)(?:/\w+)?
    |[v#]?(?P<number>\d[\d,.]*)-?(?P<unit>[^\W\d]+|%|°[cf])?(?:/\w+|-old)?""",
    re.VERBOSE,
)
_CODE = re.compile(r"\d|\w[_/.]\w|^[#@~/.]")
_LOST_ITS_E = re.compile(r"(?:[bdgkpt]l|[cuvz]|[^aeiou]at|[^aeiou]ur|[aiou]s|[dr]g)$")
_NOT_ADVERBS = ("family", "italy", "july", "ply", "belly", "jelly", "rally", "fly", "assembly", "lily", "ugly")
_PRONOUNS = frozenset({"it", "they", "the", "wh", "adverb"})


def tokens(text: str, start: int, end: int) -> list[Token]:
    matches = _TOKEN.finditer(text, start, end)
    found = [(word, match.start(), match.end()) for match in matches for word in _words(match[0])]
    labelled = len(found) > 1 and found[1][0].tag == "number" and not found[0][0].form
    if found and found[0][0].proper and not labelled:
        found[0] = (opening_word(found[0][0].text) or found[0][0], *found[0][1:])
    found = marked(_join_phrases(found, text), text)
    if "number" in [token[0].tag for token in found]:
        found = _join_amounts(found, text)
    return found


def words_of(text: str) -> list[Word]:
    """The words one by one, with no phrases joined."""
    return [word for written in _TOKEN.findall(text) for word in _words(written)]


@lru_cache(maxsize=20_000)
def _words(text: str) -> tuple[Word, ...]:
    if text[0] in '`"“':
        name = text[1:-1].strip()
        return (Word(name, name.lower(), name.lower(), name.lower(), proper=True, sorts=frozenset({"code"})),)
    parts = lexicon().spelled(text.lower().replace("’", "'"))
    written = [text[: len(parts[0])] if text.lower().startswith(parts[0]) else parts[0], *parts[1:]]
    words = [_word(spelling, low) for spelling, low in zip(written, parts, strict=True)]
    if parts[-1] == "'s" and words[0].tag in _PRONOUNS and not words[0].cues:
        words[-1] = _word("is", "is")
    elif parts[-1] == "'s" and words[0].cues & {Cue.BRIEF, Cue.FUTURE}:
        return (replace(words[0], cues=frozenset({Cue.TEMPORARY})),)
    return tuple(words)


@lru_cache(maxsize=5_000)
def opening_word(text: str) -> Word | None:
    """A sentence's first word, whose capital may mean nothing."""
    if not text.istitle() or not text.isalpha():
        return None
    word = _words(text)[0]
    plain = _words(text.lower())[0]
    common = ((plain.low,) in lexicon().entries and not word.values) or plain.form == "ing" or plain.tag != "open"
    common = common or (plain.form and plain.low not in lexicon().capitalised) or plain.low == "go"
    return replace(plain, text=text) if common else replace(word, sorts=word.sorts | {"opening"})


def _word(text: str, low: str) -> Word:
    known = lexicon()
    if low == "'s":
        return Word(text, low, low, "", tag="possessive")
    word = known.entries.get((low,)) or _unknown(low)
    if text == low:
        return word
    values = {**word.values, **known.capitalised.get(low, {})}
    if low in known.capitalised and word.tag == "modal":
        return Word(text, low, low, low, values=values)
    if word.tag != "open":
        return word
    unlisted = (low,) not in known.entries and not word.values
    lemma = low if unlisted and not low.endswith(("ing", "ed", "s")) else word.lemma
    return replace(
        word, text=text, lemma=lemma, term=word.term and (lemma if unlisted else word.term), values=values, proper=True
    )


def _unknown(low: str) -> Word:
    """Reads a word that no table lists from its shape and its ending."""
    if (shape := _SHAPES.fullmatch(low)) and (values := _shaped(shape)):
        return Word(low, low, low, "", tag="number" if "number" in values else "value", values=values)
    if _CODE.search(low):
        return Word(low, low, low, low, proper=True, sorts=frozenset({"code"}))
    if low.endswith("ly") and len(low) > 5 and not low.endswith(_NOT_ADVERBS):
        return Word(low, low, low, "", tag="adverb")
    lemma, form = _lemma(low)
    values = {name: low for name, endings in lexicon().suffixes.items() if low.endswith(endings)}
    return Word(low, low, lemma, lemma, form=form, values=values)


def _shaped(shape: re.Match[str]) -> dict[str, str]:
    name = shape.lastgroup or ""
    if name == "time":
        return {"time": _clock(shape[name])}
    if name not in ("number", "unit"):
        return {name: shape[name].lstrip("$€£¥").replace(",", "")}
    number = shape["number"].replace(",", "")
    if name == "number":
        return {"number": number}
    dimension = "age" if shape.group().endswith("-old") else lexicon().units.get(shape["unit"])
    return {dimension: _amount(number, shape["unit"])} if dimension else {}


def _amount(number: str, unit: str) -> str:
    return f"{number}000" if unit in ("k", "grand") and number.isdigit() else number


def _clock(time: str) -> str:
    """One spelling for "15:00", "3pm" and "3"."""
    if not (found := re.match(r"(\d\d?)(?:[:.](\d\d))?", time)):
        return "0:00"
    return f"{int(found[1]) % 12}:{found[2] or '00'}"


def _lemma(low: str) -> tuple[str, str]:
    for ending, form in (("ing", "ing"), ("ed", "past")):
        stem = low.removesuffix(ending)
        if stem != low and len(stem) > 3 and stem[-1] != "e":
            doubled = stem[-1] == stem[-2] and stem[-1] not in "lsf"
            return (stem[:-1] if doubled else stem + "e" if _LOST_ITS_E.search(stem) else stem), form
    if len(low) > 3 and low.endswith("s") and not low.endswith(("ss", "us", "is")):
        if low.endswith("ies") and len(low) > 6:
            return low[:-3] + "y", ""
        return low[: -2 if low.endswith(("ches", "shes", "xes", "sses", "toes")) else -1], ""
    return low, ""


def _join_phrases(found: list[Token], text: str) -> list[Token]:
    """Joins the longest listed phrase at each place."""
    known = lexicon()
    lows = [token[0].low for token in found]
    joined: list[Token] = []
    copied = 0
    for at in [at for at, pair in enumerate(pairwise(lows)) if pair in known.openings]:
        sizes = range(min(known.longest_phrase, len(lows) - at), 1, -1) if at >= copied else ()
        for size in sizes:
            if word := known.entries.get(tuple(lows[at : at + size])):
                last, start, end = found[at + size - 1][0], found[at][1], found[at + size - 1][2]
                word = _as_written(word, text[start:end], last.proper) if word.tag == "open" else word
                joined += [*found[copied:at], (word, start, end)]
                copied = at + size
                break
    return joined + found[copied:] if copied else found


@lru_cache(maxsize=2_000)
def _as_written(phrase: Word, text: str, proper: bool) -> Word:
    return replace(phrase, text=text, proper=proper)


def _join_amounts(found: list[Token], text: str) -> list[Token]:
    """Gives each bare number the class that the words around it show."""
    joined: list[Token] = []
    at = 0
    while at < len(found):
        word, start, end = found[at]
        at += 1
        if word.tag == "number":
            ahead = [token[0] for token in found[at : at + 3]]
            values, taken = _counted(word, joined[-1][0] if joined else None, ahead)
            at += taken
            end = found[at - 1][2]
            word = Word(
                text[start:end],
                word.low,
                word.low,
                "",
                tag="value" if values else "it",
                values=values,
                sorts=word.sorts,
                label=word.label,
            )
        joined.append((word, start, end))
    return joined


def _counted(word: Word, before: Word | None, ahead: list[Word]) -> tuple[dict[str, str], int]:
    """The value of a number, and how many of the words ahead are part of it."""
    number, units = word.values["number"], lexicon().units
    digits = next((at for at, other in enumerate(ahead) if other.tag != "number"), len(ahead))
    phone = number + "".join(other.low for other in ahead[:digits])
    if (len(phone) > 6 and digits) or (len(word.low) > 9 and word.low.isdigit()):
        return {"phone": phone}, digits
    if ahead and units.get(" ".join(other.low for other in ahead[:2])) == "age":
        return {"age": number}, len(ahead[:2])
    if ahead and (unit := units.get(ahead[0].low) or units.get(ahead[0].lemma)):
        return {unit: _clock(number) if unit == "time" else _amount(number, ahead[0].low)}, 1
    if (ahead and "month" in ahead[0].values) or (before and "month" in before.values and len(number) < 3):
        return {"ordinal": number}, 0
    if len(word.low) == 4 and number[:2] in ("19", "20") and not (before and before.term and not before.values):
        return {"year": number}, 0
    if ahead and ahead[0].tag == "open" and ahead[0].term and not (before and before.proper):
        return {f"count:{ahead[0].term}": number}, 0
    if before and before.low == "at" and len(number) < 3:
        return {"time": _clock(number)}, 0
    return ({} if word.low == "one" else {"number": number}), 0
