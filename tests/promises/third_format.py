"""Made the stores and the export in format-3/. They are never made again: a new format gets a folder of its own.

They hold what those of the first format do, a coding session, and the index's snapshot. It is given the address of an
empty PostgreSQL database, and needs `pg_dump`.
"""

import json
import lzma
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from promises import first_format
from promises.first_format import NOW, contents
from support import coding
from support.fakes import HashEmbedder

from engrain import Memory
from engrain.api.memory import scope_of
from engrain.index import upkeep
from engrain.serialise import to_json

FOLDER = Path(__file__).with_name("format-3")


def snapshots_of_small_scopes():
    return mock.patch.multiple(upkeep, SLACK=8, FRESH=2)


def fill(location, scratch):
    """Returns what the store should hold."""
    (notes := scratch / "notes").mkdir(exist_ok=True)
    secret = first_format.fill(location, notes)
    lines = (f"{json.dumps(line)}\n" for line in coding.claude_code(coding.SESSION))
    (transcript := scratch / "session.jsonl").write_text("".join(lines))
    with Memory(location, scope="shop", embedder=HashEmbedder(), clock=lambda: NOW) as memory:
        memory.ingest(transcript)
        memory.tend()
        for name in memory.scopes():
            assert upkeep.Upkeep(scope_of(memory).store).catch_up(name, patience=1) == []
        return {"key": secret, "scopes": contents(memory), "log": work_log(memory)}


def work_log(memory):
    work = memory.scoped("shop").work
    return {session.name: to_json(work.log(session.name)) for session in work.sessions().items}


if __name__ == "__main__":
    if FOLDER.exists():
        sys.exit(f"{FOLDER} is what later versions are held to. Leave it as it is.")
    (address,) = sys.argv[1:]
    with TemporaryDirectory() as folder, snapshots_of_small_scopes():
        store, export = Path(folder, "memory.db"), Path(folder, "export.jsonl")
        made = {
            f"{prefix}expected.json": json.dumps(fill(location, Path(folder))).encode()
            for prefix, location in (("", store), ("postgres-", address))
        }
        with Memory(store, embedder="none", clock=lambda: NOW) as memory:
            memory.export(export, all_scopes=True)
        made |= {file.name: file.read_bytes() for file in (store, export)}
    dump = subprocess.run(["pg_dump", "--inserts", "--no-owner", address], capture_output=True, check=True).stdout
    # Less the lines that only psql reads.
    made["postgres.sql"] = re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)
    FOLDER.mkdir()
    for name, data in made.items():
        (FOLDER / f"{name}.xz").write_bytes(lzma.compress(data))
