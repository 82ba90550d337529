"""The English by which a message asks for something, and by which a prompt asks about a whole history."""

import re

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

# Searched for in the prompt's words, in lower case and joined by single spaces.
WHOLE_HISTORY = re.compile(
    r"\b(?:summari[sz]e|summary|overview|recap|sum up|rundown|timeline|chronolog\w+|(?:walk|take) (?:me|us) through)\b"
    r"|\b(?:in (?:what |which )?order(?! to\b)|the (?:order|sequence) (?:in which|of|that)|over time|so far)\b"
    r"|(?:^|\b(?:you|please) )(?:list|enumerate|count)\b|\ba list of\b|\ball (?:of )?(?:the|my|our)\b|\bevery time\b"
    r"|\bhow many (?!(?:seconds|minutes|hours|days|weeks|months|years)\b)"
    r"|\b(?:progressed|evolved|developed|changed) (?:over|across|since|through\w*)\b"
)
OF_A_HISTORY = frozenset(
    terms("""
    summarise summarize summary overview recap sum rundown timeline chronological chronologically order sequence walk
    list enumerate count many time far different various total every progress evolve across throughout please give tell
    provide comprehensive detailed brief bring mention talk discuss discussion conversation chat session aspect item
    key main major including go happen step
    """)
)
"""Terms that frame a prompt about a whole history, and say nothing of its subject."""
