"""Beliefs give way to the weight of evidence, never to one remark."""

from collections.abc import Iterable
from datetime import datetime

from engrain.records import CURRENT
from engrain.store.protocol import Row
from engrain.write import provenance
from engrain.write.facts import disputes
from engrain.write.transaction import Change
from engrain.write.versions import supersede

DEFAULT_RESISTANCE = 0.6

# What one wholly confident witness weighs. At the default resistance it takes two.
_WITNESS = 0.5
# The share of its confidence that a belief loses to each new witness against it.
_DOUBT = 0.2
_GAIN = 0.3


def reinforced(confidence: float, by: float) -> float:
    """Returns the confidence in a fact that is said again. Hearing it again closes a part of the gap to certainty."""
    return max(by, confidence + (1 - confidence) * _GAIN * by)


def support(change: Change, belief: Row, evidence: Row) -> None:
    disputes.pair(change, "supporting", belief, evidence)
    change.save(belief, confidence=reinforced(belief.record.confidence, evidence.record.confidence))
    note_compatibility(change, evidence, belief, +1)


def contradict(change: Change, belief: Row, evidence: Row) -> None:
    """Adds the evidence against the belief, and revises the belief if that now outweighs its resistance."""
    disputes.pair(change, "contradicting", belief, evidence)
    note_compatibility(change, evidence, belief, -1)
    if belief.record.status not in CURRENT:
        return
    against = _witnesses(change, change.by_id(belief.record.contradicting))
    if against.keys() - set(belief.detail.get("heard", ())):
        belief.detail["heard"] = sorted(against)
        change.save(belief, confidence=belief.record.confidence * (1 - _DOUBT * evidence.record.confidence))
    backing = _witnesses(change, change.by_id(belief.record.supporting)) | _voices(change, belief, stated=False)
    resistance = DEFAULT_RESISTANCE if belief.record.resistance is None else belief.record.resistance
    # Each witness for it cancels half of one against.
    if _weight(against.values()) * (1 - _weight(backing.values()) / 2) > resistance:
        supersede(change, belief, evidence, until=_last_said(change, evidence))
        provenance.refresh_sources(change, belief)


def note_compatibility(change: Change, row: Row, belief: Row, sign: int) -> None:
    """Has the record, and the message it quotes, keep their strongest agreement or disagreement."""
    compatibility = round(sign * belief.record.confidence * row.record.confidence, 3)
    for each in (row, *change.rows([support.seq for support in row.supports[-1:]])):
        if abs(compatibility) > abs(each.record.compatibility):
            change.save(each, compatibility=compatibility)


def _witnesses(change: Change, evidence: Iterable[Row]) -> dict[int, float]:
    witnesses: dict[int, float] = {}
    for row in evidence:
        if row.record.status in CURRENT:
            for voice, confidence in _voices(change, row, stated=not row.derived).items():
                witnesses[voice] = max(confidence, witnesses.get(voice, 0))
    return witnesses


def _voices(change: Change, row: Row, *, stated: bool) -> dict[int, float]:
    """Returns the row's witnesses, each with its confidence.

    What one speaker says in one session is one witness, however often; so is each fact that a caller states.
    """
    voices = [(source.record.session or "", source.record.name or "") for source in change.sources(row)]
    voices += [(row.lineage, "")] if stated else []
    return {change.store.key("voice", *voice): row.record.confidence for voice in voices}


def _weight(confidences: Iterable[float]) -> float:
    doubt = 1.0
    for confidence in confidences:
        doubt *= 1 - _WITNESS * confidence
    return 1 - doubt


def _last_said(change: Change, row: Row) -> datetime:
    return max(each.record.at for each in (row, *change.sources(row)))
