"""What a caller gives is parsed before the write lock is taken."""

from contextlib import contextmanager

import pytest

from engrain import Memory
from engrain.core.scope import Scope
from engrain.write import parses

CHAT = [
    {"role": "user", "name": "Ana", "content": "I live in Lisbon. I saw the dentist yesterday."},
    {"role": "assistant", "content": "Noted: Lisbon."},
]


@pytest.fixture
def parsed(monkeypatch):
    """The texts that were parsed, by whether a write transaction was open."""
    texts, held, write = {True: [], False: []}, [], Scope.write

    @contextmanager
    def watched_write(scope):
        with write(scope) as writer:
            held.append(scope)
            try:
                yield writer
            finally:
                held.pop()

    def watched(parse):
        def call(*arguments):
            texts[bool(held)] += [text for text in arguments if isinstance(text, str) and text][:1]
            return parse(*arguments)

        return call

    monkeypatch.setattr(Scope, "write", watched_write)
    for name in ("analyse", "occurred", "estimate_emotion", "score_junk", "screened"):
        monkeypatch.setattr(parses, name, watched(getattr(parses, name)))
    return texts


def test_messages_facts_and_their_new_versions(memory, parsed):
    retained = memory.retain(CHAT, session="a")
    assert retained.facts
    memory.update(memory.remember("The boiler was serviced last Tuesday.").id, text="The boiler is due in March.")
    memory.update(retained.messages[1].id, text="Noted: Lisbon, since 2020.")
    memory.working.add("I am allergic to peanuts.")
    assert parsed[False] and not parsed[True]


def test_a_history_sent_again_is_not_parsed_but_a_message_said_again_is(memory, parsed):
    memory.retain(CHAT, session="a")
    parsed[False].clear()
    assert memory.retain([*CHAT, {"role": "assistant", "content": "Anything else?"}], session="a").added == 1
    assert set(parsed[False]) == {"Anything else?"}
    assert memory.retain([*CHAT, {"role": "assistant", "content": "Anything else?"}, *CHAT], session="a").added == 2
    assert not parsed[True]


def test_notes_wiki_documents_and_exports(memory, parsed, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "MEMORY.md").write_text("# About me\n- I live in Porto.\n- DB_PASSWORD=superSecretPassword\n")
    (folder / "otters.md").write_text("# Otters\nOtters hold hands while they sleep, as we saw last week.\n")
    assert memory.ingest(folder).facts
    (folder / "MEMORY.md").write_text("# About me\n- I live in Braga.\n")
    assert memory.ingest(folder).facts
    memory.wiki.ingest(folder)
    assert memory.wiki.pages()
    memory.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "other.db", embedder="none") as other:
        assert other.ingest(tmp_path / "all.jsonl").added
    assert not parsed[True]
