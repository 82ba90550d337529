"""The English by which a message asks for something, and by which a prompt asks about a whole history."""

from engrain.text.english.vocabulary import word_set
from engrain.text.terms import terms

ASKING = word_set("what what's whats when where who whose why how which")
QUESTIONS = ASKING | word_set("do does did is are am was were have has had")
"""A sentence that opens with one of these is a question, with or without its mark."""
OF_THE_PAST = word_set("did was were had ago")
ORDERS = word_set("""
    please can could would should write explain give show help list tell suggest recommend find make create describe
    compare draft generate
""")
"""One that opens with one of these asks for something to be done."""

OF_A_HISTORY = frozenset(
    terms("""
    summarise summarize summary overview recap sum rundown timeline chronological chronologically order sequence walk
    list enumerate count many time far different various total every progress evolve across throughout please give tell
    provide comprehensive detailed brief bring mention talk discuss discussion conversation chat session aspect item
    key main major including go happen step
    """)
)
"""Terms that frame a prompt about a whole history, and say nothing of its subject."""
