import threading

import pytest
from support.fakes import HashEmbedder
from support.lives import contents, live_a_little
from support.shorthand import messages, turns

from engrain import InvalidInput, Memory
from engrain.index.calibration import QUESTIONS, STATEMENTS
from engrain.server.keys import Keys


def hits(memory):
    return [(hit.record.id, hit.score) for hit in memory.recall("Where do I live?")]


@pytest.mark.parametrize("inwards", [True, False])
def test_a_copy_is_whole_either_way(location, tmp_path, clock, inwards):
    source, target = (tmp_path / "other.db", location) if inwards else (location, tmp_path / "other.db")
    with Memory(source, embedder=HashEmbedder(), clock=clock) as memory:
        chat = live_a_little(memory, clock)
        other = memory.scoped("other")
        other.erase(other.retain(turns("erased", "kept"), session="s").messages[0].id)
        other.retain(turns("pending"), embed=False)
        assert memory.copy_to(target) == memory.copy_to(target) > 20
        with Memory(target, embedder=(embedder := HashEmbedder()), clock=clock) as copy:
            assert (contents(copy), hits(copy), copy.check()) == (contents(memory), hits(memory), [])
            assert set(embedder.embedded) - {*QUESTIONS, *STATEMENTS} == {"Where do I live?"}
            assert copy.retain(chat, session="chat").added == 0
            assert copy.scoped("other").retain(turns("erased", "kept"), session="s").added == 0
            assert copy.scoped("other").stats().pending_vectors == 1


def test_an_interrupted_copy_resumes_and_follows_the_source(location, monkeypatch):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr("engrain.store.copying._BATCH", 4)
    with Memory(":memory:", embedder="none") as memory:
        memory.retain(turns(*"abcdefghij"))
        with pytest.raises(KeyboardInterrupt):
            memory.copy_to(location, progress=interrupt)
        assert memory.copy_to(location) == 10
        memory.erase(next(memory.records()).id)
        assert memory.copy_to(location) == 9
        with Memory(location, embedder="none") as copy:
            assert messages(copy) == list("bcdefghij")
            copy.remember("Written to the copy")
        with pytest.raises(InvalidInput, match="written to since"):
            memory.copy_to(location)


def test_a_store_in_use_is_not_overwritten(memory, location):
    memory.remember("A fact")
    with Memory(":memory:", embedder="none") as other:
        for source in (other, memory):
            with pytest.raises(InvalidInput, match="not empty"):
                source.copy_to(location)


def test_a_backup_of_a_live_store_is_consistent(memory, tmp_path):
    stop = threading.Event()

    def write():
        number = 0
        while not stop.is_set():
            memory.retain(turns(f"{(number := number + 1)} a", f"{number} b"))

    memory.retain(turns("0 a", "0 b"))
    (writer := threading.Thread(target=write)).start()
    try:
        memory.backup(tmp_path / "backup.db")
        with pytest.raises(InvalidInput, match="already exists"):
            memory.backup(tmp_path / "backup.db")
        memory.backup(tmp_path / "backup.db", overwrite=True)
    finally:
        stop.set()
        writer.join()
    with Memory(tmp_path / "backup.db", embedder=HashEmbedder()) as backup:
        saved = messages(backup)
        assert saved and len(saved) % 2 == 0 and saved == messages(memory)[: len(saved)]
        assert backup.check() == []


def test_a_key_revoked_since_is_revoked_in_the_copy(location):
    with Memory(":memory:", embedder="none") as memory:
        made = Keys(memory).create(["*"])
        memory.copy_to(location)
        Keys(memory).revoke(Keys(memory).all()[0].id)
        memory.copy_to(location)
    with Memory(location, embedder="none") as copy:
        assert Keys(copy).find(made.secret)[0] is None
