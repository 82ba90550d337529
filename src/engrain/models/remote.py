"""The two kinds of model behind an HTTP API. A provider supplies the one request of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from engrain.errors import ModelError
from engrain.models.chat import without_thinking
from engrain.models.custom import checked_vectors
from engrain.models.edition import family_of
from engrain.models.protocols import Reply
from engrain.models.service import Rejected, Service

_THINKING_TOKENS = 4096
# OpenAI's 400 for a model that spent its whole limit on thinking.
_NO_ROOM = "Could not finish the message"


class RemoteEmbedder(Service):
    """Splits texts into requests within the provider's limits.

    Limits on tokens are applied to UTF-8 bytes: no token is shorter, and no tokenizer is needed.
    """

    own_key_variable = "ENGRAIN_EMBEDDER_API_KEY"
    batch_texts: ClassVar[int]
    batch_bytes: ClassVar[int]
    text_bytes: ClassVar[int]

    @property
    def family(self) -> str | None:
        return family_of(self.model)

    def _send(self, client: Any, texts: list[str], *, query: bool) -> Sequence[Sequence[float]]:
        raise NotImplementedError

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = [row for batch in self._batches(texts) for row in self._vectors(batch, query=False)]
        return checked_vectors(rows, len(texts), self.name)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._vectors(next(self._batches([text])), query=True).ravel()

    def _vectors(self, texts: list[str], *, query: bool) -> NDArray[np.float32]:
        rows = self._request(lambda client: self._send(client, texts, query=query))
        return checked_vectors(rows, len(texts), self.name)

    def _in_order(self, entries: Sequence[Any]) -> list[Sequence[float]]:
        """Returns the vectors of a reply's `data`, whose entries may come in any order."""
        # Some servers leave out an index of 0, and others every index.
        indexes = [getattr(entry, "index", None) or 0 for entry in entries]
        if any(indexes) and sorted(indexes) != list(range(len(entries))):
            raise ModelError(f"{self.name} gave a malformed reply: its vectors do not match the texts.")
        return [entries[position].embedding for position in np.argsort(indexes, kind="stable")]

    def _batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        size = 0
        for text in texts:
            # Providers refuse an empty text.
            content = text.encode(errors="replace")[: self.text_bytes] or b" "
            if len(batch) == self.batch_texts or size + len(content) > self.batch_bytes:
                yield batch
                batch, size = [], 0
            batch.append(content.decode(errors="ignore"))
            size += len(content)
        if batch:
            yield batch


class RemoteChatModel(Service):
    """Learns from the first replies which options the server refuses, and whether the model thinks."""

    own_key_variable = "ENGRAIN_LLM_API_KEY"
    # Each option that a request can do without, and the words by which a server refuses it.
    dispensable: ClassVar[Mapping[str, tuple[str, ...]]]
    # Whether thinking may come as plain text, which cut short looks like any answer. One second try settles it.
    _may_think_aloud = False

    def __init__(self, target: str, *, timeout: float) -> None:
        super().__init__(target, timeout=timeout)
        self._refused: frozenset[str] = frozenset()
        self._thinking_tokens = 0

    def _options(self, system: str, prompt: str, schema: Mapping[str, Any] | None, max_tokens: int) -> dict[str, Any]:
        raise NotImplementedError

    def _send(self, client: Any, options: dict[str, Any]) -> tuple[Reply, bool]:
        """Returns the reply, and whether the model spent tokens on thinking."""
        raise NotImplementedError

    def complete(self, system: str, prompt: str, *, schema: Mapping[str, Any] | None = None, max_tokens: int) -> Reply:
        system, prompt = (text.encode(errors="replace").decode() for text in (system, prompt))
        allowance = self._thinking_tokens
        first, thought = self._negotiate(system, prompt, schema, max_tokens + allowance)
        if allowance or not first.truncated:
            return first
        # A reply that reached the limit with far fewer tokens to show spent the rest on hidden thinking.
        thought = thought or not first.text.strip() or 0 < first.output_tokens < max_tokens // 2
        if not thought and (not self._may_think_aloud or first.text.lstrip().startswith("{")):
            return first
        # Thinking counts against the limit, which the caller chose for the answer alone.
        second, thought_again = self._negotiate(system, prompt, schema, max_tokens + _THINKING_TOKENS)
        self._may_think_aloud = False
        if thought_again or (thought and not second.truncated):
            self._thinking_tokens = _THINKING_TOKENS
        return replace(
            first if second.truncated and not thought_again else second,
            input_tokens=first.input_tokens + second.input_tokens,
            output_tokens=first.output_tokens + second.output_tokens,
        )

    def _negotiate(
        self, system: str, prompt: str, schema: Mapping[str, Any] | None, max_tokens: int
    ) -> tuple[Reply, bool]:
        refused = self._refused
        options = self._options(system, prompt, schema, max_tokens)
        options = {name: value for name, value in options.items() if name not in refused}
        try:
            reply, thought = self._request(lambda client: self._send(client, options))
            return reply, thought or without_thinking(reply.text) != reply.text.strip()
        except Rejected as error:
            if _NO_ROOM in error.reason:
                return Reply("", truncated=True), True
            blamed = self._blamed(error.reason, options)
            if not blamed:
                raise
            self._refused |= blamed
        return self._negotiate(system, prompt, schema, max_tokens)

    def _blamed(self, reason: str, options: Mapping[str, Any]) -> set[str]:
        return {name for name in options if any(word in reason for word in self.dispensable.get(name, ()))}


def conversation(system: str, prompt: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": system}, {"role": "user", "content": prompt}]


def count(usage: Any, field: str) -> int:
    """Returns a count of tokens, which servers may leave out."""
    value = getattr(usage, field, None)
    return value if isinstance(value, int) else 0
