"""Compiles pages from the sources. Only a page whose statements would differ is written again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from engrain.core.scope import Scope
from engrain.inputs import Progress
from engrain.read.context.wiki import COLLECTION
from engrain.records import CURRENT, Level, Status
from engrain.store.protocol import Reader, Row, Space
from engrain.text.passages import passages
from engrain.text.terms import terms
from engrain.wiki import drafts, search, storage
from engrain.wiki.drafts import Draft
from engrain.wiki.markup import caseless, unused_name
from engrain.wiki.phrases import Key, key_of
from engrain.wiki.schema import Schema, type_for
from engrain.wiki.statements import Text, read_source
from engrain.wiki.storage import StoredPage, Subject
from engrain.wiki.stored_lists import edition_of
from engrain.wiki.topics import find_topics
from engrain.wiki.writing import Author, Wording
from engrain.write.documents.store import documents
from engrain.write.documents.wiki import page_mark
from engrain.write.erase import remove
from engrain.write.parses import Parses
from engrain.write.transaction import Change, changing

Effort = Literal["changes", "retry", "all"]
"""Beyond what changed, whether to ask again for pages that the model failed at, or to write every page again."""

_STATE = "wiki_state"
_PAGES_PER_COMMIT = 200


@dataclass(slots=True)
class _Plan:
    drafts: list[Draft] = field(default_factory=list)
    pages: dict[Subject, StoredPage] = field(default_factory=dict)
    hidden: set[Subject] = field(default_factory=set)
    """The forgotten summaries of sources that have moved since. They stay in place of new ones."""

    @property
    def wanted(self) -> set[Subject]:
        return _subjects(self.drafts) | self.hidden


def compile_pages(
    scope: Scope,
    schema: Schema,
    names: Mapping[Subject, str],
    effort: Effort,
    progress: Progress | None,
) -> list[str]:
    """Creates, updates and removes pages to match the sources, and returns the problems.

    A page that was removed with a passage gets its name back from `names`.
    """
    is_due = effort != "changes" or not _is_compiled(scope, schema)
    return _compile(scope, schema, names, effort, progress) if is_due else []


def _is_compiled(scope: Scope, schema: Schema) -> bool:
    with scope.read() as reader:
        return reader.tallies().get(_STATE) == _fingerprint(scope, reader, schema)


def _compile(
    scope: Scope, schema: Schema, names: Mapping[Subject, str], effort: Effort, progress: Progress | None
) -> list[str]:
    author = Author(scope.chat())
    # Another process may change the sources meanwhile. Its pages and these would each lack the other's work.
    while True:
        with scope.read() as reader:
            read = _inputs(scope, reader)
        plan = _plan(scope, schema)
        due = [draft for draft in plan.drafts if _needs_writing(draft, plan, effort, assisted=scope.llm is not None)]
        size = 1 if scope.llm else _PAGES_PER_COMMIT
        with changing(scope) as change:
            taken = _drop_unwanted(change, plan)
        taken |= {caseless(names[subject]): subject for subject in _subjects(due) & names.keys()}
        for start in range(0, len(due), size):
            worded = [(draft, author.word(draft)) for draft in due[start : start + size]]
            space = scope.store.space()
            parses = Parses(scope.settings)
            for draft, wording in worded:
                parses.prepare_redacted(storage.page_text(draft, wording), scope.now())
            with changing(scope, parses=parses) as change:
                _copy_vectors(change, space, _store(change, worded, plan, names, taken))
            if progress:
                progress("Writing pages", start + len(worded), len(due))
        with scope.write() as writer:
            if _inputs(scope, writer) == read:
                # A passage that was edited meanwhile keeps its seq, but takes its pages with it.
                is_whole = _subjects(plan.drafts) <= storage.names(writer).keys()
                if writer.version().counter and is_whole and not author.problems:
                    writer.add_tallies({_STATE: _fingerprint(scope, writer, schema) - writer.tallies().get(_STATE, 0)})
                return author.problems
        effort = "changes"


def stale_pages(scope: Scope, schema: Schema) -> list[str]:
    """Returns the names of the pages that compiling would change, or the titles of those it would create."""
    if _is_compiled(scope, schema):
        return []
    plan = _plan(scope, schema)
    due = [draft for draft in plan.drafts if _needs_writing(draft, plan, "changes", assisted=False)]
    named = [page.name if (page := plan.pages.get(_subject(draft))) else draft.title for draft in due]
    return named + [plan.pages[subject].name for subject in sorted(plan.pages.keys() - plan.wanted)]


def _inputs(scope: Scope, reader: Reader) -> object:
    passages = reader.seqs(level=Level.PASSAGE, status=Status.ACTIVE)
    # A source that moves keeps its passages.
    names = [each.path for each in documents(scope.store, reader, COLLECTION)]
    return passages, names, sorted(storage.notes(scope.store, reader, storage.SYNTHESES))


def _fingerprint(scope: Scope, reader: Reader, schema: Schema) -> int:
    """Returns a number that changes when there may be work."""
    parts = (edition_of(reader).changes, schema, scope.llm is not None)
    return scope.store.key(repr(parts)) % 2**48 + 1


def _plan(scope: Scope, schema: Schema) -> _Plan:
    with scope.read() as reader:
        sources = list(storage.sources(scope.store, reader))
        syntheses = sorted(storage.notes(scope.store, reader, storage.SYNTHESES).values())
        plan = _Plan(pages={page.subject: page for page in storage.pages(reader)})
    texts = [text for name, rows in sources if drafts.has_content(text := read_source(name, rows))]
    plan.drafts += _drafts(texts, schema)
    if page_type := type_for(schema, "synthesis"):
        plan.drafts += [drafts.synthesis(each, page_type, search.statements_about(scope, each)) for each in syntheses]
    marks = [(page_mark(scope.store, *_subject(draft)), draft) for draft in plan.drafts if draft.parts]
    with scope.read() as reader:
        erased = {turn.key for turn in reader.turns({mark for mark, _ in marks})}
    moved = dict(_forgotten_and_moved(plan.pages.values(), sources))
    plan.drafts = [draft for mark, draft in marks if mark not in erased and _subject(draft) not in moved]
    plan.hidden = set(moved.values())
    return plan


def _forgotten_and_moved(
    pages: Iterable[StoredPage], sources: Sequence[tuple[str, list[Row]]]
) -> Iterator[tuple[Subject, Subject]]:
    """Yields the new and the old subject of each forgotten summary whose source has another name now."""
    names = {row.seq: name for name, rows in sources for row in rows}
    for page in pages:
        type, old = page.subject
        if page.note["role"] == "summary" and page.row.detail.get("forgotten"):
            now = {names[each.seq] for each in page.row.supports if each.seq in names}
            yield from (((type, new), page.subject) for new in now - {old})


def _drafts(texts: Sequence[Text], schema: Schema) -> Iterator[Draft]:
    if page_type := type_for(schema, "summary"):
        yield from (drafts.summary(text, page_type) for text in texts)
    titled: defaultdict[Key, list[Text]] = defaultdict(list)
    for text in texts:
        titled[key_of(text.title)].append(text)
    yield from (drafts.topic_page(topic, titled[key_of(topic.title)]) for topic in find_topics(texts, schema))


def _subject(draft: Draft) -> Subject:
    return draft.type.name, draft.subject


def _subjects(found: Sequence[Draft]) -> set[Subject]:
    return set(map(_subject, found))


def _needs_writing(draft: Draft, plan: _Plan, effort: Effort, *, assisted: bool) -> bool:
    """Returns whether the page is missing or out of date.

    A model's page stays while its evidence does, even when the wiki is opened without a model.
    """
    page = plan.pages.get(_subject(draft))
    if page is None or page.row.record.status not in CURRENT:
        return page is None
    author = page.note["author"]
    if effort == "all" or page.note["digest"] != draft.digest(by_model=author == "model"):
        return True
    sources = {each.passage.record.id: each.source for each in (*draft.quoted(), *draft.evidence())}
    if any(sources.get(id, source) != source for id, source, _ in page.note["cited"]):
        return True
    return assisted and (author == "quotes" or (author == "fallback" and effort == "retry"))


def _drop_unwanted(change: Change, plan: _Plan) -> dict[str, Subject]:
    """Removes the pages that the plan lacks, and returns the subject of each remaining name."""
    wanted, kept = plan.wanted, dict[Subject, StoredPage]()
    for page in storage.pages(change.writer):
        if page.subject in wanted and page.subject not in kept:
            kept[page.subject] = page
        else:
            remove(change, change.held(page.row))
    return {caseless(page.name): subject for subject, page in kept.items()}


def _store(
    change: Change,
    worded: Sequence[tuple[Draft, Wording]],
    plan: _Plan,
    names: Mapping[Subject, str],
    taken: dict[str, Subject],
) -> list[Row]:
    rows = []
    for draft, wording in worded:
        subject = _subject(draft)
        # While the page was worded, a passage may have been erased or forgotten, whole or in part.
        read = {each.passage.seq: each.passage.record.text for each in (*draft.quoted(), *draft.evidence())}
        if read != {row.seq: row.record.text for row in change.rows(read) if row.record.status in CURRENT}:
            continue
        had = plan.pages[subject].name if subject in plan.pages else names.get(subject)
        for earlier in storage.pages_of(change, subject):
            had = StoredPage(earlier).name
            remove(change, earlier)
        name = _name(draft, had, taken)
        # Another process may have given the name away since `taken` was read.
        while storage.is_named(change, name):
            name = _name(draft, None, taken)
        rows.append(storage.page_row(change, draft, wording, name))
    change.add(rows)
    return rows


def _name(draft: Draft, earlier: str | None, taken: dict[str, Subject]) -> str:
    """Returns the page's name. It keeps an earlier one while its title is the same, so that people's links hold."""
    plain = caseless(unused_name(draft.type.folder, draft.title, ()))
    keeps = earlier and f"{caseless(earlier)} (".startswith(f"{plain} (")
    name = earlier if earlier and keeps else unused_name(draft.type.folder, draft.title, taken)
    taken[caseless(name)] = _subject(draft)
    return name


def _copy_vectors(change: Change, space: Space | None, pages: Sequence[Row]) -> None:
    """Gives each piece of a page the vector of the passage piece that shares most terms, which saves embedding it."""
    stored = change.writer.vectors({support.seq for page in pages for support in page.supports})
    if space is None or space.key != change.writer.version().space:
        return
    pieces = {}
    for row in change.rows(stored):
        matrix = np.frombuffer(stored[row.seq], np.int8).reshape(-1, space.dimensions)
        pieces[row.seq] = list(zip(_terms_by_piece(row), matrix, strict=True))
    vectors = {}
    for page in pages:
        if theirs := [piece for support in page.supports for piece in pieces.get(support.seq, ())]:
            nearest = (max(theirs, key=lambda piece: len(own & piece[0]))[1] for own in _terms_by_piece(page))
            vectors[page.seq] = b"".join(vector.tobytes() for vector in nearest)
    change.writer.put_vectors(space, vectors)


def _terms_by_piece(row: Row) -> list[set[str]]:
    return [set(terms(row.record.text[start:end])) for start, end in passages(row.record.text)]
