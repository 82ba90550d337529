"""Made the store and the export in format-1/. They are never made again: a new format gets a folder of its own.

postgres.sql is the same release's `fill` of a PostgreSQL database, through `pg_dump --inserts --no-owner`, less the
lines that only psql reads.
"""

import json
import lzma
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from support.fakes import HashEmbedder, ScriptedLLM
from support.lives import live_a_little
from support.shorthand import user

from engrain import Memory
from engrain.serialise import to_json
from engrain.server.keys import Keys

FOLDER = Path(__file__).with_name("format-1")
SAMPLE = Path(__file__).parents[2] / "examples" / "conversation.jsonl"
NOW = datetime(2025, 9, 20, tzinfo=UTC)
ERASED = [user("The safe is behind the mirror", id="1"), user("Understood?", id="2")]
DOCUMENTS = {
    "tides.md": "# Tides\n\nThe Moon pulls the ocean into two bulges. Spring tides come when the Sun and Moon align.",
    "gauges.md": "# Tide gauges\n\nA tide gauge measures the height of the ocean. Spring tides give its top readings.",
}


class Clock:
    now = NOW - timedelta(minutes=5)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


def fill(path, notes):
    clock = Clock()
    with Memory(path, embedder=HashEmbedder(), clock=clock) as memory:
        live_a_little(memory, clock)
        (noor := memory.scoped("noor/home")).ingest(SAMPLE)
        noor.erase(noor.retain(ERASED, session="secret").messages[0].id)
        noor.remember("The umbrella is in the hall", expires="2025-01-01")
        for day in (1, 8, 15):
            noor.remember("Swam in the lake today", kind="event", at=f"2025-08-{day:02}")
        (notes / "MEMORY.md").write_text("# Memory\n\n- Noor prefers window seats\n")
        noor.ingest(notes)
        for name, text in DOCUMENTS.items():
            noor.wiki.add(name, text)
        noor.tend()
        secret = Keys(memory).create(["noor/*"], name="phone").secret
    with Memory(path, scope="waiting", embedder=HashEmbedder(), llm=ScriptedLLM(), clock=clock) as waiting:
        waiting.retain([user("I keep bees.")], embed=False)
    return secret


def contents(memory):
    scopes = {name: memory.scoped(name) for name in memory.scopes()}
    return {
        name: {
            "records": {record.id: to_json(record) for record in scope.records(status=None)},
            "entities": to_json(scope.graph.entities()),
            "conflicts": [conflict.id for conflict in scope.conflicts()],
            "pages": sorted(page.name for page in scope.wiki.pages()),
        }
        for name, scope in scopes.items()
    }


if __name__ == "__main__":
    if FOLDER.exists():
        sys.exit(f"{FOLDER} is what later versions are held to. Leave it as it is.")
    FOLDER.mkdir()
    with TemporaryDirectory() as scratch:
        (notes := Path(scratch, "notes")).mkdir()
        secret = fill(store := Path(scratch, "memory.db"), notes)
        with Memory(store, embedder="none", clock=lambda: NOW) as memory:
            memory.export(export := Path(scratch, "export.jsonl"), all_scopes=True)
            (expected := Path(scratch, "expected.json")).write_text(
                json.dumps({"key": secret, "scopes": contents(memory)})
            )
        for file in (store, export, expected):
            (FOLDER / f"{file.name}.xz").write_bytes(lzma.compress(file.read_bytes()))
