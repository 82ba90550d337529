"""Shows a speaker's words with what they refer to."""

from dataclasses import replace

from engrain.claims.claim import Claim
from engrain.claims.relations import RELATIONS, relation_named
from engrain.claims.ties import ties_of
from engrain.text.english.chatter import CHATTER
from engrain.text.terms import terms, words

_LONGEST_LENT = 120


def shown(words: str, *, about: str = "", asked: str = "") -> str:
    """Returns the words, then in brackets what their pronoun stands for or the question that they answer."""
    if about:
        return f"{words} [about: {about}]"
    return f"{words} [asked: {asked}]" if asked else words


def quotation(claim: Claim, text: str) -> str:
    """Returns the claim's span of its message, as a fact shows it."""
    return shown(text[claim.start : claim.end], about=claim.referent, asked=claim.question)


def completed(claim: Claim, retired: Claim) -> Claim:
    """Returns a fragment's claim as a new value for the fact that it retires. It takes no words of that fact."""
    if retired.relation not in RELATIONS:
        return claim
    own = retired.who == (claim.speaker,)
    whole = replace(claim, relation=retired.relation, kind=claim.kind if claim.negated else retired.kind, edges=())
    if own and not claim.who:
        whole = replace(whole, who=retired.who, subject=retired.subject)
    owner = claim.speaker if own else (claim.topic or "others").partition("/")[0]
    referent = retired.relation if claim.dangling else claim.referent
    return replace(whole, topic=f"{owner}/{retired.relation}", referent=referent, dangling=False)


def borrowing(claim: Claim, retired: Claim, shown_as: str, lender: str) -> Claim:
    """Returns a bare new value with the words around the old one, and their owner: "Basel [about: My aunt lives in]".

    `shown_as` is the retired fact's text, and `lender` the lineage of its message.
    """
    relation_tells_all = retired.who == (claim.speaker,) and relation_named(retired.relation).single
    if claim.negated or not (claim.value and retired.value) or relation_tells_all:
        return claim
    if retired.referent and retired.borrowed_from:
        lent, lender = retired.referent, retired.borrowed_from
    else:
        before, value, after = bare(retired, shown_as)[1].partition(retired.value)
        lent = max(before, after, key=len).strip(" .,!") if value else ""
    if len(lent) > _LONGEST_LENT or CHATTER.issuperset(terms(lent)):
        return claim
    owner = narrowed(retired, lent, 0, len(lent))
    return replace(claim, subject=owner.subject, who=owner.who, topic=owner.topic, referent=lent, borrowed_from=lender)


def bare(claim: Claim, shown_as: str) -> tuple[Claim, str]:
    """Returns a fact's claim and text without the brackets, and without what they lent."""
    if not (claim.referent or claim.question):
        return claim, shown_as
    text = shown_as.removesuffix(shown("", about=claim.referent, asked=claim.question))
    return replace(narrowed(claim, text, 0, len(text)), start=claim.start, end=claim.end), text


def narrowed(claim: Claim, text: str, start: int, end: int) -> Claim:
    """Returns the claim as that span of the text alone states it, with no name or value from anywhere else."""
    speaker = claim.speaker or "user"
    said = {form for word in words(text[start:end]) for form in (word, word.partition("'")[0])}

    def is_there(name: str) -> bool:
        folded = name.casefold()
        return folded == speaker or said.issuperset(words(folded.removeprefix(f"{speaker}'s ")))

    entities = tuple((name, type) for name, type in claim.entities if is_there(name))
    untied = [name for name, tie in ties_of(claim).items() if not is_there(tie)]
    edges = tuple(
        edge for edge in claim.edges if is_there(edge[0]) and is_there(edge[2]) and edge[2].casefold() not in untied
    )
    owner = (claim.topic or "").partition("/")[0]
    owner = owner if is_there(owner) else "others" if claim.who else "project"
    relation = claim.relation if claim.relation in RELATIONS else "other"
    return replace(
        claim,
        start=start,
        end=end,
        subject=claim.subject if is_there(claim.subject) else "",
        relation=claim.relation and relation,
        topic=claim.topic and f"{owner}/{relation}",
        value=claim.value if is_there(claim.value) else "",
        entities=entities,
        edges=edges,
        who=tuple(filter(is_there, claim.who)) or (("someone",) if claim.who else ()),
        referent="",
        question="",
        borrowed_from="",
        around=None,
        dangling=claim.dangling or bool(claim.referent or claim.question),
    )
