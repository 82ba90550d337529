"""Packs hits into a block for a prompt: the most evidence for the tokens."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from engrain.read.recall import Found
from engrain.read.search import anything_relevant
from engrain.records import Context, Record
from engrain.text import block
from engrain.text.passages import Span, passages, sentences
from engrain.text.terms import terms

CountTokens = Callable[[str], int]

# A line must be at least this likely to matter, as a share of the best hit's likelihood.
_LEAST_SHARE = 0.01
# Between 0 (take hits in rank order) and 1 (take the most score for each token).
_THRIFT = 0.6
_SHORTEST_LINE = 12
_SPEAKER_LENGTH = 40


@dataclass(frozen=True, slots=True)
class _Line:
    found: Found
    text: str
    tokens: int


def candidates_for(max_tokens: int) -> int:
    return max(20, min(max_tokens // 16, 1000))


def pack(query: str, candidates: Sequence[Found], max_tokens: int, count: CountTokens) -> Context:
    if not anything_relevant([found.match for found in candidates]):
        return Context()
    room = max_tokens - count(block.wrap([]))
    least = _LEAST_SHARE * max(found.hit.score for found in candidates)
    wanted = frozenset(terms(query))
    worthy = (found for found in _without_repeats(candidates) if found.hit.score >= least)
    lines = [line for found in worthy if (line := _fitted(found, wanted, room, count))]
    chosen = []
    for line in lines[:1] + sorted(lines[1:], key=lambda line: -line.found.hit.score / line.tokens**_THRIFT):
        if line.tokens <= room:
            chosen.append(line)
            room -= line.tokens
    # The caller's counter need not add up line by line.
    while chosen and (tokens := count(text := _block(chosen))) > max_tokens:
        chosen.pop()
    if not chosen:
        return Context()
    taken = {id(line) for line in chosen}
    return Context(
        text=text,
        hits=tuple(line.found.hit for line in lines if id(line) in taken),
        tokens=tokens,
        density=min(1.0, sum(line.tokens * line.found.hit.score for line in chosen) / max(tokens, 1)),
    )


def _block(lines: Sequence[_Line]) -> str:
    """In the order they were said, so that a reader sees what came later."""
    ordered = sorted(lines, key=lambda line: (line.found.row.record.at, line.found.row.seq))
    return block.wrap(line.text for line in ordered)


def _without_repeats(candidates: Sequence[Found]) -> Iterator[Found]:
    seen = set()
    for found in candidates:
        record = found.hit.record
        said = (record.name, record.occurred, " ".join(record.text.casefold().split()).rstrip(".! "))
        if said not in seen:
            seen.add(said)
            yield found


def _fitted(found: Found, wanted: frozenset[str], room: int, count: CountTokens) -> _Line | None:
    """The record's line: its passages that matter, or less if even they would not fit."""
    record = found.hit.record
    head = _head(found)
    for spans in _ever_shorter(record.text, found.match.passages, wanted):
        text = block.inert(f"{head} {_excerpt(record.text, spans)}")
        if (tokens := max(1, count(f"{text}\n"))) <= room:
            return _Line(found, text, tokens)
    return None


def _head(found: Found) -> str:
    record = found.hit.record
    label = " [since changed]" if found.hit.outdated else ""
    return f"{record.at.date().isoformat()} {_speaker(record)[:_SPEAKER_LENGTH]}{label}:"


def _speaker(record: Record) -> str:
    if record.name and record.role not in (None, "user"):
        return f"{record.role} {record.name}"
    return record.name or record.role or record.kind.value


def _ever_shorter(text: str, numbers: Sequence[int], wanted: frozenset[str]) -> Iterator[list[Span]]:
    cuts = passages(text)
    best = [cuts[number] for number in numbers if number < len(cuts)] or cuts[:1]
    for size in range(len(best), 0, -1):
        yield sorted(best[:size])
    offset, stop = best[0]
    spans = [(offset + start, offset + end) for start, end in sentences(text[offset:stop])]
    spans.sort(key=lambda span: -len(wanted.intersection(terms(text[span[0] : span[1]]))))
    for size in range(len(spans) - 1, 0, -1):
        yield sorted(spans[:size])
    for start, end in spans[:1]:
        while end - start > 2 * _SHORTEST_LINE:
            start, end = _better_part(text, start, end, wanted)
            yield [(start, end)]


def _better_part(text: str, start: int, end: int, wanted: frozenset[str]) -> Span:
    """Drops about a quarter of the span, from the end that has less of the query in it."""
    quarter = (end - start) // 4
    early = text.rfind(" ", start + 2 * quarter, end - quarter)
    late = text.find(" ", start + quarter, end - 2 * quarter)
    parts = [(start, early if early > 0 else end - quarter), (late + 1 if late > 0 else start + quarter, end)]
    return max(parts, key=lambda span: len(wanted.intersection(terms(text[span[0] : span[1]]))))


def _excerpt(text: str, spans: Sequence[Span]) -> str:
    parts = []
    position = 0
    for start, end in spans:
        if text[position:start].strip():
            parts.append("…")
        parts.append(text[start:end])
        position = end
    return " ".join([*parts, "…"] if text[position:].strip() else parts)
