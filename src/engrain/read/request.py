"""A caller's question and options, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from engrain import inputs
from engrain.errors import InvalidInput
from engrain.inputs import When
from engrain.read.query import Filters, Query
from engrain.records import Kind, Level
from engrain.runtime import Runtime
from engrain.text.secrets import redact

# A long prompt says what it wants at its start or its end; the middle is usually pasted material.
_QUERY_ENDS = 1_000
_MOST_RELATED = 10


class Options(TypedDict, total=False):
    """What `recall` and `context` both take."""

    now: When | None
    as_of: When | None
    since: When | None
    until: When | None
    levels: Iterable[str] | None
    kinds: Iterable[str] | None
    where: Mapping[str, Any] | None
    min_score: float | None
    min_importance: float | None
    also: Iterable[str] | None
    deep: bool | None
    related: int | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    scopes: tuple[str, ...]
    query: Query
    filters: Filters
    where: Mapping[str, Any]
    min_score: float | None
    deep: bool = False
    related: int = 0


def request(runtime: Runtime, scope: str, text: object, options: Options) -> Request:
    """Checks the options, then embeds the query."""
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(sorted(Options.__optional_keys__))
        raise InvalidInput(f"Unknown option {min(unknown)!r}. The options are: {known}.")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    query = inputs.text(text, "The query")
    query = redact(query) if runtime.settings.redact_secrets else query
    if len(query) > 2 * _QUERY_ENDS:
        query = f"{query[-_QUERY_ENDS:]}\n{query[:_QUERY_ENDS]}"
    present = runtime.now()
    now = runtime.optional_moment(given.get("now"), "now") or present
    filters = Filters(
        present=present,
        levels=inputs.choices(given["levels"], Level, "A level") if "levels" in given else None,
        kinds=inputs.choices(given["kinds"], Kind, "A kind") if "kinds" in given else None,
        since=runtime.optional_moment(given.get("since"), "since"),
        until=runtime.optional_moment(given.get("until"), "until", end_of_day=True),
        as_of=runtime.optional_moment(given.get("as_of"), "as_of", end_of_day=True),
        min_importance=_fraction(given, "min_importance"),
    )
    scopes = tuple(dict.fromkeys([scope, *map(inputs.scope, inputs.several(given.get("also", ())))]))
    where, min_score = inputs.metadata(given.get("where"), "where"), _fraction(given, "min_score")
    deep, related = inputs.switch(given.get("deep", False), "deep"), inputs.count(given.get("related", 0), "related")
    if related > _MOST_RELATED:
        raise InvalidInput(f"related is a number of steps through the graph, at most {_MOST_RELATED}; not {related}.")
    vector = runtime.vectoriser.query(query) if runtime.vectoriser and query else None
    return Request(
        scopes=scopes,
        query=Query(text=query, now=now, vector=vector),
        filters=filters,
        where=where,
        min_score=min_score,
        deep=deep,
        related=related,
    )


def _fraction(given: Mapping[str, Any], name: str) -> float | None:
    return inputs.fraction(given[name], name) if name in given else None
