"""Erases records for good, with all that stood only on them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain

from engrain.core.events import EventName
from engrain.core.scope import Scope
from engrain.core.where import Where, matcher
from engrain.errors import InvalidInput, NotFound
from engrain.index.seqs import SeqSet
from engrain.records import Level, Record
from engrain.store.protocol import ERASED_SCOPES, Reader, Row, Support, Turn
from engrain.text.dates import occurred
from engrain.text.passages import Span
from engrain.write import echoes, fingerprints, jobs, links, provenance, scope_tombstones
from engrain.write.documents import store as documents
from engrain.write.documents import tombstones, wiki
from engrain.write.facts import disputes
from engrain.write.facts.build import said_in
from engrain.write.summaries import is_summary
from engrain.write.transaction import Change, changing
from engrain.write.vectors import fill_vectors
from engrain.write.versions import copies, history

Cuts = dict[int, list[str]]
"""The words that were taken out of messages and passages, by their seqs."""


_SAID = (Level.MESSAGE, Level.FACT, Level.PASSAGE, Level.STEP)


def erase(scope: Scope, id: str, *, versions: bool = False, along: Sequence[str] = ()) -> list[Record]:
    try:
        with changing(scope) as change:
            erase_named(change, id, versions=versions, along=along)
    except NotFound:
        # The caller may be repeating an erasure that could not finish.
        scope.store.scrub()
        raise
    scope.store.scrub()
    fill_vectors(scope, change.rewritten)
    return change.told(EventName.ERASED)


def erase_named(change: Change, id: str, *, versions: bool, along: Sequence[str]) -> Cuts:
    """Erases the record of that id, with all its `versions` or only its copies, and the records of `along`."""
    named = [change.existing(each) for each in (id, *along)]
    for record in (row.record for row in named):
        if record.level in (Level.EPISODE, Level.THEME):
            raise InvalidInput(f"{record.id} is a summary, and would be made again. Erase its `sources` instead.")
    rows = [*(history(change, named[0]) if versions else ()), *(copy for row in named for copy in copies(change, row))]
    return erase_rows(change, list({row.seq: row for row in rows}.values()))


def erase_matching(scope: Scope, sessions: Sequence[str] | None, where: Where | None, *, dry_run: bool) -> list[Record]:
    """Erases the records that are of those sessions and match the filter, and returns all that went."""
    if sessions is None and where is None:
        raise InvalidInput("Give a session or a filter to erase by. To erase everything, erase the scope.")
    finds = None if where is None else matcher(scope, where)
    with changing(scope, dry_run=dry_run) as change:
        # Sources go first, since a fact that was also said elsewhere then quotes that, and may no longer match.
        for derived in (False, True):
            rows = [row for row in _matching(change, sessions, finds) if derived or not (row.derived and row.supports)]
            if rows:
                erase_rows(change, list({copy.seq: copy for row in rows for copy in copies(change, row)}.values()))
    if not dry_run:
        scope.store.scrub()
        fill_vectors(scope.unfenced(), change.rewritten)
    return change.told(EventName.ERASED)


def _matching(change: Change, sessions: Sequence[str] | None, finds: Callable[[Reader], SeqSet] | None) -> list[Row]:
    """Returns the messages, facts, passages and steps that match, of any status. All else falls with those."""
    seqs = set(change.writer.seqs(level=_SAID)) - change.hidden
    if sessions is not None:
        seqs &= set(change.writer.seqs(session=[change.store.key("session", name) for name in sessions]))
    if finds is not None:
        seqs.intersection_update(finds(change.writer))
    return change.rows(seqs)


def erase_struck(scope: Scope, seqs: Collection[int], tombstones: Collection[int], *, dry_run: bool) -> list[Record]:
    """Erases the rows that another store's tombstones stand for, and keeps those. Returns all that went."""
    with changing(scope, dry_run=dry_run) as change:
        fingerprints.put(change, tombstones)
        if rows := {copy.seq: copy for row in change.rows(seqs) for copy in copies(change, row)}:
            _erase(change, list(rows.values()))
    if rows and not dry_run:
        scope.store.scrub()
        scope.runtime.follower.flush()
        fill_vectors(scope, change.rewritten)
    return change.told(EventName.ERASED)


def erase_scope(scope: Scope, *, firmly: bool = False, merging: bool = False) -> int:
    """Erases the scope. A merge does that only to a scope that it has left without records.

    It leaves a tombstone only with `firmly`, in a merge or where an export folder applies. Exports carry that, and it
    would empty an archive that is fed from a scope which is cleared after each export.
    """
    store, notes = scope.store, jobs.notes(scope)
    # The merge may itself be one of the jobs.
    if merging and any(note["state"] in jobs.UNDER_WAY for note in notes):
        return 0
    jobs.drop_files(scope, notes)
    leaves_tombstone = firmly or merging or scope.runtime.follower.follows(scope)
    with store.read(scope.name) as reader:
        epoch = reader.version().epoch
        erased, last = scope_tombstones.fingerprints_in(reader) if leaves_tombstone else (set[int](), 0)
    with store.write_together([scope.name, ERASED_SCOPES]) as (writer, graves):
        count = sum(count.records for count in writer.counts() if count.level != Level.LINK)
        if merging and count:
            return 0
        if leaves_tombstone:
            erased |= scope_tombstones.fingerprints_in(writer, last if writer.version().epoch == epoch else 0)[0]
            erased |= fingerprints.stored(store, writer)
            scope_tombstones.put(graves, scope_tombstones.new(scope.name, erased))
        writer.clear()
    scope.runtime.indexes.drop(scope.name)
    scope.emit(EventName.ERASED)
    store.scrub()
    return count


def erase_unmarked(scope: Scope, seqs: Collection[int], *, dry_run: bool) -> int:
    """Erases rows that went with their scope in another store, and returns how many records went.

    As there, nothing keeps them from being stored again.
    """
    with changing(scope, dry_run=dry_run) as change:
        change.erasing = True
        change.writer.expect_scrub()
        rows = {copy.seq: copy for row in change.rows(seqs) for copy in copies(change, row)}
        change.writer.drop_turns([*rows, *change.writer.dependents(rows)])
        for seq in sorted(rows, reverse=True):
            remove(change, rows[seq])
        _clear_jobs(change, [row for row in rows.values() if "document" in row.detail])
    if not dry_run:
        scope.store.scrub()
        fill_vectors(scope, change.rewritten)
    return sum(record.level is not Level.LINK for record in change.told(EventName.ERASED))


def erase_rows(change: Change, rows: Sequence[Row]) -> Cuts:
    """Erases the rows, and the spans that state or echo each fact among them. Call `Store.scrub` after the commit."""
    wiki.bury_pages(change, rows)
    for document in wiki.documents_erased_with(change, rows):
        erase_document(change, document)
        rows = change.rows([row.seq for row in rows])
    fingerprints.put(change, fingerprints.tombstones_for(change, rows))
    return _erase(change, rows)


def erase_document(change: Change, document: documents.Document) -> None:
    """Erases one of the wiki's documents whole. Its lines are not buried, so it can be given again."""
    change.erasing = True
    change.writer.expect_scrub()
    rows = [document.row, *documents.passages_of(change.store, change.writer, document)]
    fingerprints.put(change, fingerprints.tombstones_for(change, rows))
    marks = wiki.document_marks(change, document.row.detail.get("origin", ""), document.digest)
    drop_document(change, document)
    mark_erased(change, document.row)
    change.writer.put_turns([Turn(key, 0, key, None, None) for key in marks])


def drop_document(change: Change, document: documents.Document) -> None:
    for row in documents.passages_of(change.store, change.writer, document):
        remove(change, change.held(row))
    change.delete([change.held(document.row)])


def _erase(change: Change, rows: Sequence[Row]) -> Cuts:
    change.erasing = True
    cuts: defaultdict[int, list[Span]] = defaultdict(list)
    for fact in rows:
        for message in change.sources(fact) if fact.record.level is Level.FACT and "merges" not in fact.detail else ():
            if message.record.level is Level.MESSAGE:
                for version, spans in _where_stated(change, message, fact):
                    cuts[version.seq] += spans
    for reply, spans in _where_echoed(change, rows):
        cuts[reply.seq] += spans
    for row in rows:
        for passage, spans in tombstones.bury(change, row):
            cuts[passage.seq] += spans
    change.writer.expect_scrub()
    for row in rows:
        remove(change, row)
    words: Cuts = {}
    for seq, spans in cuts.items():
        for message in change.rows([seq]):
            spans = provenance.merged(spans)
            words[seq] = [said_in(message)[start:end] for start, end in spans]
            _cut(change, message, spans)
    mark_erased(change, chosen={row.record.id for row in rows}, cut=list(chain(*words.values())))
    return words


def mark_erased(change: Change, *untold: Row, chosen: Collection[str] = (), cut: Sequence[str] = ()) -> None:
    """Leaves a mark for the id of all that the change has erased. No event tells of a manifest, so name those.

    A fact that was not `chosen` only lost its sources, so it gets none: another store may have more for it.
    `cut` are the words that were taken out of records that stay.
    """
    records = [*change.told(EventName.ERASED), *(row.record for row in untold)]
    marks = [change.store.key("erased", r.id) for r in records if r.level is not Level.FACT or r.id in chosen]
    change.writer.put_turns([Turn(key, 0, key, None, None) for key in marks])
    _clear_jobs(change, untold, cut)


def _clear_jobs(change: Change, untold: Sequence[Row], cut: Sequence[str] = ()) -> None:
    """After the commit, takes what the change has erased out of the upload jobs' files and reports."""
    records = [*change.told(EventName.ERASED), *(row.record for row in untold)]
    of_wiki = any(record.level in (Level.PASSAGE, Level.PAGE) for record in records)
    texts = [*cut, *(record.text for record in records if record.level in _SAID)]
    change.afterwards.append(partial(jobs.drop_files_with, texts=texts))
    if of_wiki or untold:
        change.afterwards.append(
            partial(jobs.drop_page_names, erased={documents.document_in(row).path for row in untold})
        )


def was_erased(change: Change, id: str) -> bool:
    """Whether that id was erased here, so that an older export does not bring it back."""
    return change.writer.session_length(change.store.key("erased", id)) > 0


def _where_stated(change: Change, message: Row, fact: Row) -> Iterator[tuple[Row, list[Span]]]:
    """Yields the spans of the message that state the fact, and the same words there and in its other versions."""
    spans = provenance.spans_in(message, fact)
    yield message, spans
    quotes = "|".join(
        rf"(?<![A-Za-z0-9]){re.escape(said_in(message)[start:end])}(?![A-Za-z0-9])" for start, end in spans
    )
    for version in copies(change, message):
        if found := [hit.span() for hit in re.finditer(quotes, said_in(version))]:
            yield version, found


def _where_echoed(change: Change, rows: Sequence[Row]) -> Iterator[tuple[Row, list[Span]]]:
    """Yields the spans of replies that repeat a fact among the rows, or a hidden fact of a message among them."""
    erased = {row.seq for row in rows}
    said = [row.seq for row in rows if row.record.level is Level.MESSAGE]
    # With its message gone, nothing would keep the echo of such a fact hidden.
    hidden = filter(provenance.hides, change.rows(change.writer.dependents(said)))
    for fact in (row for row in (*rows, *hidden) if row.record.level is Level.FACT):
        for message in change.sources(fact):
            replies = [reply for version in copies(change, message) for reply in echoes.replies_to(change, version)]
            for reply in (copy for each in replies if each.seq not in erased for copy in copies(change, each)):
                if spans := provenance.echo(fact, message, reply):
                    yield reply, spans


def remove(change: Change, row: Row) -> None:
    """Deletes the row and all that stood only on it."""
    if not change.rows([row.seq]):
        return
    dependents = change.dependents(row)
    relatives = history(change, row)
    change.delete([row])
    if row.record.level is Level.MESSAGE:
        provenance.take_back_lent_words(change, row)
    for dependent in dependents:
        _withdraw(change, dependent, [support for support in dependent.supports if support.seq == row.seq])
    disputes.unlink(change, row)
    links.drop_orphan_aliases(change, row.record.entities)
    for relative in relatives:
        if relative.record.superseded_by == row.record.id and change.rows([relative.seq]):
            change.save(relative, superseded_by=row.record.superseded_by)


def _withdraw(change: Change, row: Row, lost: Sequence[Support]) -> None:
    """Takes supports from under a row. A fact survives on another; anything else may repeat the lost words."""
    if not lost or not change.rows([row.seq]):
        return
    quoted = row.supports[0] in lost
    # A source may have been removed a moment ago by the same cascade.
    alive = {source.seq for source in change.sources(row)}
    row.supports = [support for support in row.supports if support not in lost and support.seq in alive]
    if (
        is_summary(row)
        or "merges" in row.detail
        or (row.derived and not (row.supports and row.record.level is Level.FACT))
    ):
        remove(change, row)
        return
    if row.derived and quoted:
        named = row.record.entities
        provenance.requote(change, row, row.supports[0])
        links.drop_orphan_aliases(change, named)
    change.save(row)
    provenance.refresh_fact(change, row)


def _cut(change: Change, message: Row, spans: Sequence[Span]) -> None:
    text = provenance.without_spans(said_in(message), spans)
    if not provenance.has_words(text):
        remove(change, message)
        return
    for row in change.dependents(message):
        ours = [support for support in row.supports if support.seq == message.seq]
        lost = [support for support in ours if provenance.overlaps(provenance.span_of(support, message), spans)]
        _withdraw(change, row, [] if row.record.level is Level.LINK else lost)
    for row in change.dependents(message):
        row.supports = [_shifted(s, spans) if s.seq == message.seq else s for s in row.supports]
        change.save(row)
    fingerprints.keep(message)
    before, message.whole_text = said_in(message), None
    change.save(message, text=text, occurred=occurred(text, message.record.at))
    provenance.renew_quotes(change, message, before)
    provenance.refresh_message(change, message)


def _shifted(support: Support, cuts: Sequence[Span]) -> Support:
    if support.start is None or support.end is None:
        return support
    shift = sum(len(provenance.GAP) - (end - start) for start, end in cuts if end <= support.start)
    return support._replace(start=support.start + shift, end=support.end + shift)
