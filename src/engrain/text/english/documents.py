"""The English by which the wiki judges sentences and finds their subjects. Other languages do without."""

import re

from engrain.text.english import vocabulary
from engrain.text.english.vocabulary import MONTHS, MY_AND_OUR, WEEKDAYS, word_set

LEANING = vocabulary.LEANING | word_set("""
    their them his her such however therefore thus otherwise instead yet both neither either here hence still again
    nor moreover furthermore besides finally next meanwhile
""")
_PAIRS = """
    for example, for instance, in addition, if so, if not, each has, each is, each of, all of, all three, all four,
    none has, none is, none of, the former, the latter, the other, the rest, the same
"""
LEANING_PAIRS = frozenset(tuple(pair.split()) for pair in _PAIRS.split(","))
ARTICLES = vocabulary.ARTICLES
POINTING = word_set("see below above")
DETERMINERS = ARTICLES | MY_AND_OUR | word_set("each every its their your any no another whose")
OPENING_AN_OBJECT = DETERMINERS | {"that", "whether", "what"}
PREPOSITIONS = word_set("of in by for through about with from on during into as")
DEFINING = word_set("is are was were means refers")
OPENING_A_DEFINITION = ARTICLES | {"one", "to"}
NOT_NOUNS = word_set("""
    one ones first last next new old best better good bad same whole rest many several like may per within without
    thing things way ways lot kind sort example part end number case use etc never always still yet later earlier
    latest given using less least likely whatever unless since though although across among along around
    latter former two three four five second third
""")
OF_A_PLACE = ("an", "ish", "ese", "ch", "ern", "ic")
NOT_NAMES = MONTHS | WEEKDAYS | word_set("mr mrs ms dr st jr sr inc ltd ctrl alt shift cmd esc")
# Any manual uses these, whatever it is about. Alone, one is a subject only if a note is named after it or links to it.
GENERIC = word_set("default file folder text option value example usage overview introduction summary note")
# "Erasing" is no subject beside "erasure".
OF_AN_ACT = ("ure", "ion", "ation", "ment", "ement")
# Properties that file a note under a subject, where others name someone or something.
CLASSIFYING = word_set("categories category tags tag type topics topic genre keywords ingredients cuisine")
# Properties that keep house, and tell a reader nothing.
CLERICAL = word_set("cssclasses aliases tags created modified updated last clipped cover id uid layout publish status")
# Headings of the parts around a document's matter.
_APPARATUS = """
    contents, table of contents, list of figures, list of tables, references, bibliography, acknowledgments,
    acknowledgements, contributors, external links, colophon, copyright
"""
APPARATUS = frozenset(heading.strip() for heading in _APPARATUS.split(","))
LEGAL_HEADING = re.compile(r"\b(?:public|documentation|this) licen[cs]e\b|^(?:legal|copyright) notices?$")
LEGAL_NOTICE = re.compile(
    r"© ?\d{4}|\bcopyright (?:\(?c\)?|\d{4})\s|all rights reserved|permission is (?:hereby )?granted"
    r"|redistribute it|redistribution and use|implied warrant|without any warranty"
    r"|(?:copy|under the terms) of the (?:\w{1,20} ){1,4}licen[cs]e",
    re.IGNORECASE,
)
KINDS_OF_DOCUMENT = word_set("article book document guide manual paper report specification tutorial")
# With a number, these point to a place in a document and name nothing.
PARTS_OF_A_DOCUMENT = word_set("appendix chapter figure page part section table")
