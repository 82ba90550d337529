"""Fuzzes the parsers that Engrain has of its own, with atheris (`pip install atheris`). It is not part of CI.

    python tools/fuzz_readers.py files -max_total_time=120
    python tools/fuzz_readers.py text -max_total_time=120

`files` feeds bytes to the readers of every import format, and `text` feeds the parsers of times, dates, Markdown
and secrets. Only `InvalidInput` may be raised. Other options go to libFuzzer, which saves a failing input as `crash-*`;
give that file in place of the options to run it again.
"""

import io
import json
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
with atheris.instrument_imports(include=["engrain.sources", "engrain.text"]):
    from support import chats

    from engrain import InvalidInput
    from engrain.sources.files.open import File, unpacked
    from engrain.sources.formats.detect import recognise
    from engrain.sources.formats.items import Said
    from engrain.sources.formats.times import Times
    from engrain.text import markdown, secrets
    from engrain.text.dates import expressions
    from engrain.write.messages.parse import read_message

SAID = datetime(2024, 3, 20, tzinfo=UTC)


def read_file(data: bytes) -> None:
    for file in unpacked(File(name="chat", size=len(data), opener=lambda: io.BytesIO(data))):
        if reading := recognise(file):
            said = [item.fields for item in reading.items() if isinstance(item, Said)]
            times = Times(UTC, [fields.get("at") for fields in said].copy, in_order=reading.in_order)
            for fields in said:
                with suppress(InvalidInput):
                    read_message(fields | {"at": times.read(fields.get("at"))}, None, UTC)


def read_text(data: bytes) -> None:
    text = data.decode(errors="replace")
    with suppress(InvalidInput):
        Times(UTC, tuple).read(text)
    expressions(text, SAID)
    expressions(text, SAID, query=True)
    markdown.front_matter(text)
    markdown.sections(text, max_tokens=20)
    secrets.redact(text)


def file_seeds() -> list[bytes]:
    written = [write(["Café?", "two\nlines"]) for write in (chats.WRITERS | chats.BETWEEN_PEOPLE).values()]
    written += [
        "[14.03.24, 7:05:00 p. m.] ~ Lea: a \u200e<attached: 1.jpg>\n",
        json.dumps({"results": [{"id": "1", "memory": "Keeps bees", "user_id": "ana"}]}),
        json.dumps({"type": "entity", "name": "Ana", "entityType": "person", "observations": ["Keeps bees"]}),
    ]
    return [*(text.encode() for text in written), chats.zipped({"chat": written[0]})]


def text_seeds() -> list[bytes]:
    texts = [
        "14/3/2024 7:05 p. m.",
        "Wed, 20 Mar 2024 09:00:00 GMT+0100",
        "45371.5",
        "From 3 to 5 May 2021, two weeks ago, and in 10 years on the last Friday of Q3",
        "---\ndate: 2024-03-20\ntags: [a]\n---\n# A\n\n- b\n\n```sh\nc\n```\n\n|a|b|\n|-|-|\n|1|2|\n",
        'DB_PASSWORD="a b" curl -u a:b https://a:b@a.example 4111 1111 1111 1111',
    ]
    return [text.encode() for text in texts]


def main() -> None:
    targets = {"files": (read_file, file_seeds), "text": (read_text, text_seeds)}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        raise SystemExit(__doc__)
    (target, seeds), options = targets[sys.argv[1]], sys.argv[2:]
    with TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        is_replay = any(not option.startswith("-") for option in options)
        atheris.Setup([sys.argv[0], "-max_len=2048", "-timeout=20", *options, *([] if is_replay else [corpus])], target)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
