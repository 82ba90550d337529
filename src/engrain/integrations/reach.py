"""How a hook reaches memory: through a running server, which has it all loaded, or else by opening the store."""

import json
import logging
from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import urlencode, urlsplit

from engrain.api.memory import Memory, scope_of
from engrain.server import discovery
from engrain.write.vectors import fill_vectors

logger = logging.getLogger("engrain")

_SECONDS_FOR_SERVER = 2.0
_MOST_VECTORS = 64


class Reach:
    def __init__(self, db: str, scope: str, parent: str, open: Callable[[bool], Memory]) -> None:
        """`parent` is read too, and never written. `open` is told whether to create a store that is missing."""
        self._scope, self._parent, self._open = scope, parent, open
        self._server = discovery.find(db)
        self._written: Memory | None = None

    def profile(self) -> str:
        answer = self._ask("profile", also=self._parent)
        return str(answer["text"]) if answer else self._reading.profile(also=self._parent).text

    def context(self, prompt: str) -> str:
        answer = self._ask("context", {"prompt": prompt, "also": [self._parent]})
        return str(answer["text"]) if answer else self._reading.context(prompt, also=[self._parent]).text

    def retain(self, messages: list[dict[str, Any]]) -> None:
        """Waits for no model. A server adds the vectors in its upkeep; without one, `add_vectors` does."""
        if not self._ask("retain", {"messages": messages, "embed": False}):
            self._written = self._written or self._open(True).scoped(self._scope)
            self._written.retain(messages, embed=False)

    def add_vectors(self) -> None:
        """For the latest records only, so that it ends soon. `tend` does the rest."""
        if self._written:
            scope = scope_of(self._written)
            with scope.read() as reader:
                waiting = reader.without_vectors()
            fill_vectors(scope, waiting[-_MOST_VECTORS:])

    @cached_property
    def _reading(self) -> Memory:
        return self._open(False).scoped(self._scope)

    def _ask(self, route: str, body: object = None, **query: str) -> Any:
        """The server's answer; `None` if there is no server, or it fails."""
        if not (server := self._server):
            return None
        # Not urllib, which would send this through any proxy that the environment names.
        from http.client import HTTPConnection, HTTPException

        connection = HTTPConnection(urlsplit(server.url).netloc, timeout=_SECONDS_FOR_SERVER)
        headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
        try:
            target = f"/v1/{route}?{urlencode({'scope': self._scope, **query})}"
            connection.request("POST" if body else "GET", target, json.dumps(body) if body else None, headers)
            with connection.getresponse() as response:
                if response.status == 200:
                    return json.load(response)
                reason = f"status {response.status}"
        except (OSError, HTTPException, ValueError) as error:
            reason = str(error)
        finally:
            connection.close()
        logger.warning("The server at %s failed (%s), so the hook opened the store itself.", server.url, reason)
        self._server = None
        return None
