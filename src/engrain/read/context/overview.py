"""The context of a broad prompt: themes and facts, opened downwards while that adds something new."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

from engrain.core.keys import rank_of
from engrain.core.scope import Scope
from engrain.read.context import lines
from engrain.read.context import pack as packing
from engrain.read.context.survey import Focus, as_found, fits, focus_of, survey
from engrain.read.recall.hits import Found
from engrain.read.recall.pipeline import filters_in, find
from engrain.read.recall.request import Request
from engrain.records import Context, Kind, Level
from engrain.search.query import Filters
from engrain.store.protocol import Row
from engrain.text import block
from engrain.text.breadth import Breadth, breadth_of
from engrain.text.chatter import CHATTER
from engrain.text.passages import passages
from engrain.text.terms import terms
from engrain.text.token_count import estimate_tokens

# What is opened must bring so many terms that the block lacks, and they must be this share of its own.
_NEW_TERMS, _NEW_SHARE = 4, 0.6
_OPENED_EACH = 2
# A prompt that names what it wants, such as hobbies, also gets what a search for it finds.
_SEARCHED_SHARE = 0.5
_SUMMARIES = frozenset({Level.EPISODE, Level.THEME})
_SUMMARIES_AMONG_HITS = 3


def find_widely(request: Request, limit: int) -> list[Found]:
    """The best hits, and for a broad query a few episodes and themes among them."""
    ranked = find(request, limit)
    plain = request.filters.levels is None and request.filters.kinds is None and request.vector is None
    if not plain or request.weights.reorder or not (breadth := breadth_of(request.query.text)) or breadth.kinds:
        return ranked
    most = min(_SUMMARIES_AMONG_HITS, limit // 3)
    summaries = []
    if focuses := _focuses(request, breadth):
        for scope, focus in focuses.items():
            summaries += survey(scope, focus, filters_in(scope, request))[0]
    elif breadth.surveys and breadth.subject and any(each.match.answerable for each in ranked):
        asked = replace(request, filters=replace(request.filters, levels=_SUMMARIES), deep=False, related=0)
        summaries = [each for each in find(asked, most) if _telling(each).intersection(breadth.subject)]
    summaries = [each for each in summaries if each.hit.score >= (request.min_score or 0)][:most]
    ranked = ranked[: limit - len(summaries)]
    for summary in summaries:
        ranked.insert(sum(each.hit.score >= summary.hit.score for each in ranked), summary)
    return ranked


def broad_context(request: Request, max_tokens: int) -> Context | None:
    """`None` for a narrow prompt, and for a broad one while there is neither a theme nor a fact to give."""
    if request.vector is not None or not (breadth := breadth_of(request.query.text)):
        return None
    focuses = _focuses(request, breadth)
    filters = {scope: filters_in(scope, request) for scope in focuses}
    starts = _in_turn(part for scope, focus in focuses.items() for part in survey(scope, focus, filters[scope]))
    if not starts:
        return None
    sheet = _Sheet(request.scope.settings.count_tokens or estimate_tokens, max_tokens, request.min_score or 0)
    searched = _searched(request, sheet.count, max_tokens) if breadth.kinds else []
    opened = [each for each in _in_turn([starts, searched]) if sheet.add(each, new_terms=1, new_share=0)]
    while opened := [each for each in opened if rank_of(each.row)]:
        below = [_members(each, focuses, filters) for each in opened]
        opened = [added for _ in range(_OPENED_EACH) for members in below if (added := sheet.add_newest(members))]
    return sheet.context() or None


class _Sheet:
    def __init__(self, count: packing.CountTokens, max_tokens: int, min_score: float) -> None:
        self.count = count
        self._max_tokens, self._min_score = max_tokens, min_score
        self._room = max_tokens - packing.frame_tokens(count)
        self._lines: list[tuple[Found, str, int]] = []
        self._known: set[str] = set()

    def add(self, each: Found, *, new_terms: int = _NEW_TERMS, new_share: float = _NEW_SHARE) -> bool:
        record = each.hit.record
        own = _telling(each)
        if each.hit.score < self._min_score or any(self._shows(each, line[0]) for line in self._lines):
            return False
        # Facts may differ in no telling term and still differ.
        needed = max(new_terms, new_share * len(own)) if new_share or record.level is not Level.FACT else 0
        if len(own - self._known) < needed:
            return False
        text = lines.line(each.hit, next(lines.fewer_passages(record.text, each.match.passages[:1])))
        if (tokens := self.count(f"{text}\n")) > self._room:
            return False
        self._room -= tokens
        self._known |= own
        self._lines.append((each, text, tokens))
        return True

    def add_newest(self, members: Sequence[Found]) -> Found | None:
        """Adds the one that brings most, if any brings enough."""
        ranked = sorted(
            members, key=lambda each: -each.row.record.importance * len(_telling(each) - self._known) ** 0.5
        )
        return next((each for each in ranked[:_NEW_TERMS] if self.add(each)), None)

    def context(self) -> Context:
        # The caller's counter need not add up line by line.
        while self._lines and self.count(self._block()) > self._max_tokens:
            self._lines.pop()
        if not self._lines:
            return Context()
        tokens = self.count(text := self._block())
        return Context(
            text=text,
            hits=tuple(sorted((each.hit for each, _, _ in self._lines), key=lambda hit: -hit.score)),
            tokens=tokens,
            density=min(1.0, sum(size * each.hit.score for each, _, size in self._lines) / max(tokens, 1)),
        )

    def _block(self) -> str:
        """Themes first, and then all else in the order it was said."""
        ordered = sorted(self._lines, key=lambda line: (line[0].row.record.level != Level.THEME, line[0].row.record.at))
        return block.wrap(text for _, text, _ in ordered)

    @staticmethod
    def _shows(new: Found, old: Found) -> bool:
        """Whether the old line is the new record, or one is a fact that the other states."""
        one, other = new.hit.record, old.hit.record
        stated = (one.level is Level.FACT and other.id in one.sources) or (
            other.level is Level.FACT and one.id in other.sources
        )
        return one.id == other.id or stated


def _focuses(request: Request, breadth: Breadth) -> dict[Scope, Focus]:
    return {scope: focus for scope in request.scopes if (focus := focus_of(scope, request.query, breadth))}


def _members(summary: Found, focuses: dict[Scope, Focus], filters: dict[Scope, Filters]) -> list[Found]:
    scope = next(scope for scope in focuses if scope.name == summary.hit.record.scope)
    focus = focuses[scope]
    with scope.read() as reader:
        rows = reader.rows([support.seq for support in summary.row.supports])
        rows = [row for row in rows if _worth_opening(row) and (not focus.kinds or row.record.kind in focus.kinds)]
        fitting = [row for row in rows if fits(reader, row, focus, filters[scope])]
        return [as_found(reader, row, row.record.importance / 2, filters[scope]) for row in fitting]


def _worth_opening(row: Row) -> bool:
    record = row.record
    return record.role != "tool" and record.kind is not Kind.INSTRUCTION and not record.text.endswith("?")


def _searched(request: Request, count: packing.CountTokens, max_tokens: int) -> list[Found]:
    share = int(max_tokens * _SEARCHED_SHARE)
    candidates = find(request, packing.candidates_for(share))
    packed = {hit.record.id for hit in packing.pack(request.query.text, candidates, share, count).hits}
    return [each for each in candidates if each.hit.record.id in packed]


def _telling(each: Found) -> set[str]:
    text = each.hit.record.text
    return set(terms(text[: passages(text[:2000])[0][1]])) - CHATTER


def _in_turn(lists: Iterable[Sequence[Found]]) -> list[Found]:
    return [each for turn in zip_longest(*lists) for each in turn if each]
