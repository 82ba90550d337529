"""What one word, with the marks around it, suggests of its sentence."""

import re
from functools import cache, lru_cache

from engrain.claims.extract.cues import ANNOUNCING, Cue
from engrain.claims.extract.lexicon import Word, lexicon
from engrain.claims.extract.meaning import STANCE_SENSES
from engrain.claims.extract.tokens import opening_word, words_of

Signs = int
"""Plain bits, as every word of every message passes through them and `enum.Flag` is many times slower."""

SELF = 1 << 0  # I, we
OWNER = 1 << 1  # my, our
SPEAKER = 1 << 2  # either, or me
LISTENER = 1 << 3
TOPIC = 1 << 4  # it names something
NAME = 1 << 5  # a name, or a verb of liking
FIGURE = 1 << 6  # an amount, a time, a tool
NEWS = 1 << 7  # it tells of a change or a failure
TURN = 1 << 8  # it can matter with no topic beside it: "quit", "oops"
ORDER = 1 << 9  # it may open an instruction, or a statement that leaves out its "I"
WHEN = 1 << 10  # it dates an event, or is someone who makes one notable
MUSING = 1 << 11  # after "I", no fact follows: "hope", "would"
PASSING = 1 << 12  # after "I", a fact follows only if it is notable: "ate", "will"
FILLER = 1 << 13  # it may stand between "I" and the verb
LEANS = 1 << 14  # it may stand for something in the sentence before
BREAK = 1 << 15  # another clause may follow it
QUESTION = 1 << 16
CODE = 1 << 17
PHRASAL = 1 << 18  # with a particle it may tell of a change: "came", "stepped"
PARTICLE = 1 << 19
HINT = 1 << 20  # beside a name or a figure it may tell of a change: "now", "actually"

_CODE = re.compile(r"[{}<=|\\]|\(\)|\w\[|Error:|Exception:")
_LONGEST_WORD = 80
_OF_TAG = {"self": SELF | SPEAKER, "my": OWNER | SPEAKER, "me": SPEAKER, "you": LISTENER}
_OF_TAG |= dict.fromkeys(("stop", "and", "but"), BREAK) | dict.fromkeys(("adverb", "not", "do", "be"), FILLER)
_OF_CUE = dict.fromkeys((Cue.CORRECTION, Cue.FICTION), TURN) | dict.fromkeys((Cue.LASTING, Cue.MUST), NEWS)
_OF_CUE |= dict.fromkeys(ANNOUNCING | {Cue.RETRACTION}, HINT)
_OF_CUE |= dict.fromkeys((Cue.RECENT, Cue.PAST, Cue.DATED), WHEN) | {Cue.RULE: NAME, Cue.REQUEST: ORDER}
_OF_CUE |= {Cue.WOULD: MUSING, Cue.UNREAL: MUSING, Cue.SHOULD: MUSING, Cue.PLANNED: PASSING, Cue.HEDGE: PASSING}
_OF_SORT = {
    "reply": TURN | ORDER,
    "lasting": NEWS,
    "attribute": NEWS,
    "kin": WHEN | NAME,
    "pet": WHEN,
    "role": WHEN,
    "feeling": MUSING,
}
_OF_NEWS = frozenset({"end", "quit", "close", "change", "switch", "fail", "over", "cause"})
_OF_ORDERS = frozenset({"standing", "asking", "end"}) | STANCE_SENSES


@lru_cache(maxsize=20_000)
def of_word(chunk: str) -> Signs:
    if _CODE.search(chunk):
        return CODE
    return _of_all(words_of(chunk), chunk) if len(chunk) <= _LONGEST_WORD else TOPIC | FIGURE


@lru_cache(maxsize=5_000)
def of_opening(chunk: str) -> Signs:
    """The first word may also begin an order or a question, and its capital may mean nothing."""
    words = words_of(chunk) if len(chunk) <= _LONGEST_WORD and not _CODE.search(chunk) else []
    if not words:
        return of_word(chunk)
    first = (words[0].proper and opening_word(words[0].text)) or words[0]
    found = _of_all([first, *words[1:]], chunk) & ~(NAME if "opening" in first.sorts else 0)
    if first.tag in ("wh", "be", "do", "have", "modal"):
        found |= QUESTION
    denies = any(word.tag == "not" for word in words) or Cue.RULE in first.cues
    verbal = first.tag == "have" or bool(first.senses & _OF_ORDERS)
    idle = first.tag == "be" or (first.form == "base" and "filler" in first.senses)
    return found | ORDER if denies or (verbal and not idle) or first.low == "be" else found


def _of_all(words: list[Word], chunk: str) -> Signs:
    found = TURN if "*" in chunk else 0
    for word in words:
        found |= _of_grammar(word) | _of_meaning(word)
    return found


def _of_grammar(word: Word) -> Signs:
    found = _OF_TAG.get(word.tag, 0) if word.low != "?" else 0
    modal = lexicon().modals.get(word.low) if word.tag == "modal" else None
    for cue in (*word.cues, *word.marks, *([modal] if modal else [])):
        found |= _OF_CUE.get(cue, 0)
    if word.low in ("it", "he", "she", "them"):
        found |= LEANS
    if word.form == "past" and word.low != "been" and not word.senses & STANCE_SENSES and "begin" not in word.senses:
        found = (found | PASSING) & ~FILLER
    return found | (SELF | SPEAKER if word.low == "user" else 0)


def _of_meaning(word: Word) -> Signs:
    known = lexicon()
    found = TOPIC if (word.term or word.values) and (word.proper or not word.vague) else 0
    for sort in word.sorts:
        found |= _OF_SORT.get(sort, 0)
    if word.low in _openers(STANCE_SENSES, "predicate"):
        found = (found | NAME) & ~MUSING
    if word.proper or word.values or (word.senses & STANCE_SENSES and word.form != "base"):
        found |= NAME
    if "code" in word.sorts or (word.low != "one" and _measures(word)):
        found |= FIGURE
    if word.form in ("past", "predicate") and word.senses & _OF_NEWS and "light" not in word.senses:
        found |= NEWS
    if word.senses & {"please", "annoy"} or (word.form == "s" and word.senses & {"head", "use", "depend"}):
        found |= NAME
    found |= PHRASAL if word.low in _openers(_OF_NEWS, "past") else PARTICLE if word.low in known.particles else 0
    if word.senses & {"chatter", "report"}:
        found |= MUSING
    if word.low in known.turning or ("quit" in word.senses and (word.form != "base" or "unchanging" in word.senses)):
        found |= TURN
    return found | (NEWS if word.low in known.newsworthy else 0)


@cache
def _openers(senses: frozenset[str], form: str) -> frozenset[str]:
    """The first words of the phrases that have one of the senses, but for those that open anything."""
    entries = lexicon().entries.items()
    firsts = {key[0] for key, word in entries if key[1:] and word.form == form and word.senses & senses}
    return frozenset(first for first in firsts if words_of(first)[0].tag == "open")


def _measures(word: Word) -> bool:
    """Whether it is a figure, or one of a few options whatever the words around it."""
    known = lexicon()
    names = word.values.keys() - known.class_sets["descriptive"]
    return any(name not in known.relations or not known.relations[name].needs for name in names)
