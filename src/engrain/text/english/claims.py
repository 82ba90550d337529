"""The English that is read around a claim, beside what the trained reader finds in it."""

from engrain.text.english.vocabulary import HE, SHE, THEY, word_set
from engrain.text.terms import terms

POINTING = HE | SHE | THEY | word_set("it its those hes shes theyre")
"""A claim that opens with one of these points back at something."""
FAILING = frozenset(terms("fail failure break broken crash error cause bug"))
"""As search terms, not as words."""
BLAMING = word_set("after because when since")
"""The cause of a failure follows one of these."""
BETWEEN_TIE_AND_NAME = word_set("is was my our called named name 's ’s s")
QUALIFIERS = word_set("not no never cannot if unless whether wish suppose imagine")
"""After one of these, words do not state what they seem to."""
