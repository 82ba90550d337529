"""Finds the sequences of commands that were repeated and worked, and words one as a SKILL.md."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import pairwise

from engrain.core.scope import Scope
from engrain.errors import NotFound
from engrain.read.work.lines import opening
from engrain.read.work.steps import Step, edited, latest_steps
from engrain.reports import Pattern
from engrain.store.protocol import Row
from engrain.text import block
from engrain.text.english.chatter import CHATTER
from engrain.text.english.cues import FRAMING, SMALL_TALK
from engrain.text.shell import read_command
from engrain.text.terms import terms, words

_LATEST_STEPS = 5000
_MOST_SEEDS, _LONGEST = 200, 12
# Two commands are no skill until they have come three times. A longer sequence is one the second time.
_LEAST_RUNS = 5
# A command joins a sequence if on this share of the occasions it comes at most so many commands away, with no pause.
_USUALLY, _REACH, _PAUSE = 0.7, 3, timedelta(minutes=30)
_ROUTINE = frozenset({"git add", "mkdir"})
_NAME_WORDS, _LONGEST_NAME, _REQUEST = 3, 56, 160
_EDIT = "# Edit "

Occasion = list[int]
"""The places of a sequence's commands among those that passed."""


def skills(scope: Scope) -> list[Pattern]:
    """Returns the repeated sequences, the commonest first, each with the steps of one occasion."""
    with scope.read() as reader:
        steps = latest_steps(scope.store, reader, _LATEST_STEPS)
        steps.sort(key=lambda step: step.row.session_key)
        runs = [step for step in steps if step.passed and _kind(step) and not step.files]
        found = list(_sequences(runs))
        asked = {runs[place].request for occasions in found for occasion in occasions for place in occasion}
        requests = {row.seq: row for row in reader.rows(asked) if row.record.role == "user"}
    patterns: dict[str, Pattern] = {}
    places = {step: place for place, step in enumerate(steps)}
    for occasions in sorted(found, key=lambda occasions: (-len(occasions), -len(occasions[0]))):
        done = sorted(([runs[place] for place in each] for each in occasions), key=lambda run: run[0].row.record.at)
        said = [requests[seq] for seq in dict.fromkeys(run[0].request for run in done) if seq in requests]
        shared = _shared_words(said)
        # The wording that was used most, and of those the latest.
        usual = Counter(tuple(step.core for step in run) for run in done)
        shown = max(reversed(done), key=lambda run: usual[tuple(step.core for step in run)])
        base = _slug(shared or [_kind(step).split()[-1] for step in shown if _kind(step) not in _ROUTINE])
        names = (base if number == 1 else f"{base}-{number}" for number in range(1, len(found) + 1))
        name = next(name for name in names if name not in patterns)
        patterns[name] = Pattern(
            name=name,
            text=block.inert(opening(said[-1].record.text, _REQUEST) if shared else ", then ".join(map(_kind, shown))),
            count=len(done),
            first=done[0][0].row.record.at.date(),
            last=done[-1][-1].row.record.at.date(),
            sources=tuple(dict.fromkeys(row.record.id for row in (*said, *(s.row for run in done for s in run)))),
            steps=tuple(_script(shown, done, steps, places)),
        )
    return list(patterns.values())


def skill_file(scope: Scope, name: str) -> str:
    """Returns the SKILL.md of the skill with that name."""
    found = {skill.name: skill for skill in skills(scope)}
    if name not in found:
        known = f"These have steps: {', '.join(found)}." if found else "No sequence of commands has been repeated yet."
        raise NotFound(f"There is no skill {name[:100]!r}. {known}")
    skill, numbered = found[name], []
    commands = [step for step in skill.steps if not step.startswith(_EDIT)]
    programs = ", then ".join(each.program for command in commands for each in read_command(command).invocations)
    for number, step in enumerate(skill.steps, 1):
        text = "\n".join(f"   {block.inert(line)}" for line in step.removeprefix(_EDIT).split("\n"))
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
        verb, language = ("Edit", "text") if step.startswith(_EDIT) else ("Run", "sh")
        numbered.append(f"{number}. {verb}:\n\n   {fence}{language}\n{text}\n   {fence}\n")
    description = block.inert(f"Runs {programs}. Use it for: {skill.text}").replace("<", "‹")[:1000]
    return "\n".join([
        f"---\nname: {json.dumps(name)}\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n",
        f"# {name}\n",
        f"These steps worked {skill.count} times, last on {skill.last}. They are given as they were run, from the "
        "project's folder, so change any version, name or message to suit.\n",
        *numbered,
    ])  # fmt: skip


def _kind(step: Step) -> str:
    """Returns what two steps share if they are the same command with other arguments."""
    programs = [each.program for each in step.invocations]
    return " && ".join([program for program in programs if program not in _ROUTINE] or programs[-1:])


def _sequences(runs: Sequence[Step]) -> Iterator[list[Occasion]]:
    """Yields the occasions of each sequence. One grows from a command, by whatever usually comes before and after."""
    kinds = [_kind(step) for step in runs]
    places = defaultdict(list)
    for place, kind in enumerate(kinds):
        if not (place and kinds[place - 1] == kind and runs[place - 1].request == runs[place].request):
            places[kind].append(place)
    found = []
    for seed in sorted(places, key=lambda kind: -len(places[kind]))[:_MOST_SEEDS]:
        occasions = [[place] for place in places[seed]]
        least = max(2, _USUALLY * len(occasions))
        for direction in (1, -1):
            while len(occasions[0]) < _LONGEST and (longer := _grown(runs, kinds, occasions, direction, least)):
                occasions = longer
        held = {kinds[place] for place in occasions[0]}
        if len(held - _ROUTINE) > 1 and len(occasions) * len(held) >= _LEAST_RUNS:
            found.append(occasions)
    taken: set[int] = set()
    for occasions in sorted(found, key=lambda occasions: -len(occasions) * (len(occasions[0]) - 1)):
        own = {place for occasion in occasions for place in occasion}
        if 2 * len(own & taken) < len(own):
            taken |= own
            yield occasions


def _grown(
    runs: Sequence[Step], kinds: Sequence[str], occasions: Sequence[Occasion], direction: int, least: float
) -> list[Occasion]:
    """Returns the occasions with the nearest command that lies that way in at `least` so many, or else none."""
    held, used = {kinds[place] for place in occasions[0]}, {place for occasion in occasions for place in occasion}
    near: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for number, occasion in enumerate(occasions):
        end = max(occasion) if direction > 0 else min(occasion)
        for place in range(end + direction, end + direction * (_REACH + 1), direction):
            if place in used or not (0 <= place < len(runs) and _together(runs[end], runs[place], abs(place - end))):
                break
            if kinds[place] not in held:
                near[kinds[place]].setdefault(number, place)
    usual = [found for found in near.values() if len(set(found.values())) >= least]

    def distance(found: dict[int, int]) -> float:
        return sum(abs(place - occasions[number][0]) for number, place in found.items()) / len(found)

    nearest = {place: number for number, place in min(usual, key=distance, default={}).items()}
    return [sorted([*occasions[number], place]) for place, number in nearest.items()]


def _together(one: Step, other: Step, apart: int) -> bool:
    """Whether two commands may be of one sequence. Across requests they must be neighbours, and no build or test."""
    ours, theirs = one.row, other.row
    if one.request != other.request and (apart > 1 or one.checks or other.checks):
        return False
    return ours.session_key == theirs.session_key and abs(ours.record.at - theirs.record.at) <= _PAUSE


def _script(
    shown: Sequence[Step], done: Sequence[Sequence[Step]], steps: Sequence[Step], places: dict[Step, int]
) -> Iterator[str]:
    """Yields one occasion's commands, and the files that were edited in the same place on every occasion."""

    def before(run: Sequence[Step]) -> list[list[str]]:
        start = places[run[0]]
        opening = [step for step in steps[max(0, start - _LONGEST) : start] if step.request == run[0].request]
        return [edited(opening), *(edited(steps[places[one] : places[other]]) for one, other in pairwise(run))]

    edits = [before(run) for run in done]
    for number, step in enumerate(shown):
        yield from (_EDIT + path for path in edits[-1][number] if all(path in each[number] for each in edits))
        yield read_command(step.command).core


def _shared_words(requests: Sequence[Row]) -> list[str]:
    """Returns the words of the last request that most of the others have too."""
    said = [[word for word in words(row.record.text[:_REQUEST]) if word.isalpha()] for row in requests]
    counts = Counter(term for each in said for term in set(terms(" ".join(each))))
    usual = {term for term, count in counts.items() if count >= max(2, _USUALLY * len(said))}
    usual -= CHATTER | FRAMING | SMALL_TALK
    return [word for word in dict.fromkeys(said[-1] if said else ()) if usual.intersection(terms(word))]


def _slug(parts: Sequence[str]) -> str:
    """Returns a name in the letters that a skill's name may have."""
    name = "-".join(re.findall("[a-z0-9]+", " ".join(parts[:_NAME_WORDS]).lower()))
    return name[:_LONGEST_NAME].strip("-") or "skill"
