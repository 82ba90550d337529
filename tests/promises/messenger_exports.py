"""Slack and WhatsApp exports, and the store that the first release made of them by reading them as plain messages.

Run with that release on the path, this wrote `format-1/messengers.db.xz`. Never run it with a later one.
"""

import json
import lzma
import tempfile
from pathlib import Path

from engrain import Memory

STORE = Path(__file__).with_name("format-1") / "messengers.db.xz"
SLACK = [
    {"type": "message", "user": "U01", "text": "<@U02> R&amp;D meets at noon", "ts": "1710442860.000100"},
    {"type": "message", "user": "U02", "text": "the door code is marmalade", "ts": "1710442920.000200"},
    {"type": "message", "user": "U02", "text": "see you there", "ts": "1710442980.000300"},
]
EXPORTS = {
    "slack": {
        "users.json": json.dumps([{"id": "U01", "real_name": "Ana Lima"}, {"id": "U02", "real_name": "Ben Okafor"}]),
        "general/2024-03-14.json": json.dumps(SLACK),
    },
    "android": {
        "chat.txt": "14/3/2024 7:05 p. m. - Lea: reservamos la cabaña\n"
        "14/3/2024 7:06 p. m. - Tomás: the door code is marmalade\n"
        "14/3/2024 7:06 p. m. - Lea: vale\ny el coche\n"
    },
    "iphone": {
        "_chat.txt": "[14/03/2024, 19:01:00] Lea: we booked the cabin\n"
        "[14/03/2024, 19:02:00] ~Tom: the door code is marmalade\n"
        "[14/03/2024, 19:03:00] 🌻 Mia: I will drive\n"
        "[14/03/2024, 19:04:00] Lea: at nine <This message was edited>\n"
        "[14/03/2024, 19:05:00] ~Tom: ok\n"
        "[14/03/2024, 19:05:00] ~Tom: ok\n"
    },
}


def write_export(name, root):
    for path, text in EXPORTS[name].items():
        (root / name / path).parent.mkdir(parents=True, exist_ok=True)
        (root / name / path).write_text(text, encoding="utf-8")
    return root / name if name == "slack" else root / name / path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in EXPORTS:
            with Memory(Path(folder, "m.db"), scope=name, embedder="none") as memory:
                memory.ingest(write_export(name, Path(folder)))
                (secret,) = (one for one in memory.records(level="message") if "marmalade" in one.text)
                memory.erase(secret.id)
        STORE.write_bytes(lzma.compress(Path(folder, "m.db").read_bytes()))
