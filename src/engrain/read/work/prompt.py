"""The part of a prompt's context that comes from coding sessions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from engrain.core.scope import Scope
from engrain.read.context.conversation import Conversation
from engrain.read.recall.request import Request
from engrain.read.work import lines
from engrain.read.work.commands import steps_after
from engrain.read.work.excerpts import Excerpt
from engrain.read.work.lines import Block
from engrain.read.work.steps import Step, edited, repair_of, steps_in
from engrain.records import Context, Level
from engrain.search.filters import passes
from engrain.search.scenes import Fit, Scenes, Spot, StepMatch, find_scenes, match_steps
from engrain.store.protocol import Reader, Row
from engrain.text.english import coding

_STEPS, _MESSAGES = 12, 40
# Steps that only looked something up have no importance.
_OF_SOME_IMPORTANCE = 0.01
# How much of the heat around it counts for a message: by itself, as a conclusion, and for a cause or a rule in it.
_REPLY, _REQUEST, _CONCLUSION, _CUE = 0.25, 0.4, 0.35, 0.35
# The same for a line of steps, and what that becomes if the prompt asks for their kind.
_EDITS, _COMMANDS, _FAILURES, _ASKED = 0.6, 0.35, 0.3, 1.3
# Of the steps for one request, those are listed that have this share of the best one's worth.
_LISTED = 0.25
_LEAST = 0.15
_LONG, _SHORT, _FULL_LENGTH_FROM = 480, 240, 0.8
_MISSES = 4


class _Line(NamedTuple):
    worth: float
    rows: Sequence[Row]
    label: str
    wordings: Sequence[str]


def work_context(scope: Scope, request: Request, conversation: Conversation, max_tokens: int) -> Context:
    """Returns what was said and done around the best matches for the prompt, or nothing if they match poorly."""
    scenes = _scenes(scope, request)
    if scenes is None or not _is_about(scenes.fit):
        return Context()
    warmth = {seq: max(spot.own, spot.heat) for seq, spot in scenes.spots.items()}
    warmest = sorted(warmth, key=warmth.__getitem__, reverse=True)[:_MESSAGES]
    with scope.read() as reader:
        rows = [row for row in reader.rows(warmest) if passes(row.record, request.filters)]
        steps = steps_in(reader.rows({*reader.dependents(warmest), *scenes.steps}))
        steps = [step for step in steps if passes(step.row.record, request.filters)]
        said = [row for row in rows if not conversation.has(row.record, _best_passages(scenes.spots[row.seq]))]
        # The caller's model also has what it did itself.
        own = {row.seq for row in rows if conversation.said(row.record)}
        steps = [step for step in steps if step.row.record.id not in conversation.given and own.isdisjoint(step.sources)]
        worth = {
            step: max([scenes.steps.get(step.row.seq, 0.0), *(warmth.get(seq, 0.0) for seq in step.sources[-1:])])
            for step in steps
        }
        found = [*_said(said, scenes), *_done(reader, worth, scenes, request.query.text)]
    block, misses = Block(scope, max_tokens), 0
    for line in sorted(found, key=lambda line: line.worth, reverse=True):
        if line.worth < _LEAST or misses == _MISSES:
            break
        place = (line.rows[-1].record.at, line.rows[-1].seq)
        misses += not block.add(place, line.rows, line.label, line.wordings, min(line.worth, 1.0) * scenes.fit.words)
    return block.context()


def _scenes(scope: Scope, request: Request) -> Scenes | None:
    query, filters = request.query, request.filters
    of_steps = replace(filters, levels=frozenset({Level.STEP}), min_importance=_OF_SOME_IMPORTANCE)
    with scope.index(derived=True) as index:
        matches = {match.seq: match for match in match_steps(index, query, of_steps, _STEPS)}
    after: defaultdict[int, list[StepMatch]] = defaultdict(list)
    with scope.read() as reader:
        for step in steps_in(reader.rows(matches)):
            after[step.sources[-1] if step.sources else 0].append(matches[step.row.seq])
    with scope.index() as index:
        return find_scenes(index, query, replace(filters, levels=frozenset({Level.MESSAGE})), after)


def _is_about(fit: Fit) -> bool:
    return True


def _best_passages(spot: Spot) -> list[int]:
    return sorted(spot.passages, key=spot.passages.__getitem__, reverse=True)


def _said(rows: Sequence[Row], scenes: Scenes) -> Iterator[_Line]:
    for row in rows:
        spot = scenes.spots[row.seq]
        if row.record.role == "tool" or not (excerpt := Excerpt(row, scenes.weights, spot.passages)):
            continue
        share = _REQUEST if row.record.role == "user" else _REPLY + _CONCLUSION * spot.concludes
        worth = spot.own + spot.heat * (share + _CUE * excerpt.has_cue)
        wordings = list(excerpt.wordings(_LONG if worth >= _FULL_LENGTH_FROM else _SHORT))
        yield _Line(worth, [row], row.record.role or "", wordings)


def _done(reader: Reader, worth: dict[Step, float], scenes: Scenes, prompt: str) -> Iterator[_Line]:
    """Yields for each request a line of the files edited and one of the commands run, and a line for each failure."""
    edits, commands, failures = (
        _ASKED if asks.search(prompt) else usual
        for asks, usual in (
            (coding.ASKS_FOR_FILES, _EDITS),
            (coding.ASKS_FOR_COMMANDS, _COMMANDS),
            (coding.ASKS_OF_FAILURE, _FAILURES),
        )
    )
    # The build that follows every edit is worth a line only if it matches by itself.
    matched = {step: scenes.steps.get(step.row.seq, 0.0) for step in worth}
    ran = {step: matched[step] + (0 if step.checks else commands * worth[step]) for step in worth if step.invocations}
    wrote = {step: edits * worth[step] for step in worth if edited([step])}
    yield from _lists(wrote, "edited", edited)
    yield from _lists({step: share for step, share in ran.items() if not step.files}, "ran", lines.ran)
    errors = set()
    for step in sorted((step for step in worth if step.failed and step.invocations), key=lambda step: -worth[step]):
        share = failures * (worth[step] + matched[step]) / 2
        if share >= _LEAST and step.core not in errors:
            errors.add(step.core)
            repair = repair_of(step, steps_after(reader, step))
            yield _Line(share, [step.row], "failed", list(lines.repaired(repair) if repair else lines.failure(step)))


def _lists(worth: dict[Step, float], label: str, names: Callable[[Sequence[Step]], list[str]]) -> Iterator[_Line]:
    """Yields a line for each request's steps, the worthiest first, unless earlier lines name all that it would."""
    by_request = defaultdict(list)
    for step in sorted(worth, key=worth.__getitem__, reverse=True):
        by_request[tuple(step.sources[:1])].append(step)
    named: set[str] = set()
    for steps in by_request.values():
        best = worth[steps[0]]
        steps = [step for step in steps if worth[step] >= _LISTED * best]
        kept = set(names(steps)[:8])
        steps = sorted((step for step in steps if kept.intersection(names([step]))), key=lambda step: step.row.seq)
        if kept - named:
            yield _Line(best, [step.row for step in steps], label, list(lines.listings(names(steps), 8)))
        named |= kept
