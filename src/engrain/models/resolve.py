"""Turns a "provider:model" string, or the caller's own object, into a model. Nothing is loaded here."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engrain.errors import InvalidInput
from engrain.models.custom import CustomChatModel, CustomEmbedder, CustomReranker
from engrain.models.onnx import OnnxEmbedder
from engrain.models.protocols import ChatModel, Embedder, Reranker

DEFAULT_TIMEOUT = 60.0


def resolve_embedder(
    spec: str | os.PathLike[str] | Embedder | Callable[..., Any], *, timeout: float = DEFAULT_TIMEOUT
) -> Embedder | None:
    """The embedder that `spec` names; None for "none". `timeout` is in seconds, for each request."""
    if not isinstance(spec, str | os.PathLike):
        return CustomEmbedder(spec)
    spec = os.fspath(spec)
    if spec == "none":
        return None
    if spec == "default":
        return OnnxEmbedder()
    if spec.startswith("onnx:") or Path(spec).is_dir():
        return OnnxEmbedder(spec.removeprefix("onnx:"))
    raise InvalidInput(f"Unknown embedder {spec!r}.")


def resolve_reranker(
    spec: str | os.PathLike[str] | Reranker | Callable[..., Any] | None, *, timeout: float = DEFAULT_TIMEOUT
) -> Reranker | None:
    """The reranker that `spec` names; None for None or "none"."""
    if spec is None or spec == "none":
        return None
    if isinstance(spec, str | os.PathLike):
        raise InvalidInput(f"Unknown reranker {spec!r}.")
    return CustomReranker(spec)


def resolve_llm(
    spec: str | ChatModel | Callable[..., Any] | None, *, timeout: float = DEFAULT_TIMEOUT
) -> ChatModel | None:
    """The chat model that `spec` names; None for None or "none"."""
    if spec is None or spec == "none":
        return None
    if isinstance(spec, str):
        raise InvalidInput(f"Unknown llm {spec!r}.")
    return CustomChatModel(spec)
