"""Orders the records that the ranker scored. Its order stands, but for the few rules here."""

import math
from dataclasses import dataclass

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.index.tables import ROLES
from engrain.search.instructions import instruction_features
from engrain.search.intent import HISTORY_CUES, OVERVIEW_CUES
from engrain.search.ranker import Ranker, model_name, probability
from engrain.search.signals import Evidence
from engrain.search.versions import LEADERS, OTHER_LANGUAGES, pairs_in_time, version_features, version_model

# Scores are logarithms of odds.
_CLOSE = 0.1
_PASSAGE_MARGIN = 2.0
_LIKELY_NEWER, _PERHAPS_NEWER = 0.5, 0.25
_LIKELY_BEARS, _MOST_INSTRUCTIONS = 0.3, 2
# The share of a question's chance that its answer has at least.
_ANSWERS = 0.5
_POOL = 60
_ROUND = 10
# An overview wants more of the lesser matches than a list or a count does.
_TEMPERATURE, _OVERVIEW_TEMPERATURE = 1.0, 2.0


@dataclass(eq=False, slots=True)
class Ranked:
    """One record in the order."""

    candidates: list[int]
    """Those of its passages that matter, best first."""
    chance: float = 0.0
    reason: str = ""
    """The key of `Hit.why` for the rule that lifted it, if one did."""


def by_record(index: ScopeIndex, evidence: Evidence, scores: Floats, limit: int) -> list[Ranked]:
    """Returns at least the best `limit` records by their best passage, with the newer of two close matches first."""
    records = evidence.candidates.records
    owners, score = records.tolist(), scores.tolist()
    limit = max(limit, _POOL if HISTORY_CUES & evidence.intent.cues else LEADERS)
    kept: dict[int, list[int]] = {}
    floor = -math.inf
    for candidate in (-scores).argsort(kind="stable").tolist():
        if own := kept.get(owners[candidate]):
            if score[own[0]] - score[candidate] < _PASSAGE_MARGIN:
                own.append(candidate)
        elif score[candidate] >= floor:
            kept[owners[candidate]] = [candidate]
            if len(kept) == limit:
                floor = score[candidate] - _CLOSE
        elif score[candidate] < floor - _PASSAGE_MARGIN:
            break
    keyed, group = [], math.inf
    for (row, own), at in zip(kept.items(), index.records.at.take(list(kept)).tolist(), strict=True):
        if group - score[own[0]] > _CLOSE:
            group = score[own[0]]
        keyed.append((group, at, row, own))
    return [Ranked(own) for *_, own in sorted(keyed, reverse=True)]


def leaders_of(ranked: list[Ranked]) -> Ints:
    """Returns the best candidate of each."""
    return np.array([each.candidates[0] for each in ranked], np.intp)


def arranged(
    index: ScopeIndex, evidence: Evidence, scores: Floats, ranker: Ranker, ranked: list[Ranked], limit: int
) -> list[Ranked]:
    """Returns the first `limit` records once the rules have moved them."""
    cues = evidence.intent.cues
    overview, about_oneself = OVERVIEW_CUES & cues, "possessive" in cues and "assistant" not in cues
    if HISTORY_CUES & cues:
        spread_over_time(index, evidence, scores, ranked, limit)
    if "summary" in cues:
        with_answers(index, evidence, scores, ranked, limit)
    if not overview:
        newer_first(index, evidence, ranker, ranked)
    # What one asks about oneself, one has answered oneself.
    if not overview and not about_oneself:
        with_answers(index, evidence, scores, ranked, 1)
    if not overview or not about_oneself:
        with_instructions(evidence, ranker, ranked, limit)
    return ranked[:limit]


def newer_first(index: ScopeIndex, evidence: Evidence, ranker: Ranker, ranked: list[Ranked]) -> None:
    """Moves the likely newer versions of a leading statement ahead of it and of its reply, the newest first."""
    leaders = leaders_of(ranked[:LEADERS])
    pairs = pairs_in_time(index, evidence, leaders)
    if not pairs.size:
        return
    model = version_model(evidence)
    chances = probability(ranker.versions[model], version_features(index, evidence, leaders, pairs))
    best = chances.argmax()
    # In other languages no fact will tell of a change, so one that is only possible is still kept close by.
    if chances[best] < (_PERHAPS_NEWER if model == OTHER_LANGUAGES else _LIKELY_NEWER):
        return
    earlier, rows = pairs[0, best], evidence.candidates.records.take(leaders).tolist()
    reply = index.records.after[rows[earlier]]
    first = rows.index(reply) if reply in rows[:earlier] else earlier
    chosen = (pairs[0] == earlier) & (chances >= min(chances[best], _LIKELY_NEWER))
    later = dict(zip(pairs[1, chosen].tolist(), chances[chosen].tolist(), strict=True))
    for place, chance in later.items():
        ranked[place].chance = max(ranked[place].chance, chance * ranked[first].chance)
    in_time = sorted(later, key=lambda place: (index.records.at[rows[place]], rows[place]))
    newer = [ranked[place] for place in reversed(in_time)]
    start = first if chances[best] >= _LIKELY_NEWER else earlier + 1
    ranked[start:] = newer + [each for each in ranked[start:] if each not in newer]


def with_instructions(evidence: Evidence, ranker: Ranker, ranked: list[Ranked], limit: int) -> None:
    """Lifts the standing instructions that bear on the query to where their chance puts them, behind the best match."""
    places, records = evidence.candidates.instructions, evidence.candidates.records.tolist()
    if not len(places) or evidence.intent.small_talk:
        return
    chances = probability(ranker.instructions[model_name(evidence)], instruction_features(evidence))
    for chance, candidate in sorted(zip(chances.tolist(), places.tolist(), strict=True))[::-1][:_MOST_INSTRUCTIONS]:
        if chance < _LIKELY_BEARS:
            return
        had = next((each for each in ranked if records[each.candidates[0]] == records[candidate]), None)
        place = 1 + sum(each.chance >= chance for each in ranked[1 : max(limit - _MOST_INSTRUCTIONS, 1)])
        if had and ranked.index(had) <= place:
            had.chance = max(had.chance, chance)
            continue
        if had:
            ranked.remove(had)
        ranked.insert(place, Ranked([candidate], min(chance, ranked[place - 1].chance), "instruction"))


def with_answers(index: ScopeIndex, evidence: Evidence, scores: Floats, ranked: list[Ranked], count: int) -> None:
    """Puts the assistant's reply straight after each of the first `count` that asked for one."""
    rows, records = evidence.candidates.records, index.records
    for asking in ranked[:count]:
        row = rows[asking.candidates[0]]
        reply = records.after[row]
        if records.role[row] or records.role[reply] != ROLES["assistant"]:
            continue
        if answer := next((each for each in ranked if rows[each.candidates[0]] == reply), None):
            if ranked.index(answer) < ranked.index(asking):
                continue
            ranked.remove(answer)
        elif len(own := (rows == reply).nonzero()[0]):
            answer = Ranked([int(own[scores.take(own).argmax()])])
        else:
            continue
        answer.chance = max(answer.chance, _ANSWERS * asking.chance)
        ranked.insert(ranked.index(asking) + 1, answer)


def spread_over_time(index: ScopeIndex, evidence: Evidence, scores: Floats, ranked: list[Ranked], limit: int) -> None:
    """Reorders so that each ten are drawn evenly from the whole history of the subject.

    The matches are put in order of time and cut into stretches that hold equal shares of the relevance. The best of
    each stretch is taken.
    """
    leaders = leaders_of(ranked)
    rows, score = evidence.candidates.records.take(leaders), scores.take(leaders)
    temperature = _OVERVIEW_TEMPERATURE if OVERVIEW_CUES & evidence.intent.cues else _TEMPERATURE
    weights = np.exp((score - score.max()) / temperature)
    left = np.lexsort((rows, index.records.at.take(rows)))
    order: list[int] = []
    while len(left) > _ROUND and len(order) < limit:
        mass = weights.take(left).cumsum()
        stretches = ((mass - weights.take(left) / 2) * (_ROUND / mass[-1])).astype(np.intp)
        in_rank = left.argsort()
        taken = np.sort(left.take(in_rank)[np.unique(stretches.take(in_rank), return_index=True)[1]])
        order += taken.tolist()
        left = left[~np.isin(left, taken)]
    ranked[:] = [ranked[place] for place in (*order, *sorted(left.tolist()))]
