"""The part of a prompt's context that comes from coding sessions."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from engrain.core.scope import Scope
from engrain.read.context.conversation import Conversation
from engrain.read.recall.hits import Found
from engrain.read.recall.request import Request
from engrain.read.work import lines
from engrain.read.work.commands import steps_after
from engrain.read.work.excerpts import Excerpt
from engrain.read.work.files import corrections_on
from engrain.read.work.handoff import add_handoff, add_project_commands
from engrain.read.work.lines import Block
from engrain.read.work.steps import Step, edited, repair_of, steps_in
from engrain.records import Context, Level
from engrain.search.filters import passes
from engrain.search.scenes import Scenes, Spot, StepMatch, coding_sessions, find_scenes, match_steps, sessions_of_steps
from engrain.settings import Settings
from engrain.store.protocol import Reader, Row
from engrain.text.english import coding
from engrain.text.english.chatter import CHATTER
from engrain.text.resuming import beside_resuming
from engrain.text.terms import terms

_STEPS, _MESSAGES = 12, 40
# Steps that only looked something up have no importance.
_OF_SOME_IMPORTANCE = 0.01
# How much of the heat around it counts for a message: by itself, as a conclusion, and for a cause or a rule in it.
_REPLY, _REQUEST, _CONCLUSION, _CUE = 0.25, 0.4, 0.35, 0.35
# The same for a line of steps, and what that becomes if the prompt asks for their kind.
_EDITS, _COMMANDS, _FAILURES, _ASKED = 0.45, 0.35, 0.3, 1.3
# Of the steps for one request, those are listed that have this share of the best one's worth.
_LISTED = 0.25
_STANDS_ALONE = 0.5
_LEAST, _USUAL_FLOOR = 0.15, Settings().context_floor
_LONG, _SHORT, _FULL_LENGTH_FROM = 480, 240, 0.8
_MISSES = 4
_OF_ITS_REQUEST = 0.5
_EACH_FURTHER, _WITHOUT_WORDS = 0.85, 0.3
_NEW_SHARE = 0.3
# Of `Fit.strength`.
_RELATED, _CLEARLY_RELATED = 0.39, 0.55
# The score from which the general ranker's hit is shown whatever this part makes of it.
_SURE = 0.5
_LEFT_FOR_OTHERS = 0.3
_AFTER_THE_HANDOFF = 100
_FILES = 2
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]\w{0,5}\b")


class _Line(NamedTuple):
    worth: float
    request: int
    """The seq of the request that it belongs to."""
    rows: Sequence[Row]
    label: str
    wordings: Sequence[str]
    needs_words: bool = False
    """Whether it says little until a message of its request is shown."""


class WorkPart:
    """What the coding sessions of a request's scopes have for its prompt."""

    def __init__(self, scope: Scope, request: Request, conversation: Conversation) -> None:
        self._scope, self._request, self._conversation = scope, request, conversation
        with scope.index(derived=True) as index:
            of_steps = sessions_of_steps(index)
        with scope.index() as index:
            self._sessions = coding_sessions(index, of_steps)
        self._check = _only_check(request.query.text)
        self._rest = (
            beside_resuming(request.query.text) if not (request.filters.since or request.filters.until) else None
        )

    @property
    def _least(self) -> float:
        """The worth that a line needs. It follows the setting `context_floor`, but more slowly."""
        return _LEAST * math.sqrt(self._scope.settings.context_floor / _USUAL_FLOOR)

    @property
    def resumes(self) -> bool:
        """Whether the prompt asks where the work stopped."""
        return self._rest is not None

    def share(
        self, hits: list[Found], max_tokens: int, pack: Callable[[list[Found], int], Context]
    ) -> tuple[Context, list[Found]]:
        """Returns this part, and the ranker's hits that are left for the rest of the budget. `pack` measures those."""
        part = self._context(max_tokens)
        shown = {hit.record.id for hit in part.hits}
        hits = [found for found in hits if not self._replaces(found, shown)]
        reserved = pack(hits, int(max_tokens * _LEFT_FOR_OTHERS)).tokens
        return self._context(max_tokens - reserved) if part.tokens + reserved > max_tokens else part, hits

    def _replaces(self, found: Found, shown: set[str]) -> bool:
        """Whether this part shows the hit, or passed over it in a coding session and the ranker is unsure of it."""
        record = found.row.record
        if record.id in shown or (found.row.derived and shown.intersection(record.sources)):
            return True
        is_coding = record.scope == self._scope.name and found.row.session_key in self._sessions
        narrates = self._check is not None and record.role == "assistant"
        return is_coding and record.level is Level.MESSAGE and (self.resumes or narrates or found.hit.score < _SURE)

    def _context(self, max_tokens: int) -> Context:
        """Returns the handoff if the prompt asks for it, and what was said and done around the best matches."""
        block = Block(self._scope, max_tokens, self._conversation.given)
        found = self._lines if self._rest is None or self._rest else []
        if self.resumes:
            add_handoff(block, self._scope, None, self._request.scopes)
        elif coding.ASKS_HOW_TO_CHECK.search(self._request.query.text):
            add_project_commands(block, self._scope)
        if self._check:
            # Every task ends in a build or a test, so what lies around one is on any subject.
            found = [line._replace(needs_words=False) for line in found if _tells_how(line, self._check)]
        _fill(block, found, self._least)
        for path in list(dict.fromkeys(_FILE_NAME.findall(self._request.query.text)))[:_FILES]:
            for row in corrections_on(self._scope, path):
                if not (block.shows(row) or self._conversation.has(row.record)):
                    block.add_said((_AFTER_THE_HANDOFF, row.record.at, row.seq), row, _SHORT)
        return block.context()

    @cached_property
    def _lines(self) -> list[_Line]:
        scenes, request, conversation = self._scenes(), self._request, self._conversation
        if scenes is None or scenes.fit.strength < _RELATED:
            return []
        warmth = {seq: max(spot.own, spot.heat) for seq, spot in scenes.spots.items()}
        warmest = sorted(warmth, key=warmth.__getitem__, reverse=True)[:_MESSAGES]
        with self._scope.read() as reader:
            rows = [row for row in reader.rows(warmest) if passes(row.record, request.filters)]
            # The caller's model has its own messages, and what it did after them.
            own = {row.seq for row in rows if conversation.said(row.record)}
            worth = {
                step: _warmth_of(step, scenes, warmth)
                for step in steps_in(reader.rows({*reader.dependents(warmest), *scenes.steps}))
                if passes(step.row.record, request.filters) and own.isdisjoint(step.sources)
            }
            confirming = {row.seq for row in rows if coding.CONFIRMS.match(row.record.text)}
            rows = [row for row in rows if not conversation.has(row.record, _best_passages(scenes.spots[row.seq]))]
            found = [*_said(rows, scenes, confirming), *_done(reader, worth, scenes, request.query.text)]
        # A prompt that matches poorly gets only the best few lines.
        sureness = min(1.0, scenes.fit.strength / _CLEARLY_RELATED) ** 2
        return [line._replace(worth=line.worth * sureness) for line in found]

    def _scenes(self) -> Scenes | None:
        scope, query, filters = self._scope, self._request.query, self._request.filters
        of_steps = replace(filters, levels=frozenset({Level.STEP}), min_importance=_OF_SOME_IMPORTANCE)
        with scope.index(derived=True) as index:
            matches = {match.seq: match for match in match_steps(index, query, of_steps, _STEPS)}
        after: defaultdict[int, list[StepMatch]] = defaultdict(list)
        with scope.read() as reader:
            for step in steps_in(reader.rows(matches)):
                after[step.sources[-1] if step.sources else 0].append(matches[step.row.seq])
        with scope.index() as index:
            return find_scenes(index, query, filters, self._sessions, after)


def _fill(block: Block, found: Sequence[_Line], least: float) -> None:
    """Adds the worthiest lines that say something new. Each lowers the worth of the others for its request."""
    left, taken, misses = list(found), Counter[int](), 0
    known: set[str] = set()

    def worth(line: _Line) -> float:
        if line.needs_words:
            return line.worth * (1 if taken[line.request] else _WITHOUT_WORDS)
        return line.worth * _EACH_FURTHER ** taken[line.request]

    while left and misses < _MISSES and worth(line := max(left, key=worth)) >= least:
        left.remove(line)
        is_said, words = line.rows[0].record.level is Level.MESSAGE, set(terms(line.wordings[0]))
        if is_said and len(words - known) < _NEW_SHARE * len(words):
            continue
        place = (_AFTER_THE_HANDOFF, line.rows[-1].record.at, line.rows[-1].seq)
        if block.add(place, line.rows, line.label, line.wordings, min(line.worth, 1.0)):
            taken[line.request] += 1
            known |= words if is_said else set()
        else:
            misses += 1


def _only_check(prompt: str) -> str | None:
    """Returns "build", "test" or the like, if all that the prompt asks is how to do that."""
    if not (asked := coding.ASKS_HOW_TO_CHECK.search(prompt)):
        return None
    rest = coding.THE_WHOLE_PROJECT.sub("", prompt.replace(asked[0], " "))
    return asked["check"].casefold() if CHATTER.issuperset(terms(rest)) else None


def _tells_how(line: _Line, check: str) -> bool:
    """Whether the line has a command for the check, or is the user's word on it."""
    commands = [code for code in line.wordings[0].split("`")[1::2] if " " in code]
    return check in (line.wordings[0] if line.label == "user" else " ".join(commands)).casefold()


def _warmth_of(step: Step, scenes: Scenes, warmth: Mapping[int, float]) -> float:
    request = [_OF_ITS_REQUEST * warmth.get(seq, 0.0) for seq in step.sources[:1]]
    return max([scenes.steps.get(step.row.seq, 0.0), *request, *(warmth.get(seq, 0.0) for seq in step.sources[-1:])])


def _best_passages(spot: Spot) -> list[int]:
    return sorted(spot.passages, key=spot.passages.__getitem__, reverse=True)


def _said(rows: Sequence[Row], scenes: Scenes, confirming: Container[int]) -> Iterator[_Line]:
    """Yields a line for each message. `confirming` are the requests that say that a remedy worked."""
    for row in rows:
        spot = scenes.spots[row.seq]
        if row.record.role == "tool" or not (excerpt := Excerpt(row, scenes.weights, spot.passages)):
            continue
        is_request, worked = row.record.role == "user", spot.concludes_before in confirming
        share = _REQUEST if is_request else _REPLY + _CONCLUSION * (spot.concludes_before is not None)
        # A rule that the user laid down bears on more than its own words.
        own = math.sqrt(spot.own) if is_request and excerpt.has_cue else spot.own
        worth = own + spot.heat * (share + _CUE * (excerpt.has_cue + worked))
        wordings = list(excerpt.wordings((_LONG if worth >= _FULL_LENGTH_FROM else _SHORT) * (1 + worked)))
        yield _Line(worth, spot.request, [row], row.record.role or "", wordings)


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
    ran = {step: share for step, share in ran.items() if not step.files}
    for line in (*_lists(wrote, "edited", edited), *_lists(ran, "ran", lines.ran)):
        best = max(scenes.steps.get(row.seq, 0.0) for row in line.rows)
        yield line._replace(needs_words=best < _STANDS_ALONE)
    errors = set()
    for step in sorted((step for step in worth if step.failed and step.invocations), key=lambda step: -worth[step]):
        share = failures * (worth[step] + matched[step]) / 2
        if share >= _LEAST and step.core not in errors:
            errors.add(step.core)
            repair = repair_of(step, steps_after(reader, step))
            wordings = lines.repaired(repair) if repair else lines.failure(step, lines=1)
            yield _Line(share, step.request, [step.row], "failed", list(wordings))


def _lists(worth: dict[Step, float], label: str, names: Callable[[Sequence[Step]], list[str]]) -> Iterator[_Line]:
    """Yields a line for each request's steps, the worthiest first, unless earlier lines name all that it would."""
    by_request = defaultdict(list)
    for step in sorted(worth, key=worth.__getitem__, reverse=True):
        by_request[step.request].append(step)
    named: set[str] = set()
    for steps in by_request.values():
        best = worth[steps[0]]
        steps = [step for step in steps if worth[step] >= _LISTED * best]
        kept = set(names(steps)[:8])
        steps = sorted((step for step in steps if kept.intersection(names([step]))), key=lambda step: step.row.seq)
        if kept - named:
            yield _Line(
                best, steps[0].request, [step.row for step in steps], label, list(lines.listings(names(steps), 8))
            )
        named |= kept
