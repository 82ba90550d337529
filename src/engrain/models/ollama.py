"""Ollama, through its native API: only there can a request ask for a context that holds its prompt."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from engrain.errors import ModelError
from engrain.models.lazy import import_extra
from engrain.models.protocols import Reply
from engrain.models.remote import RemoteChatModel, RemoteEmbedder, conversation, count
from engrain.models.service import Service

# Ollama reloads the model whenever the size changes, so there are few sizes, and it never shrinks.
_CONTEXT_SIZES = (8192, 16_384, 32_768, 65_536, 131_072)
_BYTES_PER_TOKEN = 2
# A model's own maximum may be below what was asked for.
_MODEL_MAXIMA = (2048, 4096, *_CONTEXT_SIZES)
_MOST_BYTES_PER_TOKEN = 6


class _Ollama(Service):
    provider = module = "ollama"
    provider_key_variable = "OLLAMA_API_KEY"

    def _connect(self, sdk: Any) -> Any:
        if self.url is None:
            return sdk.Client(timeout=self.timeout)
        return sdk.Client(
            self.url.removesuffix("/v1"),
            headers={"authorization": f"Bearer {self._own_key()}"},
            timeout=self.timeout,
        )


class OllamaEmbedder(_Ollama, RemoteEmbedder):
    # Small batches, so that a server with no GPU answers within the timeout.
    batch_texts, batch_bytes, text_bytes = 64, 64_000, 32_000

    def _send(self, client: Any, texts: list[str], *, query: bool) -> Sequence[Sequence[float]]:
        return list(client.embed(model=self.model, input=texts).embeddings)


class OllamaChatModel(_Ollama, RemoteChatModel):
    dispensable: ClassVar = {"think": ("think",), "format": ("format",)}
    _context = _CONTEXT_SIZES[0]
    _may_think_aloud = True  # As qwen3:4b does when it is told not to think.

    def _options(self, system: str, prompt: str, schema: Mapping[str, Any] | None, max_tokens: int) -> dict[str, Any]:
        needed = len((system + prompt).encode()) // _BYTES_PER_TOKEN + max_tokens
        context = next((size for size in _CONTEXT_SIZES if size >= max(needed, self._context)), None)
        if context is None:
            raise ModelError(f"The prompt is too long for {self.name}, which would cut it. Send less at once.")
        self._context = context
        return ({} if schema is None else {"format": dict(schema)}) | {
            "messages": conversation(system, prompt),
            "think": False,
            "options": {"num_ctx": context, "num_predict": max_tokens, "temperature": 0},
        }

    def _send(self, client: Any, options: dict[str, Any]) -> tuple[Reply, bool]:
        # These two make the server refuse a prompt that does not fit. The SDK's `chat` has no way to send them.
        body = {"model": self.model, "stream": False, "truncate": False, "shift": False, **options}
        response = client._request(
            import_extra(self.module, self.provider).ChatResponse, "POST", "/api/chat", json=body
        )
        read, written = count(response, "prompt_eval_count"), count(response, "eval_count")
        size = sum(len(message["content"].encode()) for message in options["messages"])
        if read + written >= options["options"]["num_ctx"] or _was_cut(size, read):
            raise ModelError(f"{self.name} dropped part of the prompt. Use a model with a larger context.")
        truncated = response.done is False or response.done_reason == "length"
        return Reply(response.message.content or "", read, written, truncated), bool(response.message.thinking)


def _was_cut(prompt_bytes: int, tokens_read: int) -> bool:
    """Returns whether the server cut the prompt all the same.

    It then reads a whole context or half of one, and too little.
    """
    at_a_cut = any(abs(tokens_read - kept) <= 4 for size in _MODEL_MAXIMA for kept in (size, size // 2))
    return at_a_cut and prompt_bytes > tokens_read * _MOST_BYTES_PER_TOKEN
