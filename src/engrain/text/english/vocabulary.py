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

I_AND_WE = word_set("i we i'm i've i'd we've")
MY_AND_OUR = word_set("my our")
FIRST_PERSON = MY_AND_OUR | word_set("i me mine myself we ours ourselves im ive")
"""As roots: what is left of a word before its apostrophe."""
THE_SPEAKER = I_AND_WE | word_set("me myself ourselves im ive user user's")
"""The words by which a prompt names the user. "Us" is not among them, as it may be a country."""
SHE = word_set("she her hers she's she'd she'll")
HE = word_set("he him his he's he'd he'll")
THEY = word_set("they them their theirs they're they've they'll")
SECOND_PERSON = word_set("you your yours yourself yourselves u ur")
NEGATIONS = word_set("no not never nor cannot without dont didnt doesnt isnt cant")
PAST = word_set("was were had did been ago yesterday")
NUMBERS = word_set("""
    two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty hundred
    thousand million dozen half twice
""")
MONTH_NAMES = """
    january/jan february/feb march/mar april/apr may june/jun july/jul august/aug september/sept/sep october/oct
    november/nov december/dec
"""
WEEKDAY_NAMES = """
    monday/mon tuesday/tues/tue wednesday/weds/wed thursday/thurs/thur/thu friday/fri saturday/sat sunday/sun
"""
MONTHS = frozenset(names.partition("/")[0] for names in MONTH_NAMES.split())
WEEKDAYS = frozenset(names.partition("/")[0] for names in WEEKDAY_NAMES.split())
ARTICLES = word_set("a an the")
_OF = word_set("of de")
NAME_PARTICLES = _OF | word_set("the del da di du la van von der al bin")
"""Small words that stand inside a name: "Bank of England", "Ludwig van Beethoven"."""
JOINERS = _OF | word_set("and &")
"""What joins two nouns into one phrase. A "van" or a "bin" may be one of the nouns."""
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
