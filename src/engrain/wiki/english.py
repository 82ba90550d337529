"""The English by which the wiki judges sentences and finds their subjects. Other languages do without."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A sentence that opens with one of these leans on the one before.
LEANING = _words("""
    it its they their them this that these those he his she her such so but and or then also however therefore thus
    otherwise instead yet both neither either here hence still again nor which moreover furthermore besides
    finally next meanwhile
""")
_PAIRS = """
    for example, for instance, in addition, if so, if not, each has, each is, each of, all of, all three, all four,
    none has, none is, none of, the former, the latter, the other, the rest, the same
"""
LEANING_PAIRS = frozenset(tuple(pair.split()) for pair in _PAIRS.split(","))
POINTING = _words("see below above")
DETERMINERS = _words("a an the each every its their your our my any no another whose")
OPENING_AN_OBJECT = DETERMINERS | {"that", "whether", "what"}
PREPOSITIONS = _words("of in by for through about with from on during into as")
DEFINING = _words("is are was were means refers")
ARTICLES = _words("a an the")
OPENING_A_DEFINITION = _words("a an the one to")
NOT_NOUNS = _words("""
    one ones first last next new old best better good bad same whole rest many several like may per within without
    thing things way ways lot kind sort example part end number case use etc never always still yet later earlier
    latest given using less least likely whatever unless since though although across among along around
    latter former two three four five second third
""")
OF_A_PLACE = ("an", "ish", "ese", "ch", "ern", "ic")
NOT_NAMES = _words("""
    mr mrs ms dr st jr sr inc ltd
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
    ctrl alt shift cmd esc
""")
# Any manual uses these, whatever it is about. Alone, one is a subject only if a note is named after it or links to it.
GENERIC = _words("default file folder text option value example usage overview introduction summary note")
# "Erasing" is no subject beside "erasure".
OF_AN_ACT = ("ure", "ion", "ation", "ment", "ement")
# Properties that file a note under a subject, where others name someone or something.
CLASSIFYING = _words("categories category tags tag type topics topic genre keywords ingredients cuisine")
# Properties that keep house, and tell a reader nothing.
CLERICAL = _words("cssclasses aliases tags created modified updated last clipped cover id uid layout publish status")
