"""Turns the corpus into one epoch of examples, varied afresh each time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from corpus import Corpus
from markup import ANSWERS, APPLIES, Block, Mark, Message

from engrain.claims.referents import shown
from engrain.claims.relations import RELATIONS, relation_named
from engrain.claims.tokens import Tokenizer
from engrain.claims.windows import Window, pair_window, windows
from engrain.text.english.chatter import CHATTER
from engrain.text.terms import terms

RETIRING = ("replaces", "ends", "corrects")
UNRETIRED = "coexists restates"
"""The verdict on a pair of which we know only that both hold."""

_SMALL_TALK_SHARE, _PLAIN_PAIRS_SHARE, _GRID_SHARE = 0.7, 0.5, 0.6
# Two speakers' values of these would be rivals if one speaker had said both.
_MANY_VALUED = (
    "travel possession plan todo hobby media likes dislikes friend family opinion work membership other".split()
)
# Two values of these, drawn at random, may well be rivals.
_ONE_OR_FEW = {name for name, relation in RELATIONS.items() if relation.single}
_ONE_OR_FEW |= {"birthday", "origin", "vehicle", "device", "home", "contact"}
_CONDITION = re.compile(r"\b(?:when|whenever|any ?time|every time|if i ask)\b", re.IGNORECASE)
# What a second value does to the first, by relation and the value's labels.
_BARE_VALUES = {
    "residence place v": "replaces",
    "employer org v": "replaces",
    "occupation v": "replaces",
    "school org v": "replaces",
    "manager person v": "replaces",
    "allergy v": "coexists",
    "speaks v": "coexists",
    "hobby v": "coexists",
    "dislikes v": "coexists",
}


@dataclass
class Example:
    window: Window
    message: Message | None = None
    """The marks to learn, if there are any."""
    verdict: str | None = None
    bears_on: str | None = None
    """The relation of the fact that the message is known to retire or restate."""
    all_names_marked: bool = True


def epoch(corpus: Corpus, tokenizer: Tokenizer, random: Random) -> list[Example]:
    """Returns the examples of one pass over the corpus."""
    examples = [example for block in corpus.blocks for example in of_block(block, corpus, tokenizer, random)]
    for earlier, later, verdict in random.sample(corpus.pairs, int(len(corpus.pairs) * _PLAIN_PAIRS_SHARE)):
        examples.append(Example(pair_window(tokenizer, earlier, later, (0, len(later))), verdict=verdict))
    for speaker, messages in corpus.real.items():
        for message in messages:
            if not message.spans and random.random() > _SMALL_TALK_SHARE:
                continue
            alone = replace(message, before=None) if not _refers(message) and random.random() < 0.85 else message
            examples += _read(alone, tokenizer, all_names_marked=False)
        examples += _real_pairs(messages, tokenizer, random, len(messages) // (4 if "/" in speaker else 8))
    examples += _strangers(corpus, tokenizer, random)
    examples += _unconnected(corpus, tokenizer, random)
    examples += _revalued(corpus, tokenizer, random)
    examples += _beside_the_point(corpus, tokenizer, random)
    examples += _of_grids(corpus, tokenizer, random)
    for message in _composed(corpus, random):
        examples += _read(message, tokenizer)
    return examples


def of_block(block: Block, corpus: Corpus, tokenizer: Tokenizer, random: Random) -> Iterator[Example]:
    """Yields a block's first message, its pairs, and some of its later messages alone."""
    if not _has(block, ANSWERS):
        yield from _read(_varied(block.said, corpus, random), tokenizer)
    for verdict, later in block.later:
        yield _pair(_retyped(block.said, random), _retyped(later, random), verdict, tokenizer)
        if verdict in (*APPLIES, *ANSWERS):
            continue
        bears = verdict in (*RETIRING, "restates")
        if random.random() < (0.4 if bears or not later.spans else 0.15):
            relation = _kept(block.said)[0].labels[0] if bears else None
            yield from _read(_varied(later, corpus, random), tokenizer, bears_on=relation)
        # Any change leaves a fact on another matter true.
        if verdict in RETIRING and random.random() < 0.15:
            stranger = random.choice(corpus.blocks)
            if _has(stranger, RETIRING) and not _relations(stranger) & _relations(block):
                yield _pair(stranger.said, later, "coexists", tokenizer)
    for earlier, verdict, later in block.others:
        yield _pair(_retyped(earlier, random), _retyped(later, random), verdict, tokenizer)
        # What is irrelevant may be trivia, marked only so that it can stand in a pair.
        if verdict not in (*ANSWERS, "irrelevant") and random.random() < 0.4:
            yield from _read(_varied(earlier, corpus, random), tokenizer)


def _read(message: Message, tokenizer: Tokenizer, **known: str | bool | None) -> list[Example]:
    before = message.before.text if message.before else ""
    return [Example(window, message, **known) for window in windows(tokenizer, message.text, before)]


def _pair(said: Message, later: Message, verdict: str, tokenizer: Tokenizer, span: Mark | None = None) -> Example:
    """A pair also teaches the later message's marks, at no further cost."""
    if verdict in ANSWERS:
        return Example(pair_window(tokenizer, later.text, said.text, (0, len(said.text))), verdict=verdict)
    if verdict in APPLIES:
        fact = _fact(said, _kept(said)[0])
        return Example(pair_window(tokenizer, fact, later.text, (0, len(later.text))), verdict=verdict)
    spans = _kept(later)
    text = _fact(later, spans[0]) if later.before and _refers(later) else later.text
    focus = (spans[0].start, spans[-1].end) if spans and text is later.text else (0, len(text))
    window = pair_window(tokenizer, _fact(said, span or _kept(said)[0]), text, focus)
    return Example(window, None if later.before else later, verdict)


def _fact(message: Message, span: Mark) -> str:
    """Returns a span as it would be stored."""
    words = message.text[span.start : span.end + message.text.startswith((".", "!"), span.end)]
    if "ref" not in span.labels:
        return words
    for source in filter(None, (message, message.before)):
        for mark in source.marks:
            if "r" in mark.labels:
                return shown(words, about=source.text[mark.start : mark.end])
    return shown(words, asked=message.before.text[-120:]) if message.before else words


def _real_pairs(messages: list[Message], tokenizer: Tokenizer, random: Random, count: int) -> Iterator[Example]:
    """Yields real statements on like matters, and small talk after them. Nearly all such pairs both hold."""
    stated = [(message, span) for message in messages for span in _kept(message) if span.labels[0] in _MANY_VALUED]
    for _ in range(count if len(stated) > 4 else 0):
        later = random.choice(stated)[0] if random.random() < 0.7 else random.choice(messages)
        words = set(terms(later.text))
        relations = {span.labels[0] for span in later.spans}
        said, span = max(
            random.sample(stated, 5),
            key=lambda one: (one[1].labels[0] in relations) + len(words & set(terms(_fact(*one)))),
        )
        if said is not later and not any("ended" in span.labels for span in later.spans):
            shared = words & set(terms(_fact(said, span))) - CHATTER
            example = _pair(said, replace(later, before=None), UNRETIRED if shared else "coexists", tokenizer, span)
            yield replace(example, all_names_marked=False)


def _strangers(corpus: Corpus, tokenizer: Tokenizer, random: Random) -> Iterator[Example]:
    """Yields a taste, task or belonging with news of another one, which leaves it true."""
    alike: dict[str, list[Message]] = {}
    for block in corpus.blocks:
        for message in (block.said, *(later for _, later in block.later)):
            relation = next((span.labels[0] for span in _kept(message)), "").replace("dislikes", "likes")
            if relation in _MANY_VALUED and not _refers(message):
                alike.setdefault(relation, []).append(message)
    for messages in alike.values():
        for _ in range(len(messages) // 8):
            said, later = random.sample(messages, 2)
            if not set(terms(said.text)) & set(terms(later.text)) - CHATTER:
                yield _pair(said, later, "coexists", tokenizer)


def _unconnected(corpus: Corpus, tokenizer: Tokenizer, random: Random) -> Iterator[Example]:
    """Yields two opening statements with no word in common, often of one relation. Nearly all such pairs both hold."""
    openings = [block.said for block in corpus.blocks if _kept(block.said) and not _refers(block.said)]
    alike: dict[str, list[Message]] = {}
    for message in openings:
        alike.setdefault(_kept(message)[0].labels[0], []).append(message)
    of_projects = [message for message in openings if "project" in _kept(message)[0].labels[1:]]
    standing = [block.said for block in corpus.blocks if _has(block, APPLIES) and not _refers(block.said)]
    for said in random.sample(openings, len(openings) // 3) + random.sample(standing, len(standing) // 2):
        relation, *flags = _kept(said)[0].labels
        later = random.choice(random.choice([alike[relation], of_projects if "project" in flags else standing]))
        rivals = relation in _ONE_OR_FEW and relation in {span.labels[0] for span in later.spans}
        if not rivals and not set(terms(said.text)) & set(terms(later.text)) - CHATTER:
            yield _pair(_retyped(said, random), _retyped(later, random), "coexists", tokenizer)


def _revalued(corpus: Corpus, tokenizer: Tokenizer, random: Random) -> Iterator[Example]:
    """Yields pairs with no word of change: a statement, and the same with another value or another's of its kind."""
    plain: dict[str, list[Message]] = {}
    for block in corpus.blocks:
        for message in (block.said, *(earlier for earlier, _, _ in block.others)):
            if (value := _value(message)) and len(message.spans[0].labels) == 1 and len(message.text) < 45:
                plain.setdefault(f"{message.spans[0].labels[0]} {' '.join(sorted(value.labels))}", []).append(message)
        old = _value(block.said)
        # "We sell rye" and "we sell spelt" both hold.
        relation = relation_named(block.said.spans[0].labels[0]) if old else None
        has_rivals = relation and (relation.single or relation.numeric)
        for verdict, later in block.later if has_rivals and random.random() < 0.5 else ():
            new = _value(later)
            if verdict == "replaces" and new and _shape(block.said, old) == _shape(later, new) != "":
                yield _pair(block.said, _with_value(block.said, later.text[new.start : new.end]), verdict, tokenizer)
                break
    for kind, verdict in _BARE_VALUES.items():
        for _ in range(50 if verdict == "replaces" else 25):
            said, other = random.sample(plain[kind], 2)
            value = other.text[_value(other).start : _value(other).end]
            if value.lower() not in said.text.lower():
                later = _with_value(said, value) if random.random() < 0.5 else other
                yield _pair(_retyped(said, random), _retyped(later, random), verdict, tokenizer)


def _beside_the_point(corpus: Corpus, tokenizer: Tokenizer, random: Random) -> Iterator[Example]:
    """Yields facts with requests taken at random, and questions with messages taken so. They seldom fit."""
    real = [message for messages in corpus.real.values() for message in messages]
    requests = [later for block in corpus.blocks for verdict, later in block.later if verdict in APPLIES]
    for said in real:
        if _kept(said) and _may_be_irrelevant(said) and random.random() < 0.5:
            yield _pair(said, random.choice(requests), "irrelevant", tokenizer)
    for block in corpus.blocks:
        if _kept(block.said) and _may_be_irrelevant(block.said) and not _has(block, ANSWERS):
            if random.random() < (1 if _has(block, APPLIES) or "style" in _relations(block) else 0.15):
                request = random.choice(random.choice([requests, requests, corpus.real["longmemeval"]]))
                yield _pair(block.said, request, "irrelevant", tokenizer)
        elif _has(block, ANSWERS) and random.random() < 0.5:
            speaker = block.said.text.partition(": ")[0]
            said = Message(f"{speaker}: {random.choice(real).text}")
            yield _pair(said, random.choice(block.later)[1], "unanswered", tokenizer)


def _of_grids(corpus: Corpus, tokenizer: Tokenizer, random: Random) -> Iterator[Example]:
    """Yields the pairs that apply, and some that do not.

    Half of those have a fact and a request that each apply elsewhere, so that neither alone gives the verdict away.
    """
    for grid in corpus.grids:
        applying, others = grid.pairs(applying=True), grid.pairs(applying=False)
        involved = {text for pair in applying for text in pair}
        crossed = [pair for pair in others if involved.issuperset(pair)]
        drawn = [pair for pool in (crossed, others) for pair in random.sample(pool, min(len(pool), 2 * len(applying)))]
        for verdict, pairs in zip(APPLIES, (applying, drawn), strict=True):
            for pair in random.sample(pairs, int(len(pairs) * _GRID_SHARE)):
                fact, request = (_retyped(Message(text), random).text for text in pair)
                yield Example(pair_window(tokenizer, fact, request, (0, len(request))), verdict=verdict)


def _may_be_irrelevant(message: Message) -> bool:
    """How to answer applies to any request, unless it names an occasion."""
    return _kept(message)[0].labels[0] != "style" or bool(_CONDITION.search(message.text))


def _value(message: Message) -> Mark | None:
    """Returns the value of a message that states one thing and stands alone."""
    values = [mark for mark in message.marks if "v" in mark.labels]
    return values[0] if len(values) == len(_kept(message)) == len(message.spans) == 1 and not _refers(message) else None


def _shape(message: Message, value: Mark) -> str:
    """Returns what tells that two values could stand in each other's place: a type of name, or a short number."""
    words = message.text[value.start : value.end]
    is_number = len(words.split()) <= 2 and any(map(str.isdigit, words))
    return " ".join(label for label in value.labels if label != "v") or "number" * is_number


def _with_value(message: Message, words: str) -> Message:
    value = _value(message)
    shift = len(words) - (value.end - value.start)

    def moved(mark: Mark) -> Mark:
        return Mark(
            mark.start + shift * (mark.start >= value.end), mark.end + shift * (mark.end >= value.end), mark.labels
        )

    text = message.text[: value.start] + words + message.text[value.end :]
    return Message(text, [*map(moved, message.spans)], [*map(moved, message.marks)])


def _composed(corpus: Corpus, random: Random) -> Iterator[Message]:
    """Yields messages joined from several, and the same kind of sentences pasted inside another's frame."""
    said = [block.said for block in corpus.blocks if not _has(block, ANSWERS)]
    plain = [message for message in said if not message.before and not _quotes(message) and not _refers(message)]
    short = [message for message in plain if len(message.text) < 50]
    for _ in range(len(said) // 40):
        yield _joined(random.sample(plain, random.choice([2, 2, 3, 3, 4, 8])), random)
    for frame in filter(_quotes, [*said, *(later for block in corpus.blocks for _, later in block.later)]):
        if len(frame.spans) == 1 and random.random() < 0.5:
            (quote,) = frame.spans
            pasted = _joined(random.sample(short, random.choice([1, 2, 3, 3, 12])), random).text
            old = frame.text[quote.start : quote.end]
            pasted = f"{old} {pasted}" if random.random() < 0.3 else pasted
            text = frame.text[: quote.start] + pasted + frame.text[quote.end :]
            marks = [mark for mark in frame.marks if mark.end <= quote.start]
            yield Message(text, [replace(quote, end=quote.start + len(pasted))], marks)


def _joined(messages: list[Message], random: Random) -> Message:
    whole = Message("")
    for message in messages:
        at = len(whole.text)
        whole.spans += [Mark(span.start + at, span.end + at, span.labels) for span in message.spans]
        whole.marks += [Mark(mark.start + at, mark.end + at, mark.labels) for mark in message.marks]
        whole.text += message.text + (random.choice([". ", ". ", "\n"]) if message.text[-1].isalnum() else " ")
    whole.text = whole.text.rstrip()
    return whole


def _varied(message: Message, corpus: Corpus, random: Random) -> Message:
    """Sometimes puts an unrelated turn before a message, so that having one tells nothing."""
    if not message.before and not _refers(message) and random.random() < 0.06:
        message = replace(message, before=Message(random.choice(corpus.turns)))
    return _retyped(message, random)


def _retyped(message: Message, random: Random) -> Message:
    """Sometimes types a message in lower case, or tidies it. Offsets stay as they are."""
    text, draw = message.text, random.random()
    if draw < 0.12:
        text = text.lower()
    elif draw < 0.3:
        letters = list(text)
        named = [mark for mark in message.marks if {"person", "pet", "org", "place"} & set(mark.labels)]
        starts = [at for mark in named for at in range(mark.start, mark.end) if at == mark.start or text[at - 1] == " "]
        for at in [0, *starts]:
            letters[at] = letters[at].upper()
        text = "".join(letters).replace(" i ", " I ")
    if len(text) != len(message.text):
        return message
    return replace(message, text=text + "." if 0.12 <= draw < 0.3 and text[-1].isalnum() else text)


def _kept(message: Message) -> list[Mark]:
    return [span for span in message.spans if span.labels[0] != "quoted"]


def _has(block: Block, verdicts: tuple[str, ...]) -> bool:
    return any(verdict in verdicts for verdict, _ in block.later)


def _relations(block: Block) -> set[str]:
    return {span.labels[0] for message in (block.said, *(later for _, later in block.later)) for span in message.spans}


def _quotes(message: Message) -> bool:
    return len(_kept(message)) < len(message.spans)


def _refers(message: Message) -> bool:
    return any("ref" in span.labels for span in message.spans)
