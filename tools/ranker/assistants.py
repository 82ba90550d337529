"""The cases from chats with an assistant, and from a coding transcript."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np

from engrain import Memory
from engrain.models.protocols import Embedder
from engrain.text.passages import passages
from ranker.cases import EXAMPLES, FOLDS
from ranker.corpus import Case, Message, make_cases, moment, read_lines

Session = list[Message]

# So many of LongMemEval's histories lend their sessions to the others, which saves embedding nine tenths of it.
LENDERS = 6
_ON_ONE_SUBJECT = 12
_INSTRUCTIONS_A_SCOPE, _AROUND_INSTRUCTIONS, _FOR_NO_INSTRUCTION = 6, 120, 30
_SUMMARIES = ("Summarise our discussion of {}.", "Give me a recap of everything on {}", "Can I get an overview of {}?")
_SEQUENCES = ("In what order did I raise things about {}?", "List what I asked about {}, in chronological order.")


def assistants_cases(data: Path, embedder: Embedder) -> Iterator[Case]:
    rng = random.Random(0)
    path = data / "gold" / "longmemeval.jsonl.xz"
    lenders = list(islice(read_lines(path), LENDERS))
    yield from longmemeval("longmemeval", read_lines(path), lenders, embedder)
    yield from _on_one_subject(read_lines(path), lenders, embedder, rng)
    answers, subjects = (list(read_lines(EXAMPLES / f"{name}.jsonl")) for name in ("answers", "subjects"))
    chats = {history["name"]: history["messages"] for history in lenders}
    chats["pi"] = _transcript(data / "files" / "pi" / "large-session.jsonl.xz")
    for name, chat in chats.items():
        if asked := [question for question in answers if question["history"] == name]:
            yield from _in_turns(make_cases("answers", 0, chat, asked, embedder))
            yield from _in_turns(_first_days(chat, asked, embedder, rng))
        if asked := list(_overviews(chat, [each for each in subjects if each["history"] == name], rng)):
            yield from _in_turns(make_cases("overviews", 0, chat, asked, embedder))
    yield from _in_turns(_instructions(chats, answers, embedder, rng))
    unrelated = [{"query": line["query"], "evidence": []} for line in read_lines(EXAMPLES / "unrelated.jsonl")]
    yield from _in_turns(make_cases("unrelated", 0, chats["pi"], unrelated[::3], embedder))


def longmemeval(
    source: str, histories: Iterable[Message], lenders: Sequence[Message], embedder: Embedder
) -> Iterator[Case]:
    """Each history with its evidence and its dates, and with borrowed sessions in place of the others."""
    rng = random.Random(0)
    lent = [
        session for history in lenders for session in _sessions(history["messages"]) if not _tells(history, session)
    ]
    for number, history in enumerate(histories):
        sessions = _sessions(history["messages"])
        messages = []
        for session, other in zip(sessions, rng.sample(lent, len(sessions)), strict=True):
            place = {"id": None, "session": session[0]["session"], "at": session[0]["at"]}
            messages += session if _tells(history, session) else [message | place for message in other]
        yield from make_cases(source, number % FOLDS, messages, [_question(history)], embedder)


def _on_one_subject(
    histories: Iterable[Message], lenders: Sequence[Message], embedder: Embedder, rng: random.Random
) -> Iterator[Case]:
    """Evidence among the sessions most like it, as in a long project, where the assistant has said much the same."""
    owned = [
        (_question(history), [session for session in _sessions(history["messages"]) if _tells(history, session)])
        for history in histories
    ]
    lent = [session for history in lenders for session in _sessions(history["messages"])]
    pool = list({session[0]["content"]: session for session in chain(lent, *(own for _, own in owned))}.values())
    openings = np.asarray(embedder.embed([_opening(session) for session in pool]))

    def among_the_nearest(query: str, own: list[Session]) -> list[Message]:
        known = {session[0]["content"] for session in own}
        likeness = openings @ np.sum(embedder.embed([query, *map(_opening, own)]), axis=0)
        nearest = [pool[place] for place in np.argsort(-likeness) if pool[place][0]["content"] not in known]
        sessions = list(own)
        for number, session in enumerate(nearest[:_ON_ONE_SUBJECT]):
            at = moment(rng.choice(own)[0].get("at")) + timedelta(hours=rng.randint(-400, 400))
            sessions.append(
                [message | {"id": None, "session": str(number), "at": at.isoformat()} for message in session]
            )
        return list(chain.from_iterable(sorted(sessions, key=lambda session: moment(session[0].get("at")))))

    for number, (question, own) in enumerate(owned):
        messages = among_the_nearest(question["query"], own)
        yield from make_cases("longmemeval, one subject", number % FOLDS, messages, [question], embedder)
    for number, pair in enumerate(islice(read_lines(EXAMPLES / "advice.jsonl"), 0, None, 2)):
        said = {"id": "said", "role": "user", "content": pair["preference"]}
        messages = [message for message in among_the_nearest(pair["request"], [[said]]) if message is not said]
        place = rng.choice([place for place, message in enumerate(messages) if message["role"] == "user"])
        messages[place] |= said
        question = {"query": pair["request"], "evidence": ["said"]}
        yield from make_cases("advice, one subject", number % FOLDS, messages, [question], embedder)


def _question(history: Message) -> Message:
    """With the older statements marked, where a later one changes them."""
    (question,) = history["questions"]
    said = [message for message in history["messages"] if message["id"] in question["evidence"]]
    last = max(message["at"] for message in said)
    old = [message["id"] for message in said if message["at"] < last]
    return question | {"old": old if question["category"] == "knowledge-update" else []}


def _opening(session: Session) -> str:
    text = session[0]["content"].strip()
    return text[slice(*passages(text)[0])]


def _sessions(messages: Sequence[Message]) -> list[Session]:
    return [list(session) for _, session in groupby(messages, lambda message: message["session"])]


def _tells(history: Message, session: Session) -> bool:
    return any(message["id"] in history["questions"][0]["evidence"] for message in session)


def _transcript(path: Path) -> list[Message]:
    """The messages as Engrain imports them. They have no ids, so each goes by its time."""
    with Memory(":memory:", embedder="none") as memory:
        memory.ingest(path)
        records = sorted(memory.records(level="message"), key=lambda record: record.at)
    return [
        {"id": (at := record.at.isoformat()), "at": at, "role": record.role, "content": record.text, "session": "pi"}
        for record in records
    ]


def _in_turns(cases: Iterable[Case]) -> Iterator[Case]:
    for number, case in enumerate(cases):
        case.fold = number % FOLDS
        yield case


def _first_days(chat: Session, asked: Sequence[Message], embedder: Embedder, rng: random.Random) -> Iterator[Case]:
    """A memory of a few exchanges: the one that answers, and some others."""
    places = {message["id"]: place for place, message in enumerate(chat)}
    for question in asked[::2]:
        starts = [places[id] - 1 for id in question["evidence"]] + rng.sample(range(len(chat)), rng.choice([1, 3, 8]))
        kept = sorted({place for start in starts for place in (start, start + 1) if 0 <= place < len(chat)})
        yield from make_cases("small answers", 0, [chat[place] for place in kept], [question], embedder)


def _overviews(chat: Session, subjects: Sequence[Message], rng: random.Random) -> Iterator[Message]:
    """A summary needs both sides of a session, and the order of what someone raised only theirs."""
    for each in subjects:
        session = [message for message in chat if message["session"] == each["session"]]
        own = [message for message in session if message["role"] == "user"]
        for wordings, wanted in ((_SUMMARIES, session), (_SEQUENCES, own)):
            query = rng.choice(wordings).format(each["subject"])
            yield {"query": query, "evidence": [message["id"] for message in wanted]}


def _instructions(
    chats: Mapping[str, Session], others: Sequence[Message], embedder: Embedder, rng: random.Random
) -> Iterator[Case]:
    """A few standing instructions and preferences in a chat, with the requests that each is for, and others."""
    examples = list(read_lines(EXAMPLES / "instructions.jsonl"))
    turns = read_lines(EXAMPLES / "chat_turns.jsonl")
    examples += [
        {"instruction": each["said"], "requests": each["queries"]} for each in turns if each["kind"] == "preference"
    ]
    rng.shuffle(examples)
    for start in range(0, len(examples), _INSTRUCTIONS_A_SCOPE):
        messages = rng.choice(list(chats.values()))[:_AROUND_INSTRUCTIONS]
        asked = [{"query": question["query"], "evidence": []} for question in rng.sample(others, _FOR_NO_INSTRUCTION)]
        for example in examples[start : start + _INSTRUCTIONS_A_SCOPE]:
            place, text = rng.randrange(len(messages)), example["instruction"]
            messages.insert(place, messages[place] | {"id": text, "role": "user", "content": text, "instruction": True})
            asked += [{"query": request, "evidence": [text]} for request in example["requests"]]
        yield from make_cases("instructions", 0, messages, asked, embedder)
