"""What a scope's counts and lists should say, worked out the slow way from all its records."""

from collections import Counter, defaultdict
from datetime import date

from engrain.api.memory import scope_of
from engrain.core import keys
from engrain.core.paging import row_pages
from engrain.records import CURRENT
from engrain.write import backlog


def assert_counts_agree(memory):
    scope, stats = scope_of(memory), memory.stats()
    with scope.read() as reader:
        rows = [row for row in reader.rows(reader.seqs()) if row.record.level != "link"]
        waiting = reader.without_vectors(), reader.find(keys.unread(scope.store)), backlog.waiting(scope.store, reader)
        assert [row.seq for page in row_pages(reader, level=None, status=None) for row in page] == [
            row.seq for row in rows
        ]
    assert [stats.pending_vectors, stats.unread_messages, stats.pending_reviews] == [len(seqs) for seqs in waiting]
    assert stats.statuses == Counter(row.record.status for row in rows)
    current = [scope.as_it_stands(row.record) for row in rows if row.record.status in CURRENT]
    facts = [record for record in current if record.level == "fact"]
    assert stats.kinds == Counter(record.kind for record in current)
    assert stats.tiers == Counter(fact.tier for fact in facts)
    for by, start in (
        ("day", lambda day: day),
        ("week", lambda day: date.fromisocalendar(*day.isocalendar()[:2], 1)),
        ("month", lambda day: day.replace(day=1)),
        ("year", lambda day: date(day.year, 1, 1)),
    ):
        periods = {each.start: sum(each.levels.values()) for each in memory.growth(by=by)}
        assert periods == Counter(start(record.at.date()) for record in current)

    topics = defaultdict(list)
    for fact in reversed(facts):
        topics[keys.folded(fact.topic or "")].append(fact.id)
    listed = [(topic.count, [fact.id for fact in topic.facts]) for topic in memory.topics(limit=10_000).items]
    assert listed == [(len(ids), ids[:5]) for ids in topics.values()]
    assert set(map(keys.folded, memory.speakers())) == {keys.folded(fact.name) for fact in facts if fact.name}
    named = {memory.graph.entity(name) for fact in facts for name in fact.entities} - {None}
    assert named <= set(memory.graph.entities(limit=10_000))

    sessions = defaultdict(list)
    for record in current:
        if (record.level, record.status) == ("message", "active") and record.session and record.function != "working":
            sessions[record.session].append(record.at)
    listed = memory.work.sessions(limit=10_000).items
    assert {each.name: each.messages for each in listed} == {name: len(times) for name, times in sessions.items()}
    assert [max(sessions[each.name]) for each in listed] == sorted(map(max, sessions.values()), reverse=True)
