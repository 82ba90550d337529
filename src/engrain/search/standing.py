"""Finds the passages of a scope that give standing instructions, or state a preference."""

from weakref import WeakKeyDictionary

import numpy as np

from engrain.index.columns import Floats, Ints, Mask, run_starts
from engrain.index.scope import ScopeIndex
from engrain.text.analysis import Trait, term_hash
from engrain.text.english.cues import PREFERRING, RULING, WHENEVER

_NEAREST = 10
_RULE_TERMS = np.array([term_hash(term) for term in (PREFERRING, WHENEVER, *RULING)], np.int64)
_PREFER, _WHENEVER = 0, 1
# Where a word is used more often than this, few of its uses are rules.
_MOST_RULE_TERMS = np.full(len(_RULE_TERMS), 2000)
_NOT_A_RULE = (Trait.QUESTION | Trait.PAST).value

# For each index: its size and its instructions when it was last asked, and the passages.
_known: WeakKeyDictionary[ScopeIndex, tuple[int, Ints, Ints]] = WeakKeyDictionary()


def nearest_instructions(index: ScopeIndex, rough: Floats, matching: Mask) -> Ints:
    """Returns the few matching passages of standing instructions with the best rough score."""
    known = _known.get(index)
    if known is None or known[0] != index.passages.size or known[1] is not index.instructions:
        # `np.union1d` would import all of `numpy.ma`.
        every = np.sort(np.concatenate([_worded_as_rules(index), index.passages_of(index.instructions)]))
        known = _known[index] = (index.passages.size, index.instructions, every[run_starts(every)])
    passages = known[2]
    if len(passages):
        passages = passages[matching.take(passages)]
        passages = passages[(-rough.take(passages)).argsort(kind="stable")[:_NEAREST]]
    return passages


def state_preferences(index: ScopeIndex, passages: Ints) -> Mask:
    """Returns whether each of the passages that `nearest_instructions` gave is a preference."""
    return index.postings.hold_any(_RULE_TERMS[[_PREFER]], passages)


def _worded_as_rules(index: ScopeIndex) -> Ints:
    """Returns the passages with "I prefer", and the short texts that read like "Never push to main"."""
    term, found, _ = index.postings.find(_RULE_TERMS, _MOST_RULE_TERMS)
    records, rows, traits = index.records, index.passages.record.take(found), index.passages.traits.take(found)
    # People who go by their names are talking to each other.
    to_an_assistant = (records.role.take(rows) == 0) & (records.speaker.take(rows) == index.speakers.NAMELESS)
    # "I always walk" tells of a habit, but "Whenever I ask" begins a rule.
    no_habit = (traits & Trait.OPENS_IN_FIRST_PERSON.value == 0) | (term == _WHENEVER)
    commanding = no_habit & (traits & _NOT_A_RULE == 0) & (records.parts.take(rows) == 1)
    rules: Ints = found[to_an_assistant & np.where(term == _PREFER, traits & Trait.FIRST_PERSON.value != 0, commanding)]
    return rules
