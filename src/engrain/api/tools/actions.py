"""What each tool does. Stored text comes back inside the block that marks it as data, so it is never retained again."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from engrain import inputs
from engrain.api.tools.catalogue import MOST_RESULTS
from engrain.api.tools.work import work_log
from engrain.core.keys import folded
from engrain.core.where import filter_warnings
from engrain.errors import InvalidInput
from engrain.graph.results import Edge
from engrain.read.context import lines
from engrain.read.recall.request import Options
from engrain.records import Hit, Record, Status
from engrain.reports import Pattern
from engrain.text import block
from engrain.text.passages import passages
from engrain.text.secrets import redact
from engrain.text.terms import terms

if TYPE_CHECKING:
    from engrain.api.memory import Memory

_EXCERPT = 400
_WIKI_EXCERPT = 800
_NAME = 100
_OF_EACH = 5
_MORE_EDGES = "\nThere are more. Look up a name among these, or use recall."


def remember(memory: "Memory", text: str, **structure: object) -> str:
    record = memory.remember(text, **structure)  # type: ignore[arg-type]
    if record.status is Status.QUARANTINED:
        reasons = ", ".join(record.junk_reasons)
        raise InvalidInput(f"Held for the owner to review, and not recalled ({reasons}). State one plain fact.")
    disputed = " It conflicts with another fact; reflect lists both." if record.status is Status.DISPUTED else ""
    return f"Remembered as id={record.id}.{disputed}\n{block.wrap([_line(record)])}"


def recall(memory: "Memory", query: str, limit: int = 5, **options: Unpack[Options]) -> str:
    with filter_warnings() as warnings:
        hits = memory.recall(query, limit=limit + 1, **options)
    found = _listed([_hit_line(hit, query) for hit in hits], limit) if hits else "Nothing in memory matches."
    return "\n".join([found, *warnings[:1]])


def forget(memory: "Memory", id: str | None = None, topic: str | None = None, also: Sequence[str] = ()) -> str:
    gone = memory.forget(id and id.removeprefix("id="), topic=topic, also=also)
    if not gone:
        raise InvalidInput("Nothing was forgotten: it is already gone, or no fact has that topic. Recall gives ids.")
    # Without their text, which would put back into the conversation what was just taken out.
    return f"Forgot {len(gone)}: {', '.join(f'id={record.id}' for record in gone[:MOST_RESULTS])}."


def reflect(memory: "Memory") -> str:
    found = memory.reflect()
    shown = [
        *(_pattern_line("pattern", pattern) for pattern in found.patterns[:_OF_EACH]),
        *(_pattern_line("could be a skill", pattern) for pattern in found.skills[:_OF_EACH]),
        *(_pattern_line("could be a standing rule", pattern) for pattern in found.rules[:_OF_EACH]),
        *map(_line, found.goals[:_OF_EACH]),
        *(
            _line(record, f"[conflict {number}]")
            for number, conflict in enumerate(found.conflicts[:_OF_EACH], 1)
            for record in conflict.records
        ),
    ]
    longest = max(map(len, (found.patterns, found.skills, found.rules, found.goals, found.conflicts)))
    more = f"\nThere are more than {_OF_EACH} of some kinds. Use recall to find others." if longest > _OF_EACH else ""
    return block.wrap(shown) + more if shown else "No patterns, open goals or conflicts yet."


def status(memory: "Memory") -> str:
    stats = memory.stats()
    return (
        f"Scope: {block.inert(stats.scope)}. Current: {_counts(stats.levels)}. All records: {_counts(stats.statuses)}."
    )


def graph_lookup(memory: "Memory", name: str, depth: int = 1) -> str:
    if memory.graph.entity(name) is None:
        similar = ", ".join(repr(_short(entity.name)) for entity in memory.graph.entities(name, limit=_OF_EACH))
        return f"No entity has that name. {f'Similar names: {similar}.' if similar else 'Try recall.'}"
    around = memory.graph.neighbours(name, depth=depth, limit=MOST_RESULTS)
    if not around.edges:
        return "Memory names it, but relates it to nothing. Try recall."
    more = _MORE_EDGES if around.truncated or len(around.edges) > MOST_RESULTS else ""
    return block.wrap(map(_edge_line, around.edges[:MOST_RESULTS])) + more


def wiki_search(memory: "Memory", query: str, limit: int = 5) -> str:
    shown = [
        f"{hit.record.at.date()} [{_short(hit.source or hit.page or '')}{_short(hit.heading, ' > ')}] "
        + block.inert(" … ".join(hit.record.text[slice(*span)] for span in _spans(hit.record, query, _WIKI_EXCERPT)))
        for hit in memory.wiki.search(query, limit=limit + 1)
    ]
    return _listed(shown, limit) if shown else "No document matches."


def wiki_ingest(memory: "Memory", path: Path | None = None, name: str | None = None, text: str | None = None) -> str:
    if path and not (name or text):
        done = memory.wiki.ingest(path)
    elif name and text and not path:
        # The wiki keeps no earlier wording, so to replace a document would be to erase it.
        if _stored_name(memory, name) in {_stored_name(memory, source.name) for source in memory.wiki.sources()}:
            raise InvalidInput("There is already a document of that name, and it stays. Choose another name.")
        done = memory.wiki.add(name, text)
    else:
        raise InvalidInput("Give either a path, or both a name and a text.")
    problems = " ".join(block.inert(problem[:_EXCERPT]) for problem in done.problems[:_OF_EACH])
    if not done.sources and not done.unchanged:
        raise InvalidInput(f"No document was read. {problems or 'Give Markdown, text, HTML or PDF.'}")
    return f"Documents added or changed: {len(done.sources)}. Unchanged: {done.unchanged}. {problems}".strip()


ACTIONS: Mapping[str, Callable[..., str]] = {
    action.__name__: action
    for action in (remember, recall, forget, reflect, status, graph_lookup, wiki_search, wiki_ingest, work_log)
}


def _listed(shown: Sequence[str], limit: int) -> str:
    """Returns the first lines as a block, and says how to get any others."""
    cure = "Raise limit, or narrow the query." if limit < MOST_RESULTS else "Narrow the query."
    return block.wrap(shown[:limit]) + (f"\nThere are more. {cure}" if len(shown) > limit else "")


def _line(record: Record, label: str = "") -> str:
    return _hit_line(Hit(record=record, score=1, why={}), "", label)


def _hit_line(hit: Hit, query: str, label: str = "") -> str:
    """Returns a hit as one line. The id comes before any stored text, so that none can pose as one."""
    day, _, rest = lines.line(hit, _spans(hit.record, query, _EXCERPT)).partition(" ")
    return " ".join(filter(None, (day, f"id={hit.record.id}", label, rest)))


def _spans(record: Record, query: str, longest: int) -> list[tuple[int, int]]:
    """Returns all of a short text; of a long one, the part nearest the query."""
    text, wanted = record.text, set(terms(query))
    if len(text) <= longest:
        return [(0, len(text))]
    shared = [len(wanted.intersection(terms(text[start:end]))) for start, end in passages(text)]
    best = sorted(range(len(shared)), key=lambda number: -shared[number])[:3]
    fitting = (spans for spans in lines.ever_shorter(text, best, query) if sum(b - a for a, b in spans) <= longest)
    return next(fitting, [(0, longest)])


def _pattern_line(label: str, pattern: Pattern) -> str:
    steps = "".join(f" {number}. `{step[:_NAME]}`" for number, step in enumerate(pattern.steps, 1))
    text = block.inert(pattern.text[:_EXCERPT] + (steps and f" Skill {pattern.name}:{steps}"))
    return f"{pattern.last} {label}, {pattern.count} times since {pattern.first}: {text}"


def _edge_line(edge: Edge) -> str:
    ids = "".join(f" id={record.id}" for record in edge.evidence[:1])
    return f"{edge.valid_from.date()}{ids} {_short(edge.subject)} -{_short(edge.type)}-> {_short(edge.object)}"


def _stored_name(memory: "Memory", name: str) -> str:
    return folded(redact(inputs.name(name, "name"), memory._secret_patterns()))


def _short(name: str, before: str = "") -> str:
    return name and before + block.inert(name[:_NAME])


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "none"
