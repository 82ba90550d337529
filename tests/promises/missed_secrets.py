"""Writes a store and its export that hold secrets which the first release did not know. Run it with that release."""

import json
import lzma
import tempfile
from pathlib import Path

from engrain import Memory

FOLDER = Path(__file__).parent / "secrets"
CARD = "4111 1111 1111 1111"
PASSWORD = "superSecretPassword"
KNOWN = "gh" + "p_" + "a1B2c3D4e5F6" * 3
SAID = [
    f"My card number is {CARD}. I live in Berlin.",
    f"Set DB_PASSWORD={PASSWORD} and use {KNOWN} to push. I work at Norvik.",
    "I am allergic to cashews.",
]


def replay(memory, folder):
    """Stores the same chat by each way in, in a scope of its own, and returns how many messages each added."""
    chat = [{"role": "user", "content": text} for text in SAID]
    (folder / "chat.jsonl").write_text("\n".join(map(json.dumps, chat[:2])), encoding="utf-8")
    with_ids = [message | {"id": f"m{number}"} for number, message in enumerate(chat)]
    return {
        "named": memory.retain(chat, session="one").added,
        "unnamed": memory.scoped("unnamed").retain(chat[:1]).added,
        "ids": memory.scoped("ids").retain(with_ids, session="one").added,
        "file": memory.scoped("file").ingest(folder / "chat.jsonl").added,
    }


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Memory(folder / "memory.db", embedder="none") as memory:
            replay(memory, folder)
            memory.remember(f"Pays the rent with {CARD}", metadata={"env": f"DB_PASSWORD={PASSWORD}"})
            memory.wiki.add("billing.md", f"# Billing\n\nThe company card is {CARD}. Invoices go out on Fridays.\n")
            memory.tend()
            memory.export(folder / "export.jsonl")
        for file in ("memory.db", "export.jsonl"):
            (FOLDER / f"{file}.xz").write_bytes(lzma.compress((folder / file).read_bytes()))


if __name__ == "__main__":
    main()
