"""The English words of time, as tables."""

from engrain.text.english.vocabulary import MONTH_NAMES, WEEKDAY_NAMES, word_set


def _numbered(groups: str, start: int) -> dict[str, int]:
    return {word: n for n, group in enumerate(groups.split(), start) for word in group.split("/")}


MONTHS = _numbered(MONTH_NAMES, 1)
WEEKDAYS = _numbered(WEEKDAY_NAMES, 0)
# The month in which each begins, by the meteorological calendar of the northern hemisphere.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
HOLIDAYS = {
    "christmas": (12, 25),
    "christmas day": (12, 25),
    "christmas eve": (12, 24),
    "xmas": (12, 25),
    "xmas day": (12, 25),
    "xmas eve": (12, 24),
    "boxing day": (12, 26),
    "new years": (1, 1),
    "new years day": (1, 1),
    "new years eve": (12, 31),
    "nye": (12, 31),
    "valentines": (2, 14),
    "valentines day": (2, 14),
    "st patricks day": (3, 17),
    "april fools day": (4, 1),
    "halloween": (10, 31),
    "bonfire night": (11, 5),
}
# Days from the day of speaking.
NAMED_DAYS = {
    **dict.fromkeys(["day before yesterday", "night before last"], -2),
    **dict.fromkeys(["yesterday", "yday", "y'day", "ytdy", "yesturday"], -1),
    **dict.fromkeys(["last night", "last nite", "last evening"], -1),
    **dict.fromkeys(["today", "2day", "tdy", "tonight", "tonite", "2nite"], 0),
    **dict.fromkeys(["this morning", "this afternoon", "this evening"], 0),
    **dict.fromkeys(["tomorrow", "tmrw", "tmr", "tmw", "tomoz", "2moro", "2morrow"], 1),
    **dict.fromkeys(["tomorow", "tommorow", "tommorrow"], 1),
    "day after tomorrow": 2,
}
UNITS = {
    word + plural: unit
    for unit, words in {
        "minute": "minute min",
        "hour": "hour hr",
        "day": "day night",
        "week": "week wk",
        "weekend": "weekend wknd",
        "fortnight": "fortnight",
        "month": "month mth mo",
        "quarter": "quarter",
        "year": "year yr",
        "decade": "decade",
    }.items()
    for word in words.split()
    for plural in ("", "s")
}
NUMBERS = _numbered(
    "one/a/an two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen",
    1,
) | {word: 10 * n for word, n in _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 2).items()}
ORDINALS = _numbered(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    1,
) | {"thirtieth": 30}
# The least and the most that each may mean.
AMOUNTS = {"couple": (2, 2), "few": (2, 5), "several": (3, 7)}
STEPS = {
    **dict.fromkeys(["last", "past", "this past", "this last", "previous"], -1),
    **dict.fromkeys(["this", "current"], 0),
    **dict.fromkeys(["next", "coming", "this coming", "upcoming", "this upcoming"], 1),
}
# Which third of a period.
THIRDS = _numbered("early/beginning/start mid/middle late/end", 0)

# Names that are also ordinary words or people, and so need more to count as a date.
AMBIGUOUS = word_set("may march mar jan sep sat sun wed mon spring fall")
# After these, a month, season or holiday standing alone is a time.
PREPOSITIONS = word_set("in on during since until till til by from for before after around through over between at")
# "by April", "for June" and "on Jan" may speak of a person; "at 2000" and "by 2048" of an amount.
FIRM_PREPOSITIONS = word_set("in during since until till til year circa")
GIVEN_NAMES = word_set("april may june august jan mar jun summer autumn")
# After these, an expression tells of a habit or of an unknown day.
NOT_AFTER = word_set("every each any per a an that following my our your happy good black cyber easter palm ash maundy")
# Before these, a number is an amount.
MEASURES = word_set(
    "tokens bytes bits bit words characters chars lines rows steps ms seconds minutes hours days miles "
    "meters metres km kg mb gb kb px pixels dollars euros pounds usd eur items calories "
    "times percent iterations epochs dimensions samples records files pieces points feet ft years of x"
)

FUTURE_CUES = (
    r"will|won'?t|shall|\w+'ll|gonna|going to|plan(?:s|ning)?|(?:scheduled|planned|booked|set) for|due"
    r"|upcoming|let'?s|looking forward|can'?t wait|hop(?:e|ing) to|wants? to|needs? to|ha(?:ve|s) to"
    r"|should|remind me|see you|coming up|about to|thinking (?:of|about)|(?:'ve|have|has) got"
    r"|(?:am i|are we|i'?m|i am|we'?re|we are|what's|what is|who's|who is) (?!\w*thing)\w{2,20}ing"
    r"|do (?:i|we) have"
)
PRESENT_CUES = (
    r"am|is|are|im|i'm|\w+'re|it's|have an?|starts|begins|leaves|opens|ends|arrives|expires"
    r"|(?:(?<=\bi\s)|(?<=\bwe\s))(?:have|get|start|begin|move|turn|fly|leave|go|sit|take|open|close|meet)"
)
PAST_VERBS = word_set(
    "was were wasn't weren't did didn't didnt had hadn't been went got saw took made came met bought gave "
    "ran left began broke brought built caught chose drank drove ate fell felt flew forgot found grew "
    "heard held kept knew lost paid rode said sang sat sold sent slept spent spoke stood stole swam "
    "taught told thought threw woke wore won wrote drew fought quit born done gone seen became"
)
# These look the same in the present, which people seldom use them in after "I" or "we".
PAST_AFTER_PRONOUN = "read|put|hit|hurt|cut|set|let"
NOT_PAST = word_set("need feed speed seed indeed weed breed proceed succeed exceed hundred shed embed based")
# After these, a word in -ed describes a state and says nothing of the past.
STATE_MARKERS = r"am|is|are|im|i'm|\w+'re|it's|be|being|get|getting|so|very|really|super|a|an|the|my"
