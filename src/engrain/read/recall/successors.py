"""Puts what holds now ahead of what it replaced, even where only the old wording matches the query."""

from collections.abc import Iterator

from engrain.read.recall.hits import Found, admits, make_hit
from engrain.records import Level, Status
from engrain.search.query import Filters, Match
from engrain.store.protocol import Reader, Row, Support
from engrain.text.passages import passage_at

# Further down, an outdated message is more likely there for something else that it says.
_BRINGS_ITS_SUCCESSOR = 5
_LONGEST_CHAIN = 100


def successors_first(reader: Reader, ranked: list[Found], filters: Filters) -> list[Found]:
    """Returns the hits with each outdated one preceded by its successor, which is added if it is not among them."""
    matched = {each.row.seq: each for each in ranked}
    ordered: dict[int, Found] = {}

    def put(each: Found, rank: int, pending: frozenset[int]) -> None:
        for row, support in _successors(reader, each, filters) if each.hit.outdated else ():
            known = matched.get(row.seq)
            if row.seq not in ordered and row.seq not in pending and (known or rank < _BRINGS_ITS_SUCCESSOR):
                put(make_hit(reader, _lifted(each, known, row, support), row, filters), rank, pending | {row.seq})
        ordered.setdefault(each.row.seq, each)

    for rank, each in enumerate(ranked):
        if each.row.seq not in ordered:
            put(each, rank, frozenset({each.row.seq}))
    return list(ordered.values())


def _successors(reader: Reader, outdated: Found, filters: Filters) -> Iterator[tuple[Row, Support | None]]:
    """Yields for each changed fact of the message the record that states what holds instead, and its span."""
    for fact in reader.rows(reader.dependents([outdated.row.seq])):
        heir = _latest_version(reader, fact, filters) if fact.record.level is Level.FACT else None
        if heir is None or heir is fact or heir.record.status is Status.ARCHIVED:
            continue
        if not heir.derived:
            options: list[tuple[Row, Support | None]] = [(heir, None)]
        else:
            sources = {source.seq: source for source in reader.rows([support.seq for support in heir.supports[:5]])}
            options = [(sources[support.seq], support) for support in heir.supports[:5] if support.seq in sources]
        yield from [option for option in options if admits(reader, option[0], filters)][:1]


def _latest_version(reader: Reader, fact: Row, filters: Filters) -> Row | None:
    """Follows `superseded_by` to the version that holds now, or held at `as_of`."""
    row: Row | None = fact
    for _ in range(_LONGEST_CHAIN):
        if row is None or row.record.superseded_by is None:
            break
        if filters.as_of and row.record.valid_to and row.record.valid_to > filters.as_of:
            break
        row = reader.row(row.record.superseded_by)
    return row


def _lifted(outdated: Found, known: Found | None, row: Row, support: Support | None) -> Match:
    """Returns the successor's match, at least as relevant as what it replaced."""
    if known:
        return known.match._replace(score=max(known.match.score, outdated.match.score))
    start = (support and support.start) or 0
    number = passage_at(row.record.text, start)
    return outdated.match._replace(seq=row.seq, why={"current": 1.0}, passages=(number,))
