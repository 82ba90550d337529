"""The cases without an assistant: two public sets, and the project's own examples set among them."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from engrain.models.protocols import Embedder
from engrain.text.terms import terms, words
from ranker.corpus import Case, Message, make_cases, moment, read_lines

FOLDS = 5
LOOSE_SHARE = 0.25
EXAMPLES = Path(__file__).parent.parent / "data"
CHANGES = EXAMPLES.parent.parent / "benchmarks" / "cases" / "updates.jsonl"
_BACKGROUND = 100


def peoples_cases(gold: Path, embedder: Embedder) -> Iterator[Case]:
    rng = random.Random(0)
    for history in read_lines(gold / "musique.jsonl.xz"):
        for number, case in enumerate(make_cases("musique", 0, history["messages"], history["questions"], embedder)):
            case.fold = number % FOLDS
            yield case
    advice, notes, unrelated = (
        list(read_lines(EXAMPLES / f"{name}.jsonl")) for name in ("advice", "notes", "unrelated")
    )
    topics = sorted({pair["topic"] for pair in advice})
    for number, history in enumerate(read_lines(gold / "realtalk.jsonl.xz")):
        fold, chat = number % FOLDS, history["messages"]
        own_notes = [(pair["note"], pair["question"]) for pair in notes[fold::FOLDS]]
        nothing = [{"query": line["query"], "evidence": []} for line in unrelated[fold::FOLDS]]
        yield from make_cases("realtalk", fold, chat, history["questions"], embedder)
        yield from make_cases("realtalk, loosened", fold, _loosened(chat, rng), history["questions"], embedder)
        for pairs in (own_notes, _in_third_person(own_notes, chat, rng)):
            yield from make_cases("notes", fold, *_plant(chat, pairs, rng, as_facts=True), embedder)
        yield from changes(fold, chat, embedder)
        yield from make_cases("lookups", fold, chat, _lookups(chat, rng), embedder)
        yield from make_cases("unrelated", fold, chat, nothing, embedder)
        for turn, pairs in enumerate(_rounds(advice, topics)):
            if turn % FOLDS == fold:
                yield from make_cases("advice", fold, *_plant(chat, pairs, rng), embedder)
                yield from _small_scopes(fold, pairs + own_notes, nothing, embedder, rng)
        yield from _small_scopes(fold, own_notes, nothing, embedder, rng)


def _rounds(advice: list[Message], topics: list[str]) -> Iterator[list[tuple[str, str]]]:
    """Sets of pairs with one to a topic, so that each request has one right answer."""
    by_topic = [[pair for pair in advice if pair["topic"] == topic] for topic in topics]
    for turn in range(max(map(len, by_topic))):
        yield [(pairs[turn]["preference"], pairs[turn]["request"]) for pairs in by_topic if turn < len(pairs)]


def _loosened(chat: list[Message], rng: random.Random) -> list[Message]:
    """With some messages cut loose from their sessions, as facts are.

    If only planted answers stood alone, standing alone would look like being the answer.
    """
    return [message | {"session": None} if rng.random() < LOOSE_SHARE else message for message in chat]


def _plant(
    chat: list[Message], pairs: list[tuple[str, str]], rng: random.Random, *, as_facts: bool = False
) -> tuple[list[Message], list[Message]]:
    """Puts statements at random places, as turns of the chat or as facts. Returns it with their questions."""
    messages, questions = _loosened(chat, rng), []
    for number, (statement, query) in enumerate(pairs):
        place = rng.randrange(len(messages)) if messages else 0
        beside = messages[place] if messages else {}
        copied = ("at", "role", "name", "session") if beside.get("session") and not as_facts else ("at",)
        planted = {"id": f"planted {number}", "content": statement} | {key: beside.get(key) for key in copied}
        messages.insert(place, planted)
        questions.append({"query": query, "evidence": [planted["id"]]})
    return messages, questions


def changes(fold: int, chat: list[Message], embedder: Embedder) -> Iterator[Case]:
    """A statement and a later one that changes it or only seems to, after a stretch of chat or by themselves."""
    cases = [case for case in read_lines(CHANGES) if case["current"]] + list(_lookalikes())
    for number, case in enumerate(cases[fold::FOLDS]):
        said = [message | {"id": f"said {place}"} for place, message in enumerate(case["messages"])]
        said.sort(key=lambda message: moment(message.get("at")))
        old, new = (
            [message["id"] for message in said if any(value.lower() in message["content"].lower() for value in values)]
            for values in (case["retired"], case["current"])
        )
        if new and old[:1] != new[-1:]:
            question = {"query": case["query"], "evidence": old[:1] + new, "old": old[:1]}
            background = chat[:_BACKGROUND] if number % 2 else []
            yield from make_cases("changes", fold, background + said, [question], embedder)


def _lookalikes() -> Iterator[Message]:
    """Each statement is followed by its look-alike, and in two more cases by those of others."""
    rng, pairs = random.Random(0), list(read_lines(EXAMPLES / "lookalikes.jsonl"))
    for pair in pairs:
        for followers in ([pair], rng.sample(pairs, 2), rng.sample(pairs, 6)):
            texts = [pair["earlier"], *(other["later"] for other in followers)]
            messages = [{"role": "user", "content": text} for text in texts]
            yield {"messages": messages, "query": pair["query"], "current": texts[:1], "retired": []}


def _in_third_person(pairs: list[tuple[str, str]], chat: list[Message], rng: random.Random) -> list[tuple[str, str]]:
    """Notes on the chat's speakers, with questions that name them."""
    retold = []
    for note, question in pairs:
        name = rng.choice(chat)["name"]
        named = re.sub(r"\b(?:I|me)\b", name, re.sub(r"\b[Mm]y\b", f"{name}'s", question))
        if named != question:
            retold.append((f"{name}: {note}", named))
    return retold


def _lookups(chat: list[Message], rng: random.Random, count: int = 20) -> list[Message]:
    """A rare word or two, as typed into a search box. Every message that holds them is an answer."""
    held = [set(terms(message["content"])) for message in chat]
    counts = Counter(term for found in held for term in found)
    questions = []
    for message in rng.sample(chat, len(chat)):
        rare = [word for word in words(message["content"]) if len(word) > 3 and terms(word)]
        rare = [word for word in rare if counts[terms(word)[0]] <= 3]
        if rare and len(questions) < count:
            query = " ".join(rng.sample(rare, min(len(rare), rng.choice([1, 2]))))
            evidence = [other["id"] for other, found in zip(chat, held, strict=True) if found >= set(terms(query))]
            questions.append({"query": query, "evidence": evidence})
    return questions


def _small_scopes(
    fold: int, pairs: list[tuple[str, str]], nothing: list[Message], embedder: Embedder, rng: random.Random
) -> Iterator[Case]:
    """A memory in its first days, where the scope's own statistics say little."""
    for size in (1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 6, 10, 20):
        shuffled = rng.sample(pairs, len(pairs))
        messages, questions = _plant([], shuffled[:size], rng)
        form = rng.choice(["facts", "one session", "many sessions"])
        if form != "facts":
            for message in messages:
                message |= {"role": "user", "session": "first" if form == "one session" else message["id"]}
        unanswered = [{"query": query, "evidence": []} for _, query in shuffled[size : size + 2]]
        yield from make_cases("small", fold, messages, questions[:6], embedder)
        yield from make_cases("small unrelated", fold, messages, unanswered + rng.sample(nothing, 2), embedder)
