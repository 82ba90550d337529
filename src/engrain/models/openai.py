"""OpenAI, and every server that speaks its chat and embeddings API."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from engrain.models.protocols import Reply
from engrain.models.remote import RemoteChatModel, RemoteEmbedder, conversation, count
from engrain.models.service import Service


class _OpenAI(Service):
    provider = module = "openai"
    provider_key_variable = "OPENAI_API_KEY"

    def _connect(self, sdk: Any) -> Any:
        if self.url is None:
            if not os.environ.get(self.provider_key_variable):
                raise self._no_key()
            return sdk.OpenAI(timeout=self.timeout, max_retries=0)
        return sdk.OpenAI(
            base_url=self.url,
            api_key=self._own_key(),
            http_client=sdk.DefaultHttpxClient(event_hooks=self._private_hooks()),
            timeout=self.timeout,
            max_retries=0,
        )


class OpenAIEmbedder(_OpenAI, RemoteEmbedder):
    batch_texts, batch_bytes, text_bytes = 2048, 300_000, 8191

    def _send(self, client: Any, texts: list[str], *, query: bool) -> Sequence[Sequence[float]]:
        # The SDK's default, base64, is not something that every compatible server has.
        return self._in_order(client.embeddings.create(model=self.model, input=texts, encoding_format="float").data)


class OpenAIChatModel(_OpenAI, RemoteChatModel):
    dispensable: ClassVar = {
        "max_tokens": ("max_completion_tokens",),
        "response_format": ("response_format", "json_schema"),
        "temperature": ("temperature",),
    }

    def _options(self, system: str, prompt: str, schema: Mapping[str, Any] | None, max_tokens: int) -> dict[str, Any]:
        # OpenAI's reasoning models refuse the older name, and other servers ignore the newer without a word.
        elsewhere = self.url or os.environ.get("OPENAI_BASE_URL")
        limit = "max_tokens" if elsewhere and "max_tokens" not in self._refused else "max_completion_tokens"
        options = {"messages": conversation(system, prompt), "temperature": 0, limit: max_tokens}
        if schema is not None:
            form = {"name": "reply", "schema": dict(schema), "strict": _is_strict(schema)}
            options["response_format"] = {"type": "json_schema", "json_schema": form}
        return options

    def _send(self, client: Any, options: dict[str, Any]) -> tuple[Reply, bool]:
        response = client.chat.completions.create(model=self.model, **options)
        choice, usage = response.choices[0], response.usage
        content = choice.message.content or ""
        # Mistral's reasoning models give a list of parts.
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        read, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
        # Gemini counts its thinking only in the total.
        hidden = max(0, count(usage, "total_tokens") - read - written)
        reply = Reply(
            "".join(part["text"] for part in parts if part["type"] == "text").strip(),
            read,
            written + hidden,
            truncated=choice.finish_reason in ("length", "model_length"),
            refused=choice.finish_reason == "content_filter" or bool(choice.message.refusal),
        )
        shown = any(getattr(choice.message, field, None) for field in ("reasoning", "reasoning_content"))
        counted = hidden + count(getattr(usage, "completion_tokens_details", None), "reasoning_tokens")
        return reply, shown or counted > 0 or any(part["type"] == "thinking" for part in parts)


def _is_strict(schema: object) -> bool:
    """Returns whether every object is closed and requires all its properties, as strict mode demands."""
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, Mapping):
        return True
    if schema.get("type") == "object" or "properties" in schema:
        optional = set(schema.get("properties", ())) - set(schema.get("required", ()))
        if optional or schema.get("additionalProperties") is not False:
            return False
    return all(map(_is_strict, schema.values()))
