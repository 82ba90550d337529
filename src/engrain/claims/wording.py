"""When two statements differ only in their articles."""

from collections.abc import Iterator
from itertools import zip_longest

from engrain.text.english.vocabulary import ARTICLES


def same_but_for_articles(one: str, other: str) -> bool:
    """Returns whether the texts differ in articles at most. That is a restatement, with no need to ask the model."""
    # It stops at the first difference, since a new fact is set against many while the write lock is held.
    return all(a == b for a, b in zip_longest(_without_articles(one), _without_articles(other)))


def _without_articles(text: str) -> Iterator[str]:
    for place, word in enumerate(text.rstrip(".! ").split()):
        # After the first word, "A" is a label: "vitamin A".
        folded = word.lower() if word.istitle() and word.isalpha() and (word != "A" or not place) else word
        if folded not in ARTICLES:
            yield folded
