"""Orders the records that the ranker scored. Its order stands, but for the few rules here."""

import math
from dataclasses import dataclass

import numpy as np

from engrain.index.columns import Floats, Ints
from engrain.index.scope import ScopeIndex
from engrain.index.tables import ROLES
from engrain.search.candidates import turns_after
from engrain.search.instructions import instruction_features
from engrain.search.intent import HISTORY_CUES, OVERVIEW_CUES
from engrain.search.ranker import Ranker, model_name, probability
from engrain.search.signals import Evidence
from engrain.search.versions import LEADERS, OTHER_LANGUAGES, pairs_in_time, version_features, version_model

# Scores are logarithms of odds.
_CLOSE = 0.1
_PASSAGE_MARGIN = 2.0
_LIKELY_NEWER, _PERHAPS_NEWER = 0.5, 0.25
_MAY_BEAR, _MOST_INSTRUCTIONS = 0.1, 3
# The share of a turn's chance that its reply has at least, as what was asked for and otherwise.
_ANSWER, _REMARK = 0.5, 0.1
_SAME_QUESTION = 0.8
# A reply takes up the subject if its opening has this share of the turn's match.
_TAKES_UP = 0.5
_POOL = 60
# A history is cut into so many parts, and each match leaves this share to the next from its part.
_PARTS, _SAME_PART = 5, 0.6


@dataclass(eq=False, slots=True)
class Ranked:
    """One record in the order."""

    row: int
    candidates: list[int]
    """Those of its passages that matter, best first."""
    chance: float = 0.0
    reason: str = ""
    """The key of `Hit.why` for the rule that lifted it, if one did."""
    through: int | None = None
    """The candidate that matched in its stead, as a question does for its reply."""


def by_record(index: ScopeIndex, evidence: Evidence, scores: Floats, limit: int) -> list[Ranked]:
    """Returns at least the best `limit` records by their best passage, with the newer of two close matches first."""
    records = evidence.candidates.records
    order = (-scores).argsort(kind="stable")
    limit = max(limit, _POOL if HISTORY_CUES & evidence.intent.cues else LEADERS)
    kept: dict[int, list[int]] = {}
    best: dict[int, float] = {}
    floor = -math.inf
    in_order = (order.tolist(), records.take(order).tolist(), scores.take(order).tolist())
    for candidate, row, score in zip(*in_order, strict=True):
        if row in kept:
            if best[row] - score < _PASSAGE_MARGIN:
                kept[row].append(candidate)
        elif score >= floor:
            kept[row], best[row] = [candidate], score
            if len(kept) == limit:
                floor = score - _CLOSE
        elif score < floor - _PASSAGE_MARGIN:
            break
    keyed, group = [], math.inf
    for (row, own), at in zip(kept.items(), index.records.at.take(list(kept)).tolist(), strict=True):
        if group - best[row] > _CLOSE:
            group = best[row]
        keyed.append((group, at, row, own))
    return [Ranked(row, own) for *_, row, own in sorted(keyed, reverse=True)]


def leaders_of(ranked: list[Ranked]) -> Ints:
    """Returns the best candidate of each."""
    return np.array([each.candidates[0] for each in ranked], np.intp)


def arranged(
    index: ScopeIndex, evidence: Evidence, scores: Floats, ranker: Ranker, ranked: list[Ranked], limit: int
) -> list[Ranked]:
    """Returns the first `limit` records once the rules have moved them."""
    cues = evidence.intent.cues
    if "summary" in cues:
        one_of_each_exchange(index, evidence, ranked)
    if HISTORY_CUES & cues:
        spread_over_time(index, ranked)
    if not OVERVIEW_CUES & cues:
        newer_first(index, evidence, ranker, ranked)
        with_reply(index, evidence, scores, ranked)
    if not OVERVIEW_CUES & cues or "possessive" not in cues:
        with_instructions(index, evidence, ranker, ranked)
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
    earlier, rows = pairs[0, best], [each.row for each in ranked[:LEADERS]]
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


def with_instructions(index: ScopeIndex, evidence: Evidence, ranker: Ranker, ranked: list[Ranked]) -> None:
    """Lifts the standing instructions that may bear on the query to where their chance puts them."""
    places = evidence.candidates.instructions
    if not len(places) or evidence.intent.small_talk:
        return
    chances = probability(ranker.instructions[model_name(evidence)], instruction_features(index, evidence))
    for chance, candidate in sorted(zip(chances.tolist(), places.tolist(), strict=True))[::-1][:_MOST_INSTRUCTIONS]:
        if chance >= _MAY_BEAR:
            row = int(evidence.candidates.records[candidate])
            # Scores may only fall, so a higher one would make the best match look likelier than it is.
            most = 1.0 if row == ranked[0].row else ranked[0].chance
            _lift(ranked, Ranked(row, [candidate], min(chance, most), "instruction"))


def with_reply(index: ScopeIndex, evidence: Evidence, scores: Floats, ranked: list[Ranked]) -> None:
    """Gives the reply to the best hit a share of that hit's chance, and the place that goes with it."""
    cues, candidates, records, best = evidence.intent.cues, evidence.candidates, index.records, ranked[0]
    asking, row = best.candidates[0], int(turns_after(records, np.array([best.row]))[0])
    asks, by_assistant = evidence.signals["style.question"][asking], records.role[row] == ROLES["assistant"]
    # People often ask something in passing, so their reply counts only if the question has the query's words.
    replies = by_assistant or (asks and evidence.signals["keyword.cover"][asking] >= _SAME_QUESTION)
    if records.role[best.row] or not replies or not len(own := (candidates.records == row).nonzero()[0]):
        return
    # What one asks about oneself, one has answered oneself.
    about_oneself = "possessive" in cues and cues.isdisjoint(("assistant", "advice"))
    chance = best.chance * (_ANSWER if by_assistant and not about_oneself else _REMARK)
    # A reply mostly opens with its answer, wherever it repeats the question's words.
    passages = own.take([scores.take(own).argmax(), candidates.passages.take(own).argmin()]).tolist()
    _lift(ranked, Ranked(row, list(dict.fromkeys(passages)), chance, "reply" if asks else "", asking))


def _lift(ranked: list[Ranked], lifted: Ranked) -> None:
    """Puts a record where its new chance belongs, behind the best, unless it stands as well already."""
    for place, each in enumerate(ranked):
        if each.row == lifted.row:
            if not place or each.chance >= lifted.chance:
                each.chance = max(each.chance, lifted.chance)
                return
            del ranked[place]
            break
    behind = (place for place in range(1, len(ranked)) if ranked[place].chance < lifted.chance)
    ranked.insert(next(behind, len(ranked)), lifted)


def one_of_each_exchange(index: ScopeIndex, evidence: Evidence, ranked: list[Ranked]) -> None:
    """Leaves one of each turn and the assistant's reply to it in the place of the better, and puts the other last.

    That is the reply if it opens by taking up the subject, since it then tells what was raised and what came of it.
    """
    records, candidates, signals = index.records, evidence.candidates, evidence.signals
    match = (signals["keyword.soft"] + signals.get("meaning.near", 0)).tolist()
    places = {passage: place for place, passage in enumerate(candidates.passages.tolist())}
    rows = np.array([each.row for each in ranked])
    replies = turns_after(records, rows)
    replies *= (records.role.take(rows) == 0) & (records.role.take(replies) == ROLES["assistant"])
    exchanges: dict[int, Ranked] = {}
    others = []
    for each, reply, first in zip(ranked, replies.tolist(), records.first.take(replies).tolist(), strict=True):
        opening = places.get(first) if reply else None
        if (reply or each.row) in exchanges:
            others.append(each)
        elif opening is not None and match[opening] >= _TAKES_UP * match[each.candidates[0]]:
            exchanges[reply] = Ranked(reply, [opening], each.chance)
            others.append(each)
        else:
            exchanges[reply or each.row] = each
    kept = {each.row for each in exchanges.values()}
    for each in others:
        each.chance *= _REMARK
    ranked[:] = [*exchanges.values(), *(each for each in others if each.row not in kept)]


def spread_over_time(index: ScopeIndex, ranked: list[Ranked]) -> None:
    """Reorders so that a match counts for less with each better one from the same part of the subject's history."""
    rows = np.array([each.row for each in ranked])
    # Where all was said at one moment, the order of saying stands in for time.
    times = index.records.at.take(rows) + rows
    parts = ((times - times.min()) * _PARTS // (np.ptp(times) + 1)).tolist()
    worth, left = {}, [1.0] * _PARTS
    for each, part in zip(ranked, parts, strict=True):
        worth[each] = each.chance * left[part]
        left[part] *= _SAME_PART
    ranked.sort(key=worth.__getitem__, reverse=True)
