"""What made a command pass when it failed before."""

from collections.abc import Sequence

from engrain.core import keys
from engrain.core.scope import Scope
from engrain.read.work import lines
from engrain.read.work.lines import Block
from engrain.read.work.steps import Repair, Step, repair_of, steps_in
from engrain.records import Context, Level
from engrain.store.protocol import Reader, Selection
from engrain.text import output
from engrain.text.shell import read_command, without_documents
from engrain.text.terms import terms

_FAILURES, _TRIED, _SHOWN = 300, 10, 2
_STEPS_AFTER = 200
# The Jaccard index of two errors' terms from which they count as the same: for one program, and for any two.
_ALIKE, _THE_SAME = 0.5, 0.8
_EXPLANATION = 240


def about_command(scope: Scope, command: str, error: str, max_tokens: int) -> Context:
    """Returns the fixes of earlier failures with that error, or without one, of that command."""
    programs = {each.program for each in read_command(without_documents(command)).invocations}
    error = output.trimmed(error)
    error = output.reported_error(error) or output.likely_error(error)
    wanted, core = _error_terms(error), read_command(without_documents(command)).core
    block = Block(scope, max_tokens)
    with scope.read() as reader:
        rows = reader.rows(reader.find(keys.metadata(scope.store, "failed", True), newest=_FAILURES))
        # "3 failures" is like every other count, so it is taken for the same fault only in the same command.
        failures = [step for step in steps_in(rows) if not output.is_tally(error) or step.core == core]
        scored = [(_likeness(step, programs, wanted), step) for step in failures]
        scored.sort(key=lambda pair: (round(pair[0], 1), pair[1].row.record.at), reverse=True)
        repairs: dict[object, Repair] = {}
        for step in [step for likeness, step in scored if likeness][:_TRIED]:
            if repair := repair_of(step, steps_after(reader, step)):
                is_new = all(known.success.row.seq != repair.success.row.seq for known in repairs.values())
                if is_new:
                    repairs.setdefault((*repair.files, *repair.commands), repair)
        for number, repair in enumerate(list(repairs.values())[:_SHOWN]):
            if block.add((number, 0), [repair.failure.row, repair.success.row], "failed", lines.repaired(repair)):
                # What the assistant said before its first change is usually its diagnosis.
                first = (repair.changes or [repair.success])[0]
                for said in reader.rows(set(first.sources[1:]) - set(repair.failure.sources)):
                    if said.record.role == "assistant":
                        block.add_said((number, 1), said, _EXPLANATION)
    return block.context()


def steps_after(reader: Reader, step: Step) -> list[Step]:
    """Returns the next steps in the scope, since a failure may be fixed in a later session."""
    rows = reader.select(Selection({"level": [Level.STEP]}), step.row.seq, _STEPS_AFTER)
    return [later for later in steps_in(rows) if later.row.record.at >= step.row.record.at]


def _likeness(step: Step, programs: set[str], wanted: Sequence[set[str]]) -> float:
    """Returns how like this failure the earlier one is, or 0 if it is another."""
    same_program = any(each.program in programs for each in step.checks or step.invocations)
    if not wanted:
        return float(same_program)
    shares = (len(ours & theirs) / len(ours | theirs) for ours in wanted for theirs in _error_terms(step.error))
    likeness = max(shares, default=0.0)
    return likeness if likeness >= (_ALIKE if same_program else _THE_SAME) else 0.0


def _error_terms(error: str) -> list[set[str]]:
    """Returns the terms of each line of an error, without its line numbers and counts."""
    found = ({term for term in terms(line) if not term[0].isdigit()} for line in error.split("\n"))
    return [each for each in found if each]
