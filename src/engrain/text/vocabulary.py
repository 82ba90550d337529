"""The English that search knows. Stored terms follow these tables: see `analysis.VERSION` before changing one."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _words("""
    a about above after again against all also am an and any are as at be because been before being below
    between both but by can cannot could did do does doing done down during each either else ever few for
    from further had has have having he her here hers herself him himself his how i if im in into is it its
    itself ive just me might mine more most much must my myself neither no nor not of off on once only onto
    or other our ours ourselves out over shall she should so some such than that the their theirs them
    themselves then there these they this those through to too under until up upon us very was we were what
    when where whether which while who whom whose why will with would you your yours yourself yourselves
    dont didnt doesnt isnt cant
""")

# The forms that a stemmer cannot bring together. Those with a second common sense ("left", "rose") stay apart.
_IRREGULAR = """
    become became, begin began begun, bite bitten, blow blew blown, break broke broken, bring brought,
    build built, burn burnt, buy bought, catch caught, child children, choose chose chosen, come came,
    deal dealt, dig dug, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, foot feet,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go went gone goes,
    grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, knife knives,
    know knew known, lead led, learn learnt, lend lent, lose lost, make made, man men, mean meant, meet met,
    mouse mice, pay paid, ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold,
    send sent, shake shook shaken, shelf shelves, shoot shot, show shown, sing sang sung, sit sat,
    sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam swum,
    take took taken, teach taught, tell told, think thought, throw threw thrown, tooth teeth,
    understand understood, wake woke woken, wear wore worn, wife wives, win won, woman women,
    write wrote written, favorite favourite favourites, color colour colours, tire tyre tyres,
    center centre centres, theater theatre theatres, neighbor neighbour neighbours, flavor flavour flavours
"""
BASE_FORMS = {form: forms[0] for entry in _IRREGULAR.split(",") for forms in [entry.split()] for form in forms[1:]}

FIRST_PERSON = _words("i me my mine myself we our ours ourselves im ive")
SECOND_PERSON = _words("you your yours yourself yourselves u ur")
NEGATIONS = _words("no not never nor cannot without dont didnt doesnt isnt cant")
PAST = _words("was were had did been ago yesterday")
NUMBERS = _words("""
    two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty hundred
    thousand million dozen half twice
""")
TIMES = _words("""
    yesterday today tonight tomorrow ago recently lately last next week weeks weekend month months year years
    morning afternoon evening night monday tuesday wednesday thursday friday saturday sunday january february
    march april june july august september october november december spring summer autumn winter
""")
STANCES = _words("""
    prefer prefers preferred preference favorite favourite love loves enjoy enjoys likes fan hate hates dislike
    dislikes avoid avoids refuse refuses allergic intolerant always never only rather strictly afraid
""")
