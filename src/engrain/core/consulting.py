"""The one way to the language model, so that every call is counted in the scope it was made for."""

import logging
from dataclasses import asdict, fields

from engrain.core.runtime import Runtime
from engrain.errors import StoreError
from engrain.models.chat import Chat, Usage
from engrain.store.protocol import Reader

_log = logging.getLogger("engrain")


def chat_for(runtime: Runtime, scope: str) -> Chat | None:
    """`None` without a model. Each call writes to the store, so make none inside a transaction."""
    if runtime.llm is None:
        return None
    return Chat(runtime.llm, on_usage=lambda usage: _count(runtime, scope, usage))


def usage_of(reader: Reader) -> dict[str, int]:
    """The scope's totals, under the names that `Stats` gives them."""
    tallies = reader.tallies()
    return {name: tallies.get(name, 0) for name in (f"llm_{field.name}" for field in fields(Usage))}


def _count(runtime: Runtime, scope: str, usage: Usage) -> None:
    try:
        with runtime.store.write(scope) as writer:
            # A scope that was erased while the model ran must be left with nothing.
            if writer.version().counter:
                writer.add_tallies({f"llm_{name}": amount for name, amount in asdict(usage).items() if amount})
    except StoreError as error:
        _log.warning("A call to the language model could not be counted. %s", error)
