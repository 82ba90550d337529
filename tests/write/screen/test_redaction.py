import json

import pytest
from support.credentials import api_key, noise
from support.fakes import HashEmbedder, ScriptedLLM

from engrain import InvalidInput, Memory, Settings
from engrain.serialise import to_json

KEY = api_key()
CORE = KEY[-30:].lower()
CHAT = [{"role": "user", "content": f"My key is {KEY}. I live in Berlin.", "metadata": {"auth": [KEY]}}]


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.glob("memory.db*")).lower()


def everything(memory):
    return json.dumps(to_json(list(memory.records(status=None)))).lower()


def store_through_every_door(memory, folder):
    memory.retain(CHAT, session="s")
    memory.retain([{"role": "tool", "content": f"OPENAI_API_KEY={KEY}", "id": "t"}], session="s")
    fact = memory.remember(f"CI uses {KEY}", topic=KEY, entities=[KEY], triple=("CI", "uses", KEY), metadata={KEY: 1})
    memory.update(fact.id, f"CI now uses {KEY} too", metadata={"old": KEY})
    memory.forget(memory.remember(f"The old key was {KEY}").id)
    memory.graph.link("Deploy", "uses", KEY)
    memory.graph.link(memory.remember("Backups run nightly"), "uses", KEY)
    memory.graph.alias("Deploy", api_key(1) + " " + KEY)
    (folder / "chat.jsonl").write_text(json.dumps({"role": "user", "content": f"Try {KEY} instead"}))
    memory.ingest(folder / "chat.jsonl")


def test_no_secret_reaches_the_file_or_a_model(tmp_path):
    embedder, llm = HashEmbedder(), ScriptedLLM(default={"facts": []})
    with Memory(tmp_path / "memory.db", embedder=embedder, llm=llm) as memory:
        store_through_every_door(memory, tmp_path)
        memory.recall(f"Who uses {KEY}?")
        memory.context(f"Who uses {KEY}?")
        assert b"[redacted: api key]" in on_disk(tmp_path)
        assert CORE.encode() not in on_disk(tmp_path)
        assert memory.ingest(tmp_path / "chat.jsonl", dry_run=True).added == 0
    assert "Who uses [redacted: api key]?" in embedder.embedded
    assert CORE not in repr([embedder.embedded, llm.calls]).lower()


def test_a_replay_adds_nothing(memory):
    assert [memory.retain(CHAT).added for _ in range(2)] == [1, 0]


@pytest.fixture
def leaky(location, tmp_path, clock):
    """A store that was filled while redaction was off."""
    with Memory(location, embedder=HashEmbedder(), settings={"redact_secrets": False}) as memory:
        store_through_every_door(memory, tmp_path)
        assert CORE in everything(memory)
    with Memory(location, embedder=HashEmbedder(), clock=clock) as memory:
        yield memory


def test_clean_reports_without_showing_or_changing(leaky):
    before = everything(leaky)
    report = leaky.clean()
    assert {(finding.kind, finding.severity) for finding in report.findings} == {("secret", "high")}
    assert CORE not in repr(report).lower()
    assert (report.applied, everything(leaky)) == (False, before)


def test_clean_removes_secrets_for_good(leaky, tmp_path):
    assert leaky.clean(apply=True).applied
    assert CORE not in everything(leaky)
    assert CORE.encode() not in on_disk(tmp_path)
    assert (leaky.clean().findings, leaky.check(), leaky.stats().pending_vectors) == ((), [], 0)
    assert leaky.retain(CHAT, session="s").added == 0


def test_facts_still_point_at_their_words_afterwards(leaky):
    leaky.clean(apply=True)
    (fact,) = [record for record in leaky.records(level="fact") if "Berlin" in record.text]
    leaky.erase(fact.id)
    assert leaky.get(fact.sources[0]).text.startswith("My key is [redacted: api key]. […]")


def test_a_secret_in_a_hidden_span_goes_too(tmp_path):
    password = noise(9) + "7"
    with Memory(tmp_path / "memory.db", embedder="none", settings={"redact_secrets": False}) as memory:
        retained = memory.retain([f"I live in Berlin. My wifi password is {password}."])
        for fact in retained.facts:
            memory.forget(fact.id)
        memory.clean(apply=True)
        assert password.lower().encode() not in on_disk(tmp_path)
        for fact in retained.facts:
            memory.restore(fact.id)
        assert memory.get(retained.messages[0].id).text == "I live in Berlin. My wifi password is [redacted: password]."


def test_the_users_own_patterns_are_redacted_wherever_text_comes_in(location, tmp_path, monkeypatch):
    with Memory(location, embedder="none") as memory:
        memory.remember("The old badge is ACME-1111")
    monkeypatch.setenv("ENGRAIN_SECRET_PATTERNS", "ACME-\\d{4}\n: \\w+]")
    (note := tmp_path / "note.md").write_text("# Office\n\nThe door opens with ACME-2222 on weekdays.")
    with Memory(location, embedder="none", settings=Settings.load()) as memory:
        memory.retain([{"content": "My badge is ACME-3333", "metadata": {"was": "ACME-4444"}}])
        assert memory.remember("Ana has ACME-5555").text == "Ana has [redacted: secret]"
        memory.ingest(note)
        assert [finding.preview for finding in memory.clean(apply=True).findings] == [
            "The old badge is [redacted: secret]"
        ]
        assert "ACME" not in repr([(record.text, record.metadata) for record in memory.records()])


@pytest.mark.parametrize("patterns", [["("], "ACME", [1]])
def test_patterns_that_cannot_be_used_are_refused(patterns):
    with pytest.raises(InvalidInput, match="secret_patterns"):
        Settings(secret_patterns=patterns)
