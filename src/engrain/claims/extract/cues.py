"""What a clause's wording signals."""

from enum import StrEnum, auto


class Cue(StrEnum):
    """The first group is given by the words in tables/cues.toml, which explains them."""

    CHANGE = auto()
    LASTING = auto()
    SWITCH = auto()
    CORRECTION = auto()
    RETRACTION = auto()
    ADDITION = auto()
    HEDGE = auto()
    UNREAL = auto()
    FICTION = auto()
    PAST = auto()
    TEMPORARY = auto()
    BRIEF = auto()
    RECENT = auto()
    DATED = auto()
    FUTURE = auto()
    HABIT = auto()
    MOMENT = auto()
    DEGREE = auto()
    RULE = auto()
    REQUEST = auto()
    AWAY = auto()
    BACK = auto()
    DOWN = auto()
    OUT = auto()
    UP = auto()
    PLANNED = auto()
    WOULD = auto()
    SHOULD = auto()
    MUST = auto()
    CAN = auto()

    # The rest come from the grammar.
    BEGIN = auto()
    """Something was started or acquired."""
    LIKES = auto()
    DISLIKES = auto()
    PREFERS = auto()
    """One thing is liked better than the others."""
    ORDER = auto()
    """It tells the listener how to behave."""
    DENIES = auto()
    FRAGMENT = auto()
    """It names no subject: "Thursday", "it's 25"."""
    MINE = auto()
    """It mentions the speaker."""
    INDEFINITE = auto()
    """It brings in something new: "a meeting"."""
    SEVERAL = auto()
    """Its verb or subject leaves room for many values."""
    LIGHT = auto()
    """Its verb says little by itself."""
    NAMING = auto()
    """Its verb is "be" or gives a name."""
    WEAK = auto()
    """Its verb ends something only in some uses: "left", "dropped"."""
    FINISHED = auto()
    DEATH = auto()
    MOVED = auto()
    ONGOING = auto()
    NARRATED = auto()
    """It is in the past tense."""
    PERFECT = auto()
    ATTRIBUTE = auto()
    """It is about a noun that has one value at a time: "username", "default branch"."""
    HEADS = auto()
    """It names who is in charge of something."""
    PLACED = auto()
    """It names where, or with whom, something is done: "I train at Anvil"."""
    PASSING = auto()
    """A loose verb gives a relation, and the clause goes on to other matters: "I'm a writer at heart"."""
    DISTRICT = auto()
    """The home that it names is a part of a town."""
    EXACT = auto()
    """The caller gave its structure."""


STANCES = frozenset({Cue.LIKES, Cue.DISLIKES})
TAKING_BACK = frozenset({Cue.CORRECTION, Cue.RETRACTION})
ANNOUNCING = frozenset({Cue.CHANGE, Cue.SWITCH})
