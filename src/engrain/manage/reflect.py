"""What keeps coming up, what is done often enough to deserve a procedure, and what is still open."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from engrain.core.keys import Rank, rank_key
from engrain.core.scope import Scope
from engrain.index.columns import Floats
from engrain.index.features import Features
from engrain.manage.hierarchy.clusters import clusters
from engrain.manage.hierarchy.wording import summarise
from engrain.manage.rules import repeated_corrections
from engrain.manage.skills import skills
from engrain.read.stored_claim import claim_in
from engrain.records import CURRENT, Kind, Level, Record
from engrain.reports import Pattern, Reflection
from engrain.store.protocol import Reader, Row
from engrain.text import block
from engrain.text.english import vocabulary
from engrain.text.passages import sentences
from engrain.text.terms import words
from engrain.write.facts.conflicts import conflicts

_LATEST_ROWS = 3000
_LATEST_THEMES = 300
_OCCASIONS = 3
_NAMED_BY = 20
MOST_PATTERNS = 20
MOST_GOALS = 50
_LARGEST_GROUP = 500
_ALIKE, _ALIKE_BY_WORDS = 0.55, 0.45
# Less than this is a greeting or a thank-you.
_LEAST_WEIGHT = 0.4
_EXAMPLE_CHARACTERS = 200
_DEEDS = (Kind.EVENT, Kind.TASK, Kind.PROCEDURE)
_REQUEST = re.compile(r"(?:please|(?:can|could|would|will) you|how (?:do|can|should) (?:i|we)|help me|let's)\b")


def reflect(scope: Scope) -> Reflection:
    """Returns the patterns, skills, rules, open goals and conflicts among the scope's latest records."""
    space, now = scope.store.space(), scope.now()
    with scope.read() as reader:
        latest = reader.rows(reader.seqs(level=(Level.MESSAGE, Level.FACT), status=CURRENT)[-_LATEST_ROWS:])
        own = [row for row in latest if _is_own(row) and (row.record.expires is None or row.record.expires > now)]
        features = Features.of(reader.indexed([row.seq for row in own]), space.dimensions if space else 0)
        points, by_words = features.points(features.common_direction()), not features.vectors.any()
        repeats = [(_pattern(group), group) for group in _repeats(own, features, points)]
        themes = reader.rows(reader.find(rank_key(scope.store, Rank.THEME), newest=_LATEST_THEMES))
        topics = [topic for theme in themes if (topic := _topic(reader, theme, [group for _, group in repeats]))]
        goals = reader.rows(reader.strongest(now, MOST_GOALS, kinds=(Kind.GOAL, Kind.TASK)))
        deeds = [pattern for pattern, group in repeats if 2 * sum(_is_deed(reader, row) for row in group) > len(group)]
    rules = [_rule(group) for group in repeated_corrections(own, points, by_words=by_words)]
    scripted = skills(scope)
    # What has real steps, or is a correction, is not also offered as a skill without any.
    told = {id for pattern in (*scripted, *rules) for id in pattern.sources}
    deeds = [deed for deed in deeds if 2 * len(told.intersection(deed.sources)) <= len(deed.sources)]
    return Reflection(
        patterns=_commonest([*(pattern for pattern, _ in repeats), *topics]),
        skills=(*scripted, *_commonest(deeds))[:MOST_PATTERNS],
        rules=_commonest(rules),
        goals=tuple(row.record for row in reversed(goals) if not (row.derived and claim_in(row).negated)),
        conflicts=tuple(conflicts(scope)),
    )


def _is_own(row: Row) -> bool:
    """Returns whether it is a person's message or a caller's fact. A derived one would count its source twice."""
    record = row.record
    return not row.derived and not row.detail.get("summary") and record.role in (None, "user") and bool(record.text)


def _repeats(rows: Sequence[Row], features: Features, points: Floats) -> Iterator[list[Row]]:
    """Yields the clusters of rows that came up on several occasions."""
    if not rows:
        return
    telling = (features.weights() >= _LEAST_WEIGHT).nonzero()[0]
    least = _ALIKE if features.vectors.any() else _ALIKE_BY_WORDS
    for places in clusters(points[telling], most=_LARGEST_GROUP, least=least):
        group = sorted((rows[place] for place in telling[places]), key=lambda row: (row.record.at, row.seq))
        if _occasions(group) >= _OCCASIONS:
            yield group


def _occasions(group: Sequence[Row]) -> int:
    """Counts a group's occasions: messages once for each session and day, a caller's fact each time it was stated."""
    said = {(row.session_key, row.record.at.date()) for row in group if row.record.level is Level.MESSAGE}
    facts = [row for row in group if row.record.level is Level.FACT]
    return len(said) + sum(1 + len(row.detail.get("restated", ())) + len(row.supports) for row in facts)


def _pattern(group: Sequence[Row]) -> Pattern:
    example = block.inert(group[-1].record.text[:_EXAMPLE_CHARACTERS])
    name = summarise(Rank.THEME, group[-_NAMED_BY:], np.ones(len(group[-_NAMED_BY:]))).name
    return _counted(name or example, example, _occasions(group), [row.record for row in group])


def _rule(corrections: Sequence[Row]) -> Pattern:
    """Each correction counts, since it may have to be given three times in one sitting."""
    return replace(_pattern(corrections), count=len(corrections))


def _topic(reader: Reader, theme: Row, repeats: Sequence[Sequence[Row]]) -> Pattern | None:
    """Returns a pattern for a theme that came up on several days, unless it only gathers a reported repeat."""
    members = [row for row in reader.rows([each.seq for each in theme.supports]) if row.record.status in CURRENT]
    days = {row.record.at.date() for row in members}
    if theme.record.status not in CURRENT or len(days) < _OCCASIONS or len(members) < len(theme.supports):
        return None
    for group in repeats:
        seqs = {row.seq for row in group}
        held = [row for row in members if row.seq in seqs or any(each.seq in seqs for each in row.supports)]
        if 2 * len(held) > len(members):
            return None
    name, text = theme.record.topic or "", theme.record.text
    return _counted(name or text, text.removeprefix(f"{name} — "), len(days), [row.record for row in members])


def _counted(name: str, text: str, count: int, records: Sequence[Record]) -> Pattern:
    days: list[date] = [record.at.date() for record in records]
    sources = tuple(record.id for record in records)
    return Pattern(name=name, text=text, count=count, first=min(days), last=max(days), sources=sources)


def _is_deed(reader: Reader, row: Row) -> bool:
    """Returns whether it tells of something done, or asks for something to be."""
    record = row.record
    if record.level is Level.FACT and record.kind is not Kind.FACT:
        return record.kind in _DEEDS
    if any(
        fact.record.level is Level.FACT and fact.record.kind in _DEEDS
        for fact in reader.rows(reader.dependents([row.seq]))
    ):
        return True
    text = record.text[:_EXAMPLE_CHARACTERS]
    for start, end in sentences(text):
        said = words(text[start:end])
        verb = next((word for word in said[:3] if word not in vocabulary.FIRST_PERSON), "")
        done = verb in vocabulary.BASE_FORMS or verb.endswith("ed")
        # In a chat with an assistant, a sentence with no subject is an order.
        order = record.name is None and len(said) > 2 and said[0] not in vocabulary.STOP_WORDS and "'" not in said[0]
        if done or _REQUEST.match(" ".join(said)) or (order and record.level is Level.MESSAGE):
            return True
    return False


def _commonest(patterns: Sequence[Pattern]) -> tuple[Pattern, ...]:
    return tuple(
        sorted(patterns, key=lambda pattern: (-pattern.count, -pattern.last.toordinal(), pattern.name))[:MOST_PATTERNS]
    )
