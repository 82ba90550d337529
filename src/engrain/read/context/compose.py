"""Puts a context together from its parts, each within its share of the budget."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from engrain.read.context import lines
from engrain.read.context import pack as packing
from engrain.read.context.budget import CountTokens, Packer, token_counter
from engrain.read.context.candidates import candidates
from engrain.read.context.conversation import Conversation
from engrain.read.context.history import history_context, wants_history
from engrain.read.context.overview import broad_context
from engrain.read.context.wiki import Mode, for_context, is_wiki_passage
from engrain.read.context.work import work_part
from engrain.read.recall.hits import Found, admits
from engrain.read.recall.request import Request
from engrain.read.working import held
from engrain.records import Context, Hit
from engrain.store.protocol import Row
from engrain.text import block
from engrain.text.passages import passages

_WORKING_SHARE = 0.25


def compose(request: Request, conversation: Conversation, max_tokens: int, *, working: bool, wiki: Mode) -> Context:
    """Returns the context for a request: recalled lines, the wiki's passages, the work log and the working buffer."""
    settings = request.scope.settings
    count = token_counter(settings)
    buffer = _working_part(request, conversation, int(max_tokens * _WORKING_SHARE), count) if working else Context()
    shown = {hit.record.id for hit in buffer.hits}
    room = max_tokens - buffer.tokens
    work = work_part(request, conversation)
    if not (work and work.resumes) and (broad := broad_context(request, conversation, room)):
        return _concatenated([broad, buffer], count)
    hits = [
        found
        for found in candidates(request, conversation, packing.candidates_for(room))
        if found.hit.record.id not in shown and (working or found.hit.record.function != "working")
    ]
    if request.filters.levels is None:
        # Where derived records are searched too, the wiki's are among them.
        hits = [found for found in hits if not is_wiki_passage(found.row)]
    most = min(settings.wiki_tokens, room)
    cited = for_context(request, wiki, packing.candidates_for(most)) if most else []
    pack = partial(
        packing.pack, request.query.text, count=count, floor=settings.context_floor, conversation=conversation
    )
    log, hits = work.share(hits, room, pack) if work else (Context(), hits)
    room -= log.tokens
    memory: Callable[[int], Context] = partial(pack, hits)
    if hits and request.vector is None and wants_history(request.query.text):
        given = conversation.given.union(hit.record.id for hit in log.hits)
        memory = partial(history_context, request, replace(conversation, given=given), hits)
    return _concatenated([*_share_budget(memory, pack, cited, room, min(most, room)), log, buffer], count)


def _share_budget(
    memory: Callable[[int], Context],
    pack: Callable[[list[Found], int], Context],
    cited: list[Found],
    room: int,
    most: int,
) -> list[Context]:
    """Packs memory's lines and the wiki's hits. Each has half the room, and either may use what the other leaves."""
    if not cited:
        return [memory(room)]
    reserved = pack(cited, min(most, room // 2)).tokens
    recalled = memory(room - reserved)
    cited = [found for found in cited if found.hit.record.id not in {hit.record.id for hit in recalled.hits}]
    return [recalled, pack(cited, min(most, room - recalled.tokens))]


def _concatenated(parts: Sequence[Context], count: CountTokens) -> Context:
    """Returns one block of the parts' lines. Each part has paid for a frame, so together they cost less."""
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts[0] if parts else Context()
    text = block.wrap(line for part in parts for line in block.lines_of(part.text))
    tokens = count(text)
    evidence = sum(part.density * part.tokens for part in parts)
    hits = tuple(hit for part in parts for hit in part.hits)
    return Context(text=text, hits=hits, tokens=tokens, density=min(1.0, evidence / max(tokens, 1)))


def _working_part(request: Request, conversation: Conversation, budget: int, count: CountTokens) -> Context:
    """Returns the latest items of the working buffer that fit, whatever the prompt."""
    rows = [row for row in held(request.scope) if not conversation.has(row.record)]
    if not rows or request.selective:
        return Context()
    with request.scope.read(snapshot=False) as reader:
        rows = [row for row in rows if admits(reader, row, request.filters)]
    packer = Packer[Row](budget, count, order=lambda row: row.seq)
    hits = {row.seq: Hit(record=row.record, score=1.0, why={"working": 1.0}) for row in rows}
    for row in reversed(rows):
        if not packer.add(row, [lines.line(hits[row.seq], passages(row.record.text)[:1])], exact=True):
            break
    part = packer.context(lambda row: hits[row.seq], rank=lambda row: -row.seq)
    return replace(part, density=1.0) if part else part
