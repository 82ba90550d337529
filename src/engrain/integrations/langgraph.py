"""A LangGraph store. Each namespace is a scope below that of the memory."""

import asyncio
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from engrain import inputs
from engrain.api.aio.memory import AsyncMemory
from engrain.api.memory import Memory, scope_of
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.extras import missing_extra
from engrain.integrations import items, values
from engrain.read.recall.pipeline import find
from engrain.read.recall.request import request
from engrain.write.parses import Parses
from engrain.write.transaction import changing
from engrain.write.vectors import fill_vectors

try:
    from langgraph.store import base
    from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, PutOp, SearchItem, SearchOp
except ImportError as error:
    raise missing_extra("The LangGraph store", "langgraph") from error

__all__ = ["EngrainStore"]

Namespace = tuple[str, ...]

_RESERVED = re.compile("[%/\ud800-\udfff]")
_SEARCHED_CHARACTERS = 100_000
# The same for most pages of one query, so that no item is on two of them.
_FEWEST_RANKED = 200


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
        self._memory = memory if isinstance(memory, Memory) else memory.sync
        # Items bypass all that `Memory` does to what it stores, so it has no method for them.
        self._home = scope_of(self._memory)
        self._fields = [fields] if isinstance(fields, str) else fields
        self.ttl_config = ttl
        self._swept = self._home.now()

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """Reads see the state before the batch, and the last put to a key wins. A bad op refuses them all."""
        ops = list(ops)
        writes: defaultdict[Scope, dict[str, tuple[str, str, float | None] | None]] = defaultdict(dict)
        for op in ops:
            base.validate_op_namespace(op)
            if isinstance(op, PutOp):
                writes[self._scope(op.namespace)][str(op.key)] = self._prepared(op)
        results = [self._read(op) for op in ops]
        for scope, entries in writes.items():
            parses = Parses(scope.settings)
            for _, text, _ in filter(None, entries.values()):
                parses.prepare_redacted(text, scope.now())
            with changing(scope, parses=parses) as change:
                for key, entry in entries.items():
                    if entry:
                        items.put(change, key, *entry)
                    else:
                        items.delete(change, key)
            fill_vectors(scope, change.rewritten)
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

    def _prepared(self, op: PutOp) -> tuple[str, str, float | None] | None:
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
            found = self._items(op.namespace, str(op.key))[-1:]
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
        start, stop = _page(op)
        found: Iterator[_Found] = (
            each
            for namespace in self._namespaces(op.namespace_prefix)
            for each in self._items(namespace)
            if not op.filter or _passes(values.loads(each.item.value), op.filter)
        )
        return self._ranked(list(found), op.query, stop)[start:stop] if op.query else list(islice(found, start, stop))

    def _ranked(self, found: list[_Found], query: str, limit: int) -> list[_Found]:
        """Those that the query does not find come last, without a score."""
        asked = request(self._home, query, {})
        seqs = defaultdict(set)
        for each in found:
            seqs[each.item.row.record.scope].add(each.item.row.seq)
        scores = {}
        for name, among in seqs.items():
            narrowed = replace(asked, scopes=(self._home.sibling(name),), filters=replace(asked.filters, seqs=among))
            for rank, match in enumerate(find(narrowed, max(limit, _FEWEST_RANKED))):
                scores[name, match.row.seq] = (match.hit.score, -rank)
        scored = [(scores.get((each.item.row.record.scope, each.item.row.seq)), each) for each in found]
        scored.sort(key=lambda pair: pair[0] or (-1, 0), reverse=True)
        return [each._replace(score=score[0]) if score else each for score, each in scored]

    def _list(self, op: ListNamespacesOp) -> list[Namespace]:
        fitting = (one for one in self._namespaces(()) if all(_fits(one, each) for each in op.match_conditions or ()))
        held = {one[: op.max_depth] for one in fitting if self._items(one, newest=1) or self._items(one)}
        return sorted(held)[slice(*_page(op))]

    def _refresh(self, found: list[_Found]) -> None:
        seqs = defaultdict(list)
        for each in found:
            if each.item.minutes is not None:
                seqs[each.item.row.record.scope].append(each.item.row.seq)
        for name, due in seqs.items():
            with changing(self._home.sibling(name)) as change:
                items.refresh(change, due)

    def _items(self, namespace: Namespace, key: str | None = None, *, newest: int | None = None) -> list[_Found]:
        scope = self._scope(namespace)
        with scope.read() as reader:
            return [
                _Found(namespace, item) for item in items.live(scope.store, reader, scope.now(), key, newest=newest)
            ]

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
