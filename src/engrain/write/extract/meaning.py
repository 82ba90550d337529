"""Reads a parsed clause: whom it is about, when it holds, and what it ends."""

from collections.abc import Iterable

from engrain.write.extract.claim import Mood
from engrain.write.extract.grammar import Clause
from engrain.write.extract.lexicon import Word, lexicon

PEOPLE = frozenset({"kin", "companion", "pet", "role"})
CHANGING = frozenset({"change", "switch", "begin", "end", "quit", "close"})
DISPLACING = ("not", "instead of", "rather than", "in place of")
CALENDAR = frozenset({"weekday", "month", "year", "day"})

_LIMITING = ("after", "before", "at", "on", "during", "for", "in", "with")


def terms(words: Iterable[Word]) -> list[str]:
    return [word.term for word in words if word.term]


def mentions(words: Iterable[Word]) -> list[str]:
    """The terms, with the numbers too, and with one spelling for each member of a class."""
    return [found for word in words if (found := _mention(word))]


def _mention(word: Word) -> str:
    if word.values and (word.tag == "value" or word.proper or not word.form):
        return next(iter(word.values.values()))
    return word.term


def complements(clause: Clause) -> list[Word]:
    return [word for preposition, words in clause.groups if preposition not in DISPLACING for word in words]


def verb_term(clause: Clause) -> list[str]:
    """The verb, if it says something of the topic by itself."""
    verb = clause.verb
    if not verb or not verb.term or verb.senses & {"light", "over", "naming"}:
        return []
    return [] if verb.senses & CHANGING else [verb.term]


def is_self(clause: Clause, speaker: str) -> bool:
    subject = clause.subject
    if not subject or subject[-1].tag == "self":
        return True
    return len(subject) <= 2 and subject[-1].low in ("user", speaker.lower())


def who(clause: Clause, speaker: str) -> tuple[str, ...]:
    """The names of the person that the clause is about, or none if it is about a thing."""
    me = speaker.lower()
    if is_self(clause, speaker):
        return (me,)
    if _acts_on_speaker(clause):
        return (me,) if any(word.tag == "me" for word in clause.object) or "mine" in clause.cues else ()
    return person(clause.subject, me)


def person(phrase: list[Word], me: str) -> tuple[str, ...]:
    """Who a noun phrase is, or whose: "my cousin Jo", "Tom's car"."""
    cut = next((at for at, word in enumerate(phrase) if word.tag == "preposition"), len(phrase))
    owned = max((at for at, word in enumerate(phrase[:cut]) if word.tag == "possessive"), default=0)
    if owned and not phrase[cut - 1].sorts & PEOPLE:
        cut = owned
    words = [word for word in phrase[:cut] if word.term]
    kin = [at for at, word in enumerate(words) if word.sorts & PEOPLE]
    if kin and all(word.proper or word.sorts & PEOPLE for word in words[kin[-1] :]):
        marks = [word for word in phrase[:cut] if word.label and not word.term]
        name = " ".join(word.low for word in (*words[kin[-1] + 1 :], *marks))
        return (f"{me}'s {' '.join(terms(words[: kin[-1] + 1]))}", *filter(None, [name]))
    bare = bool(words) and phrase[0].tag == "open"
    if bare and (all(word.proper for word in words) or (len(words) == 1 and cut == owned)):
        return (" ".join(word.low for word in phrase[:cut] if word.term or word.label),)
    return ()


def _acts_on_speaker(clause: Clause) -> bool:
    """Whether the subject is only the agent of a change: "my GP raised my dose"."""
    if "mine" in clause.cues:
        return True
    if not clause.object or clause.passive or not (clause.senses & CHANGING or clause.lemma in ("make", "give")):
        return False
    first = clause.object[0]
    if first.tag == "open" and "change" in clause.senses and _is_rescheduled(clause):
        return True
    agent = clause.subject[-1].low == "they" or "role" in clause.subject[-1].sorts
    return (
        first.tag in ("me", "my")
        or (agent and first.tag != "their")
        or (
            first.tag == "the"
            and "change" in clause.senses
            and "head" not in clause.senses
            and not clause.subject[-1].sorts & PEOPLE
        )
    )


def _is_rescheduled(clause: Clause) -> bool:
    return any("time" in word.values or CALENDAR & word.values.keys() for word in clause.after("to"))


def cues_of(clause: Clause) -> set[str]:
    """The clause's cues, with those that its verbs and adjectives give."""
    cues = set(clause.cues)
    senses = clause.senses
    done = clause.tense != "present" or clause.passive or clause.lemma == "stick"
    if done and not clause.negated:
        moved = bool(clause.after("to", "into")) or clause.lemma not in ("move", "change")
        cues |= {"change"} if "change" in senses else set()
        cues |= {"change", "switch"} if "switch" in senses and moved else set()
        cues |= {"begin"} if "begin" in senses | clause.outer else set()
    for word in (*clause.subject, *(word for _, words in clause.groups[:2] for word in words)):
        cues.update(sort[4:] for sort in word.sorts if sort[:4] == "cue:" and sort != "cue:past")
    if any("cue:past" in word.sorts for word in clause.subject) and not ends(clause):
        cues.add("past")
    if any(preposition in DISPLACING[1:] for preposition, _ in clause.groups):
        cues.add("switch")
    rose = clause.lemma in ("go", "be") and done and any(word.tag == "value" for word in clause.after("to"))
    if rose or (not clause.verb and clause.groups and clause.groups[0][0] == "to"):
        cues.add("change")
    if clause.after("for") and _is_stay(clause):
        cues.add("temporary")
    if any(word.low in ("while", "whilst", "until", "till", "til") for word in clause.tail[:1] + clause.front[:1]):
        cues.add("temporary")
    return cues


def _is_stay(clause: Clause) -> bool:
    """Whether it holds "for three weeks", as against having held for them."""
    span = clause.after("for")
    brief = any("duration" in word.values or word.lemma in ("day", "week", "month") for word in span)
    brief = brief and not any(word.text.endswith(("year", "years")) for word in span)
    return brief and clause.tense != "perfect"


def mood_of(clause: Clause, cues: set[str]) -> Mood:
    changed = bool(clause.senses & CHANGING or clause.outer & CHANGING or cues & {"change", "correction"})
    changed = changed or (clause.lemma == "go" and clause.tense == "perfect")
    if cues & {"hedge", "should"} or "muse" in clause.senses | clause.outer:
        return Mood.HEDGED
    if "past" in cues or "tried" in clause.outer:
        return Mood.PAST
    if "lasting" in cues and "want" not in clause.outer:
        return Mood.PRESENT
    if "temporary" in cues or ("visit" in clause.senses and clause.tense != "imperative"):
        return Mood.TEMPORARY
    if cues & {"planned", "would"} or clause.outer & {"want", "need"}:
        return Mood.PLANNED
    if clause.tense == "progressive" and ("future" in cues or (clause.senses & CHANGING and is_intent(clause))):
        return Mood.PLANNED
    if clause.tense == "past":
        happened = clause.senses & (CHANGING | {"over"}) or clause.outer & CHANGING or "change" in cues
        return Mood.PRESENT if happened and not clause.negated else Mood.PAST
    if (
        cues & {"brief", "future"}
        and (clause.verb or not clause.after("to"))
        and not (changed and clause.tense == "perfect")
    ):
        return Mood.TEMPORARY
    return Mood.PRESENT


def is_intent(clause: Clause) -> bool:
    """ "I'm moving to Oslo" is yet to happen; "we're switching to Vite" is as good as done."""
    if not clause.subject or clause.subject[-1].tag == "self" or clause.subject[-1].sorts & PEOPLE:
        tools = (lexicon().relations.get(name) for word in complements(clause) for name in word.values)
        return not any(tool and tool.type in ("tool", "service") for tool in tools)
    return False


def stance(clause: Clause) -> tuple[int, list[Word]]:
    """Whether the clause likes (1) or dislikes (-1) something, and what."""
    senses = clause.senses
    target = clause.object or (clause.groups[0][1] if clause.groups and clause.lemma == "mind" else [])
    if senses & {"please", "annoy"} and target and target[0].tag == "me":
        sign, target = (1 if "please" in senses else -1), clause.subject
    elif senses & {"like", "fond"} and "would" not in clause.cues:
        sign = 1
    elif senses & {"dislike", "averse"}:
        sign = -1
    elif "bear" in senses and clause.negated:
        sign = 1
    else:
        return 0, []
    flipped = clause.negated != bool(clause.outer & {"end"})
    return -sign if flipped else sign, target


def ends(clause: Clause) -> bool:
    senses = clause.senses
    if clause.negated:
        return False
    if clause.outer & {"end"} or ("over" in senses and clause.passive):
        return True
    return bool(senses & {"end", "quit"}) and (clause.tense != "present" or clause.passive or "unchanging" in senses)


def gone(clause: Clause, *, own: bool) -> list[str]:
    """The terms of what the clause ends or denies. `own` means that the speaker is its subject."""
    replaced = clause.lemma in ("replace", "swap", "trade") and bool(clause.after("with", "for", "by"))
    denied = clause.negated and clause.tense != "past"
    if not (denied or replaced or ends(clause) or _closes(clause)):
        return []
    subject = [] if own or clause.subject[-1].low == "they" else clause.subject
    if clause.subject and clause.subject[-1].tag == "self":
        subject = clause.subject[:-1]
    if subject and not denied and (clause.passive or not clause.object) and not clause.outer:
        return mentions(subject)
    if subject and _acts_on_speaker(clause):
        subject = []
    groups = [(name, words) for name, words in clause.groups if not _is_date(name, words)]
    target = list(groups[0][1]) if groups and (groups[0][0] not in (",", "+", "because of")) else []
    if not clause.verb:
        return mentions(clause.after("not"))
    habit = denied or bool(clause.outer)
    if habit:
        target += [word for name, words in groups[1:2] if name in _LIMITING for word in words]
    if groups[1:] and groups[1][0] == "of":
        target += groups[1][1]
    found = mentions(
        word for word in [*(subject if not person(subject, "") else []), *target] if "cue:past" not in word.sorts
    )
    verb = verb_term(clause) if habit else []
    return found or verb if clause.object else [*verb, *found]


def _closes(clause: Clause) -> bool:
    if "close" not in clause.senses or clause.negated or (clause.tense == "present" and not clause.passive):
        return False
    if clause.lemma in ("finish", "complete"):
        return True
    target = clause.object or clause.subject
    return (
        any(word.proper or word.values or "group" in word.sorts for word in target)
        or clause.passive
        or not clause.groups
    )


def _is_date(preposition: str, words: list[Word]) -> bool:
    """Whether a phrase dates the ending ("in May") and does not limit it ("on Fridays")."""
    dated = [word for word in words if CALENDAR & word.values.keys() or "duration" in word.values]
    return bool(preposition and dated) and not dated[0].low.endswith("days")


def displaced(clause: Clause, cues: set[str]) -> list[str]:
    """The terms of what gave way to something else."""
    prepositions: tuple[str, ...] = DISPLACING if clause.verb or len(clause.groups) > 1 else ()
    if clause.senses & {"change", "switch"} or (clause.lemma == "go" and clause.after("to")):
        prepositions += ("from", "off", "out of")
    if clause.lemma == "prefer" and "change" in cues:
        prepositions += ("over", "to")
    if clause.lemma in ("replace", "swap", "trade") and not clause.passive:
        prepositions += (
            ("",) if clause.after("with", "for") or (clause.subject and clause.subject[-1].tag != "self") else ()
        )
    return mentions(clause.after(*prepositions)) if prepositions else []


def closed_relations(clause: Clause, ended: list[str]) -> list[str]:
    """The relations that end whatever their value was: "I was laid off", "I quit my job"."""
    known = lexicon()
    if not clause.verb or any("year" in word.values for word in complements(clause)):
        return []
    named = [word for word in clause.object if word.term]
    if not named and not clause.negated and not clause.outer and (ends(clause) or clause.passive):
        return known.ended_by.get(clause.lemma, [])
    if (
        len(ended) == 1
        and len(named) == 1
        and not named[0].proper
        and any(word.tag != "open" for word in clause.object)
    ):
        relations = known.by_noun.get(named[0].lemma, [])
        return [
            relation.name for relation in relations if relation.name not in ("residence", "partner") or ends(clause)
        ]
    return []


def is_failure(clause: Clause) -> bool:
    if clause.tense not in ("past", "perfect") and not (clause.subject and clause.subject[0].form == "ing"):
        return False
    if clause.negated:
        return "succeed" in clause.senses and not (clause.subject and clause.subject[-1].tag == "self")
    if "fail" in clause.senses:
        return True
    troubled = any("trouble" in word.sorts or "fail" in word.senses for word in complements(clause))
    return troubled and ("cause" in clause.senses or clause.lemma == "make")
