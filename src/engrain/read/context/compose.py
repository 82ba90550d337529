"""Puts a context together from its parts, each within its share of the budget."""

from collections.abc import Sequence

from engrain.read.context import lines
from engrain.read.context import pack as packing
from engrain.read.context.overview import broad_context, find_widely
from engrain.read.context.wiki import Mode, for_context, is_wikis
from engrain.read.recall.hits import Found, admits
from engrain.read.recall.request import Request
from engrain.read.working import held
from engrain.records import Context, Hit
from engrain.text import block
from engrain.text.passages import passages
from engrain.text.token_count import estimate_tokens

_WORKING_SHARE = 0.25


def compose(request: Request, max_tokens: int, *, working: bool, wiki: Mode = Mode.NEVER) -> Context:
    count = request.scope.settings.count_tokens or estimate_tokens
    buffer = _working_part(request, int(max_tokens * _WORKING_SHARE), count) if working else Context()
    shown = {hit.record.id for hit in buffer.hits}
    room = max_tokens - buffer.tokens
    if broad := broad_context(request, room):
        return joined([broad, buffer], count)
    candidates = [
        found
        for found in find_widely(request, packing.candidates_for(room))
        if found.hit.record.id not in shown and (working or found.hit.record.function != "working")
    ]
    if request.filters.levels is None:
        # Where derived records are searched too, the wiki's are among them.
        candidates = [found for found in candidates if not is_wikis(found.row)]
    most = min(request.scope.settings.wiki_tokens, room)
    cited = for_context(request, wiki, packing.candidates_for(most)) if most else []
    return joined([*_shared(request.query.text, candidates, cited, room, most, count), buffer], count)


def _shared(
    query: str, recalled: list[Found], cited: list[Found], room: int, most: int, count: packing.CountTokens
) -> list[Context]:
    """Memory and the wiki are each sure of half the room, and either may have what the other leaves."""
    if not cited:
        return [packing.pack(query, recalled, room, count)]
    reserved = packing.pack(query, cited, min(most, room // 2), count).tokens
    memory = packing.pack(query, recalled, room - reserved, count)
    cited = [found for found in cited if found.hit.record.id not in {hit.record.id for hit in memory.hits}]
    return [memory, packing.pack(query, cited, min(most, room - memory.tokens), count)]


def joined(parts: Sequence[Context], count: packing.CountTokens) -> Context:
    """One block of the parts' lines. Each part has paid for a frame of its own, so together they cost less."""
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts[0] if parts else Context()
    text = block.wrap(line for part in parts for line in block.lines_of(part.text))
    tokens = count(text)
    evidence = sum(part.density * part.tokens for part in parts)
    hits = tuple(hit for part in parts for hit in part.hits)
    return Context(text=text, hits=hits, tokens=tokens, density=min(1.0, evidence / max(tokens, 1)))


def _working_part(request: Request, budget: int, count: packing.CountTokens) -> Context:
    """The latest items, whatever the prompt: they are what is going on."""
    rows = held(request.scope)
    if not rows or request.where or request.columns:
        return Context()
    with request.scope.read(snapshot=False) as reader:
        rows = [row for row in rows if admits(reader, row, request.filters)]
    part = Context()
    shown: list[str] = []
    for row in reversed(rows):
        hit = Hit(record=row.record, score=1.0, why={"working": 1.0})
        shown.insert(0, lines.line(hit, passages(row.record.text)[:1]))
        if (tokens := count(text := block.wrap(shown))) > budget:
            break
        part = Context(text=text, hits=(*part.hits, hit), tokens=tokens, density=1.0)
    return part
