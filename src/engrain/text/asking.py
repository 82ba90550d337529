"""The names under which a fact is filed for the questions that ask for it."""

from collections.abc import Iterable

SPEAKER = "@"
"""Stands for whoever says "I"."""
LONGEST_TOPIC = 3


def question_name(terms: Iterable[str]) -> str:
    """Returns the name for a question with these terms, which is the same in any order."""
    return " ".join(sorted(terms))


def failure_name(term: str) -> str:
    return f"!{term}"
