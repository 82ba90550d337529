"""The English by which a message asks a question."""

from engrain.text.english.vocabulary import word_set

ASKING = word_set("what what's whats when where who whose why how which")
QUESTIONS = ASKING | word_set("do does did is are am was were have has had")
"""A sentence that opens with one of these is a question, with or without its mark."""
OF_THE_PAST = word_set("did was were had ago")
