"""Holds a caller's own models to the protocols: checked results, and failures as ModelError."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engrain.errors import EngrainError, InvalidInput, ModelError, ModelUnavailable
from engrain.models.protocols import Reply


class CustomEmbedder:
    """An object with `embed(texts)`, or a function of that shape."""

    def __init__(self, model: Any) -> None:
        self._embed = _entry(model, "embedder", "embed", "texts")
        self._embed_query = getattr(model, "embed_query", None)
        name = getattr(model, "name", None)
        self.name = name if isinstance(name, str) and name.strip() else f"custom:{_label(model)}"

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with reported(f"The embedder {self.name}"):
            return checked_vectors(self._embed(list(texts)), len(texts), self.name)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        with reported(f"The embedder {self.name}"):
            rows = self._embed([text]) if self._embed_query is None else [np.ravel(self._embed_query(text))]
            return checked_vectors(rows, 1, self.name).ravel()


class CustomReranker:
    """An object with `score(query, texts)`, or a function of that shape."""

    def __init__(self, model: Any) -> None:
        self._score = _entry(model, "reranker", "score", "query", "texts")
        self._label = f"The reranker {_label(model)}"

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        with reported(self._label):
            scores = [float(score) for score in self._score(query, list(texts))]
        if len(scores) != len(texts) or not np.isfinite(scores).all():
            raise ModelError(f"{self._label} must return one finite number for each of {len(texts)} texts.")
        return scores


class CustomChatModel:
    """An object with `complete(system, prompt)`, or such a function. It gets only the options it names."""

    def __init__(self, model: Any) -> None:
        self._complete = _entry(model, "llm", "complete", "system", "prompt")
        self._label = f"The language model {_label(model)}"

    def complete(
        self, system: str, prompt: str, *, schema: Mapping[str, Any] | None = None, max_tokens: int
    ) -> str | Reply:
        options = _accepted(self._complete, {"schema": schema, "max_tokens": max_tokens})
        with reported(self._label):
            return self._complete(system, prompt, **options)  # type: ignore[no-any-return]


@contextmanager
def reported(label: str) -> Iterator[None]:
    """Turns whatever foreign code raises into a ModelError."""
    try:
        yield
    except EngrainError:
        raise
    except Exception as error:
        kind = ModelUnavailable if isinstance(error, ConnectionError | TimeoutError) else ModelError
        raise kind(f"{label} failed ({type(error).__name__}: {error}).") from error


def checked_vectors(rows: Any, count: int, name: str) -> NDArray[np.float32]:
    """Returns `rows` as a matrix of `count` finite vectors."""
    problem = f"The embedder {name} must return one vector of finite numbers for each of {count} texts"
    try:
        vectors = np.array(list(rows), np.float32)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{problem}, all of one length.") from error
    if count and (vectors.ndim != 2 or len(vectors) != count or not vectors.size):
        raise ModelError(f"{problem}; it returned the shape {vectors.shape}.")
    if not np.isfinite(vectors).all():
        raise ModelError(f"{problem}; it returned NaN or infinity.")
    return vectors


def _entry(model: Any, role: str, method: str, *arguments: str) -> Callable[..., Any]:
    shape = f"{method}({', '.join(arguments)})"
    if isinstance(model, type):
        raise InvalidInput(f"{role} is the class {model.__name__}. Pass an instance of it.")
    function: Callable[..., Any] = getattr(model, method, model)
    if not callable(function):
        raise InvalidInput(
            f'{role} must be a "provider:model" string, an object with {shape}, or such a function; '
            f"got {type(model).__name__}."
        )
    if inspect.iscoroutinefunction(function):
        raise InvalidInput(f"{role} must have a plain {shape}, not an async one.")
    try:
        inspect.signature(function).bind_partial(*arguments)
    except TypeError:
        raise InvalidInput(f"{role} {_label(model)} cannot be called as {shape}.") from None
    except ValueError:
        pass  # Compiled functions may have no signature to check.
    return function


def _accepted(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return options
    return {name: value for name, value in options.items() if name in parameters}


def _label(model: Any) -> str:
    # The module is left out: it is __main__ or not, depending on how the program was started.
    if isinstance(model, functools.partial):
        return _label(model.func)
    return str(getattr(model, "__qualname__", type(model).__qualname__))
