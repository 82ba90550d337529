"""`Memory` and `AsyncMemory`, with mem0's calls. Each user has a scope of their own."""

import inspect
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from itertools import islice
from types import EllipsisType
from typing import Any, Self

from engrain import inputs
from engrain.api.aio.twin import Twin, threaded
from engrain.api.memory import Memory as Engrain
from engrain.api.memory import now_of
from engrain.errors import InvalidInput, ModelError
from engrain.integrations.adapting import beneath
from engrain.integrations.mem0 import arguments, entries
from engrain.integrations.mem0.arguments import ValidationError, all_of
from engrain.records import CURRENT, Hit, Level, Record, Status

Config = Mapping[str, Any] | Engrain | None
Results = dict[str, list[dict[str, Any]]]

_log = logging.getLogger("engrain")

_PAGE = 1_000
_TWINS_SOUGHT = 10
_PLACES_KEPT = 100_000


class Memory:
    """mem0's `Memory`. It needs no key, and works with no arguments.

    Args:
        config: An `engrain.Memory` or `engrain.Client` to store in, or a mem0 configuration. Of that, only the key
            "engrain" is used: the arguments of `engrain.Memory`. A warning names the rest.
    """

    def __init__(self, config: Config = None) -> None:
        self._owned = None
        if not isinstance(config, Engrain):
            if not isinstance(config, Mapping | None):
                raise InvalidInput(f"config must be a mapping, a Memory or a Client, not {type(config).__name__}.")
            given = dict(config or {})
            config = self._owned = _opened(given.pop("engrain", {}))
            if given:
                _log.warning("Ignored in the mem0 configuration: %s. The store is %r.", ", ".join(given), config)
        # A segment of its own, so that `reset` reaches no other scope.
        self._root = config.scoped(f"{config.scope}/.mem0")
        self._places: dict[str, str] = {}
        """The scope in which each id was last seen, which saves a look into all the others."""

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """Returns the same as `Memory(config_dict)`."""
        return cls(config_dict)

    def add(
        self,
        messages: str | dict[str, Any] | list[dict[str, Any]],
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: date | str | None = None,
        infer: bool = True,
        memory_type: str | None = None,
        prompt: str | None = None,
    ) -> Results:
        """Stores each new fact that the messages state as a memory, or without `infer` each message."""
        fields = arguments.checked_metadata(metadata)
        if expiration_date is not None:
            fields["expiration_date"] = arguments.checked_date(expiration_date)
        if not (ids := arguments.checked_ids({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})):
            raise ValidationError("At least one of user_id, agent_id or run_id must be provided.", "VALIDATION_001")
        if memory_type is not None:
            raise ValidationError("No memory_type is supported. Add a procedure with infer=False.", "VALIDATION_002")
        if prompt is not None:
            _log.warning("The prompt of add is ignored: Engrain finds facts without one.")
        fields |= ids
        fields["updated_at"] = fields.setdefault("created_at", self._now().isoformat())
        view, said = self._user(ids.get("user_id")), _speech(messages)
        found: list[tuple[str, dict[str, Any]]]
        if infer:
            found = [(text, {}) for text in self._facts_in(said) if not self._is_known(view, text, ids)]
        else:
            found = [(each["content"], _speaker(each)) for each in said]
        stored = self._store(view, [entries.message_of(text, fields | speaker) for text, speaker in found])
        shown = () if infer else ("actor_id", "role")
        return {
            "results": [
                {"id": each.ref, "memory": each.text, "event": "ADD"}
                | {name: each.metadata.get(name) for name in shown}
                for each in stored
            ]
        }

    def search(
        self,
        /,
        query: str,
        *,
        top_k: int = 20,
        filters: Mapping[str, Any] | None = None,
        threshold: float | None = None,
        rerank: bool = False,
        explain: bool = False,
        show_expired: bool = False,
        limit: int | None = None,
        **ids: object,
    ) -> Results:
        """Returns the memories that best answer the query, each with a `score`. `limit` is `top_k`'s former name."""
        count = inputs.count(top_k if limit is None else limit, "top_k")
        floor = None if threshold is None else inputs.fraction(threshold, "threshold")
        query = inputs.statement(query, "The query")
        names, where = self._narrowed(filters, ids, show_expired)
        hits: list[Hit] = []
        for start in range(0, len(names), inputs.MAX_ALSO):
            first, *others = names[start : start + inputs.MAX_ALSO]
            hits += self._root.scoped(first).recall(
                query, limit=count, levels=[Level.MESSAGE], where=where, also=others, min_score=floor, deep=bool(rerank)
            )
        # The ranker's order stands, and mem0's scores fall with the rank.
        scores = sorted((hit.score for hit in hits), reverse=True)
        hits = sorted(hits, key=lambda hit: -hit.score) if len(names) > inputs.MAX_ALSO else hits
        return {
            "results": [
                self._item(hit.record) | {"score": score} | ({"score_details": dict(hit.why)} if explain else {})
                for hit, score in zip(hits[:count], scores, strict=False)
            ]
        }

    def get(self, memory_id: str) -> dict[str, Any] | None:
        """Returns the memory of that id, or `None`."""
        record = self._find(memory_id)
        return self._item(record) | {"score": None} if record else None

    def get_all(
        self,
        /,
        *,
        filters: Mapping[str, Any] | None = None,
        top_k: int = 20,
        show_expired: bool = False,
        limit: int | None = None,
        **ids: object,
    ) -> Results:
        """Returns the first `top_k` memories that match: user by user, in the order they were last written."""
        count = inputs.count(top_k if limit is None else limit, "top_k")
        names, where = self._narrowed(filters, ids, show_expired)
        records = (record for name in names for record in self._listed(name, where))
        return {"results": [self._item(record) for record in islice(records, count)]}

    def update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: date | str | EllipsisType | None = ...,
        data: str | None = None,
    ) -> dict[str, str]:
        """Changes a memory and keeps its id. `metadata` is merged in, and `data` is `text`'s former name."""
        text = data if text is None else text
        if text is None and metadata is None and expiration_date is ...:
            raise InvalidInput("At least one of text, metadata, or expiration_date must be provided.")
        changes = arguments.checked_metadata(metadata)
        if expiration_date is not ...:
            changes["expiration_date"] = arguments.checked_date(expiration_date)
        old = self._existing(memory_id)
        changes |= {"created_at": old.metadata["created_at"], "updated_at": self._now().isoformat()}
        fields = entries.metadata_of({**old.metadata, **changes}, old.metadata[entries.ID])
        self._release(self._root.scoped(old.scope).update(old.id, text, metadata=fields))
        return {"message": "Memory updated successfully!"}

    def delete(self, memory_id: str) -> dict[str, str]:
        """Erases a memory for good, with its history."""
        record = self._existing(memory_id)
        self._root.scoped(record.scope).erase(record.id)
        return {"message": "Memory deleted successfully!"}

    def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> dict[str, str]:
        """Erases for good the memories that have all of the given ids."""
        if not (ids := arguments.checked_ids({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})):
            raise InvalidInput("At least one id is required. To delete all memories, use reset().")
        names, where = self._narrowed(None, ids, show_expired=True)
        for view in map(self._root.scoped, names):
            if where:
                view.erase_matching(where=where)
            else:
                view.erase_scope()
        self._places.clear()
        return {"message": "Memories deleted successfully!"}

    def history(self, memory_id: str) -> list[dict[str, Any]]:
        """Returns how a memory was added and updated, oldest first."""
        record = self._find(memory_id)
        return entries.history_of(self._root.scoped(record.scope).history(record.id)) if record else []

    def reset(self) -> None:
        """Erases every user's memories for good."""
        self._root.erase_scope(recursive=True)
        self._places.clear()

    def import_memories(self, export: Mapping[str, Any] | list[dict[str, Any]]) -> int:
        """Stores what mem0's `get_all` returned, with its ids and its users apart. Returns how many were new."""
        by_user = defaultdict(list)
        for message in entries.exported(export, self._now().isoformat()):
            by_user[message["metadata"].get("user_id")].append(message)
        return sum(len(self._store(self._user(user), messages)) for user, messages in by_user.items())

    def close(self) -> None:
        """Closes the store, unless it was passed in open."""
        if self._owned:
            self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _now(self) -> datetime:
        return now_of(self._root).astimezone(UTC)

    def _user(self, user_id: str | None) -> Engrain:
        return self._root if user_id is None else beneath(self._root, user_id)

    def _every_scope(self) -> list[str]:
        return list(dict.fromkeys([self._root.scope, *self._root.scopes(self._root.scope)]))

    def _narrowed(
        self, filters: object, keywords: Mapping[str, object], show_expired: bool
    ) -> tuple[list[str], dict[str, Any]]:
        """Returns the scopes that the filters reach, and the `where` that holds within them."""
        ids, where = arguments.split_filters(filters, keywords)
        names = [self._user(ids.pop("user_id")).scope] if "user_id" in ids else self._every_scope()
        return names, all_of(ids, where, {} if show_expired else entries.unexpired(self._now().date()))

    def _listed(self, scope: str, where: Mapping[str, Any]) -> Iterator[Record]:
        view, cursor = self._root.scoped(scope), None
        while True:
            page = view.browse(level=Level.MESSAGE, where=where, limit=_PAGE, cursor=cursor)
            yield from page.items
            if (cursor := page.next) is None:
                return

    def _find(self, memory_id: object) -> Record | None:
        id = str(memory_id)

        def among(names: Sequence[str]) -> Record | None:
            return next((record for name in names for record in self._listed(name, {entries.ID: id})), None)

        place = self._places.get(id)
        return among([place] if place else []) or among(self._every_scope())

    def _existing(self, memory_id: object) -> Record:
        if record := self._find(memory_id):
            return record
        raise InvalidInput(f"Memory with id {memory_id} not found. Ids are on what add, search and get_all return.")

    def _item(self, record: Record) -> dict[str, Any]:
        self._note_place(record)
        return entries.item_of(record)

    def _note_place(self, record: Record) -> None:
        if len(self._places) >= _PLACES_KEPT:
            self._places.clear()
        self._places[record.ref or ""] = record.scope

    def _store(self, view: Engrain, messages: Sequence[Mapping[str, Any]]) -> Sequence[Record]:
        retained = view.retain(messages)
        for problem in retained.problems:
            _log.warning("%s", problem)
        for record in retained.messages:
            self._release(record)
            self._note_place(record)
        return retained.messages

    def _release(self, record: Record) -> None:
        """mem0 has no quarantine, so a memory that is reported as stored must be there to be found."""
        if record.status is Status.QUARANTINED:
            self._root.scoped(record.scope).restore(record.id)

    def _facts_in(self, messages: Sequence[Mapping[str, Any]]) -> list[str]:
        """Reads the messages in a store of their own, so that nothing is kept that `delete` would miss."""
        with self._root._scratch() as scratch:
            if problems := scratch.retain(messages).problems:
                raise ModelError(f"No memory was added, since the messages could not be read: {problems[0]}")
            facts = scratch.records(level=Level.FACT, status=None)
            return list(dict.fromkeys(fact.text for fact in facts if fact.status in CURRENT))

    def _is_known(self, view: Engrain, text: str, ids: Mapping[str, str]) -> bool:
        where = all_of(ids, entries.unexpired(self._now().date()))
        hits = view.recall(text, limit=_TWINS_SOUGHT, levels=[Level.MESSAGE], where=where, weights={"vector": 0})
        return any(hit.record.text == text and not hit.outdated for hit in hits)


class AsyncMemory(Twin[Memory]):
    """mem0's `AsyncMemory`: the calls of `Memory`, awaited. As there, `from_config` and `close` are not."""

    def __init__(self, config: Config = None) -> None:
        self.sync = Memory(config)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """Returns the same as `AsyncMemory(config_dict)`."""
        return cls(config_dict)

    add = threaded(Memory.add)
    search = threaded(Memory.search)
    get = threaded(Memory.get)
    get_all = threaded(Memory.get_all)
    update = threaded(Memory.update)
    delete = threaded(Memory.delete)
    delete_all = threaded(Memory.delete_all)
    history = threaded(Memory.history)
    reset = threaded(Memory.reset)
    import_memories = threaded(Memory.import_memories)

    def close(self) -> None:
        """Closes the store, unless it was passed in open."""
        self.sync.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def _opened(given: object) -> Engrain:
    known = inspect.signature(Engrain).parameters
    if not isinstance(given, Mapping) or given.keys() - known:
        raise InvalidInput(f'In the configuration, "engrain" takes a mapping of any of: {", ".join(known)}.')
    return Engrain(**given)


def _speech(messages: object) -> list[dict[str, Any]]:
    """Returns the messages that have content, but for the system's."""
    listed = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    listed = [listed] if isinstance(listed, dict) else listed
    if not isinstance(listed, list) or not all(isinstance(each, dict) and each.get("role") for each in listed):
        raise ValidationError('messages must be text, or dicts that each have a "role".', "VALIDATION_003")
    return [
        {"role": each["role"], "content": each["content"], "name": each.get("name")}
        for each in listed
        if each["role"] != "system" and each.get("content") is not None
    ]


def _speaker(message: Mapping[str, Any]) -> dict[str, Any]:
    return {"role": message["role"]} | ({"actor_id": message["name"]} if message["name"] else {})
