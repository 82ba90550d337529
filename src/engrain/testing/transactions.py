"""What a store keeps, and what writers and readers see of each other."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta, timezone

from engrain.records import Emotion, Form, Function, Kind, Level, Status
from engrain.store.protocol import Space, Store, StoredKey, Support, Turn
from engrain.testing.rows import NOW, SPACE, row, stored


class Transactions:
    def test_a_new_store_is_empty(self, store: Store) -> None:
        assert (store.scopes(), store.space(), store.api_keys(), store.check()) == ([], None, [], [])
        assert store.location and store.size() >= 0
        with store.read("ana") as reader:
            assert (reader.version(), reader.row("a"), reader.counts()) == ((0, 0, 0), None, [])

    def test_keys_are_signed_64_bit_numbers_and_the_same_for_every_opener(
        self, store: Store, same_store: Store
    ) -> None:
        found = [store.key(*parts) for parts in (["ab", "c"], ["a", "bc"], ["abc"], ["é\0"])]
        assert len(set(found)) == 4 and all(-(2**63) <= key < 2**63 for key in found)
        assert same_store.key("ab", "c") == found[0]

    def test_a_row_comes_back_whole(self, store: Store, same_store: Store) -> None:
        (source,) = stored(store, row("m", Level.MESSAGE))
        later = NOW + timedelta(microseconds=1)
        given = row(
            "f", on=source, text="Café \0 😀 '; --", at=NOW.astimezone(timezone(timedelta(hours=5.5))), name="Ana",
            kind=Kind.BELIEF, status=Status.SUPERSEDED, occurred=(date(1, 1, 1), date(9999, 12, 31)), valid_to=later,
            superseded_by="g", role="user", ref="7", topic="a/b", subject="s", value="v", entities=("X", "Y"),
            supporting=("p",), contradicting=("q",), resistance=0.0, compatibility=-0.5, importance=0.1, pinned=True,
            confidence=0.3, emotion=Emotion(valence=0.12345, label="own"), junk_score=0.2, junk_reasons=("r",),
            lasting=True, expires=later, function=Function.FACTUAL, form=Form.LATENT, renewed_at=later, uses=3,
            last_used=later, metadata={"a": [1, None, {"b": 2.5}]},
        )  # fmt: skip
        given.supports = [Support(source.seq, "m", 2, 5), Support(source.seq, "m")]
        given.lineage, given.session_key, given.outdated_at, given.whole_text = "e", -(2**63), later, "Whole"
        given.detail = {"forgotten": True, "heard": [2**63 - 1]}
        stored(store, given)
        with same_store.read("ana") as reader:
            (found,) = reader.rows([given.seq, 999])
        assert found == replace(given, terms=None) and found.seq > source.seq > 0
        assert found.record.at.utcoffset() == timedelta(hours=5.5)

    def test_a_failed_transaction_leaves_nothing(self, store: Store) -> None:
        with suppress(ZeroDivisionError), store.write_together(["ana", "bo"]) as writers:
            for writer in writers:
                writer.insert([row("a")])
                writer.put_turns([Turn(1, 0, 2, None, 1)])
                assert writer.row("a")
            raise ZeroDivisionError
        assert store.scopes() == []
        with store.write_together(["bo", "ana"]) as writers:
            for writer, id in zip(writers, "ba", strict=True):
                assert writer.session_turns(1) == []
                writer.insert([row(id)])
        with store.read("ana") as reader:
            assert (store.scopes(), bool(reader.row("a")), reader.row("b")) == (["ana", "bo"], True, None)

    def test_a_snapshot_sees_no_later_commit(self, store: Store, same_store: Store) -> None:
        stored(store, row("a"))
        with store.read("ana") as snapshot, store.read("ana", snapshot=False) as latest:
            before = snapshot.version()
            stored(same_store, row("b"))
            assert (snapshot.version(), snapshot.row("b")) == (before, None)
            assert latest.row("b")

    def test_writers_of_one_scope_take_turns(self, store: Store, same_store: Store) -> None:
        def append(number: int) -> None:
            with (store, same_store)[number % 2].write("ana") as writer:
                writer.put_turns([Turn(1, writer.session_length(1), number, None, None)])

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(append, range(20)))
        with store.read("ana") as reader:
            assert sorted(turn.key for turn in reader.session_turns(1)) == list(range(20))

    def test_a_scope_is_held_by_one_at_a_time(self, store: Store, same_store: Store) -> None:
        with store.exclusive("ana", wait=True) as first, same_store.exclusive("ana", wait=False) as second:
            stored(same_store, row("a"))
            with same_store.exclusive("bo", wait=False) as other:
                assert (first, second, other) == (True, False, True)
        with same_store.exclusive("ana", wait=False) as afterwards:
            assert afterwards

    def test_the_counter_tells_an_index_what_has_changed(self, store: Store) -> None:
        kept, changed, deleted = stored(store, row("a"), row("b"), row("c"))
        with store.write("ana") as writer:
            before = writer.version()
            changed.record, changed.terms = replace(changed.record, importance=0.9, role="tool"), b"new"
            writer.update(changed)
            writer.delete([deleted.seq])
        (added,) = stored(store, row("d"))
        with store.read("ana") as reader:
            assert reader.version().epoch == before.epoch != 0 and reader.version().counter > before.counter
            recent = [(each.seq, each.terms, each.importance) for each in reader.index_rows(before.counter)]
            assert recent == [(changed.seq, b"new", 0.9), (added.seq, b"d", 0.5)]
            assert [each.seq for each in reader.index_rows(0)] == [kept.seq, changed.seq, added.seq]
            assert reader.labels("role", before.counter) == [("tool", changed.seq)]
            assert reader.removed(before.counter) == [deleted.seq] and added.seq > deleted.seq

    def test_a_deleted_row_leaves_only_its_turn(self, store: Store) -> None:
        (message,) = stored(store, row("m", Level.MESSAGE))
        (fact,) = stored(store, row("f", on=message))
        with store.write("ana") as writer:
            writer.file([(5, message.seq)])
            writer.put_turns([Turn(1, 0, 2, 3, message.seq)])
            assert writer.dependents([message.seq]) == [fact.seq]
            writer.delete([message.seq])
            writer.expect_scrub()
        store.scrub()
        store.compact()
        with store.read("ana") as reader:
            assert (reader.row("m"), reader.find(5), reader.rows([fact.seq])[0].supports) == (None, [], [])
            assert reader.session_turns(1) == [Turn(1, 0, 2, 3, None)]
        assert store.check() == []

    def test_a_dropped_turn_is_gone_and_its_seq_stays_given(self, store: Store) -> None:
        kept, undone = stored(store, row("a", Level.MESSAGE), row("b", Level.MESSAGE))
        with store.write("ana") as writer:
            writer.put_turns([Turn(1, 0, 2, None, kept.seq), Turn(1, 1, 3, None, undone.seq)])
            writer.drop_turns([undone.seq])
            writer.delete([undone.seq])
            assert writer.session_turns(1) == [Turn(1, 0, 2, None, kept.seq)]
            assert writer.last_seq() == undone.seq

    def test_scopes_share_nothing_and_one_can_be_cleared(self, store: Store) -> None:
        for scope in ("ana", "Ana"):
            with store.write(scope) as writer:
                writer.insert([given := row("a", text=scope)])
                writer.file([(5, given.seq)])
                writer.put_turns([Turn(1, 0, 2, None, given.seq)])
                writer.add_tallies({"calls": 2})
                writer.add_tallies({"calls": 3})
        with store.write("Ana") as writer:
            epoch = writer.version().epoch
            writer.clear()
        assert store.scopes() == ["ana"]
        with store.read("ana") as reader:
            assert ([each.record.text for each in reader.rows(reader.find(5))], reader.tallies()) == (
                ["ana"],
                {"calls": 5},
            )
        stored(store, row("b"), scope="Ana")
        with store.read("Ana") as reader:
            assert (reader.row("a"), reader.find(5), reader.session_turns(1), reader.tallies()) == (None, [], [], {})
            assert reader.version().epoch not in (0, epoch)

    def test_vectors_belong_to_one_space_and_one_text(self, store: Store) -> None:
        one, other, _ = stored(store, row("a"), row("b"), row("c", Level.LINK))
        vectors = {one.seq: bytes([127, 0, 129, 5, 1, 2, 3, 127]), other.seq: bytes([127, 1, 1, 1])}
        assert store.set_space(SPACE, replace=False) == store.set_space(Space("b", 4, 78), replace=False) == SPACE
        with store.write("ana") as writer:
            assert writer.without_vectors() == [one.seq, other.seq]
            writer.put_vectors(SPACE, vectors)
            assert writer.vectors(vectors) == vectors
            other.terms = b"new"
            writer.update(other)
            assert [each.vectors for each in writer.indexed(vectors)] == [vectors[one.seq], None]
            assert writer.without_vectors() == [other.seq]
        assert store.set_space(Space("b", 4, 78), replace=True) == store.space()
        with store.read("ana") as reader:
            assert (reader.version().space, reader.vectors(vectors), len(reader.without_vectors())) == (78, {}, 2)

    def test_uses_and_estimates_change_in_place(self, store: Store) -> None:
        (message,) = stored(store, row("m", Level.MESSAGE))
        (fact,) = stored(store, row("f", on=message))
        with store.write("ana") as writer:
            before = writer.version()
            writer.add_uses({"m": (2, NOW), "absent": (1, NOW)})
            writer.add_uses({"m": (1, NOW)}, with_facts=False)
            assert writer.version() == before
            writer.put_emotions({fact.seq: (joy := Emotion(valence=0.25, label="joy", estimated=True))})
            records = [each.record for each in writer.rows([message.seq, fact.seq])]
        assert [(each.uses, each.last_used) for each in records] == [(3, NOW), (2, NOW)] and records[1].emotion == joy

    def test_api_keys_are_shared(self, store: Store, same_store: Store) -> None:
        assert store.api_key("a") == (None, False)
        store.put_api_key(StoredKey("a", "{}", revoked=False))
        store.put_api_key(revoked := StoredKey("a", "{}", revoked=True))
        assert (same_store.api_key("a"), same_store.api_key("b")) == ((revoked, True), (None, True))
        same_store.clear_api_keys()
        assert store.api_keys() == []
