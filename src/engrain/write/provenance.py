"""Keeps messages and what stands on them in line with each other, when either changes."""

import re
from collections.abc import Iterable, Iterator, Sequence

from engrain.claims.referents import bare
from engrain.core import keys
from engrain.read.stored_claim import claim_in
from engrain.records import Level, Status
from engrain.store.protocol import Row, Support
from engrain.text.dates import occurred
from engrain.text.passages import Span
from engrain.text.terms import terms, words
from engrain.write import echoes, lifecycle, links
from engrain.write.facts.build import claim_at, said_in, set_claim, understood, wording
from engrain.write.summaries import drop_summaries, is_summary
from engrain.write.transaction import Change

GAP = "[…]"
QUOTED = (Level.MESSAGE, Level.PASSAGE)
"""The levels whose spans state facts."""

_WORD = re.compile(r"\w")
_NOT_ITS_OWN = frozenset({"copied", "corrected", "correction"})


def refresh_sources(change: Change, *rows: Row) -> None:
    for message in change.rows({support.seq for row in rows for support in row.supports}):
        if message.record.level in QUOTED:
            refresh_message(change, message)


def refresh_replies(change: Change, *facts: Row) -> None:
    """Hides or shows the assistant's echoes of the facts, once those are hidden or shown."""
    for message in change.rows({s.seq for row in facts if row.record.level is Level.FACT for s in row.supports}):
        for reply in echoes.replies_to(change, message):
            refresh_message(change, reply)


def echo(fact: Row, message: Row, reply: Row) -> list[Span]:
    """Returns the spans of the reply that repeat a fact of the message."""
    if fact.record.level is not Level.FACT:
        return []
    return echoes.echoed_in(reply, fact, without_spans(said_in(message), spans_in(message, fact)))


def refresh_message(change: Change, message: Row) -> None:
    """Hides what states or echoes a forgotten or corrected fact, and notes when its own facts began and stopped."""
    record, whole = message.record, said_in(message)
    stated = [row for row in change.dependents(message) if row.record.level is Level.FACT]
    hidden = [span for row in stated if hides(row) for span in spans_in(message, row)]
    for prompt in echoes.prompts_of(change, message):
        hidden += [span for row in filter(hides, change.dependents(prompt)) for span in echo(row, prompt, message)]
    text = without_spans(whole, hidden)
    live = [row for row in stated if row.record.status is not Status.ARCHIVED and _NOT_ITS_OWN.isdisjoint(row.detail)]
    ended = [row.record.valid_to for row in live if row.record.status is Status.SUPERSEDED and row.record.valid_to]
    valid_from = min([record.at, *(row.record.valid_from for row in live if row.supports[0].seq == message.seq)])
    outdated_at = min(ended, default=None)
    if (text, valid_from, outdated_at) != (record.text, record.valid_from, message.outdated_at):
        message.whole_text, message.outdated_at = whole if hidden else None, outdated_at
        days = record.occurred if text == record.text else occurred(text, record.at)
        change.save(message, text=text, valid_from=valid_from, occurred=days)
    if message.detail.get("forgotten"):
        take_back_lent_words(change, message)
    if text != record.text:
        drop_summaries(change, message)
        renew_quotes(change, message, record.text, hidden)
    lifecycle.set_archived(
        change, message, bool(message.detail.get("forgotten")) or (bool(hidden) and not has_words(text))
    )


def renew_quotes(change: Change, message: Row, before: str, hidden: Sequence[Span] = ()) -> None:
    """Takes the words that a message has lost from its other facts too.

    They borrowed its vector, and may have taken a name from the sentence that has gone.
    """
    after = message.record.text
    take_back_lent_words(change, message, still_shown=after)
    lost = {*words(before), *terms(before)} - {*words(after), *terms(after)}
    for fact in change.dependents(message):
        if not (fact.derived and fact.record.level is Level.FACT and fact.supports[0].seq == message.seq):
            continue
        borrowed = lost.intersection(words(" ".join(_strings(fact.detail["claim"])).replace("_", " ")))
        if borrowed and message.record.level is Level.MESSAGE and not overlaps(spans_in(message, fact)[0], hidden):
            named = fact.record.entities
            requote(change, fact, fact.supports[0])
            links.drop_orphan_aliases(change, named if change.erasing else ())
        change.reindex(fact)


def take_back_lent_words(change: Change, message: Row, *, still_shown: str = "") -> None:
    """Takes from the facts of the next turn the words that the message lent them and no longer shows."""
    for fact in change.find(keys.borrows(change.store, message.lineage)):
        claim, named = claim_in(fact), fact.record.entities
        if (claim.referent or claim.question) not in still_shown:
            strip_brackets(change, fact)
            drop_summaries(change, fact)
            links.drop_orphan_aliases(change, named if change.erasing else ())
            # So that `reread` gives the words back, should the message be restored.
            for source in change.sources(fact):
                source.detail.pop("reader", None)
                change.save(source)


def strip_brackets(change: Change, fact: Row) -> None:
    """Leaves the fact with its speaker's own words alone."""
    claim, text = bare(claim_in(fact), fact.record.text)
    set_claim(fact, claim)
    change.save(fact, text=text, **understood(claim))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def refresh_fact(change: Change, fact: Row) -> None:
    """Archives an extracted fact while none of its spans can be seen, and else has it quote one that can."""
    if fact.detail.get("corrected"):
        # It hides its own spans, and is still history.
        gone = [row.detail.get("forgotten") for row in change.sources(fact)]
        lifecycle.set_archived(change, fact, bool(fact.detail.get("forgotten") or (fact.derived and all(gone))))
    elif fact.derived and not is_summary(fact) and not fact.detail.get("forgotten"):
        seen = [support for support in fact.supports if _can_be_seen(change, support)]
        if "retired_at" not in fact.detail:
            # A file's earlier version does not keep a current fact in sight.
            passages = [row for row in change.sources(fact) if row.record.level is Level.PASSAGE]
            past = {row.seq for row in passages if "retired_at" in row.detail}
            seen = [support for support in seen if support.seq not in past]
        if seen and seen[0] != fact.supports[0]:
            requote(change, fact, seen[0])
        lifecycle.set_archived(change, fact, not seen)
    else:
        # A merge quotes all its sources.
        in_part = "merges" in fact.detail and not all(_can_be_seen(change, support) for support in fact.supports)
        lifecycle.set_archived(change, fact, in_part or bool(fact.detail.get("forgotten")))


def requote(change: Change, fact: Row, support: Support) -> None:
    """Gives the fact the wording of another of its sources."""
    (message,) = change.rows([support.seq])
    fact.supports = [support, *(other for other in fact.supports if other != support)]
    set_claim(fact, claim := claim_at(claim_in(fact), message, support))
    change.save(fact, **wording(message, claim))
    drop_summaries(change, fact)


def spans_in(message: Row, row: Row) -> list[Span]:
    """Returns where the message states the row."""
    return [span_of(support, message) for support in row.supports if support.seq == message.seq]


def span_of(support: Support, message: Row) -> Span:
    return support.start or 0, len(said_in(message)) if support.end is None else support.end


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def without_spans(text: str, spans: Sequence[Span]) -> str:
    for start, end in reversed(merged(spans)):
        text = f"{text[:start]}{GAP}{text[end:]}"
    return text


def has_words(text: str) -> bool:
    return bool(_WORD.search(text))


def hides(fact: Row) -> bool:
    """Returns whether the fact's spans are hidden. A merge leaves that to its parts."""
    return bool(fact.detail.get("forgotten") or fact.detail.get("corrected")) and "merges" not in fact.detail


def _can_be_seen(change: Change, support: Support) -> bool:
    (source,) = change.rows([support.seq])
    if source.detail.get("forgotten"):
        return False
    if source.whole_text is None:
        return True
    forgotten = [row for row in change.dependents(source) if hides(row)]
    return not overlaps(span_of(support, source), [span for row in forgotten for span in spans_in(source, row)])
