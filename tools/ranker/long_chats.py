"""The cases from long chats on one subject, which are put together from LongMemEval's sessions."""

import random
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta

from engrain.models.protocols import Embedder
from ranker.cases import EXAMPLES, FOLDS
from ranker.corpus import Case, Message, make_cases, moment, read_lines

# Some people open a session for each matter, and others go on in one for days.
_MATTERS_A_SITTING = (1, 6)


def long_chats_cases(histories: Iterable[Message], embedder: Embedder) -> Iterator[Case]:
    """Each chat as it is, and again with instructions, preferences and changes put into it."""
    rng = random.Random(0)
    chats, questions, turns = (
        list(read_lines(EXAMPLES / f"{name}.jsonl")) for name in ("chats", "chat_questions", "chat_turns")
    )
    sessions: dict[tuple[str, str], list[Message]] = {tuple(key): [] for chat in chats for key in chat["sessions"]}
    for history in histories:
        for message in history["messages"]:
            sessions.get((history["name"], message["session"]), []).append(message)
    for number, chat in enumerate(chats):
        asked, added = ([each for each in lines if each["chat"] == chat["chat"]] for lines in (questions, turns))
        for matters in _MATTERS_A_SITTING:
            messages = [
                message | {"id": f"{place}:{turn}", "session": str(place // matters), "at": _day(place // matters)}
                for place, key in enumerate(chat["sessions"])
                for turn, message in enumerate(sessions[tuple(key)])
            ]
            if matters > 1:
                messages, asked = _with_turns(messages, asked, added, rng)
            for case, question in zip(make_cases("", number % FOLDS, messages, asked, embedder), asked, strict=True):
                case.source = f"long chat, {question['kind']}"
                yield case


def _with_turns(
    chat: Sequence[Message], questions: Sequence[Message], turns: Sequence[Message], rng: random.Random
) -> tuple[list[Message], list[Message]]:
    """Puts each turn between two exchanges, after what it changes. Questions on what is changed are left out."""
    changed = {id for turn in turns for id in turn.get("old", ())}
    messages = list(chat)
    asked = [each for each in questions if each["kind"] != "detail" or changed.isdisjoint(each["evidence"])]
    for turn in turns:
        text, old = turn["said"], turn.get("old", [])
        start = max((place for place, message in enumerate(messages) if message["id"] in old), default=0)
        place = rng.choice([at for at in range(start, len(messages)) if messages[at]["role"] == "assistant"])
        messages.insert(place + 1, messages[place] | {"id": text, "role": "user", "content": text})
        asked += [
            {"kind": turn["kind"], "query": query, "evidence": [*old, text], "old": old} for query in turn["queries"]
        ]
    return messages, asked


def _day(sitting: int) -> str:
    return (moment(None) + timedelta(days=3 * sitting)).isoformat()
