"""Time is linear in the input, for every pattern in the package and for whatever parses users' text.

No test has a limit in seconds. Each compares the processor time of two sizes on the same machine: eight times
the text costs eight times as much if the work is linear and sixty-four if it is quadratic.
"""

import gc
import io
import random
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import click
import pytest
from support.chats import BETWEEN_PEOPLE, WRITERS
from support.patterns import awkward_texts, package_patterns, text_functions

from engrain import InvalidInput, Memory
from engrain.sources.files.open import File
from engrain.sources.formats.detect import recognise
from engrain.text.dates import expressions

SEED = 13
GROWTH = 8
MOST_GROWTH = 28
PATTERNS = package_patterns()
FUNCTIONS = dict(text_functions())
UNITS = [
    *" \na1.,-_*`[({<\"'\\语",
    "1.",
    "a ",
    "A ",
    "a: ",
    "1/",
    "[a](",
    "<a ",
    "a=",
    "- ",
    "> ",
    "# a\n",
    "a\n\n",
    "May 1 ",
    "|a",
]


def cost(work, text):
    gc.disable()
    try:
        started = time.thread_time()
        work(text)
        return time.thread_time() - started
    finally:
        gc.enable()


def outgrows(work, text_of, size, negligible):
    """Whether the work grows faster than its text, in each of three trials. Too little to measure is no growth."""
    small, large = text_of(size // GROWTH), text_of(size)
    return all(cost(work, large) > max(negligible, MOST_GROWTH * cost(work, small)) for _ in range(3))


def repeated(opening, unit, ending):
    return lambda size: opening + unit * max(1, size // len(unit)) + ending


def slow_inputs(pattern, method):
    def work(text):
        found = getattr(pattern, method)(text if isinstance(pattern.pattern, str) else text.encode())
        deque(found if method == "finditer" else (), 0)

    for parts in awkward_texts(pattern, SEED):
        # Short texts come first, so that a pattern far worse than quadratic fails rather than hangs.
        trials = ((20 * len(parts[1]), 0.01), (400, 0.01), (8_000, 0.002))
        if any(outgrows(work, repeated(*parts), size, negligible) for size, negligible in trials):
            return parts
    return None


def test_the_walk_finds_patterns_wherever_they_are_kept():
    places = {where for where, _, _ in PATTERNS}
    assert {"engrain.inputs._BARE_DATE", "engrain.sources.formats.pi._INJECTED"} <= places
    assert any(".line " in place for place in places)


@pytest.mark.parametrize("slow", [r"\s+$", r"<.*?>", r"\d+\.\d+", r"key=\w*\s*\w*;", r"(?:a+)+b"])
def test_a_slow_pattern_is_noticed(slow):
    assert slow_inputs(re.compile(slow), "finditer")


@pytest.mark.parametrize(("pattern", "method"), [one[1:] for one in PATTERNS], ids=[one[0] for one in PATTERNS])
def test_a_pattern_is_linear(pattern, method):
    assert slow_inputs(pattern, method) is None, pattern.pattern


def slow_units(work, name, count, size):
    """Of some runs of one unit and of a few mixed, those on which the work outgrows its text."""

    def finished(text):
        with suppress(InvalidInput, ValueError, RecursionError, click.UsageError):  # A refusal must be quick too.
            result = work(text)
            deque(result if isinstance(result, Iterator) else (), 0)

    chance = random.Random(f"{SEED} {name}")
    units = [*chance.sample(UNITS, count), *("".join(chance.sample(UNITS, 3)) for _ in range(count // 4))]
    finished("What is loaded at the first call is not counted.")
    return [unit for unit in units if outgrows(finished, repeated("", unit, "!x"), size, 0.01)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_of_text_is_linear(name):
    assert slow_units(FUNCTIONS[name], name, len(UNITS), 6_000) == []


def test_reading_dates_is_linear():
    said = datetime(2024, 3, 20, tzinfo=UTC)
    assert slow_units(lambda text: expressions(f"last week, 3 May {text}", said), "dates", len(UNITS), 6_000) == []


@pytest.mark.parametrize("form", WRITERS | BETWEEN_PEOPLE)
@pytest.mark.parametrize("place", ["in a message", "in its place"])
def test_a_reader_is_linear(form, place):
    write = (WRITERS | BETWEEN_PEOPLE)[form]

    def read(text):
        whole = (
            write(["a", "b", text]) if place == "in a message" else write(["a", "b", "@@"]).replace("@@", f'"{text}')
        )
        data = whole.encode()
        reading = recognise(File(name="chat", size=len(data), opener=lambda: io.BytesIO(data)))
        return reading and reading.items()

    assert slow_units(read, form + place, 12, 16_000) == []


@pytest.mark.parametrize("door", ["retain", "context", "note", "wiki"])
def test_a_whole_call_is_linear(door, tmp_path):
    def call(text):
        with Memory(":memory:", embedder="none") as memory:
            if door == "retain":
                memory.retain({"role": "assistant", "content": text})
            elif door == "context":
                memory.retain({"role": "assistant", "content": "The ferry leaves at nine."})
                memory.context(f"ferry {text}")
            elif door == "note":
                (tmp_path / "note.md").write_text(text, encoding="utf-8")
                memory.ingest(tmp_path / "note.md")
            else:
                memory.wiki.add("page.md", text)

    assert slow_units(call, door, 8, 16_000) == []
