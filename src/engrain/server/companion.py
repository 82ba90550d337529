"""Memory's part in a proxied exchange. No failure of it reaches the client."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from engrain.api.memory import Memory, fenced
from engrain.core.fence import Fence
from engrain.errors import EngrainError
from engrain.server.exchanges import Exchange, Said

logger = logging.getLogger("engrain")

_SECONDS_FOR_CONTEXT = 5.0
_SECONDS_FOR_EARLIER = 1.0


class _Retaining(NamedTuple):
    task: asyncio.Task[None]
    transcript: list[Said]


class Companion:
    def __init__(self, memory: Memory, max_tokens: int) -> None:
        self._memory, self._max_tokens = memory, max_tokens
        # With a language model, retaining is slow. It must not take the threads that recall needs.
        self._writers = ThreadPoolExecutor(4, "engrain-retain")
        self._latest: dict[str, _Retaining] = {}

    async def enriched(self, scope: str, exchange: Exchange, fence: Fence | None, *, preview: bool) -> bytes | None:
        """Returns the request with what is relevant to it; `None` if nothing is, or memory fails."""
        if not exchange.prompt:
            return None
        earlier = self._latest.get(scope)
        if earlier and _words(exchange.said[: len(earlier.transcript)]) != _words(earlier.transcript):
            # What another conversation said a moment ago should be there to recall.
            await asyncio.wait([earlier.task], timeout=_SECONDS_FOR_EARLIER)
        try:
            async with asyncio.timeout(_SECONDS_FOR_CONTEXT):
                return await asyncio.to_thread(self._enrich, scope, exchange, fence, preview)
        except Exception as error:  # noqa: BLE001 (the request goes through whatever it is)
            _log("A request went on without memory.", error)
            return None

    def retain(self, scope: str, session: str | None, exchange: Exchange) -> None:
        """Retains the exchange in the background.

        It follows the scope's earlier exchanges, so that each lines up with the one before.
        """
        earlier, transcript = self._latest.get(scope), exchange.transcript()

        async def store() -> None:
            if earlier:
                await asyncio.wait([earlier.task])
            try:
                retain = partial(self._memory.scoped(scope).retain, transcript, session=session)
                kept = await asyncio.wrap_future(self._writers.submit(retain))
                for problem in kept.problems:
                    logger.warning(problem)
            except Exception as error:  # noqa: BLE001 (the client has its reply, so only the log can tell)
                _log("An exchange was not retained.", error)
            if self._latest[scope].transcript is transcript:
                del self._latest[scope]

        self._latest[scope] = _Retaining(asyncio.create_task(store()), transcript)

    async def finish(self) -> None:
        while self._latest:
            await asyncio.wait([retaining.task for retaining in self._latest.values()])

    def _enrich(self, scope: str, exchange: Exchange, fence: Fence | None, preview: bool) -> bytes | None:
        memory = fenced(self._memory.scoped(scope), fence)
        context = memory.context(
            exchange.prompt, max_tokens=self._max_tokens, recent=exchange.said, related=1, preview=preview
        )
        return exchange.with_block(context.text) if context else None


def _words(transcript: list[Said]) -> list[str]:
    return [said["content"] for said in transcript]


def _log(what: str, error: Exception) -> None:
    if isinstance(error, EngrainError | TimeoutError):
        logger.warning("%s %s", what, str(error) or f"It took over {_SECONDS_FOR_CONTEXT:g} s.")
    else:
        logger.error(what, exc_info=error)
