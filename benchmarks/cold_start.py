"""A cold `engrain recall` against importing the libraries that any local embedder needs, and against its store's size.

`large.py` says how the stores are made. Their files are read first, so that they are in the system's cache, and an
untimed round brings their snapshots up to date.
"""

import os
import random
import resource
import subprocess
import sys
from pathlib import Path

from common import Times, compare, medians, queries, seconds
from large import sized_parser, stores

RUNS = 9
IMPORTS = (sys.executable, "-c", "import numpy, onnxruntime, tokenizers")
ENGRAIN = (sys.executable, "-P", "-m", "engrain", "--scope", "default")
MOST = {100_000: 1.3, 1_000_000: 3}


def run(*command: str | Path) -> Times:
    before = children_seconds()
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    waited = seconds(subprocess.run, command, check=True, capture_output=True, env=environment)
    return Times(1000 * waited, 1000 * (children_seconds() - before))


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    arguments = sized_parser(__doc__)
    arguments.add_argument("--verb", choices=("recall", "context"), default="recall")
    options = arguments.parse_args()
    verb = options.verb
    with stores(options) as paths:
        for path in paths.values():
            run(*ENGRAIN, "--db", path, verb, "What is new?")
            with path.open("rb") as file:
                while file.read(2**20):
                    pass
        rounds = [
            [run(*IMPORTS), *(run(*ENGRAIN, "--db", path, verb, query) for path in paths.values())]
            for query in random.Random(0).sample(queries(options.data), RUNS)
        ]
    imports, *times = map(medians, zip(*rounds, strict=True))
    cold = dict(zip(paths, times, strict=True))
    compare(f"cold {verb} at 10,000 / imports", cold[10_000], imports, most=2)
    for size in sorted(MOST.keys() & cold.keys()):
        compare(f"cold {verb} at {size:,} / at 1,000", cold[size], cold[1000], most=MOST[size])


if __name__ == "__main__":
    main()
