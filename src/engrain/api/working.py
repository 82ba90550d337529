"""`Memory.working`: the short-term buffer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from engrain import inputs
from engrain.core.scope import Scope
from engrain.errors import InvalidInput
from engrain.read.recall.pipeline import find
from engrain.read.recall.request import request
from engrain.read.working import held
from engrain.records import Hit, Record
from engrain.write.messages import working
from engrain.write.messages.parse import read_message


class Working:
    """What is going on right now: a few items, for a short while, shared by every process that uses the scope.

    When an item's time is up or newer ones push it out, it is promoted to long-term memory if it is important.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def add(
        self,
        text: str,
        *,
        role: str = "user",
        name: str | None = None,
        importance: float | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Record:
        """Puts an item in the buffer, and returns it.

        Args:
            text: What is going on.
            role: Who said it: "user", "assistant" or "tool".
            name: The speaker's name.
            importance: From 0 to 1. By default it is judged from what the text states.
            metadata: Your own JSON data.
        """
        given = {"role": role, "content": inputs.statement(text, "text"), "name": name, "metadata": metadata}
        settings = self._scope.settings
        message = read_message(given, None, settings.zone(), settings=settings)
        if message is None:
            raise InvalidInput("There is nothing to keep in a system prompt or a block of recalled memory.")
        weight = None if importance is None else inputs.fraction(importance, "importance")
        return working.add(self._scope, message, weight)

    def recent(self, limit: int | None = None) -> list[Record]:
        """Returns the items, or the latest `limit` of them, oldest first."""
        records = [row.record for row in held(self._scope)]
        return records if limit is None else records[max(0, len(records) - inputs.count(limit, "limit")) :]

    def search(self, query: str, *, limit: int = 10) -> list[Hit]:
        """Returns the `limit` items that best answer the query, as `recall` would rank them."""
        asked = request(self._scope, query, {})
        seqs = {row.seq for row in held(self._scope)}
        asked = replace(asked, filters=replace(asked.filters, seqs=seqs))
        return [found.hit for found in find(asked, inputs.count(limit, "limit"))]

    def clear(self) -> list[Record]:
        """Empties the buffer, and returns the items that were promoted."""
        return working.settle(self._scope, everything=True)
