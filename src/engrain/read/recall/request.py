"""Checks a caller's query and options, and makes a `Request` of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.inputs import When
from engrain.read.recall.weights import Weights
from engrain.records import NOT_ESTIMATED, Emotion, Form, Function, Kind, Level, Role
from engrain.search.intent import may_name_someone, wording_to_embed
from engrain.search.query import Filters, Query
from engrain.text.overviews import subject_of
from engrain.text.secrets import redact

if TYPE_CHECKING:
    from engrain.core.where import Where

# A long prompt says what it wants at its start or its end; the middle is usually pasted material.
_QUERY_ENDS = 1_000
_MOST_RELATED = 10
_EVEN = Weights()


class Options(TypedDict, total=False):
    """The options of `recall`, `context` and `ask`. `Memory.recall` says what each does."""

    now: When | None
    as_of: When | None
    since: When | None
    until: When | None
    levels: Iterable[str] | None
    kinds: Iterable[str] | None
    where: Mapping[str, Any] | None
    session: str | Iterable[str] | None
    role: str | Iterable[str] | None
    min_score: float | None
    min_importance: float | None
    also: Iterable[str] | None
    deep: bool | None
    related: int | None
    functions: Iterable[str] | None
    forms: Iterable[str] | None
    vector: Sequence[float] | None
    weights: Mapping[str, float] | None
    mood: Emotion | Mapping[str, Any] | str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    """A query with its checked options, for one scope or several."""

    scopes: tuple[Scope, ...]
    query: Query
    filters: Filters
    where: "Where | None"
    min_score: float | None
    deep: bool = False
    related: int = 0
    columns: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The functions, forms and roles that are wanted, where not all are."""
    sessions: Sequence[str] | None = None
    vector: NDArray[np.float32] | None = None
    """The caller's own."""
    weights: Weights = _EVEN
    mood: Emotion = NOT_ESTIMATED

    @property
    def scope(self) -> Scope:
        """The caller's own scope. The others come from `also`."""
        return self.scopes[0]

    @property
    def selective(self) -> bool:
        """Whether it has a filter that the store resolves, because the index cannot."""
        return bool(self.where or self.columns) or self.sessions is not None


def request(scope: Scope, text: object, options: Options) -> Request:
    """Checks the options, embeds the query and returns the request."""
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(sorted(Options.__optional_keys__))
        raise InvalidInput(f"Unknown option {min(unknown)!r}. The options are: {known}.")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    query = inputs.text(text, "The query")
    query = redact(query, scope.settings.secret_patterns) if scope.settings.redact_secrets else query
    if len(query) > 2 * _QUERY_ENDS:
        query = f"{query[-_QUERY_ENDS:]}\n{query[:_QUERY_ENDS]}"
    present = scope.now()
    now = scope.optional_moment(given.get("now"), "now") or present
    filters = Filters(
        present=present,
        levels=inputs.choices(given["levels"], Level, "A level") if "levels" in given else _implied_levels(given),
        kinds=inputs.choices(given["kinds"], Kind, "A kind") if "kinds" in given else None,
        since=scope.optional_moment(given.get("since"), "since"),
        until=scope.optional_moment(given.get("until"), "until", end_of_day=True),
        as_of=scope.optional_moment(given.get("as_of"), "as_of", end_of_day=True),
        min_importance=_fraction(given, "min_importance"),
    )
    scopes = scope.with_also(given.get("also", ()))
    where, min_score = _where(given), _fraction(given, "min_score")
    deep, related = inputs.switch(given.get("deep", False), "deep"), inputs.count(given.get("related", 0), "related")
    if related > _MOST_RELATED:
        raise InvalidInput(f"related is a number of steps through the graph, at most {_MOST_RELATED}; not {related}.")
    weights = Weights.given(given["weights"]) if "weights" in given else _EVEN
    own_vector = inputs.vector(given["vector"]) if "vector" in given else None
    if (deep or related) and (own_vector is not None or not weights.keyword):
        raise InvalidInput("deep and related follow words, so they cannot be used in a search by vector.")
    if not weights.keyword and scope.vectoriser is None and own_vector is None:
        raise InvalidInput('A search by vectors alone needs an embedder, and this Memory has "none".')
    columns, mood = _columns(given), _mood(given, query, weights)
    return Request(
        scopes=scopes,
        query=_embedded(scope, query, now) if query and weights.vector else Query(text=query, now=now),
        filters=filters,
        where=where,
        min_score=min_score,
        deep=deep,
        related=related,
        columns=columns,
        sessions=inputs.sessions(given["session"]) if "session" in given else None,
        vector=own_vector,
        weights=weights,
        mood=mood,
    )


def _embedded(scope: Scope, text: str, now: datetime) -> Query:
    """Returns the query with its vector, if there is an embedder and it works."""
    if scope.vectoriser is None:
        return Query(text=text, now=now)
    wording = subject_of(text)
    # A model that has yet to load does so on other threads, while this one loads the index.
    if scope.vectoriser.start_loading() or may_name_someone(text):
        with scope.index() as index:
            wording = wording_to_embed(wording, index.speakers)
    vector = scope.vectoriser.query(wording)
    multilingual, scale = scope.vectoriser.multilingual, scope.vectoriser.scale(vector)
    return Query(text=text, now=now, vector=vector, multilingual=multilingual, scale=scale)


def _where(given: Mapping[str, Any]) -> "Where | None":
    if "where" not in given:
        return None
    from engrain.core.where import parse_where

    return parse_where(given["where"])


def _columns(given: Mapping[str, Any]) -> dict[str, frozenset[str]]:
    columns: dict[str, frozenset[str]] = {}
    if "functions" in given:
        columns["function"] = inputs.choices(given["functions"], Function, "A function")
    if "forms" in given:
        columns["form"] = inputs.choices(given["forms"], Form, "A form")
    if "role" in given:
        columns["role"] = inputs.choices(given["role"], Role, "A role")
    return columns


def _implied_levels(given: Mapping[str, Any]) -> frozenset[Level] | None:
    """Returns the levels without messages if only factual records are wanted, and otherwise `None`.

    Messages are never factual, so they could not stand for their facts.
    """
    functions = _columns(given).get("function", ())
    hidden = Function.FACTUAL in functions and len(functions) == 1
    return frozenset(Level) - {Level.MESSAGE, Level.PAGE} if hidden else None


def _mood(given: Mapping[str, Any], query: str, weights: Weights) -> Emotion:
    """Returns the emotion to match: the caller's, or else the query's if mood has a weight."""
    if "mood" not in given and not weights.mood:
        return NOT_ESTIMATED
    from engrain.text.emotion import estimate_emotion, given_emotion

    return given_emotion(given["mood"], "mood") if "mood" in given else estimate_emotion(query)


def _fraction(given: Mapping[str, Any], name: str) -> float | None:
    return inputs.fraction(given[name], name) if name in given else None
