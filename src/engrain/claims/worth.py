"""Decides which of a message's spans are kept, and which are kept only if they change an earlier fact."""

from collections.abc import Sequence
from dataclasses import replace

from engrain.claims.claim import Said
from engrain.claims.spans import Span
from engrain.claims.tokens import overlap
from engrain.text.english.chatter import CHATTER
from engrain.text.english.claims import POINTING
from engrain.text.english.vocabulary import FIRST_PERSON
from engrain.text.passages import sentences
from engrain.text.terms import terms, words

REACH = 240
"""How many characters on either side of a span the judge may read with it."""

# What is told to an assistant is told for a purpose. Between people, most statements are passing ones.
_TO_AN_ASSISTANT, _BETWEEN_PEOPLE, _IF_VAGUE, _BEYOND_DOUBT = 0.45, 0.65, 0.75, 0.97
_LEAST_WHOLENESS, _WHOLE = 0.3, 0.5
_LONGEST_SENTENCE = 160
_MOST_SPANS = 50


def sorted_out(said: Said, spans: Sequence[Span]) -> list[tuple[Span, bool]]:
    """Returns the spans that become claims, in order, each with whether it is tentative."""
    spans = sorted(spans, key=lambda span: -span.score)[:_MOST_SPANS]
    if any("ref" in span.flags and span.value for span in spans):
        # In "sorry, I meant Basel" the first words only lead up to the fragment, and are judged with it.
        spans = [span for span in spans if not _is_filler(said, span)]
    firm = [span for span in spans if _is_firm(said, span)]
    chosen = [(span if span.wholeness >= _WHOLE else _as_sentence(said.text, span, firm), False) for span in firm]
    for span in (span for span in spans if span not in firm):
        # A span that is read with another's passage needs no judging of its own, unless it looks like a statement too.
        near = [other for other, _ in chosen if other.start - REACH < span.start and span.end < other.end + REACH]
        if not near or span.score >= _TO_AN_ASSISTANT:
            chosen.append((_as_sentence(said.text, span, [other for other, _ in chosen]), True))
    ordered = sorted(chosen, key=lambda pair: pair[0].start)
    return [pair for at, pair in enumerate(ordered) if not at or pair[0].start >= ordered[at - 1][0].end]


def points_back(said: Said, span: Span) -> bool:
    """Whether the span means nothing without what came before it."""
    roots = _roots(said, span)
    # In "they made me a manager" the pronoun stands for nobody in particular.
    names_subject = span.subject is not None and span.subject[0] > span.start
    stands_alone = names_subject or (span.wholeness >= _WHOLE and not FIRST_PERSON.isdisjoint(roots))
    return "ref" in span.flags or (not POINTING.isdisjoint(roots[:1]) and not stands_alone)


def _is_firm(said: Said, span: Span) -> bool:
    is_vague = span.relation == "other" or span.wholeness < _LEAST_WHOLENESS
    if (is_vague and span.score < _IF_VAGUE) or _is_small_talk(said, span):
        return False
    if said.between_people:
        is_plain = span.score >= _BEYOND_DOUBT or span.score * span.clarity >= _BETWEEN_PEOPLE
        return (
            is_plain
            and span.wholeness >= _LEAST_WHOLENESS
            and span.relation != "opinion"
            and _tells_of_someone(said, span)
        )
    return span.score >= _TO_AN_ASSISTANT


def _is_small_talk(said: Said, span: Span) -> bool:
    """Whether it is only words such as "Hi!", which the model may mark along with the sentence after them."""
    return "ref" not in span.flags and _is_filler(said, span)


def _is_filler(said: Said, span: Span) -> bool:
    return span.value is None and CHATTER.issuperset(terms(said.text[span.start : span.end]))


def _tells_of_someone(said: Said, span: Span) -> bool:
    """Whether the span shows whom it is about, as a remark on a film or the weather does not."""
    return span.subject is not None or "ref" in span.flags or not FIRST_PERSON.isdisjoint(_roots(said, span))


def _roots(said: Said, span: Span) -> list[str]:
    return [word.partition("'")[0] for word in words(said.text[span.start : span.end])]


def _as_sentence(text: str, span: Span, others: Sequence[Span]) -> Span:
    """Widens a span whose ends are a guess to its sentence, if that is short and holds no other span."""
    offset = max(0, span.start - REACH)
    for start, end in sentences(text[offset : span.end + REACH]):
        start, end = offset + start, offset + end
        alone = not any(overlap((other.start, other.end), (start, end)) for other in others if other is not span)
        if start <= span.start and span.end <= end and end - start <= _LONGEST_SENTENCE and alone:
            return replace(span, start=start, end=end)
    return span
