"""A write in a scope of 100,000 facts against one in a scope of 1,000."""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from common import median_ms, report, retain, seconds

from engrain import Memory

FORMS = (
    "{0} lives in {1}.",
    "{0} works at {1}.",
    "I love {1} pottery.",
    "I bought a {1} lamp.",
    "The {0} service uses {1}.",
)


def statement(rng: random.Random) -> str:
    names = ("".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(4)).title() for _ in range(2))
    return rng.choice(FORMS).format(*names)


def fill(memory: Memory, facts: int, rng: random.Random) -> None:
    while (missing := facts - memory.stats().levels.get("fact", 0)) > 0:
        for start in range(0, missing, 2000):
            retain(memory, [statement(rng) for _ in range(min(2000, missing - start))])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--facts", type=int, default=100_000)
    options, rng = arguments.parse_args(), random.Random(0)
    with (
        TemporaryDirectory() as folder,
        Memory(Path(folder, "small.db"), embedder="none") as small,
        Memory(Path(folder, "large.db"), embedder="none") as large,
    ):
        fill(small, 1000, rng)
        fill(large, options.facts, rng)
        for call in ("retain", "remember"):
            texts = [rng.choice([statement(rng), f"I live in {statement(rng).split()[-1]}"]) for _ in range(200)]
            pairs = [(seconds(getattr(large, call), text), seconds(getattr(small, call), text)) for text in texts]
            slow, quick = map(median_ms, zip(*pairs, strict=True))
            report(
                f"{call}: {options.facts:,} facts / 1,000", slow / quick, most=2, note=f"{slow:.2f} ms / {quick:.2f} ms"
            )


if __name__ == "__main__":
    main()
