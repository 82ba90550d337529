"""What Engrain asks of an embedder, a reranker and a chat model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import ArrayLike

DEFAULT_TIMEOUT = 60.0


class Embedder(Protocol):
    """Turns texts into vectors.

    A model that treats queries differently may also have `embed_query(text)`, giving one vector.
    """

    @property
    def name(self) -> str:
        """Identifies the vector space. The store records it, and will not mix two."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """Returns one row per text. Rows need not have unit length."""


class Reranker(Protocol):
    """Judges how well texts answer a query."""

    def score(self, query: str, texts: Sequence[str]) -> Sequence[float]:
        """Returns one logit-like score per text; higher is better."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A chat model's answer, for a model that knows more about it than the text."""

    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    truncated: bool = False
    refused: bool = False


class ChatModel(Protocol):
    """Answers one prompt."""

    def complete(
        self, system: str, prompt: str, *, schema: Mapping[str, Any] | None = None, max_tokens: int
    ) -> str | Reply:
        """Returns the model's answer.

        `schema`, when given, is the JSON Schema that the answer will be checked against.
        """
