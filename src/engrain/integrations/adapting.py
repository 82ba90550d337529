"""What the adapters for frameworks share: the memory behind either class, and a conversation's block and storing."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from engrain.api.aio.memory import AsyncMemory
from engrain.api.aio.twin import in_thread
from engrain.api.memory import Memory
from engrain.errors import InvalidInput

AnyMemory = Memory | AsyncMemory

_log = logging.getLogger("engrain")


def plain(memory: AnyMemory) -> Memory:
    """Returns the memory as its blocking class."""
    return memory if isinstance(memory, Memory) else memory.sync


def beneath(memory: Memory, *labels: str) -> Memory:
    """Returns the scope that is one segment further down for each label, with any / and % in it escaped."""
    if not all(isinstance(label, str) and label for label in labels):
        raise InvalidInput(f"Each name of an app or a user must be text that is not empty: {labels!r}.")
    return memory.scoped("/".join([memory.scope, *(label.replace("%", "%25").replace("/", "%2F") for label in labels)]))


async def block_for(memory: Memory, prompt: str, recent: Sequence[Any], options: Mapping[str, Any], again: bool) -> str:
    """Returns the context for a prompt that follows the `recent` messages, or "" if nothing is relevant.

    A model is asked `again` after each of its tool calls, and what it is given then does not count as another use.
    """
    if not prompt.strip():
        return ""
    given = {"preview": again, **options}
    return (await in_thread(lambda: memory.context(prompt, recent=recent, **given))).text


async def store(memory: Memory, messages: Sequence[Any], session: str | None) -> None:
    """Retains the messages, and logs what was left for `tend`."""
    for problem in (await in_thread(lambda: memory.retain(messages, session=session))).problems:
        _log.warning("%s", problem)
