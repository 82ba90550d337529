"""Notes which rows each import added, so that imports can be listed and undone.

The note is a hidden row. It is written in each transaction of the import, so an interruption leaves it true.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.records import Kind, Level, Record
from engrain.reports import Ingested
from engrain.serialise import to_json
from engrain.sources.formats.items import Skipped
from engrain.store.detail import ImportNote
from engrain.store.protocol import Row, Writer
from engrain.write.row_keys import keys_of
from engrain.write.screen.redaction import screened
from engrain.write.transaction import new_id

UNDONE = "imports_undone"
"""The name of the scope's tally of them."""

_MOST_KEPT = 1_000
_LOOKED_BACK = 50
_BATCH = 1_000


@dataclass(slots=True)
class Journal:
    """What one import has done so far."""

    name: str
    size: int
    ids: dict[str, str] = field(default_factory=dict)
    """Of its note in each scope that it has changed."""
    retired: list[int] = field(default_factory=list)
    """The seqs of the passages that the present transaction has retired."""
    earlier: list[range] = field(default_factory=list)
    """The seqs that interrupted runs of it added."""


@dataclass(frozen=True, slots=True)
class Importing(Scope):
    """A scope whose transactions are noted in a journal."""

    journal: Journal = field(compare=False, kw_only=True)

    @classmethod
    def begin(cls, scope: Scope, name: str, size: int) -> Self:
        """Starts a journal, or goes on with that of an unfinished import of the same name and size."""
        journal = Journal(screened(scope.settings, name), size)
        with scope.read() as reader:
            for row in reader.rows(reader.find(keys.imports(scope.store), newest=_LOOKED_BACK)):
                note = row.detail["ingest"]
                if (note["name"], note["size"], note["report"]) == (journal.name, size, None):
                    journal.ids[scope.name] = row.record.id
                    journal.earlier = [range(*seqs) for seqs in note["added"]]
        return cls(scope.runtime, scope.name, scope.fence, journal=journal)

    def sibling(self, name: str) -> Self:
        return type(self)(self.runtime, name, self.fence, journal=self.journal)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with self.store.write(self.name) as writer:
            before = writer.last_seq()
            self.journal.retired.clear()
            yield writer
            after = writer.last_seq()
            if after > before or self.journal.retired:
                row = writer.row(self.journal.ids.get(self.name, "")) or self._new_note(writer)
                note = row.detail["ingest"]
                if note["added"] and note["added"][-1][1] == before + 1:
                    note["added"][-1][1] = after + 1
                else:
                    note["added"].append([before + 1, after + 1])
                note["retired"] += self.journal.retired
                writer.update(row)

    def finish(self, report: Ingested) -> str | None:
        """Stores the report. Returns the import's id in this scope, or `None` if it has changed nothing here."""
        report = self._with_earlier_runs(report)
        for name, id in self.journal.ids.items():
            with self.store.write(name) as writer:
                # The report of a whole store's export tells of other scopes, so only the caller's gets it.
                for row in filter(None, [writer.row(id)]):
                    own = report if name == self.name else Ingested(added=_count(row), skipped=0)
                    row.detail["ingest"]["report"] = screened(self.settings, to_json(own))
                    writer.update(row)
        return self.journal.ids.get(self.name)

    def _with_earlier_runs(self, report: Ingested) -> Ingested:
        """Returns the report with what interrupted runs stored counted as added, since undoing takes that too."""
        levels = Counter[Level]()
        for seqs in self.journal.earlier:
            for start in range(0, len(seqs), _BATCH):
                with self.read() as reader:
                    levels.update(row.record.level for row in reader.rows(seqs[start : start + _BATCH]))
        added = levels[Level.MESSAGE] + levels[Level.PASSAGE]
        reasons = Counter(report.skip_reasons)
        unchanged = min(added, reasons[Skipped.UNCHANGED.value])
        reasons -= Counter({Skipped.UNCHANGED.value: unchanged, Skipped.KNOWN.value: added - unchanged})
        return replace(
            report,
            added=report.added + added,
            skipped=reasons.total(),
            skip_reasons=dict(reasons),
            facts=report.facts + levels[Level.FACT],
            passages=report.passages + levels[Level.PASSAGE],
            steps=report.steps + levels[Level.STEP],
        )

    def _new_note(self, writer: Writer) -> Row:
        now, journal = self.now(), self.journal
        record = Record(
            id=new_id(), scope=self.name, text="", level=Level.LINK, kind=Kind.FACT, at=now, recorded_at=now,
            valid_from=now,
        )  # fmt: skip
        note = ImportNote(name=journal.name, size=journal.size, added=[], retired=[], report=None)
        row = Row(record=record, lineage=record.id, detail={"ingest": note})
        writer.insert([row])
        writer.file([(key, row.seq) for key in keys_of(self.store, row)])
        writer.delete(writer.find(keys.imports(self.store))[:-_MOST_KEPT])
        journal.ids[self.name] = record.id
        return row


def _count(note: Row) -> int:
    return sum(stop - start for start, stop in note.detail["ingest"]["added"])
