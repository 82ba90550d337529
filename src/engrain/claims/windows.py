"""Cuts text into the model's inputs. Training uses the same cuts."""

from dataclasses import dataclass

from engrain.claims.tokens import Range, Token, Tokenizer

LONGEST_MESSAGE = 8000
"""Characters of a message that are read. The rest is stored and searchable, but gives no facts."""

_START, _SEPARATOR = 1, 2
_WINDOW = 88
_TURN_BEFORE = 24
_OPENING = 16
_OVERLAP = 20
_EARLIER = 44
_LATER = 64
_CHARACTERS_A_TOKEN = 12


@dataclass(frozen=True, slots=True)
class Window:
    """One input of the model: a context, a separator, then a part of a text."""

    ids: list[int]
    ranges: list[Range]
    """Where each token stands, in the context or in the text."""
    context: range
    """The tokens of the context."""
    own: range
    """The tokens that this window reads. Any between the context and these repeat earlier parts of the text."""

    @property
    def reads(self) -> Range:
        """The part of the text that its own tokens cover."""
        return self.ranges[self.own.start][0], self.ranges[self.own.stop - 1][1]


def windows(tokenizer: Tokenizer, text: str, before: str = "") -> list[Window]:
    """Returns windows that cover a message, cut between sentences.

    The first also holds the end of the turn before. The others hold the message's opening, which tells whether the
    rest is pasted, and the words just before them.
    """
    tokens = tokenizer.tokens(text, 0, LONGEST_MESSAGE)
    turn = tokenizer.tokens(before, len(before) - _TURN_BEFORE * _CHARACTERS_A_TOKEN, len(before))[-_TURN_BEFORE:]
    found, start = [], 0
    while start < len(tokens):
        end = _cut(text, tokens, start)
        repeated = tokens[: min(start, _OPENING)] + tokens[max(_OPENING, start - _OVERLAP) : start]
        found.append(_window([] if start else turn, repeated, tokens[start:end]))
        start = end
    return found


def pair_window(tokenizer: Tokenizer, earlier: str, later: str, focus: Range) -> Window:
    """Returns the window that sets a fact against the part of a later message around `focus`."""
    reach = _LATER * _CHARACTERS_A_TOKEN
    tokens = tokenizer.tokens(later, focus[0] - reach, focus[0] + reach)
    first = sum(end <= focus[0] for _, (_, end) in tokens)
    last = sum(start < focus[1] for _, (start, _) in tokens)
    start = max(0, min(first - max(0, _LATER - (last - first)) // 2, len(tokens) - _LATER))
    fact = tokenizer.tokens(earlier, 0, _EARLIER * _CHARACTERS_A_TOKEN)[:_EARLIER]
    return _window(fact, [], tokens[start : start + _LATER])


def _cut(text: str, tokens: list[Token], start: int) -> int:
    """Returns where the window from `start` ends: after a sentence, else a clause, else a word."""
    limit = start + _WINDOW
    if limit >= len(tokens):
        return len(tokens)
    for endings in (".!?\n", ",;:", None):
        for end in range(limit, start + _WINDOW // 3, -1):
            position = tokens[end - 1][1][1]
            last = text[position - 1]
            if (last == "\n" or text[position : position + 1].isspace()) and (endings is None or last in endings):
                return end
    return limit


def _window(context: list[Token], repeated: list[Token], own: list[Token]) -> Window:
    separator = (_SEPARATOR, (0, 0))
    tokens = [(_START, (0, 0)), *context, separator, *repeated, *own, separator]
    return Window(
        ids=[id for id, _ in tokens],
        ranges=[where for _, where in tokens],
        context=range(1, 1 + len(context)),
        own=range(len(tokens) - 1 - len(own), len(tokens) - 1),
    )
