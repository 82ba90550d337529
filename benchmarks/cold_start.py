"""A cold `engrain recall` against importing the libraries that any local embedder needs."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from common import filled_store, median_ms, messages, parser, queries, report, seconds

RUNS = 7


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"})


def main() -> None:
    options = parser(__doc__, messages=10_000).parse_args()
    engrain = Path(sysconfig.get_path("scripts")) / "engrain"
    with filled_store(messages(options.data, options.messages), options.cache) as path:
        pairs = [
            (
                seconds(run, engrain, "--db", path, "--scope", "default", "recall", query),
                seconds(run, sys.executable, "-c", "import numpy, onnxruntime, tokenizers"),
            )
            for query in queries(options.data)[:RUNS]
        ]
    cold, imports = map(median_ms, zip(*pairs, strict=True))
    claim = f"cold recall / imports, {options.messages:,} messages"
    report(claim, cold / imports, most=3, note=f"{cold:.0f} ms / {imports:.0f} ms")


if __name__ == "__main__":
    main()
