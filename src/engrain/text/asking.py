"""The names under which a fact is filed for the questions that ask for it, and the words that shape a question."""

from collections.abc import Iterable

from engrain.text.english.vocabulary import word_set

SPEAKER = "@"
"""Stands for whoever says "I"."""
FIRST_PERSON = frozenset({"i", "i'm", "i've", "we", "me", "user", "user's"})
OWNING = frozenset({"my", "our"})
PROPOSING = word_set("""
    let's lets should shall try trying going gonna will i'll we'll can could please want plan planning about need
    maybe again ok okay safe time next upgrade update bump install run deploy switch change enable disable
""")
"""A prompt with one of these may propose to do something."""
LONGEST_TOPIC = 3


def question_name(terms: Iterable[str]) -> str:
    """The same in any order."""
    return " ".join(sorted(terms))


def failure_name(term: str) -> str:
    return f"!{term}"
