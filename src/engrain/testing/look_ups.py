"""What a reader finds."""

from dataclasses import replace
from datetime import timedelta

from engrain.records import Form, Function, Kind, Level, Status
from engrain.store import groups
from engrain.store.encoding import microseconds
from engrain.store.protocol import Backlog, Group, Selection, SessionSpan, Store, Turn, Use
from engrain.testing.rows import NOW, SPACE, messages, row, stored

_DAY = timedelta(days=1)


class LookUps:
    def test_rows_are_found_by_their_keys(self, store: Store) -> None:
        a, b, c = (each.seq for each in stored(store, row("a"), row("b"), row("c")))
        with store.write("ana") as writer:
            writer.file([(-5, c), (-5, a), (-5, b), (-5, a), (7, b)])
            assert (writer.find(-5), writer.find(-5, newest=2)) == ([a, b, c], [b, c])
            writer.unfile(b)
            writer.file([(7, c)])
            assert writer.find_any([7, -5, 9]) == [(-5, a), (-5, c), (7, c)]

    def test_rows_are_selected_and_counted(self, store: Store) -> None:
        rows = [
            row("a", topic="t", metadata={"k": 1}),
            row("b", status=Status.ARCHIVED),
            *messages(1, 9),
            row("l", Level.LINK),
        ]
        a, b, message, link = (each.seq for each in stored(store, *rows))
        with store.write("ana") as writer:
            writer.file([(5, a), (5, b), (6, b)])
            writer.put_turns([Turn(9, 0, 1, None, message)])
            for selection, after, expected in [
                (Selection({}), None, [a, b, message]),
                (Selection({}, newest_first=True), message, [b, a]),
                (Selection({"level": ["link", "fact"], "status": ["active"]}), a, [link]),
                (Selection({"kind": []}), None, []),
                (Selection({}, keys=[5, 6]), None, [b]),
                (Selection({}, session=9), None, [message]),
                (Selection({}, seqs=[b, link]), None, [b]),
            ]:
                assert [each.seq for each in writer.select(selection, after, 3)] == expected
            assert len(writer.select(Selection({}), None, 2)) == 2
            assert (writer.seqs(level="fact", status=["active"]), writer.seqs(session=[9], role="user")) == (
                [a],
                [message],
            )
            assert dict(writer.metadata([a, b])) == {a: {"k": 1}, b: {}}
            assert sorted((count.level, count.status, count.records) for count in writer.counts()) == [
                ("fact", "active", 1), ("fact", "archived", 1), ("link", "active", 1), ("message", "active", 1),
            ]  # fmt: skip
            for period, start_of in groups.PERIODS.items():
                start = start_of(NOW.date()).toordinal()
                assert sorted(writer.period_counts(period)) == [(start, "fact", 1), (start, "message", 1)]

    def test_groups_follow_their_rows(self, store: Store) -> None:
        tea, oak = (groups.key_of(store.key, name) for name in ("tea", "oak"))
        first, second, third = stored(
            store, row("a", topic="Tea", name="Bo"), row("b", topic="tea"), row("c", topic="oak", entities=("Oak",))
        )
        with store.write("ana") as writer:
            listed = [Group(1, third.seq, oak), Group(2, second.seq, tea)]
            assert (writer.groups(groups.topics(), None, 5), writer.groups(groups.topics(), listed[0], 5)) == (
                listed,
                listed[1:],
            )
            assert writer.groups(groups.topics(), None, 1, largest=True) == listed[1:]
            assert writer.groups(groups.topics("BO"), None, 5) == [Group(1, first.seq, tea)]
            assert writer.members(groups.topics(), tea, newest=1) == [second.seq]
            assert writer.group_sizes(groups.entities(), [tea, oak]) == {oak: 1}
            assert [each.seq for each in writer.select(Selection({}, group=(groups.topics(), oak)), None, 5)] == [
                third.seq
            ]
            second.record = replace(second.record, status=Status.ARCHIVED)
            writer.update(second)
            writer.delete([third.seq])
        with store.read("ana") as reader:
            assert reader.groups(groups.topics(), None, 5) == [Group(1, first.seq, tea)]

    def test_uses_and_backlogs_are_counted(self, store: Store) -> None:
        used, _, said = stored(store, row("a", importance=0.75), row("b", pinned=True), *messages(1, 9))
        store.set_space(SPACE, replace=True)
        with store.write("ana") as writer:
            writer.add_uses({"a": (2, NOW)})
            writer.put_vectors(SPACE, {used.seq: bytes([1, 2, 3, 4])})
            writer.file([(store.key("unread"), said.seq), (store.key("unreviewed", "fact"), used.seq)])
        with store.read("ana") as reader:
            assert sorted(reader.uses()) == [Use(0, 0, protected=True, facts=1), Use(2, 0.75, protected=False, facts=1)]
            assert reader.backlog() == Backlog(vectors=2, unread=1, unreviewed=1)
            assert (len(reader.sample_of_holds(1)), sorted(reader.sample_of_holds(5))) == (1, sorted(reader.holds(NOW)))
            assert [hold.seq for hold in reader.holds(NOW, since=1)] == [used.seq]

    def test_each_label_is_listed_for_the_rows_that_have_it(self, store: Store) -> None:
        (message,) = stored(store, *messages(1, 9))
        (fact,) = stored(store, row("f", function=Function.WORKING, form=Form.LATENT))
        with store.read("ana") as reader:
            assert sorted(reader.labels("level", 0)) == [("fact", fact.seq), ("message", message.seq)]
            assert reader.labels("role", 0) == [("user", message.seq)]
            assert (9, message.seq) in reader.labels("session", 0)
            assert ("working", fact.seq) in reader.labels("function", 0)
            assert ("latent", fact.seq) in reader.labels("form", 0)
            assert reader.labels("level", reader.version().counter) == []

    def test_a_session_keeps_its_order(self, store: Store) -> None:
        said, other = stored(store, *messages(4, 9)), stored(store, *messages(1, 8))
        seqs = [each.seq for each in said]
        turns = [Turn(9, place, place % 2, None, seq) for place, seq in enumerate(seqs)]
        with store.write("ana") as writer:
            writer.put_turns([Turn(9, 3, 44, 45, None), elsewhere := Turn(8, 2**63 - 1, 1, None, other[0].seq)])
            writer.put_turns(turns[::-1])
            assert (writer.session_turns(9, 1), writer.session_length(9), writer.session_length(7)) == (turns[1:], 4, 0)
            assert (writer.session_turns(9, 1, 2), writer.session_turns(9, 3, 2)) == (turns[1:3], turns[3:])
            assert (sorted(writer.turns([1], 9)), sorted(writer.turns([1]))) == (turns[1::2], [elsewhere, *turns[1::2]])
            assert (writer.turns_around(said[1], 5, 1), writer.messages_before(said[3], 2)) == (seqs[:3], seqs[2:0:-1])
            latest = writer.latest_message(NOW, said[2].record.at)
            assert latest and latest.seq == seqs[2]
            newest, oldest = writer.sessions(None, 5)
            assert newest == SessionSpan(microseconds(said[3].record.at), seqs[3], seqs[0], 4)
            assert writer.sessions((newest.last, newest.last_seq), 5) == [oldest]

    def test_the_facts_that_matter_most_are_found(self, store: Store) -> None:
        (message,) = stored(store, *messages(1, 9))
        pinned, rule, strong, _, expired, _ = stored(
            store,
            row("pinned", pinned=True, importance=0.1),
            row("rule", on=message, kind=Kind.INSTRUCTION, importance=0.2),
            row("strong", importance=0.8),
            row("ended", importance=0.9, valid_to=NOW, status=Status.SUPERSEDED),
            row("expired", importance=0.9, expires=NOW),
            row("archived", importance=0.9, status=Status.ARCHIVED),
        )
        with store.read("ana") as reader:
            assert reader.strongest(NOW, 1) == [rule.seq, strong.seq]
            assert reader.strongest(NOW, 1, kinds=["fact"]) == [pinned.seq, strong.seq]
            assert reader.instructions() == [message.seq, rule.seq]
            protected = {hold.seq: hold.protected for hold in reader.holds(NOW)}
            assert protected == {pinned.seq: True, rule.seq: True, strong.seq: False, expired.seq: False}
            assert message.seq in {hold.seq for hold in reader.holds(NOW, messages_before=NOW + _DAY)}

    def test_summaries_know_their_members(self, store: Store) -> None:
        first, second, loose = stored(store, *messages(3, 9))
        earlier, later = stored(
            store, row("e", Level.EPISODE, on=first), row("l", Level.EPISODE, on=second, at=NOW + _DAY)
        )
        with store.write("ana") as writer:
            before = writer.version().counter
            writer.update(second)
            assert writer.summaries_touched(before) == [later.seq]
            assert [each.seq for each in writer.index_rows(0, derived=True)] == [earlier.seq, later.seq]
            assert writer.unplaced(Level.MESSAGE) == [(9, loose.seq)]
            assert writer.unplaced(Level.MESSAGE, since=before, ignoring=later.seq) == [(9, second.seq)]
            assert writer.unplaced(Level.EPISODE, after=earlier.seq) == [(0, later.seq)]
            assert [writer.episode_beside(earlier, later=side) for side in (False, True)] == [None, later.seq]
