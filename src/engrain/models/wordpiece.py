"""Splits plain text as the default model's tokenizer does, which takes longer to build than the model to open."""

import json
import re
from pathlib import Path

_PLAIN = re.compile(r"[ -~\t\n\r]{0,4000}")
_WORD = re.compile(r"[a-z0-9]+|\S")
_LONGEST_WORD = 100


class WordPieces:
    """The vocabulary of an uncased BERT."""

    def __init__(self, path: Path) -> None:
        described = json.loads(path.read_bytes())
        self._ids: dict[str, int] = described["model"]["vocab"]
        self._marks = [token["content"] for token in described["added_tokens"]]

    def encode(self, text: str) -> list[int] | None:
        """Returns the text's tokens between the model's marks, or `None` unless it is short and in printable ASCII."""
        if not _PLAIN.fullmatch(text) or ("[" in text and any(mark in text for mark in self._marks)):
            return None
        ids = [self._ids["[CLS]"]]
        for word in _WORD.findall(text.lower()):
            ids += self._pieces(word) if len(word) <= _LONGEST_WORD else [self._ids["[UNK]"]]
        return [*ids, self._ids["[SEP]"]]

    def _pieces(self, word: str) -> list[int]:
        """Returns the longest piece that the word begins with, and so on. Each character is a piece."""
        pieces, prefix = [], ""
        while word:
            end = len(word)
            while end > 1 and prefix + word[:end] not in self._ids:
                end -= 1
            pieces.append(self._ids[prefix + word[:end]])
            word, prefix = word[end:], "##"
        return pieces
