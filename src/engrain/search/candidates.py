"""Candidate generation: the few hundred passages that are worth ranking, with the passages around each."""

from typing import NamedTuple

import numpy as np

from engrain.index.columns import Floats, Ints, Mask, run_starts
from engrain.index.scope import ScopeIndex
from engrain.index.tables import ROLES, Records
from engrain.search.intent import Intent
from engrain.search.keywords import Keywords
from engrain.search.semantic import Meaning
from engrain.search.standing import nearest_instructions
from engrain.text.analysis import Trait

REACH = 3
"""How many messages on each side make a window."""

_SEEDS = 110
_POOL_RATIO = 3
_SEEDS_WITH_NEIGHBOURS = 24
_PASSAGES_OF_A_RECORD = 4
_MOST_TOOL_TURNS = 3
_QUESTION = Trait.QUESTION.value
# A first, rough score only has to bring the right passages among the seeds.
_RELATED, _NEARNESS, _DATE, _WRONG_SPEAKER, _ASSISTANT = 0.5, 1.3, 0.35, 0.55, 0.3


class Candidates(NamedTuple):
    """The seeds, best first by the rough score, and then their neighbours."""

    passages: Ints
    records: Ints
    windows: Ints
    """A column of passages for each, with itself in row `REACH`. `NOBODY` stands for what is missing or hidden."""
    other_speaker: Mask
    """The query names speakers, and this is somebody else's."""
    instructions: Ints
    """The places of the standing instructions that come nearest to the query, however far that is."""


def gather(
    index: ScopeIndex, intent: Intent, keywords: Keywords, meaning: Meaning | None, allowed: Mask, limit: int
) -> Candidates | None:
    """Returns the best passages by a rough score and their neighbours, or `None` if nothing matches."""
    rough = keywords.related * _RELATED
    rough += keywords.exact
    if intent.days is not None:
        dated = on_days(index.records, slice(None), intent.days).take(index.passages.record)
        rough += np.float32(_DATE) * dated
        if intent.only_time and (dated & allowed).any():
            allowed = allowed & dated
    if meaning is None:
        matching = allowed & (rough > 0)
    else:
        rough += _NEARNESS * meaning.nearness
        matching = allowed if meaning.pending is None else allowed & (~meaning.pending | (rough > 0))
    seeds = _seeds(index, intent, rough, matching, max(_SEEDS, limit))
    if not len(seeds):
        return None

    leaders = seeds[:_SEEDS_WITH_NEIGHBOURS]
    if meaning is None:
        # Without vectors, a neighbour that shares no word is a candidate only as the reply to a question.
        asking, around = leaders[index.passages.traits.take(leaders) & _QUESTION != 0], leaders[:0]
    else:
        asking, around = seeds if "summary" in intent.cues else leaders, _windows(index, leaders, 2).ravel()
    replies = index.records.first.take(turns_after(index.records, index.passages.record.take(asking)))
    instructions = nearest_instructions(index, rough, matching)
    neighbours = np.concatenate([around, replies, instructions])
    fresh = allowed.copy()
    fresh[seeds] = False
    neighbours = np.sort(neighbours[fresh.take(neighbours)])
    passages = np.concatenate([seeds, neighbours[run_starts(neighbours)]])
    records = index.passages.record.take(passages).astype(np.intp)
    return Candidates(
        passages=passages,
        records=records,
        windows=_windows(index, passages, REACH),
        other_speaker=_other_speaker(index, intent, records),
        instructions=(passages == instructions[:, None]).nonzero()[1] if len(instructions) else instructions,
    )


def turns_after(records: Records, rows: Ints) -> Ints:
    """Returns the next turn of each record's sitting, passing over what tools said."""
    turns = records.after.take(rows)
    for _ in range(_MOST_TOOL_TURNS):
        if not np.count_nonzero(by_tools := records.role.take(turns) == ROLES["tool"]):
            break
        turns[by_tools] = records.after.take(turns[by_tools])
    return turns


def on_days(records: Records, rows: Ints | slice, days: tuple[int, int]) -> Mask:
    """Returns whether each record was said on those days, or tells of them."""
    first, last = days
    said = records.day[rows]
    told = (records.occurred_from[rows] <= last) & (records.occurred_to[rows] >= first)
    return told | ((first <= said) & (said <= last))


def _seeds(index: ScopeIndex, intent: Intent, rough: Floats, matching: Mask, count: int) -> Ints:
    """Returns the best passages, of at least `count` records if there are so many."""
    size = _POOL_RATIO * count
    while True:
        pool: Ints = _top_k(rough, matching, size)[::-1]
        records = index.passages.record.take(pool)
        unwanted = _WRONG_SPEAKER * _other_speaker(index, intent, records)
        if "assistant" not in intent.cues:
            unwanted += _ASSISTANT * (index.records.role.take(records) == ROLES["assistant"])
        scores = rough.take(pool)
        order: Ints = (np.abs(scores) * unwanted - scores).argsort(kind="stable")
        if index.records.parts.take(records.take(order[:count])).max(initial=1) == 1:
            return pool[order[:count]]
        places = _places_in_record(records.take(order))
        firsts = (places == 0).nonzero()[0]
        if len(firsts) >= count or len(pool) < size:
            end = firsts[count] if len(firsts) > count else len(order)
            return pool[order[:end][places[:end] < _PASSAGES_OF_A_RECORD]]
        size *= _POOL_RATIO


def _top_k(scores: Floats, matching: Mask, count: int) -> Ints:
    """Returns the `count` matching rows with the highest scores and any that tie with the last, in row order."""
    if len(scores) > 8 * count:
        # A sample gives a bar that about twice as many as are wanted will clear, without sorting them all.
        step = len(scores) // (4 * count) | 1
        sample, place = scores[::step][matching[::step]], 2 * count // step + 4
        if len(sample) > place:
            sample.partition(-place)
            above = matching & (scores >= sample[-place])
            matching = above if np.count_nonzero(above) >= count else matching
    rows = matching.nonzero()[0]
    if len(rows) <= count:
        return rows
    kept = scores.take(rows)
    return rows.compress(kept >= np.partition(kept, -count)[-count])


def _places_in_record(records: Ints) -> Ints:
    """Returns for each entry how many earlier ones have the same record."""
    order = records.argsort(kind="stable")
    steps = np.arange(len(records))
    places = np.empty_like(steps)
    places[order] = steps - np.maximum.accumulate(steps * run_starts(records.take(order)))
    return places


def _other_speaker(index: ScopeIndex, intent: Intent, records: Ints) -> Mask:
    """Returns whether each record is by someone else than the speakers that the query names."""
    if not intent.speakers:
        return np.zeros(len(records), bool)
    others = np.ones(len(index.speakers), bool)
    for speaker in (*intent.speakers, index.speakers.NAMELESS):
        others[speaker] = False
    return others.take(index.records.speaker.take(records))


def _windows(index: ScopeIndex, passages: Ints, reach: int) -> Ints:
    """Returns each passage between the last passages of the messages before it and the first of those after."""
    records = index.records
    rows = [index.passages.record.take(passages)]
    for _ in range(reach):
        rows = [records.before.take(rows[0]), *rows, records.after.take(rows[-1])]
    around = np.array(rows, np.intp)
    windows = records.first.take(around).astype(np.intp)
    windows[:reach] += np.maximum(records.parts.take(around[:reach]) - 1, 0)
    windows[reach] = passages
    if index.visible < index.passages.size - 1:
        windows *= index.passages.visible.take(windows)  # The hidden become `NOBODY`.
    return windows
