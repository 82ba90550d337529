"""When two facts are in the same words, from the strictest sense to the loosest."""

from engrain.claims.relations import relation_named
from engrain.core import keys
from engrain.read.stored_claim import claim_in
from engrain.records import Record
from engrain.store.protocol import Row
from engrain.text.terms import terms


def same_wording(one: Record, other: Record) -> bool:
    """Returns whether one speaker said the same words of the same days. Case counts in flags, code and identifiers.

    Only this is close enough to merge what a caller gave, whose words must not be lost.
    """
    return same_but_for_case(one, other) and keys.cased(one.text) == keys.cased(other.text)


def same_but_for_case(one: Record, other: Record) -> bool:
    """Returns whether they have the same wording, or would if case never counted."""
    return one.name == other.name and one.occurred == other.occurred and keys.plain(one.text) == keys.plain(other.text)


def same_but_for_small_words(one: Row, other: Row) -> bool:
    """Returns whether they give one value of a single-valued relation, as "I live in Bern" and "we live in Bern" do.

    A small word can also reverse a statement, so this counts only once the model has seen no change.
    """
    first, second = ((c.relation, c.who, c.mood, c.negated, c.value.casefold()) for c in map(claim_in, (one, other)))
    is_single = relation_named(first[0]).single and bool(first[-1])
    return is_single and first == second and terms(one.record.text) == terms(other.record.text)
