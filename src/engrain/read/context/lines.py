"""A hit as one line of a context block: its date, its speaker, and as much of its text as matters."""

from collections.abc import Iterator, Sequence

from engrain.read.citation import cited
from engrain.read.context.dates import resolved
from engrain.read.recall.hits import Found
from engrain.records import Function, Hit, Kind, Level, Record, Status
from engrain.text import block
from engrain.text.passages import Span, passages, sentences
from engrain.text.terms import terms

_SPEAKER_LENGTH = 40
_SUMMARIES = (Level.EPISODE, Level.THEME)
_LABELS = frozenset({"user", "assistant", "tool", "system", "developer", *Kind, *_SUMMARIES})
_SHORTEST_EXCERPT = 12
_RUN_ON = 200


def line(hit: Hit, spans: Sequence[Span], *, earlier: bool = False) -> str:
    """Returns the hit as one line that shows those spans of its text, `earlier` than a line above of the same day."""
    record = hit.record
    # In brackets, a file's name cannot pass for a speaker.
    speaker = f"[{place.replace(']', ')')}]" if (place := cited(record)) else _speaker(record)
    label = _label(hit) or (" [said earlier]" if earlier else "")
    excerpt = _excerpt(record.text, spans)
    return block.inert(f"{record.at.date()} {speaker}{label}: {excerpt}{resolved(record, excerpt)}")


def best_passage(found: Found) -> Span:
    """Returns the span of the hit's passage that matches best."""
    return next(fewer_passages(found.hit.record.text, found.match.passages[:1]))[0]


def fewer_passages(text: str, numbers: Sequence[int]) -> Iterator[list[Span]]:
    """Yields the spans of the numbered passages, which come best first, and then of ever fewer of them."""
    cuts = passages(text)
    best = [cuts[number] for number in numbers if number < len(cuts)] or cuts[:1]
    best = [(start, _run_on(text, end)) for start, end in best]
    for size in range(len(best), 0, -1):
        yield sorted(best[:size])


def _run_on(text: str, end: int) -> int:
    """Returns a later end for a passage that was cut within a sentence, or that announces what follows it."""
    before, after = text[max(end - 10, 0) : end], text[end : end + _RUN_ON]
    cut_within = len(sentences(before + after[:10])) == 1 and not before.endswith(".")
    if not after.strip() or not (cut_within or before.endswith(":")):
        return end
    stop = sentences(after)[0][1]
    return end + (stop if stop < _RUN_ON - 1 else after.rfind(" ") if " " in after[1:] else stop)


def ever_shorter(text: str, numbers: Sequence[int], query: str) -> Iterator[list[Span]]:
    """Yields fewer passages, then fewer sentences of the best, then fewer words. Those nearest the query stay."""
    *more, [(offset, stop)] = fewer_passages(text, numbers)
    yield from more
    yield [(offset, stop)]
    wanted = frozenset(terms(query))

    def shared(span: Span) -> int:
        return len(wanted.intersection(terms(text[span[0] : span[1]])))

    spans = [(offset + start, offset + end) for start, end in sentences(text[offset:stop])]
    spans.sort(key=shared, reverse=True)
    for size in range(len(spans) - 1, 0, -1):
        yield sorted(spans[:size])
    for span in spans[:1]:
        while span[1] - span[0] > 2 * _SHORTEST_EXCERPT:
            # An answer tends to follow the query's words, so what comes before them goes first.
            early, late = _without_an_end(text, *span)
            span = late if shared(late) >= max(shared(early), 1) else early
            yield [span]


def _without_an_end(text: str, start: int, end: int) -> tuple[Span, Span]:
    """Returns the span less about its last quarter, and less its first; cut at a space where there is one."""
    quarter = (end - start) // 4
    early = text.rfind(" ", start + 2 * quarter, end - quarter)
    late = text.find(" ", start + quarter, end - 2 * quarter)
    return (start, early if early > 0 else end - quarter), (late + 1 if late > 0 else start + quarter, end)


def _label(hit: Hit) -> str:
    if hit.outdated:
        return " [since changed]"
    if hit.record.status is Status.DISPUTED:
        return " [disputed]"
    if hit.record.role == "assistant" and hit.record.metadata.get("cut_off"):
        return " [cut off]"
    return " [working memory]" if hit.record.function is Function.WORKING else ""


def _speaker(record: Record) -> str:
    """Returns the speaker's label, in which a name can neither end the line's head early nor pass for a role."""
    label = record.level.value if record.level in _SUMMARIES else record.role or record.kind.value
    name = block.inert((record.name or "")[:_SPEAKER_LENGTH].replace(":", " "))
    if not name or name.casefold() == label:
        return label
    return name if record.role in (None, "user") and _LABELS.isdisjoint(name.casefold().split()) else f"{label} {name}"


def _excerpt(text: str, spans: Sequence[Span]) -> str:
    parts = []
    position = 0
    for start, end in spans:
        if text[position:start].strip():
            parts.append("…")
        parts.append(text[max(start, position) : end])
        position = max(end, position)
    return " ".join([*parts, "…"] if text[position:].strip() else parts)
