"""Answers an event in the hook's own process, when no server is running."""

import gc
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from engrain.integrations.hooks.hosts import Event
from engrain.models.preload import start_loading
from engrain.settings import Settings, configured

_SECONDS_FOR_LOCK = 0.25
# What a host hands over in an event cannot be read again later.
_SECONDS_FOR_LOCK_WITH_MESSAGES = 3.0
_SECONDS_FOR_MODEL = 2.0


def respond_alone(event: Event, options: Mapping[str, str], send: Callable[[str], None]) -> None:
    # Loading an index makes many objects and no garbage.
    gc.disable()
    # A model that is not yet on disk fails at once, and the search goes by words.
    os.environ["HF_HUB_OFFLINE"] = "1"
    chosen = (usual := configured()) | dict(options)
    scope = options.get("scope") or usual.get("scope") or "default"
    db, embedder = chosen["db"], chosen.get("embedder") or "default"
    may_store = event.kind in ("start", "stop", "end") or event.messages
    if not (may_store or "://" in db or Path(db).expanduser().exists()):
        send("")
        return
    if event.kind in ("prompt", "stop"):
        start_loading(embedder)
    else:
        embedder = "none"
    from engrain.api.memory import Memory
    from engrain.integrations.hooks.respond import respond

    wait = _SECONDS_FOR_LOCK_WITH_MESSAGES if event.messages else _SECONDS_FOR_LOCK
    settings = replace(Settings.load(), busy_timeout=wait, model_timeout=_SECONDS_FOR_MODEL, tend_seconds=0)
    with Memory(db, embedder=embedder, llm=chosen.get("llm") or None, settings=settings) as memory:
        respond(event, memory, db, scope, send)
