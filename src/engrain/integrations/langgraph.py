"""A LangGraph store. Each namespace is a scope below that of the memory."""

import asyncio
import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from engrain import inputs
from engrain.api.aio.memory import AsyncMemory
from engrain.api.memory import Memory, scope_of
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.extras import missing_extra
from engrain.integrations import items, values
from engrain.integrations.adapting import plain
from engrain.read.recall.request import Request, request
from engrain.read.recall.retriever import Retriever
from engrain.write.parses import Parses
from engrain.write.transaction import changing, changing_together
from engrain.write.vectors import fill_vectors

try:
    from langgraph.store import base
    from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, PutOp, SearchItem, SearchOp
except ImportError as error:
    raise missing_extra("The LangGraph store", "langgraph") from error

__all__ = ["EngrainStore"]

Namespace = tuple[str, ...]
_Entry = tuple[str, str, float | None]
"""An item's value, the text that finds it, and its minutes to live."""

_RESERVED = re.compile("[%/\ud800-\udfff]")
_SEARCHED_CHARACTERS = 100_000
_FIRST_RANKED = 100
_FIRST_LOADED, _MOST_LOADED = 16, 512


class _Place(NamedTuple):
    namespace: Namespace
    seq: int
    score: float | None = None


class _Found(NamedTuple):
    namespace: Namespace
    item: items.Item
    score: float | None = None

    def fields(self) -> dict[str, Any]:
        record = self.item.row.record
        named = {"namespace": self.namespace, "key": self.item.key, "value": values.loads(self.item.value)}
        return named | {"created_at": record.recorded_at, "updated_at": record.at}


class EngrainStore(base.BaseStore):
    """Gives back exactly what was put, and searches it by words and meaning.

    `fields` are the paths that are searched where a `put` names none; by default, all of the value.
    """

    supports_ttl = True

    def __init__(
        self, memory: Memory | AsyncMemory, *, fields: Sequence[str] | None = None, ttl: base.TTLConfig | None = None
    ) -> None:
        self._memory = plain(memory)
        # Items bypass all that `Memory` does to what it stores, so it has no method for them.
        self._home = scope_of(self._memory)
        self._fields = [fields] if isinstance(fields, str) else fields
        self.ttl_config = ttl
        self._swept = self._home.now()

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """Reads see the state before the batch, and the last put to a key wins. All puts are stored, or none."""
        ops = list(ops)
        writes: defaultdict[Scope, dict[str, _Entry | None]] = defaultdict(dict)
        for op in ops:
            base.validate_op_namespace(op)
            if isinstance(op, PutOp):
                writes[self._scope(op.namespace)][str(op.key)] = self._prepared(op)
        results = [self._read(op) for op in ops]
        if writes:
            self._write(writes)
        minutes = (self.ttl_config or {}).get("sweep_interval_minutes")
        if minutes and (self._home.now() - self._swept).total_seconds() >= 60 * minutes:
            self.sweep_ttl()
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def sweep_ttl(self) -> int:
        """Deletes the items that have expired, which no read returns in any case. Returns how many."""
        self._swept, count = self._home.now(), 0
        for namespace in self._namespaces(()):
            with changing(self._scope(namespace)) as change:
                count += items.sweep(change)
        return count

    def _write(self, writes: Mapping[Scope, Mapping[str, _Entry | None]]) -> None:
        parses = Parses(self._home.settings)
        for _, text, _ in (entry for entries in writes.values() for entry in entries.values() if entry):
            parses.prepare_redacted(text, self._home.now())
        with ExitStack() as stack:
            for scope in (scope for scope, entries in writes.items() if None in entries.values()):
                stack.enter_context(scope.erasing())
            changes = stack.enter_context(changing_together(list(writes), parses))
            for change, entries in zip(changes, writes.values(), strict=True):
                for key, entry in entries.items():
                    if entry:
                        items.put(change, key, *entry)
                    else:
                        items.delete(change, key)
        for scope, change in zip(writes, changes, strict=True):
            fill_vectors(scope, change.rewritten)

    def _prepared(self, op: PutOp) -> _Entry | None:
        if op.value is None:
            return None
        if op.ttl is not None and not (isinstance(op.ttl, int | float) and math.isfinite(op.ttl)):
            raise InvalidInput(f"ttl is a number of minutes, or None; not {op.ttl!r}.")
        value, paths = values.dumps(op.value), self._fields if op.index is None else op.index
        texts = (text for path in paths or () for text in base.get_text_at_path(op.value, base.tokenize_path(path)))
        text = "\n".join(values.words(op.value) if paths is None else texts)
        return value, inputs.storable(text[:_SEARCHED_CHARACTERS]).strip(), op.ttl

    def _read(self, op: base.Op) -> base.Result:
        if isinstance(op, GetOp):
            with self._scope(op.namespace).read() as reader:
                item = items.get(self._home.store, reader, self._home.now(), str(op.key))
            found = [_Found(op.namespace, item)] if item else []
            self._refresh(found if op.refresh_ttl else [])
            return Item(**found[0].fields()) if found else None
        if isinstance(op, SearchOp):
            found = self._search(op)
            self._refresh(found if op.refresh_ttl else [])
            return [SearchItem(**each.fields(), score=each.score) for each in found]
        if isinstance(op, ListNamespacesOp):
            return self._list(op)
        if not isinstance(op, PutOp):
            raise InvalidInput(f"Unknown operation {type(op).__name__}.")
        return None

    def _search(self, op: SearchOp) -> list[_Found]:
        """Items are loaded a few at a time in the order of the result, and only until the page is full."""
        namespaces = self._namespaces(op.namespace_prefix)
        places = self._ranked(namespaces, op.query) if op.query else self._listed(namespaces)
        found = self._loaded(places)
        passing = (each for each in found if not op.filter or _passes(values.loads(each.item.value), op.filter))
        return list(islice(passing, *_page(op)))

    def _ranked(self, namespaces: list[Namespace], query: str) -> Iterator[_Place]:
        """Yields the items that the query finds, best first, and then the others, without a score."""
        asked = request(self._home, query, {})
        each = [self._best_first(namespace, asked) for namespace in namespaces] if asked.query.text else []
        seen = set()
        for place in chain(heapq.merge(*each, key=lambda place: -(place.score or 0)), self._listed(namespaces)):
            if (place.namespace, place.seq) not in seen:
                seen.add((place.namespace, place.seq))
                yield place

    def _best_first(self, namespace: Namespace, asked: Request) -> Iterator[_Place]:
        """Ranks ever more of the namespace, so an item may come again.

        The steps do not depend on the page that is asked for, so no item is on two pages of one query.
        """
        retriever, limit = Retriever.of(self._scope(namespace), asked), _FIRST_RANKED
        while True:
            matches = sorted(retriever.matches(limit), key=lambda match: -match.score)
            yield from (_Place(namespace, match.seq, match.score) for match in matches)
            if len(matches) < limit:
                return
            limit *= 4

    def _listed(self, namespaces: list[Namespace]) -> Iterator[_Place]:
        for namespace in namespaces:
            with self._scope(namespace).read(snapshot=False) as reader:
                seqs = items.seqs(self._home.store, reader)
            yield from (_Place(namespace, seq) for seq in seqs)

    def _loaded(self, places: Iterator[_Place], *, first: int = _FIRST_LOADED) -> Iterator[_Found]:
        """Yields the live items in those places, which it loads in batches that double."""
        size, now = first, self._home.now()
        while batch := list(islice(places, size)):
            seqs, loaded = defaultdict(list), dict[tuple[Namespace, int], items.Item]()
            for place in batch:
                seqs[place.namespace].append(place.seq)
            for namespace, wanted in seqs.items():
                with self._scope(namespace).read(snapshot=False) as reader:
                    loaded |= {(namespace, item.row.seq): item for item in items.live(reader, now, wanted)}
            for namespace, seq, score in batch:
                if item := loaded.get((namespace, seq)):
                    yield _Found(namespace, item, score)
            size = min(2 * size, _MOST_LOADED)

    def _list(self, op: ListNamespacesOp) -> list[Namespace]:
        fitting = (one for one in self._namespaces(()) if all(_fits(one, each) for each in op.match_conditions or ()))
        held = {one[: op.max_depth] for one in fitting if any(self._loaded(self._listed([one]), first=1))}
        return sorted(held)[slice(*_page(op))]

    def _refresh(self, found: list[_Found]) -> None:
        seqs = defaultdict(list)
        for each in found:
            if each.item.minutes is not None:
                seqs[each.item.row.record.scope].append(each.item.row.seq)
        for name, due in seqs.items():
            with changing(self._home.sibling(name)) as change:
                items.refresh(change, due)

    def _scope(self, namespace: Namespace) -> Scope:
        labels = (_RESERVED.sub(lambda sign: quote(sign[0], "", errors="surrogatepass"), label) for label in namespace)
        return self._home.sibling(inputs.scope("/".join([self._root, *labels])))

    @property
    def _root(self) -> str:
        # Without a segment of its own, the store of "ana" would see into that of "ana/work".
        return f"{self._memory.scope}/.langgraph"

    def _namespaces(self, prefix: Namespace) -> list[Namespace]:
        below = (scope[len(self._root) :].split("/")[1:] for scope in self._memory.scopes(self._scope(prefix).name))
        return sorted(tuple(unquote(label, errors="surrogatepass") for label in labels) for labels in below)


def _passes(value: dict[str, Any], filter: dict[str, Any]) -> bool:
    return all(values.matches(value.get(name), wanted) for name, wanted in filter.items())


def _page(op: SearchOp | ListNamespacesOp) -> tuple[int, int]:
    return inputs.count(op.offset, "offset"), op.offset + inputs.count(op.limit, "limit")


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidInput(f'A match is by "prefix" or "suffix", not {condition.match_type!r}.')
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(wanted in ("*", label) for label, wanted in pairs)
