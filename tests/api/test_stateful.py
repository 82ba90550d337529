"""Random runs of every kind of change, against a model that is only a list."""

import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from support.counts import assert_counts_agree
from support.fakes import HashEmbedder
from support.shorthand import bytes_on_disk

from engrain import Memory

LETTERS = str.maketrans("0123456789", "bcdfghjkmp")

scopes = count()
picks = st.integers(0, 99)


@dataclass
class Known:
    id: str
    word: str
    level: str
    topic: str | None = None
    superseded: bool = False
    forgotten: bool = False
    thread: int = 0
    """Shared by the versions of a message, which are forgotten and erased together."""

    @property
    def status(self):
        return "archived" if self.forgotten else "superseded" if self.superseded else "active"


class Machine(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.location, self.scope = location, f"run{next(scopes)}"
        self.now = datetime(2025, 1, 1, tzinfo=UTC)
        self.words = (f"zq{number:05}x".translate(LETTERS) for number in count(1000 * int(self.scope[3:]) % 99_000))
        self.known, self.erased, self.transcript = [], [], []
        self.memory = self.open()

    def open(self, location=None):
        return Memory(location or self.location, scope=self.scope, embedder=HashEmbedder(), clock=self.tick)

    def tick(self):
        self.now += timedelta(seconds=1)
        return self.now

    def teardown(self):
        with self.memory:
            assert_counts_agree(self.memory)

    def together(self, chosen):
        return [each for each in self.known if each is chosen or (chosen.thread and each.thread == chosen.thread)]

    @rule(new=st.integers(0, 3), embed=st.booleans())
    def retain_the_grown_transcript(self, new, embed):
        words = [next(self.words) for _ in range(new)]
        self.transcript += words
        added = self.memory.retain(self.transcript, session="chat", embed=embed).messages
        assert [record.text for record in added] == words
        self.known += [Known(record.id, record.text, "message", thread=hash(record.id)) for record in added]

    @rule(topic=st.sampled_from([None, "home", "job"]))
    def remember(self, topic):
        record = self.memory.remember(next(self.words), topic=topic)
        for each in self.known:
            each.superseded |= bool(topic) and each.topic == topic and not each.forgotten
        self.known.append(Known(record.id, record.text, "fact", topic))

    @precondition(lambda self: any(each.status == "active" for each in self.known))
    @rule(pick=picks)
    def update(self, pick):
        active = [each for each in self.known if each.status == "active"]
        old = active[pick % len(active)]
        record = self.memory.update(old.id, next(self.words))
        old.superseded = True
        self.known.append(Known(record.id, record.text, old.level, old.topic, thread=old.thread))

    @precondition(lambda self: self.known)
    @rule(pick=picks)
    def forget(self, pick):
        chosen = self.known[pick % len(self.known)]
        self.memory.forget(chosen.id)
        for each in self.together(chosen):
            each.forgotten = True

    @precondition(lambda self: self.known)
    @rule(pick=picks)
    def restore(self, pick):
        chosen = self.known[pick % len(self.known)]
        self.memory.restore(chosen.id)
        chosen.superseded &= chosen.forgotten
        for each in self.together(chosen) if chosen.forgotten else ():
            each.forgotten = False

    @precondition(lambda self: self.known)
    @rule(pick=picks)
    def erase(self, pick):
        chosen = self.known[pick % len(self.known)]
        self.memory.erase(chosen.id)
        gone = self.together(chosen)
        self.known = [each for each in self.known if each not in gone]
        self.erased += [each.word for each in gone]
        if "://" not in self.location:
            assert not [word for word in self.erased if word.encode() in bytes_on_disk(self.location)]

    @rule()
    def tend(self):
        assert self.memory.tend().problems == ()

    @rule()
    def export_and_read_back(self):
        with tempfile.TemporaryDirectory() as folder, self.open(":memory:") as other:
            self.memory.export(file := Path(folder, "export"))
            assert other.ingest(file).problems == () and self.memory.ingest(file).added == 0
            self.agrees(other)

    @rule()
    def reopen(self):
        assert self.memory.check() == []
        self.memory.close()
        self.memory = self.open()

    @invariant()
    def the_store_agrees_with_the_model(self):
        self.agrees(self.memory)

    def agrees(self, memory):
        records = list(memory.records(status=None))
        # What is restored beside its successor is in dispute with it, and still current.
        said = (record for record in records if record.level in ("message", "fact"))
        stored = {record.id: (record.text, record.status.replace("disputed", "active")) for record in said}
        assert stored == {each.id: (each.word, each.status) for each in self.known}
        hidden = self.erased + [each.word for each in self.known if each.forgotten]
        assert not [
            record.text
            for record in records
            if record.status == "active" and any(word in record.text for word in hidden)
        ]
        words = [*self.erased, *(each.word for each in self.known)]
        queries = (" ".join(words[start : start + 20]) for start in range(0, len(words), 20))
        found = {hit.record.id for query in queries for hit in memory.recall(query, limit=100, weights={"vector": 0})}
        assert found == {each.id for each in self.known if each.status == "active"}


def test_any_run_of_changes(location):
    quick = settings(
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        max_examples=15,
        stateful_step_count=20,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Machine(location), settings=quick)
