"""What, beside an embedder's name, decides its vectors. A store records it, and keeps to what it recorded."""

import re
from typing import NamedTuple, Self


class Prefixes(NamedTuple):
    """What a model was trained to find before each text, as its card gives it."""

    query: str = ""
    passage: str = ""


_FAMILIES = {
    "e5": (r"(?<![a-z0-9])e5-(?:small|base|large)(?!-instruct)", Prefixes("query: ", "passage: ")),
    "nomic": (r"nomic-embed-text|modernbert-embed", Prefixes("search_query: ", "search_document: ")),
}
_SPELLED = re.compile(rf"(.*?)(?: revision=([0-9a-f]{{40}}))?(?: prefixes=({'|'.join(_FAMILIES)}))?", re.DOTALL)


class Edition(NamedTuple):
    name: str
    revision: str | None = None
    """The commit of a hub repository."""
    family: str | None = None
    """Whose prefixes the texts get."""

    @classmethod
    def parse(cls, spelled: str) -> Self:
        match = _SPELLED.fullmatch(spelled)
        return cls(*match.groups()) if match else cls(spelled)

    def __str__(self) -> str:
        parts = {"revision": self.revision, "prefixes": self.family}
        return self.name + "".join(f" {label}={value}" for label, value in parts.items() if value)


def family_of(model: str) -> str | None:
    """Returns the family of prefixes that a model's name shows."""
    return next((family for family, (sign, _) in _FAMILIES.items() if re.search(sign, model, re.IGNORECASE)), None)


def prefixes_of(family: str | None) -> Prefixes:
    return _FAMILIES[family][1] if family else Prefixes()
