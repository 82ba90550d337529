"""Turns a "provider:model" string, or the caller's own object, into a model. Nothing is loaded here."""

import math
import os
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from engrain.errors import InvalidInput
from engrain.models.custom import CustomChatModel, CustomEmbedder, CustomReranker
from engrain.models.hub import DEFAULT_EMBEDDER, DEFAULT_RERANKER, MULTILINGUAL_EMBEDDER, as_folder
from engrain.models.onnx import OnnxEmbedder, OnnxReranker
from engrain.models.protocols import DEFAULT_TIMEOUT, ChatModel, Embedder, Reranker

_Model = TypeVar("_Model")


def _late(module: str, name: str) -> Callable[..., Any]:
    return lambda *args, **options: getattr(import_module(f"engrain.models.{module}"), name)(*args, **options)


_EMBEDDERS: Mapping[str, Callable[..., Embedder]] = {
    "onnx": OnnxEmbedder,
    "sentence-transformers": _late("transformers", "TransformersEmbedder"),
    "openai": _late("openai", "OpenAIEmbedder"),
    "ollama": _late("ollama", "OllamaEmbedder"),
    "voyage": _late("voyage", "VoyageEmbedder"),
}
_RERANKERS: Mapping[str, Callable[..., Reranker]] = {"onnx": OnnxReranker}
_CHAT_MODELS: Mapping[str, Callable[..., ChatModel]] = {
    "openai": _late("openai", "OpenAIChatModel"),
    "anthropic": _late("anthropic", "AnthropicChatModel"),
    "ollama": _late("ollama", "OllamaChatModel"),
}
_NAMED_EMBEDDERS = {"default": f"onnx:{DEFAULT_EMBEDDER}", "multilingual": f"onnx:{MULTILINGUAL_EMBEDDER}"}
_NAMED_RERANKERS = {"default": f"onnx:{DEFAULT_RERANKER}"}


def resolve_embedder(
    spec: str | os.PathLike[str] | Embedder | Callable[..., Any], *, timeout: float = DEFAULT_TIMEOUT
) -> Embedder | None:
    """Returns the embedder that `spec` names; None for "none". `timeout` is in seconds, for each request."""
    if isinstance(spec, str | os.PathLike):
        return _from_spec("embedder", spec, _EMBEDDERS, _NAMED_EMBEDDERS, timeout)
    return CustomEmbedder(spec)


def resolve_reranker(
    spec: str | os.PathLike[str] | Reranker | Callable[..., Any] | None, *, timeout: float = DEFAULT_TIMEOUT
) -> Reranker | None:
    """Returns the reranker that `spec` names; None for None or "none"."""
    if isinstance(spec, str | os.PathLike):
        return _from_spec("reranker", spec, _RERANKERS, _NAMED_RERANKERS, timeout)
    return None if spec is None else CustomReranker(spec)


def resolve_llm(
    spec: str | ChatModel | Callable[..., Any] | None, *, timeout: float = DEFAULT_TIMEOUT
) -> ChatModel | None:
    """Returns the chat model that `spec` names; None for None or "none"."""
    if isinstance(spec, str):
        return _from_spec("llm", spec, _CHAT_MODELS, {}, timeout)
    return None if spec is None else CustomChatModel(spec)


def _from_spec(
    role: str,
    spec: str | os.PathLike[str],
    providers: Mapping[str, Callable[..., _Model]],
    named: Mapping[str, str],
    timeout: float,
) -> _Model | None:
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise InvalidInput(f"A model's timeout must be a number of seconds above 0, not {timeout!r}.")
    text = spec.strip() if isinstance(spec, str) else f"onnx:{Path(spec).absolute()}"
    if text == "none":
        return None
    provider, _, target = named.get(text, text).partition(":")
    if provider in providers and target:
        return providers[provider](target, timeout=timeout)
    if "onnx" in providers and as_folder(text):
        return providers["onnx"](text, timeout=timeout)
    choices = ", ".join(f'"{choice}"' for choice in (*named, "none", *(f"{name}:MODEL" for name in providers)))
    folder = "a folder that exists, " if "onnx" in providers else ""
    # The rest of a URL may hold a password.
    shown = "".join(text.partition("://")[:2])
    raise InvalidInput(f"Unknown {role} {shown!r}. Use {choices}, {folder}or your own object.")
