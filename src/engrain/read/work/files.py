"""What is known about a file: what was said of it, which errors it was edited to fix, and why it last changed."""

import re
from collections.abc import Sequence

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.recall.retriever import Retriever
from engrain.read.work import lines
from engrain.read.work.commands import steps_after
from engrain.read.work.excerpts import Excerpt
from engrain.read.work.lines import Block
from engrain.read.work.sessions import telling_terms
from engrain.read.work.steps import Repair, Step, repair_of, steps_in
from engrain.records import Context, Kind, Level
from engrain.search.query import Filters, Query
from engrain.store.protocol import Reader, Row, Selection
from engrain.text.english.coding import LAYS_DOWN
from engrain.text.paths import beneath, is_rooted, located

_LATEST_EDITS = 200
_FACTS, _CORRECTIONS, _REPAIRS, _CHANGES = 2, 3, 2, 2
_SEARCHED, _STEPS_BEFORE = 30, 12
_SAID = 200
_TELLING_TERMS = 3
_PASSING = (Kind.OBSERVATION, Kind.TASK, Kind.EVENT, Kind.EMOTIONAL)


def about_file(scope: Scope, path: str, running: str | None, max_tokens: int) -> Context:
    """Returns the lines on a file, without those from the `running` session."""
    path = located(path, "")
    name = path.rpartition("/")[2]
    block = Block(scope, max_tokens)
    facts = [row for row in _facts(scope, path, name) if not running or row.record.session != running][:_FACTS]
    for fact in facts:
        block.add_said((0, fact.record.at), fact, _SAID)
    stated = {support.seq for fact in facts for support in fact.supports}
    with scope.read() as reader:
        edits = [step for step in _edits_of(scope, reader, path) if step.row.record.session != running]
        for row in _corrections(reader, edits):
            if row.seq not in stated:
                block.add((1, row.record.at), [row], "user", [lines.opening(row.record.text.split("\n\n")[0], _SAID)])
        repairs = {repair.failure.error: repair for step in edits[-20:] if (repair := _repair(reader, step, name))}
        for repair in list(repairs.values())[-_REPAIRS:]:
            rows = [repair.failure.row, repair.success.row]
            block.add((1, rows[0].record.at), rows, "failed", lines.repaired(repair))
        # The first edit for a request follows the words that explain it.
        firsts = {step.request: step for step in reversed(edits)}
        for step in list(firsts.values())[:_CHANGES]:
            _add_change(block, step, [row for row in reader.rows(step.sources) if not block.shows(row)])
    return block.context()


def corrections_on(scope: Scope, path: str) -> list[Row]:
    """Returns the latest requests that laid down a rule and had the file edited."""
    with scope.read() as reader:
        return _corrections(reader, _edits_of(scope, reader, located(path, "")))


def _edits_of(scope: Scope, reader: Reader, path: str) -> list[Step]:
    key = keys.steps(scope.store, "file", path.rpartition("/")[2])
    steps = steps_in(reader.rows(reader.find(key, newest=_LATEST_EDITS)))
    return sorted((step for step in steps if _edits(step, path)), key=lambda step: step.row.record.at)


def _corrections(reader: Reader, edits: Sequence[Step]) -> list[Row]:
    requests = (row for row in reader.rows({step.request for step in edits}) if row.record.role == "user")
    ruling = [row for row in requests if LAYS_DOWN.search(row.record.text[:_SAID])]
    return sorted(ruling, key=lambda row: row.record.at, reverse=True)[:_CORRECTIONS]


def _edits(step: Step, path: str) -> bool:
    """Whether the step wrote to that file. Outside the step's folder the end must match, as after a move."""
    own = beneath(path, str(step.row.record.metadata.get("cwd", "")))
    if is_rooted(own):
        return any(file == own or own.endswith(f"/{file}") for file in step.files)
    return any(file == own or (own == path and file.endswith(f"/{own}")) for file in step.files)


def _add_change(block: Block, edit: Step, sources: list[Row]) -> None:
    """Adds why the file was edited: the request, and the assistant's words where they say more."""
    excerpts = [(row, Excerpt(row, {}, {})) for row in sources if row.record.role != "tool"]
    excerpts = [(row, excerpt) for row, excerpt in excerpts if excerpt and telling_terms([row]) >= _TELLING_TERMS]
    telling = [row for row, _ in excerpts]
    wordings = (" → ".join(next(excerpt.wordings(limit)) for _, excerpt in excerpts) for limit in (160, 80))
    block.add((1, edit.row.record.at), [*telling, edit.row], "edited for", wordings)


def _repair(reader: Reader, edit: Step, name: str) -> Repair | None:
    """Returns the failure that the edit helped to fix, if its error names the file or nothing else was edited."""
    selection = Selection({"level": [Level.STEP]}, newest_first=True)
    before = steps_in(reader.select(selection, edit.row.seq, _STEPS_BEFORE))
    failure = next((step for step in before if step.invocations), None)
    if not (failure and failure.failed and failure.error and failure.row.session_key == edit.row.session_key):
        return None
    repair = repair_of(failure, steps_after(reader, failure))
    return repair if repair and (name in failure.error or repair.files == edit.files) else None


def _facts(scope: Scope, path: str, name: str) -> list[Row]:
    """Returns the lasting facts that name the file, and not another of its name."""
    now = scope.now()
    filters = Filters(present=now, levels=frozenset({Level.FACT}))
    retriever = Retriever(scope=scope, query=Query(text=name, now=now), filters=filters, indexes=(False, True))
    mention = re.compile(rf"(?<![\w./-])(?:[\w./-]{{0,200}}/)?{re.escape(name)}(?![\w/-]|\.\w)")

    def names_it(text: str) -> bool:
        return any(f"/{path}".endswith(f"/{named}") or named.endswith(f"/{path}") for named in mention.findall(text))

    rows = [found.row for found in retriever.search(_SEARCHED)]
    return [row for row in rows if not (row.derived and row.record.kind in _PASSING) and names_it(row.record.text)]
