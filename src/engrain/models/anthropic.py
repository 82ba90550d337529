"""Anthropic, and every server that speaks its Messages API."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

from engrain.models.lazy import import_extra
from engrain.models.protocols import Reply
from engrain.models.remote import RemoteChatModel, count

_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicChatModel(RemoteChatModel):
    provider = module = "anthropic"
    provider_key_variable = "ANTHROPIC_API_KEY"
    dispensable: ClassVar = {"output_config": ("output_config", "output format", "json_schema")}

    def _connect(self, sdk: Any) -> Any:
        if self.url is not None:
            return sdk.Anthropic(
                base_url=self.url.removesuffix("/v1"),  # The SDK adds that itself.
                api_key=self._own_key(),
                http_client=sdk.DefaultHttpxClient(event_hooks=self._private_hooks()),
                timeout=self.timeout,
                max_retries=0,
            )
        client = sdk.Anthropic(timeout=self.timeout, max_retries=0)
        if not (client.api_key or client.auth_token or client.credentials):
            client.close()
            raise self._no_key()
        return client

    def _options(self, system: str, prompt: str, schema: Mapping[str, Any] | None, max_tokens: int) -> dict[str, Any]:
        options = {
            "system": system,
            "messages": [{"role": "user", "content": prompt}],
            "max_tokens": max_tokens,
        }
        if schema is not None:
            sdk = import_extra(self.module, self.provider)
            # A schema that the API cannot express is still in the prompt, and is checked afterwards.
            with suppress(ValueError):
                form = {"type": "json_schema", "schema": sdk.transform_schema(dict(schema))}
                options["output_config"] = {"format": form}
        return options

    def _send(self, client: Any, options: dict[str, Any]) -> tuple[Reply, bool]:
        message = client.messages.create(model=self.model, **options)
        reply = Reply(
            "".join(block.text for block in message.content if block.type == "text"),
            sum(count(message.usage, field) for field in _INPUT_COUNTS),
            count(message.usage, "output_tokens"),
            truncated=message.stop_reason in ("max_tokens", "model_context_window_exceeded", "pause_turn"),
            refused=message.stop_reason == "refusal",
        )
        return reply, any(block.type.endswith("thinking") for block in message.content)
