"""Tells handlers what has happened, after it is committed."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from engrain.forking import Lock
from engrain.records import Record

logger = logging.getLogger("engrain")


class EventName(StrEnum):
    ADDED = "added"
    SUPERSEDED = "superseded"
    CONFLICT = "conflict"
    ARCHIVED = "archived"
    ERASED = "erased"
    RECALLED = "recalled"
    TENDED = "tended"


@dataclass(frozen=True, kw_only=True, slots=True)
class Event:
    """What a handler is told: what happened, in which scope, and to which records."""

    name: EventName
    scope: str
    records: tuple[Record, ...]


Handler = Callable[[Event], object]


class Events:
    """The subscribed handlers, kept by scope so that none hears of another scope's records."""

    def __init__(self) -> None:
        self._handlers: dict[tuple[str, EventName], dict[object, Handler]] = {}
        self._changing = Lock()

    def subscribe(self, scope: str, name: EventName, handler: Handler) -> Callable[[], None]:
        """Adds the handler, and returns a function that removes it."""
        ticket = object()
        with self._changing:
            self._handlers.setdefault((scope, name), {})[ticket] = handler

        def unsubscribe() -> None:
            with self._changing:
                self._handlers[scope, name].pop(ticket, None)

        return unsubscribe

    def is_heard(self, scope: str, name: EventName) -> bool:
        """Returns whether any handler is subscribed, so that an event is worth making."""
        return bool(self._handlers.get((scope, name)))

    def emit(self, scope: str, name: EventName, records: Iterable[Record] = ()) -> None:
        """Calls each handler with the event. A handler's failure is logged, and not raised."""
        with self._changing:
            handlers = list(self._handlers.get((scope, name), {}).values())
        if not handlers:
            return
        event = Event(name=name, scope=scope, records=tuple(records))
        for handler in handlers:
            try:
                handler(event)
            except Exception:
                # The change is committed; raising now would tell the caller that it was not.
                logger.exception("A handler of %r failed.", name.value)
