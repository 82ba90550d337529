"""Lets a server answer the hooks of its store."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engrain.api.memory import Memory, with_floor
from engrain.integrations.hooks.channel import Listener
from engrain.integrations.hooks.hosts import Event
from engrain.integrations.hooks.respond import respond
from engrain.locations import read_config

logger = logging.getLogger("engrain")


class HookServer(Listener):
    """A failure here costs only time, since each hook can work alone."""

    def __init__(self, memory: Memory, db: str, folder: str = ".") -> None:
        """Hooks of sessions that began in `folder` prefer this server to others."""
        super().__init__(db, os.path.realpath(folder), self._serve)
        self._memory, self._db = memory, db

    def start(self) -> None:
        try:
            super().start()
        except OSError as error:
            logger.warning("Hooks will not find this server: %s. Set ENGRAIN_RUN_DIR to a writable folder.", error)

    def _serve(self, request: Any, send: Callable[[str], None]) -> None:
        try:
            # The hook's own scope and floor hold, wherever the server was started.
            config = read_config(Path(request["config"]) if request.get("config") else None)
            floor = request["floor"] or config.get("context_floor")
            memory = self._memory if floor is None else with_floor(self._memory, float(floor))
            scope = request["scope"] or config.get("scope") or "default"
            respond(Event(**request["event"]), memory, self._db, scope, send)
        except Exception as error:  # noqa: BLE001 (the hook meets it again alone, and notes it for `doctor`)
            logger.warning("A hook was not answered. %s: %s", type(error).__name__, error)
