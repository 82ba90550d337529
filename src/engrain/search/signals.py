"""The ranker's features, here called signals. A signal's name begins with its group, which is a key of `Hit.why`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engrain.index.calibration import Scale
from engrain.index.columns import Floats, Ints, run_starts
from engrain.index.scope import ScopeIndex
from engrain.index.tables import NOBODY, ROLES
from engrain.search.candidates import REACH, Candidates, gather
from engrain.search.filters import passage_mask
from engrain.search.intent import Intent, understand
from engrain.search.keywords import Keywords, match_keywords
from engrain.search.query import Filters, Query
from engrain.search.semantic import Meaning, measure_meaning, sharpen
from engrain.text.analysis import Trait

Signals = dict[str, NDArray[Any]]
"""Numbers or truths."""

_UNATTRIBUTED = 0.5
# How far an English embedder is believed about a script that it cannot read.
_FOREIGN_TRUST = 0.15
_FADE = np.array([0.6, 0.8, 0.9, 1, 0.9, 0.8, 0.6], np.float32)[:, None]
_TRAIT_NAMES = [f"style.{name.lower()}" for name in Trait.__members__]
# A column for each combination of traits, which is 1 in the rows of those that it has.
_HAS_TRAIT = (np.arange(1 << len(Trait)) >> np.arange(len(Trait))[:, None] & 1).astype(np.float32)


class Evidence(NamedTuple):
    """All that the ranker is told. A signal or a condition that is absent is 0."""

    intent: Intent
    candidates: Candidates
    signals: Signals
    """A value for each candidate."""
    conditions: dict[str, float]
    """What holds of the query as a whole. The signals' weights depend on it."""
    scale: Scale

    @property
    def reads_meaning(self) -> bool:
        """Whether there are vectors, from an embedder that reads the query's script."""
        return self.conditions["no_vectors"] < 0.5


def examine(index: ScopeIndex, query: Query, filters: Filters, limit: int) -> Evidence | None:
    """Returns the candidates with their signals, or `None` when nothing matches in any way."""
    intent = understand(query, index)
    keywords = match_keywords(index, intent)
    meaning = measure_meaning(index, query, keywords)
    candidates = gather(index, intent, keywords, meaning, passage_mask(index, filters), limit)
    if candidates is None:
        return None
    trust = 0.0 if meaning is None else _FOREIGN_TRUST if intent.foreign and not query.multilingual else 1.0

    signals = _style(index, intent, candidates) | _keywords(index, intent, keywords, candidates)
    if meaning is not None:
        sharpen(meaning, index, query, candidates.windows.ravel())
        signals |= _meaning(meaning, candidates, trust)
    if intent.days is not None:
        signals |= _time(index, intent.days, candidates.records)
    match = signals["keyword.soft"] + signals.get("meaning.near", 0)
    signals |= _surroundings(index, candidates, signals, match) | _replies(index, candidates, signals, match)
    conditions = _conditions(index, intent, keywords, signals, trust)
    if meaning is not None:
        conditions |= {"mean": trust * meaning.mean, "spread": trust * meaning.spread}
    return Evidence(intent=intent, candidates=candidates, signals=signals, conditions=conditions, scale=query.scale)


def _conditions(
    index: ScopeIndex, intent: Intent, keywords: Keywords, signals: Signals, trust: float
) -> dict[str, float]:
    """Returns the features of the query and the scope, which set how much each signal weighs."""
    return dict.fromkeys(intent.cues, 1.0) | {
        "always": 1.0,
        "no_vectors": 1 - trust,
        "names_speaker": float(bool(intent.speakers)),
        "dated": float(intent.days is not None),
        "covered": float(signals["keyword.cover"].max()),
        "unknown": float(keywords.weights @ (keywords.counts == 0)),
        "rarity": float(keywords.weights @ keywords.rarity),
        "terse": 1 / max(len(keywords.weights), 1),
        "small_scope": 30 / (30 + index.visible),
    }


def _keywords(index: ScopeIndex, intent: Intent, keywords: Keywords, candidates: Candidates) -> Signals:
    """Returns the signals of how much of the query is found in the passage and in its window."""
    weights, windows = keywords.weights, candidates.windows
    found = _best_matches(keywords, windows, index.passages.size)
    own = found[:, REACH]
    each = (weights @ found.reshape(len(weights), windows.size)).reshape(windows.shape)
    soft = each[REACH]
    faded = found * _FADE
    near, wide = faded[:, REACH - 1 : REACH + 2].max(axis=1), faded.max(axis=1)
    cover = weights @ (own == 1)
    other_speaker = candidates.other_speaker.astype(np.float32)
    if intent.names:
        # What has no speaker, such as a fact, is theirs if it names them, and may be if it does not.
        named = own[[term in intent.names for term in keywords.hashes.tolist()]].any(axis=0)
        nameless = index.records.speaker.take(candidates.records) == index.speakers.NAMELESS
        other_speaker[nameless & ~named] = _UNATTRIBUTED
    return {
        "speaker.other": other_speaker,
        "keyword.bm25": keywords.exact.take(candidates.passages),
        "keyword.cover": cover,
        "keyword.whole": cover * cover,
        "keyword.soft": soft,
        "keyword.elsewhere": _elsewhere_in_record(index, weights, own, candidates.records, soft),
        "keyword.soft_share_of_best": soft / (soft.max() + 0.05),
        "keyword.related": np.minimum(keywords.related.take(candidates.passages), 0.5),
        "context.words_before": each[REACH - 1],
        "context.words_after": each[REACH + 1],
        "context.words_near": weights @ near - soft,
        "context.words_wide": weights @ wide - soft,
    }


def _elsewhere_in_record(index: ScopeIndex, weights: Floats, own: Floats, rows: Ints, soft: Floats) -> Floats:
    """Returns how much more of the query each candidate's record has in its other candidates."""
    if index.passages.size == index.records.size:
        return np.zeros(len(soft), np.float32)
    order = rows.argsort()
    starts = run_starts(rows.take(order))
    whole = weights @ np.maximum.reduceat(own.take(order, axis=1), starts.nonzero()[0], axis=1)
    more = -soft
    more[order] += whole.take(starts.cumsum() - 1)
    return more


def _best_matches(keywords: Keywords, wanted: Ints, size: int) -> Floats:
    """Returns each term's strongest match in each wanted passage."""
    slots = np.zeros(size, np.int32)
    slots[wanted.ravel()] = np.arange(1, wanted.size + 1)
    slot = slots.take(keywords.passage)
    inside = slot.nonzero()[0]
    best = np.zeros((len(keywords.weights), wanted.size + 1), np.float32)
    cells = keywords.term.take(inside) * best.shape[1] + slot.take(inside)
    np.maximum.at(best.reshape(-1), cells, keywords.strength.take(inside))
    return best.take(slots.take(wanted), axis=1)


def _meaning(meaning: Meaning, candidates: Candidates, trust: float) -> Signals:
    """Returns the signals of how near the passage and its window are to the query's vector."""
    present = candidates.windows != NOBODY
    nearness = meaning.nearness.take(candidates.windows) * np.float32(trust)
    own = nearness[REACH]
    squares = np.maximum(own, 0) ** 2
    return {
        "meaning.near": own,
        "meaning.standard": own * (0.1 / meaning.spread),
        "meaning.share_of_best": squares / (squares.max() + 0.02),
        "context.meaning_before": nearness[REACH - 1],
        "context.meaning_after": nearness[REACH + 1],
        "context.meaning_mean": nearness.sum(axis=0) / present.sum(axis=0, dtype=np.float32) - own,
    }


def _time(index: ScopeIndex, days: tuple[int, int], rows: Ints) -> Signals:
    """Returns the signals of whether a record was said on the query's days, or tells of them."""
    first, last = days
    said, start, end = (
        column.take(rows) for column in (index.records.day, index.records.occurred_from, index.records.occurred_to)
    )
    late, early = np.maximum(said - last, 0), np.maximum(first - said, 0)
    shared = np.maximum(np.minimum(end, last) - np.maximum(start, first) + 1, 0)
    return {
        "time.said_then": late + early == 0,
        "time.said_soon_after": np.exp(late / -4) * (early == 0),
        "time.said_near": np.exp((late + early) / -10),
        "time.occurred_then": np.sqrt(shared / (end - start + 1)),
    }


def _style(index: ScopeIndex, intent: Intent, candidates: Candidates) -> Signals:
    """Returns the signals of who said it and how, and whether that is the kind of answer that the query wants."""
    passages, rows, records = candidates.passages, candidates.records, index.records
    assistant = records.role.take(rows) == ROLES["assistant"]
    person, held = ~assistant, index.passages.traits.take(passages)
    # An assistant writes in one style throughout, so its style would only say again who spoke.
    signals: Signals = dict(zip(_TRAIT_NAMES, _HAS_TRAIT.take(held * person, axis=1), strict=True))
    length = index.passages.length.take(passages).astype(np.float32)
    novel = index.passages.novel.take(passages).astype(np.float32)
    # At first every word is new, and novelty would only favour what is older.
    novel *= passages / (passages + np.float32(50))
    dated = records.occurred_to.take(rows) > 0
    manner = {
        "length": np.log1p(length) / 3,
        "brief": 2 / (2 + length),
        "novel": np.log1p(novel) / 2,
        "later_passage": passages != records.first.take(rows),
    }
    if assistant.any():
        signals |= {f"speaker.assistant_{name}": values * assistant for name, values in manner.items()}
        manner = {name: values * person for name, values in manner.items()}
    signals |= {f"style.{name}": values for name, values in manner.items()}
    signals |= {"style.dated": dated, "speaker.assistant": assistant}
    if "when" in intent.cues:
        signals |= {"time.tells_when": dated, "time.has_time_word": held & Trait.TIME.value != 0}
    if "amount" in intent.cues:
        signals["style.tells_amount"] = held & Trait.NUMBER.value != 0
    if "name" in intent.cues:
        signals["style.tells_name"] = held & Trait.NAME.value != 0
    return signals


def _surroundings(index: ScopeIndex, candidates: Candidates, signals: Signals, match: Floats) -> Signals:
    """Returns the signals of whether it answers a question that matches, and how its sitting matches as a whole."""
    before, after = candidates.windows[REACH - 1], candidates.windows[REACH + 1]
    asked = index.passages.traits.take(before) & Trait.QUESTION.value != 0
    alone = before + after == NOBODY
    sittings = index.records.sitting.take(candidates.records)
    slots = np.empty(index.records.size, np.intp)
    slots[sittings] = np.arange(len(sittings))
    sitting = slots.take(sittings)
    best = np.zeros(len(sittings), np.float32)
    np.maximum.at(best, sitting, match)
    share = np.square(np.square(np.maximum(match, 0) / (best.max() + 0.05)))
    prompt = signals["context.words_before"] + signals.get("context.meaning_before", 0)
    return {
        "context.answers": asked * prompt,
        "context.sitting_best": best.take(sitting) - match,
        "context.sitting_mass": np.log1p(np.bincount(sitting, share).take(sitting) - share),
        "style.follows_question": asked,
        # A note has no neighbours to speak for it, so its own match must count for theirs.
        "style.alone": alone,
        "keyword.alone": alone * signals["keyword.soft"],
        "meaning.alone": alone * signals.get("meaning.near", 0.0),
    }


def _replies(index: ScopeIndex, candidates: Candidates, signals: Signals, match: Floats) -> Signals:
    """Returns the signals of how the assistant's turns match: against people's, and through what they reply to."""
    records, rows = index.records, candidates.records
    assistant = signals["speaker.assistant"]
    if not assistant.any():
        return {}
    own, peoples = match * assistant, match * ~assistant
    best = np.zeros(records.size, np.float32)
    np.maximum.at(best, rows, peoples)
    leading, cover = peoples.max(), signals["keyword.cover"]
    prompt = best.take(records.before.take(rows)) * assistant
    return {
        "speaker.assistant_match": own,
        # What nobody else said as well is likely what is wanted, whoever said it.
        "speaker.assistant_lead": np.maximum(own - leading, 0),
        "speaker.assistant_words_lead": np.maximum(cover - (cover * ~assistant).max(), 0),
        # Of many passages, one will match by chance.
        "speaker.assistant_passages": np.log(records.parts.take(rows), dtype=np.float32) * assistant,
        "speaker.assistant_behind": np.maximum(leading - match, 0) * assistant,
        "context.prompt": prompt,
        "context.prompt_share_of_best": np.square(prompt / (leading + 0.05)),
    }
