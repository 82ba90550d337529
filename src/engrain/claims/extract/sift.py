"""Picks the sentences that may state something, at the cost of one look-up a word."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import or_

from engrain.claims.extract import signs
from engrain.claims.extract.signs import Signs
from engrain.text.passages import Span, sentences

# Anything longer without a full stop is pasted data, not speech.
LONGEST_SENTENCE = 700
# A longer message is mostly pasted, so only what its speaker says of themselves is taken.
LONGEST_CHAT = 2500

_NOT_SPEECH = re.compile(
    r"""^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|```.*?(?:```|\Z)"""  # fenced code
    r"""|"[^"\s]+(?:\s+[^"\s]+){3,300}"|“[^“”\s]+(?:\s+[^“”\s]+){3,300}”"""  # quotations
    r"""|["“](?:I|[Ww]e|[Mm]y|i)\b[^"“”]{1,200}["”]"""
    r"""|(?<![^\s:(])['‘](?:I|[Ww]e|[Mm]y|i)\b[^\n]{1,300}?['’](?!\w)"""
    r"""|\[(?:photo|image|picture|attachment)\b[^\]]{0,500}\]"""
    r"""|^(?:[ ]{0,3}[>$|]|[ ]{4}|\t|\W?\d{4}-\d\d-\d\d[T ]\d|\W?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b)[^\n]*""",
    re.DOTALL | re.MULTILINE,
)
_MAY_HIDE = re.compile(r"""["“`~>$|\t‘\[]|'(?:[Ii]|[Ww]e|[Mm]y)\b|    |-\d\d-|ERROR|WARN|INFO|DEBUG|FATAL""")
_COMMENT_MARKS = ("# ", "## ", "### ", "// ", "/* ")
_MAY_BREAK = re.compile(r"[.!?…]\S*\s|[\n。！？।؟]")
# In a longer sentence that is not about the speaker, a name alone is no sign of a fact.
_SHORT_SENTENCE = 10


def promising(text: str, *, everything: bool = False) -> Iterator[Span]:
    """The sentences worth parsing: speech that may state something, or that the next such sentence leans on."""
    if _MAY_HIDE.search(text):
        text = _NOT_SPEECH.sub(lambda found: "\n" * len(found.group()), text)
    passed_over = None
    for start, end in _sentences(text):
        sentence = text[start:end]
        if end - start > LONGEST_SENTENCE or sentence.startswith(_COMMENT_MARKS) or sentence[-1] == ";":
            continue
        first, *rest = sentence.split()
        each = [signs.of_opening(first), *map(signs.of_word, rest)]
        found = reduce(or_, each)
        if found & signs.CODE:
            continue
        if everything or _may_state(each, found, asks=sentence[-1] == "?", pasted=len(text) > LONGEST_CHAT):
            if passed_over and found & signs.LEANS:
                yield passed_over
            passed_over = None
            yield start, end
        else:
            passed_over = (start, end) if found & signs.TOPIC else None


def _sentences(text: str) -> list[Span]:
    whole = text and not (text[0].isspace() or text[-1].isspace() or _MAY_BREAK.search(text))
    return [(0, len(text))] if whole else sentences(text)


def _may_state(each: list[Signs], found: Signs, *, asks: bool, pasted: bool) -> bool:
    if asks and not found & signs.BREAK and (found & signs.QUESTION or not found & signs.SPEAKER):
        return False
    if found & signs.TURN:
        return not pasted or bool(found & (signs.SPEAKER | signs.ORDER))
    if not found & signs.TOPIC:
        return False
    if not found & signs.SPEAKER and (pasted or (found & signs.LISTENER and not found & signs.ORDER)):
        return False
    if found & (signs.NEWS | signs.FIGURE | signs.ORDER) or (found & signs.PHRASAL and found & signs.PARTICLE):
        return True
    short = len(each) <= _SHORT_SENTENCE
    if (found & signs.NAME and (short or found & signs.HINT)) or (short and found & signs.HINT):
        return True
    return bool(found & signs.SPEAKER) and _speaks_of_self(each, found)


def _speaks_of_self(each: list[Signs], found: Signs) -> bool:
    """Whether a topic follows "my", or follows "I" and a verb that can state a fact."""
    idle = signs.MUSING if found & (signs.NAME | signs.WHEN) else signs.MUSING | signs.PASSING
    awaits_verb = awaits_topic = False
    for word in each:
        if word & signs.SELF:
            awaits_verb, awaits_topic = not word & idle, False
        elif awaits_verb and not word & signs.FILLER:
            awaits_verb, awaits_topic = False, not word & idle
        awaits_topic = awaits_topic or bool(word & signs.OWNER)
        if awaits_topic and word & signs.TOPIC:
            return True
    return False
