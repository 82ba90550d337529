"""When two statements differ only in their articles."""

from engrain.text.english.vocabulary import ARTICLES


def same_but_for_articles(one: str, other: str) -> bool:
    """Returns whether the texts differ in articles at most. That is a restatement, with no need to ask the model."""
    return _without_articles(one) == _without_articles(other)


def _without_articles(text: str) -> list[str]:
    said = text.rstrip(".! ").split()
    # After the first word, "A" is a label: "vitamin A".
    folded = (w.lower() if w.istitle() and w.isalpha() and (w != "A" or not at) else w for at, w in enumerate(said))
    return [word for word in folded if word not in ARTICLES]
