"""Tells short texts that say nothing: empty claims of success, stacked speculation and placeholders."""

import re
from collections.abc import Sequence
from functools import cache

from engrain.text.english import junk as table

SUCCESS = "empty claim of success"
SPECULATION = "stacked speculation"
PLACEHOLDER = "placeholder"

# A longer text has room for substance beside any of these.
_LONGEST = 500
_WORD = re.compile(r"[^\W_]+")
_SPACED = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256))
_CHEER = "[!✅✔✓🎉🚀💯🔥✨👍💪😎🥳🙌🏆🎊🎯👌]"
_IN_A_SLOT = (*"{[<%_", "undefined", "null", "NaN", "TBD", "XXX")
_IN_A_STAND_IN = (" doe", "example.", "555-01", "anytown", "anycity", "123 main")
_compiled = cache(re.compile)


def signs(text: str) -> dict[str, float]:
    if len(text) > _LONGEST:
        return {PLACEHOLDER: 0.9} if text[:11].lower() == "lorem ipsum" else {}
    lowered = text.lower()
    words = lowered.encode().translate(_SPACED).decode().split() if text.isascii() else _WORD.findall(lowered)
    scores = {}
    if not table.CLAIMS.isdisjoint(words):
        scores[SUCCESS] = _empty_success(text, lowered)
    if not table.HEDGES.isdisjoint(words):
        scores[SPECULATION] = _speculation(lowered, words)
    if score := _filler(lowered, words) or _unfilled(text, words):
        scores[PLACEHOLDER] = score
    return {reason: score for reason, score in scores.items() if score} if scores else scores


def _empty_success(text: str, lowered: str) -> float:
    """Scores an empty claim of success: one whose loud words outweigh those that say what was done."""
    # A figure, a name or an identifier is substance.
    if "?" in text or _compiled(r"\b(?!100 ?%|0 )\d|[a-z] [A-Z][a-z]+(?! [A-Z])|[a-z][._/]\w|`").search(text):
        return 0.0
    words = _WORD.findall(_compiled(table.FLOURISH).sub("fine", _compiled(table.SIGNING_OFF).sub("", lowered)))
    loud = [word for word in words if word in table.CLAIMS or word in table.EMPHASIS]
    specific = len(words) - len(loud) - sum(map(table.VAGUE.__contains__, words))
    if specific > 3 or not table.PERSONAL.isdisjoint(words) or _compiled(table.NO_CLAIM).search(lowered):
        return 0.0
    loudness = len(loud) + min(2, len(_compiled(_CHEER).findall(text)))
    # "I passed the test" is somebody's news, and "Good!" alone is only a reply.
    claims = table.CLAIMS.intersection(words)
    if not claims or (claims <= table.WEAK_CLAIMS and table.WHOLE.isdisjoint(words)):
        return 0.0
    needed = 1.5 * specific + (2 if specific or words[0] in ("i", "we") else 1)
    return min(0.95, 0.6 + 0.1 * (loudness - needed)) if loudness >= needed else 0.0


def _speculation(lowered: str, words: Sequence[str]) -> float:
    hedges: float = sum(map(table.HEDGES.__contains__, words)) + len(_compiled(table.HEDGING).findall(lowered))
    hedges += len(_compiled(table.MILD_HEDGING).findall(lowered)) * (1 if hedges >= max(2, len(words) / 6) else 0.5)
    if hedges < 2 or hedges < len(words) / 9 or _compiled(table.PLANNING).search(lowered):
        return 0.0
    # Weighing one guess against another is a hedge too.
    hedges += "or" in words and hedges >= len(words) / 7
    return min(0.95, 0.15 + 0.15 * hedges) if hedges >= 3 else 0.3


def _filler(lowered: str, words: Sequence[str]) -> float:
    if not words:
        return 0.8 if lowered.isascii() and len(lowered) > 1 and not _compiled(r"[:;=]-?[()]+").match(lowered) else 0.0
    if words[:2] == ["lorem", "ipsum"] and not table.ABOUT_SLOTS.intersection(words):
        return 0.9
    if len(words) < 7 and _compiled(table.NOTHING_YET).fullmatch(lowered):
        return 0.8
    stand_ins = _compiled(table.STAND_IN).findall(lowered) if any(map(lowered.__contains__, _IN_A_STAND_IN)) else ()
    if len(set(stand_ins)) > 1 and table.ABOUT_SLOTS.isdisjoint(words):
        return 0.7
    if table.DUMMIES.isdisjoint(words):
        return 0.0
    dummies = sum(map(table.DUMMIES.__contains__, words))
    others = len(words) - dummies - sum(map(table.FILLERS.__contains__, words))
    return min(0.95, 0.6 + 0.1 * dummies) if others <= (dummies - 1) // 2 else 0.0


def _unfilled(text: str, words: Sequence[str]) -> float:
    if not any(map(text.__contains__, _IN_A_SLOT)) or "`" in text:
        return 0.0
    slots = _compiled(table.SLOT).findall(text)
    if not slots or not table.ABOUT_SLOTS.isdisjoint(words) or _compiled(r"[=;|]|\w/|</|\w\(|^\$ | --?\w").search(text):
        return 0.0
    around = len(words) - len(_WORD.findall(" ".join(slots)))
    return min(0.95, 0.5 + 0.15 * len(slots)) if around <= 7 * len(slots) else 0.2
