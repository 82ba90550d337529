"""The context of a broad prompt: themes and facts, opened downwards while that adds something new."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from engrain.core.keys import rank_of
from engrain.core.scope import Scope
from engrain.read.context import lines
from engrain.read.context import pack as packing
from engrain.read.context.budget import CountTokens, Packer, token_counter
from engrain.read.context.conversation import Conversation
from engrain.read.recall.hits import Found
from engrain.read.recall.pipeline import find
from engrain.read.recall.request import Request
from engrain.read.recall.retriever import filters_in
from engrain.read.recall.survey import Focus, as_found, content_terms, fits, focuses_of, survey
from engrain.records import Context, Kind, Level
from engrain.search.query import Filters
from engrain.store.protocol import Row
from engrain.text.breadth import breadth_of

# What is opened must bring so many terms that the block lacks, and they must be this share of its own.
_NEW_TERMS, _NEW_SHARE = 4, 0.6
_OPENED_EACH = 2
# A prompt that names what it wants, such as hobbies, also gets what a search for it finds.
_SEARCHED_SHARE = 0.5


def broad_context(request: Request, conversation: Conversation, max_tokens: int) -> Context | None:
    """Returns the context of a broad prompt; `None` for a narrow one, or while there is no theme or fact to give."""
    if request.vector is not None or not (breadth := breadth_of(request.query.text)):
        return None
    focuses = focuses_of(request, breadth)
    filters = {scope: filters_in(scope, request) for scope in focuses}
    starts = _interleaved(part for scope, focus in focuses.items() for part in survey(scope, focus, filters[scope]))
    if not starts:
        return None
    count = token_counter(request.scope.settings)
    overview = _Overview(count, max_tokens, request.min_score or 0, conversation)
    searched = _searched(request, count, max_tokens) if breadth.kinds else []
    opened = [each for each in _interleaved([starts, searched]) if overview.add(each, new_terms=1, new_share=0)]
    while opened := [each for each in opened if rank_of(each.row)]:
        below = [_members(each, focuses, filters) for each in opened]
        opened = [added for _ in range(_OPENED_EACH) for members in below if (added := overview.add_best(members))]
    return overview.context() or None


class _Overview:
    """A block that takes a hit only if it says something new."""

    def __init__(self, count: CountTokens, max_tokens: int, min_score: float, conversation: Conversation) -> None:
        self._min_score, self._conversation = min_score, conversation
        # Themes first, and then all else in the order it was said.
        self._packer = Packer[Found](
            max_tokens, count, order=lambda each: (each.row.record.level != Level.THEME, each.row.record.at)
        )
        self._known: set[str] = set()

    def add(self, each: Found, *, new_terms: int = _NEW_TERMS, new_share: float = _NEW_SHARE) -> bool:
        """Adds the hit if it fits and brings enough new terms, and returns whether it did."""
        record = each.hit.record
        own = content_terms(each)
        if each.hit.score < self._min_score or any(self._shows(each, line.item) for line in self._packer.lines):
            return False
        if self._conversation.has(record, each.match.passages):
            self._known |= own
            return False
        # Facts may differ in no telling term and still differ.
        needed = max(new_terms, new_share * len(own)) if new_share or record.level is not Level.FACT else 0
        if len(own - self._known) < needed:
            return False
        text = lines.line(each.hit, next(lines.fewer_passages(record.text, each.match.passages[:1])))
        if not self._packer.add(each, [text]):
            return False
        self._known |= own
        return True

    def add_best(self, members: Sequence[Found]) -> Found | None:
        """Adds and returns the member that brings most, if any brings enough."""
        ranked = sorted(
            members, key=lambda each: -each.row.record.importance * len(content_terms(each) - self._known) ** 0.5
        )
        return next((each for each in ranked[:_NEW_TERMS] if self.add(each)), None)

    def context(self) -> Context:
        return self._packer.context(lambda each: each.hit, rank=lambda each: -each.hit.score)

    @staticmethod
    def _shows(new: Found, old: Found) -> bool:
        """Whether the old line is the new record, or one is a fact that the other states."""
        one, other = new.hit.record, old.hit.record
        stated = (one.level is Level.FACT and other.id in one.sources) or (
            other.level is Level.FACT and one.id in other.sources
        )
        return one.id == other.id or stated


def _members(summary: Found, focuses: dict[Scope, Focus], filters: dict[Scope, Filters]) -> list[Found]:
    """Returns the members of a summary that are worth showing, as hits."""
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


def _searched(request: Request, count: CountTokens, max_tokens: int) -> list[Found]:
    """Returns the hits of an ordinary search that fit in their share of the budget."""
    share = int(max_tokens * _SEARCHED_SHARE)
    candidates = find(request, packing.candidates_for(share))
    packed = {hit.record.id for hit in packing.pack(request.query.text, candidates, share, count).hits}
    return [each for each in candidates if each.hit.record.id in packed]


def _interleaved(lists: Iterable[Sequence[Found]]) -> list[Found]:
    return [each for turn in zip_longest(*lists) for each in turn if each]
