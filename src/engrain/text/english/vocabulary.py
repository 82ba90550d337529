"""The basic classes of English words.

Stored terms follow these tables: see `analysis.VERSION` before changing one.
"""


def word_set(text: str) -> frozenset[str]:
    """Returns the words of the text, which are separated by white space."""
    return frozenset(text.split())


STOP_WORDS = word_set("""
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

FIRST_PERSON = word_set("i me my mine myself we our ours ourselves im ive")
SECOND_PERSON = word_set("you your yours yourself yourselves u ur")
NEGATIONS = word_set("no not never nor cannot without dont didnt doesnt isnt cant")
PAST = word_set("was were had did been ago yesterday")
NUMBERS = word_set("""
    two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty hundred
    thousand million dozen half twice
""")
MONTHS = word_set("january february march april may june july august september october november december")
WEEKDAYS = word_set("monday tuesday wednesday thursday friday saturday sunday")
ARTICLES = word_set("a an the")
NAME_PARTICLES = word_set("of the de del da di du la van von der al bin")
"""Small words that stand inside a name: "Bank of England", "Ludwig van Beethoven"."""
_OTHER_TIMES = word_set("""
    yesterday today tonight tomorrow ago recently lately last next week weeks weekend month months year years
    morning afternoon evening night spring summer autumn winter
""")
# "May" is more often a verb.
TIMES = (MONTHS - {"may"}) | WEEKDAYS | _OTHER_TIMES
LEANING = word_set("it its they this that these those he she which but and so or also then")
"""A sentence that opens with one of these leans on the one before."""
STANCES = word_set("""
    prefer prefers preferred preference favorite favourite love loves enjoy enjoys likes fan hate hates dislike
    dislikes avoid avoids refuse refuses allergic intolerant always never only rather strictly afraid
""")
