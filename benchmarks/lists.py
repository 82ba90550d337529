"""What lists, counts and an idle `tend` cost in a large scope, against a small one. Each call opens the store anew."""

import random
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import Message, parser, report, stream

from engrain import Kind, Level, Memory, Record, Status
from engrain.api.memory import scope_of
from engrain.claims.claim import Claim
from engrain.read.work.sessions import log
from engrain.store.protocol import Row, Support, Turn
from engrain.wiki import report as wiki_report
from engrain.wiki.listing import page_entries
from engrain.write.facts import build, disputes
from engrain.write.facts.conflicts import conflicts
from engrain.write.transaction import Change, changing, new_id

_SMALL = 1000
_BATCH = 2000
_MESSAGES_A_FACT = 5
_FACTS_A_DISPUTE = 20
_RECORDS_A_DOCUMENT = 100
_KINDS = (Kind.FACT, Kind.PREFERENCE, Kind.EVENT, Kind.GOAL)
_RUNS = 9
_PAGE = 10
"""Small enough for the small scope to fill it."""

CALLS: Mapping[str, Callable[[Memory], object]] = {
    "stats": lambda memory: memory.stats(),
    "idle tend": lambda memory: memory.tend(),
    "topics": lambda memory: memory.topics(limit=_PAGE),
    "topics of a speaker": lambda memory: memory.topics(speaker=memory.speakers(limit=1)[0], limit=_PAGE),
    "speakers": lambda memory: memory.speakers(limit=2),
    "entities": lambda memory: memory.graph.entities(limit=3),
    "entities of a type": lambda memory: memory.graph.entities(type="person", limit=1),
    "sessions": lambda memory: memory.work.sessions(limit=_PAGE),
    "conflicts": lambda memory: conflicts(scope_of(memory), 3),
    "growth": lambda memory: memory.growth(by="year"),
    "imports": lambda memory: memory.imports(limit=_PAGE),
    "latest records": lambda memory: memory.browse(status=None, newest_first=True, limit=_PAGE),
    "latest messages": lambda memory: memory.browse(level="message", newest_first=True, limit=_PAGE),
    "first episodes": lambda memory: memory.browse(level="episode", limit=_PAGE),
    "themes": lambda memory: memory.browse(level="theme", where={"rank": "theme"}, newest_first=True, limit=3),
    "a kind that none has": lambda memory: memory.browse(kind="procedure", limit=_PAGE),
    "quarantine": lambda memory: memory.browse(status="quarantined", limit=_PAGE),
    "facts without a topic": lambda memory: memory.browse(topic="", limit=_PAGE),
    "facts on a topic": lambda memory: memory.browse(topic="topic 1", newest_first=True, limit=_PAGE),
    "work log": lambda memory: log(scope_of(memory), memory.browse(limit=1).items[0].session or "", 0, 3),
    "wiki documents": lambda memory: memory.wiki.sources(limit=3),
    "later wiki documents": lambda memory: memory.wiki.sources(limit=3, after=_first_document(memory)),
    "wiki pages": lambda memory: page_entries(scope_of(memory), None, "", 3),
    "later wiki pages": lambda memory: page_entries(scope_of(memory), None, "summaries/Shelf 1", 3),
    "a wiki page": lambda memory: memory.wiki.page("summaries/Shelf 1"),
    "wiki lint": lambda memory: wiki_report.part(scope_of(memory), 0, 3, files=False),
}


def _first_document(memory: Memory) -> str:
    return memory.wiki.sources(limit=1)[0].name


def fill(memory: Memory, messages: Iterable[Message], records: int) -> None:
    """Stores about that many messages and facts without the reader, adds a wiki, and tends them.

    Every fifth message is taken for a fact. As in real scopes, a few topics and names are common and most are rare.
    """
    rng, source = random.Random(0), islice(messages, records * _MESSAGES_A_FACT // (_MESSAGES_A_FACT + 1))
    while batch := list(islice(source, _BATCH)):
        with changing(scope_of(memory)) as change:
            rows = [_message(change, message) for message in batch]
            change.add(rows)
            change.writer.put_turns([Turn(row.session_key, row.seq, row.seq, None, row.seq) for row in rows])
            facts = [_fact(change, row, rng) for row in rows[::_MESSAGES_A_FACT]]
            change.add(facts)
            for one, other in zip(facts[::_FACTS_A_DISPUTE], facts[1::_FACTS_A_DISPUTE], strict=False):
                for row, rival in ((one, other), (other, one)):
                    change.save(row, contradicting=(rival.record.id,))
                disputes.refresh(change, one)
                disputes.refresh(change, other)
    with TemporaryDirectory() as folder:
        for number in range(records // _RECORDS_A_DOCUMENT):
            text = f"# Shelf {number}\n\nIt holds the jars of the year {number}, below shelf {number + 1}.\n"
            Path(folder, f"{number}.md").write_text(text, encoding="utf-8")
        memory.wiki.ingest(folder)
    # The second sees what the first made.
    for _ in range(2):
        memory.tend()
    if not (memory.stats().statuses.get(Status.DISPUTED) and CALLS["a wiki page"](memory)):
        raise SystemExit("The scope lacks the conflicts or the page that are to be read.")


def _message(change: Change, message: Message) -> Row:
    said = {name: message[name] for name in ("role", "name", "session", "at")}
    record = Record(
        id=new_id(), scope=change.scope, text=message["content"], level=Level.MESSAGE, kind=Kind.OBSERVATION,
        recorded_at=change.now, valid_from=message["at"], **said,
    )  # fmt: skip
    return Row(record=record, lineage=record.id, session_key=change.store.key("session", message["session"]))


def _fact(change: Change, message: Row, rng: random.Random) -> Row:
    topic, name = (int(rng.paretovariate(0.4)) for _ in range(2))
    entities = ((f"Name {name}", "person" if name % 2 else "location"),)
    claim = Claim(start=0, end=len(message.record.text), kind=rng.choice(_KINDS), entities=entities)
    fields: dict[str, Any] = {"text": message.record.text, "name": message.record.name, "at": message.record.at}
    fields |= {"topic": f"topic {topic}"} if rng.random() < 0.8 else {}
    fact = build.given(change.scope, claim, change.now, fields, change.parses)
    fact.derived, fact.supports = True, [Support(message.seq, message.record.id)]
    return fact


def _fresh_seconds(location: str, scope: str, call: Callable[[Memory], object]) -> float:
    """Times the call on a `Memory` that has read nothing of the scope: in CPU time, unless a server does the work."""
    clock = time.perf_counter if "://" in location else time.thread_time
    with Memory(location, scope=scope, embedder="none") as memory:
        started = clock()
        call(memory)
        return clock() - started


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--records", type=int, default=100_000, help="in the large scope (%(default)s)")
    options.add_argument("--db", help="a file or a PostgreSQL address, which keeps the scopes between runs")
    given = options.parse_args()
    with TemporaryDirectory() as folder:
        location = given.db or str(Path(folder) / "memory.db")
        scopes = {f"lists-{records}": records for records in (_SMALL, given.records)}
        for scope, records in scopes.items():
            with Memory(location, scope=scope, embedder="none") as memory:
                if not memory.stats().records:
                    fill(memory, stream(given.data), records)
                memory.tend()
        for name, call in CALLS.items():
            runs = [[_fresh_seconds(location, scope, call) for scope in scopes] for _ in range(_RUNS)]
            small, large = map(min, zip(*runs, strict=True))
            report(name, large / small, most=1.5, note=f"{1000 * small:.1f} ms, then {1000 * large:.1f} ms")


if __name__ == "__main__":
    main()
