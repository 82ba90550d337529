"""Voyage AI's embedders."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from engrain.models.remote import RemoteEmbedder


class VoyageEmbedder(RemoteEmbedder):
    provider, module = "voyage", "voyageai"
    provider_key_variable = "VOYAGE_API_KEY"
    # The smallest allowance for a request among Voyage's models.
    batch_texts, batch_bytes, text_bytes = 128, 120_000, 32_000

    def _connect(self, sdk: Any) -> Any:
        key = self._own_key() if self.url else sdk.Client().api_key
        if not key:
            raise self._no_key()
        url = self.url or sdk.util.get_default_base_url(key)
        # Client.embed drops the index of each vector.
        return partial(sdk.Embedding.create, api_key=key, base_url=url, request_timeout=self.timeout)

    def _send(self, client: Any, texts: list[str], *, query: bool) -> Sequence[Sequence[float]]:
        kind = "query" if query else "document"
        return self._in_order(client(model=self.model, input=texts, input_type=kind, truncation=True).data)
