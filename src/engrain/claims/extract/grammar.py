"""Finds the subject, the verb and its complements in one clause."""

from dataclasses import dataclass, field, replace

from engrain.claims.extract.clauses import AUXILIARIES, NOMINAL, Piece
from engrain.claims.extract.cues import Cue
from engrain.claims.extract.lexicon import Word, lexicon

Group = tuple[str, list[Word]]
"""A preposition, empty for a direct object, and the noun phrase after it."""

DISPLACING = ("not", "instead of", "rather than", "in place of")

_SUBJECT = NOMINAL | {"preposition", "and", "stop", "it", "me"}
_DETERMINERS = frozenset({"the", "a", "my", "their", "possessive", "preposition"})
_CHAINING = frozenset({"end", "close", "begin", "want", "muse", "need", "carry"})
_PARTICLES = frozenset({Cue.AWAY, Cue.BACK, Cue.DOWN, Cue.OUT, Cue.UP})
_MODAL_CUES = frozenset({Cue.PLANNED, Cue.HEDGE, Cue.UNREAL, Cue.WOULD, Cue.SHOULD, Cue.MUST, Cue.CAN})
_PERFECT_AS_BASE = frozenset({"end", "change", "switch", "participle"})
_NO_SUBJECT_OPENS = frozenset({"standing", "asking", "like", "dislike", "end"})
_NEVER_ORDERED = frozenset({"like", "dislike", "fond", "averse", "bear", "need"})


@dataclass(slots=True)
class Clause:
    cues: set[Cue]
    front: list[Word] = field(default_factory=list)
    """What comes before the subject: "In Makefiles", "At university"."""
    subject: list[Word] = field(default_factory=list)
    verb: Word | None = None
    outer: set[str] = field(default_factory=set)
    """The senses of the verbs that govern the main one: "stopped" in "stopped smoking"."""
    tense: str = "present"
    """Present, past, perfect, progressive or imperative."""
    passive: bool = False
    negated: bool = False
    groups: list[Group] = field(default_factory=list)
    tail: list[Word] = field(default_factory=list)
    """A dependent clause at the end."""
    # These follow from the verb and the groups. They are read too often to be properties.
    senses: frozenset[str] = frozenset()
    lemma: str = ""
    object: list[Word] = field(default_factory=list)
    complements: list[Word] = field(default_factory=list)
    """The words of the groups, but for those of what gave way."""

    def set_verb(self, verb: Word) -> None:
        self.verb, self.senses, self.lemma = verb, verb.senses, verb.lemma

    def set_groups(self, groups: list[Group]) -> None:
        self.groups = groups
        self.object = groups[0][1] if groups and not groups[0][0] else []
        self.complements = [word for preposition, words in groups if preposition not in DISPLACING for word in words]

    def after(self, *prepositions: str) -> list[Word]:
        for preposition, words in self.groups:
            if preposition in prepositions:
                return words
        return []


def parse(piece: Piece) -> Clause:
    clause = Clause(set(piece.cues))
    words = _with_is(piece.words)
    if not piece.finite:
        words = _with_label(words)
    if len(words) > 1 and words[0].low == "no" and words[1].tag in ("stop", "self", "it", "my", "the"):
        clause.cues.add(Cue.RETRACTION)
        words = words[2 if words[1].tag == "stop" else 1 :]
    start, at = _find_subject(words)
    clause.front, clause.subject = words[:start], words[start:at]
    if at < len(words) and (clause.subject or _opens_predicate(words, at)):
        at = _read_verbs(clause, words, at)
    if clause.verb is None:
        clause.front, clause.subject, at = [], [], 0
    _read_groups(clause, words[at:])
    _join_particle(clause)
    return clause


def _with_is(words: list[Word]) -> list[Word]:
    """Reads "'s" as "is" where no noun follows that it could own."""
    for at, word in enumerate(words[:-1]):
        if word.tag == "possessive":
            after = words[at + 1]
            verbless = not any(other.tag in AUXILIARIES or other.form == "s" for other in words)
            is_verb = after.form in ("past", "ing", "predicate") or after.proper or after.tag == "value"
            if after.tag in ("a", "the", "my", "preposition", "not", "be") or (verbless and is_verb):
                return [*words[:at], lexicon().entries["is",], *words[at + 1 :]]
    return words


def _with_label(words: list[Word]) -> list[Word]:
    """Reads "favourite colour: teal" as "favourite colour is teal"."""
    for at, word in enumerate(words[1:-1][:4], 1):
        if word.low == ":" and all(other.tag in NOMINAL for other in words[:at]):
            return [*words[:at], lexicon().entries["is",], *words[at + 1 :]]
    return words


def _find_subject(words: list[Word]) -> tuple[int, int]:
    """Where the subject starts and ends. They are equal if there is none."""
    for at, word in enumerate(words[:9]):
        if word.tag in ("self", "they") or (word.tag == "you" and word.low != "your"):
            if at and words[at - 1].tag == "and":
                return 0, at + 1
            if not at or words[0].tag != "open" or not words[0].form or words[at - 1].tag == "stop":
                return at, at + 1
        verb = word.tag in AUXILIARIES or (at and word.form in ("s", "past") and words[at - 1].tag == "open")
        if verb and words[0].tag not in ("preposition", "when"):
            break
    start = _after_front(words)
    if start < len(words) and words[start].tag == "it" and words[start].low in ("it", "there", "everything"):
        return start, start + 1
    return start, _end_of_subject(words, start)


def _after_front(words: list[Word]) -> int:
    if not words or words[0].tag not in ("preposition", "when"):
        return 0
    for at, word in enumerate(words[2:12], 2):
        if word.tag == "stop":
            return at + 1
        follows_noun = words[at - 1].tag in ("open", "value")
        opens_order = word.form == "base" and "standing" in word.senses
        if follows_noun and (word.tag in ("my", "the", "not", "it") or opens_order):
            return at
    return 0


def _end_of_subject(words: list[Word], start: int) -> int:
    first = words[start] if start < len(words) else None
    if first is None or first.tag not in NOMINAL:
        return start
    # "Work email is ..." opens with a noun and "Use tabs" with a verb; only an auxiliary settles it.
    verbal = first.form in ("past", "predicate") or (first.form == "base" and first.senses & _NO_SUBJECT_OPENS)
    for at in range(start + 1, min(len(words), start + 12)):
        word, before = words[at], words[at - 1]
        if word.tag in AUXILIARIES and word.form != "ing" and before.low != "to":
            return at
        if word.tag not in _SUBJECT and word.tag != "not":
            break
        if first.form and first.form != "ing" and (word.tag in ("the", "a", "my", "me", "it") and at == start + 1):
            break
        if verbal and word.tag != "open":
            break
        if not verbal and before.tag not in _DETERMINERS and _is_main_verb(words, at):
            return at
    return start


def _is_main_verb(words: list[Word], at: int) -> bool:
    word, before = words[at], words[at - 1]
    after = words[at + 1] if at + 1 < len(words) else None
    if word.tag == "not":
        return bool(word.cues and after and after.form)
    if (word.proper and not word.text.isupper()) or (after and after.tag in AUXILIARIES and after.form != "ing"):
        return False
    if word.form == "s":
        noun_like = after is None or after.tag in ("stop", "and") or after.form in ("past", "s")
        return not noun_like or (after is None and bool(words[0].tag == "my" or words[0].proper))
    plural = before.low.endswith("s") or any(other.tag == "and" for other in words[:at])
    return word.form == "past" or (word.form == "base" and (plural or "unchanging" in word.senses))


def _opens_predicate(words: list[Word], at: int) -> bool:
    word = words[at]
    if word.tag == "not":
        return at + 1 < len(words) and (bool(words[at + 1].form) or words[at + 1].tag in AUXILIARIES)
    named = word.values and word.proper and word.form == "base"
    return word.tag in AUXILIARIES or (bool(word.form) and not named)


def _read_verbs(clause: Clause, words: list[Word], at: int) -> int:
    """Reads the auxiliaries and the chain of verbs, and returns where the complements start."""
    helpers: list[Word] = []
    while at < len(words) and _is_in_verb_group(words[at]):
        word = words[at]
        if word.tag == "not":
            clause.negated = True
        elif word.tag == "modal":
            clause.cues.add(lexicon().modals[word.low])
        elif word.tag in AUXILIARIES:
            helpers.append(word)
        at += 1
    main = words[at] if at < len(words) and _can_follow(helpers, words[at], clause) else None
    shade = len(words) == at + 2 and "colour" in words[-1].values
    if main and shade and helpers and not main.senses:
        main = None
    if main is None and not helpers:
        return at
    clause.set_verb(verb := main or helpers.pop())
    _set_tense(clause, verb, helpers)
    return _read_chain(clause, words, at + (main is not None))


def _is_in_verb_group(word: Word) -> bool:
    return word.tag in AUXILIARIES or word.tag == "not" or word.low in ("all", "both", "only")


def _can_follow(helpers: list[Word], word: Word, clause: Clause) -> bool:
    if word.tag != "open":
        return bool(word.senses & {"fond", "over"}) and bool(helpers) and helpers[-1].tag == "be"
    if not helpers or helpers[-1].tag == "do":
        return bool(word.form) or (bool(clause.subject) and not word.proper and (not helpers or clause.negated))
    if (word.proper and not word.text.isupper()) or {"status", "state"} & word.values.keys():
        return False
    if helpers[-1].tag == "have":
        return word.form == "past" or (word.form == "base" and bool(word.senses & _PERFECT_AS_BASE))
    if word.form == "base":
        return "unchanging" in word.senses or "quit" in word.senses
    return word.form in ("past", "ing", "predicate")


def _set_tense(clause: Clause, verb: Word, helpers: list[Word]) -> None:
    first = helpers[0] if helpers else verb
    after_be = bool(helpers) and helpers[-1].tag == "be"
    clause.passive = after_be and verb.form != "ing"
    if first.form == "past" and first.low != "been":
        clause.tense = "past"
    elif verb.form == "ing":
        clause.tense = "progressive"
    elif helpers and first.tag == "have":
        clause.tense = "perfect"
    elif not clause.subject and first.form == "base" and first.low != "am" and not clause.cues & _MODAL_CUES:
        stated = verb.senses & _NEVER_ORDERED or {"unchanging", "end"} <= verb.senses
        clause.tense = "present" if stated and Cue.RULE not in clause.cues else "imperative"


def _read_chain(clause: Clause, words: list[Word], at: int) -> int:
    """Steps from "want" or "stopped" to the verb that it governs."""
    while clause.verb and at < len(words):
        verb, word = clause.verb, words[at]
        if verb.lemma == "have" and word.lemma == "get":
            clause.set_verb(word)
            at += 1
        elif verb.lemma == "get" and word.form == "past" and "status" not in word.values and not word.proper:
            clause.set_verb(word)
            clause.passive, at = True, at + 1
        elif (step := _governed(verb, words, at)) is not None:
            clause.outer |= _outer_senses(clause, verb, words[at])
            clause.set_verb(words[step])
            clause.passive, at = False, step + 1
        else:
            break
    return at


def _governed(verb: Word, words: list[Word], at: int) -> int | None:
    liking = "like" in verb.senses
    if not verb.senses & _CHAINING and not liking:
        return None
    if words[at].tag == "you" or (verb.lemma == "remind" and words[at].tag == "me"):
        at += 1
    linked = at < len(words) and words[at].low in ("to", "of", "about", "on", "back to")
    at += linked
    if at >= len(words) or words[at].proper:
        return None
    word = words[at]
    if word.form == "ing":
        return None if liking or verb.lemma in ("have", "need", "get") or (verb.lemma == "go" and not linked) else at
    infinitive = (linked and words[at - 1].low == "to") or verb.low.endswith(" to")
    motion = verb.lemma in ("go", "come") and verb.form != "predicate" and not word.senses & {"like", "dislike"}
    return at if infinitive and word.form == "base" and not motion else None


def _outer_senses(clause: Clause, verb: Word, after: Word) -> set[str]:
    senses = set(verb.senses & (_CHAINING | {"like", "aim"}))
    if after.tag == "you":
        clause.cues.add(Cue.ORDER)
    if verb.lemma == "try" and clause.tense in ("past", "perfect"):
        return {"tried"}
    if "need" in senses:
        return set() if clause.tense == "past" or verb.lemma == "get" else {"need"}
    if "finish" in verb.senses:
        clause.cues.add(Cue.CHANGE)
        return set()
    return senses


def _read_groups(clause: Clause, words: list[Word]) -> None:
    preposition, phrase = "", list[Word]()
    for at, word in enumerate(words):
        tag = word.tag
        relative = word.low == "that" and phrase and at + 1 < len(words) and words[at + 1].tag != "open"
        if tag in ("when", "wh", "but", "self", "they") or relative or (tag in AUXILIARIES and phrase):
            clause.tail = words[at:]
            break
        opens = tag in ("the", "a", "my", "their") and phrase and phrase[-1].tag in ("open", "me", "it", "value")
        if tag in ("preposition", "not", "stop") or opens or (phrase and phrase[-1].tag == "me"):
            if phrase or (preposition and tag != "preposition"):
                clause.groups.append((preposition, phrase))
            keeps = preposition == "not" and not phrase
            # With no verb and no comma, "no" takes nothing back: "Tea no sugar", or another language's word.
            plain = word.low == "no" and phrase and not clause.verb
            preposition = preposition if keeps else "no" if plain else _preposition(word)
            phrase = []
        if tag not in ("preposition", "not", "stop"):
            phrase.append(word)
    if phrase or preposition:
        clause.groups.append((preposition, phrase))
    clause.set_groups([(name, phrase) for name, phrase in clause.groups if phrase or name not in (",", "+")])


def _preposition(word: Word) -> str:
    if word.tag == "preposition":
        return lexicon().plain_prepositions.get(word.low, word.low)
    return {"not": "not", "stop": ","}.get(word.tag, "+")


def _join_particle(clause: Clause) -> None:
    """Reads "took me off X" as "take off", and "gave the piano away" as "give away"."""
    if not clause.verb or not clause.object or clause.verb.tag != "open":
        return
    particles = [name for name, words in clause.groups[1:2] if not words or name == "off"] + sorted(
        clause.cues & _PARTICLES
    )
    for particle in particles:
        joined = lexicon().entries.get((clause.lemma, particle))
        if joined and joined.senses & {"end", "fail", "quit"}:
            clause.set_verb(replace(joined, form=clause.verb.form))
            if particle == "off" and clause.object[0].tag == "me" and len(clause.groups) > 1:
                clause.set_groups([("", clause.groups[1][1]), *clause.groups[2:]])
                clause.cues.add(Cue.MINE)
            return
