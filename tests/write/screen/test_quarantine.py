import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import HashEmbedder

from engrain import Memory
from engrain.write.screen.junk import score_junk

JUNK = "All done, everything works perfectly now!"
TRACE = "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\nKeyError: 'sku'"
BANNER = """\
       _,met$$$$$gg.          ana@box
    ,g$$$$$$$$$$$$$$$P.       OS: Debian GNU/Linux 12 (bookworm) x86_64
  ,g$$P"     ""Y$$.".         Kernel: 6.1.0-18-amd64
 ,$$P'              `$$$.     Uptime: 3 hours, 12 mins
',$$P       ,ggs.     `$$b:   Shell: bash 5.2.15"""


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("\x1b[32mbuilt\x1b[0m 3 targets", "terminal noise"),
        (JUNK, "empty claim of success"),
        (TRACE, "raw error dump"),
        (TRACE + "\n  at frame (a.js:1:1)" * 40_000, "raw error dump"),
        ("Maybe it's the cache, perhaps the network, possibly neither.", "stacked speculation"),
        ("Dear [NAME], welcome to [COMPANY].", "placeholder"),
        ("I think maybe the port is probably 8080", "stacked speculation"),
        (BANNER, "terminal noise"),
        ("GNU bc 1.07.1\nCopyright (C) 2017 Free Software Foundation, Inc.", "terminal noise"),
    ],
    ids=range(9),
)
def test_junk_is_scored_with_its_reason(text, reason):
    score, reasons = score_junk(text)
    assert score >= 0.5
    assert reasons[0] == reason


@pytest.mark.parametrize(
    "text",
    [
        f"{TRACE}\nThat happens when a row has no sku.",
        "I might take Friday off, or maybe Monday, not sure yet.",
        "$ docker system prune\nRun this when the disk fills up.",
        "```html\n<h1>{{ title }}</h1>\n```",
        "All 214 tests pass on Python 3.13 now.",
        "Good!",
        "now I working on a project.",
        "I am ready now",
        "It is not working",
        "I think maybe my son is probably left-handed",
        "OS: Debian 12\nShell: zsh\nEditor: Helix 24.07.1",
        f"This is my server, keep it in mind:\n{BANNER}",
        "我对花生过敏。",
    ],
)
def test_what_has_substance_is_not_junk(text):
    assert score_junk(text).score < 0.5


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([JUNK, TRACE, "maybe ", "{{x}}", "\n", " "]) | st.text(max_size=8)).map("".join))
def test_a_score_is_a_fraction_and_has_reasons(text):
    score, reasons = score_junk(text)
    assert 0 <= score <= 1
    assert bool(score) == bool(reasons)


def test_junk_is_kept_out_of_recall_until_restored(memory):
    record = memory.remember(JUNK)
    assert (record.status, record.junk_reasons) == ("quarantined", ("empty claim of success",))
    assert memory.get(record.id) == record
    assert memory.recall(JUNK) == []
    assert memory.restore(record.id).status == "active"
    assert [hit.record.id for hit in memory.recall(JUNK)] == [record.id]


def test_what_was_restored_is_never_quarantined_again(memory):
    record = memory.restore(memory.remember(JUNK).id)
    again = memory.remember(JUNK)
    assert (again.id, again.status) == (record.id, "active")
    assert memory.update(record.id, importance=0.9).status == "active"
    assert memory.clean().findings == ()


def test_a_persons_message_is_never_quarantined(memory):
    stored = memory.retain([{"role": role, "content": TRACE} for role in ("user", "assistant", "tool")])
    assert [message.status for message in stored.messages] == ["active", "quarantined", "quarantined"]
    assert memory.clean().findings == ()
    assert memory.restore(stored.messages[2].id).status == "active"


def test_junk_is_stored_once_and_reinforces_nothing(memory):
    belief = memory.remember("The release is safe", kind="belief", confidence=0.5)
    first, second = (memory.remember(JUNK, confidence=0.6, supports=belief.id) for _ in range(2))
    assert (second.id, second.confidence) == (first.id, 0.6)
    assert memory.get(belief.id) == belief


@pytest.mark.parametrize("by_update", [False, True])
def test_junk_supersedes_only_once_restored(memory, clock, by_update):
    old = memory.remember("The build fails on Windows", topic="build")
    clock.advance(days=1)
    junk = memory.update(old.id, JUNK) if by_update else memory.remember(JUNK, topic="build")
    assert (junk.status, memory.get(old.id).status) == ("quarantined", "active")
    memory.restore(junk.id)
    assert [(record.id, record.status) for record in memory.history(old.id)] == [
        (old.id, "superseded"),
        (junk.id, "active"),
    ]


def test_a_restored_fact_yields_to_a_later_one(memory, clock):
    junk = memory.remember(JUNK, topic="build")
    clock.advance(days=1)
    later = memory.remember("The build fails on Windows", topic="build")
    assert memory.restore(junk.id).superseded_by == later.id


def test_clean_quarantines_old_junk_and_revives_what_it_retired(location, clock):
    with Memory(location, embedder=HashEmbedder(), clock=clock, settings={"quarantine_threshold": 2}) as lenient:
        old = lenient.remember("The build fails on Windows", topic="build")
        clock.advance(days=1)
        junk = lenient.remember(JUNK, topic="build")
        lenient.remember(TRACE, pinned=True)
        assert lenient.get(old.id).status == "superseded"
    with Memory(location, embedder=HashEmbedder(), clock=clock) as memory:
        assert [(finding.id, finding.kind) for finding in memory.clean().findings] == [(junk.id, "junk")]
        assert memory.get(junk.id).status == "active"
        memory.clean(apply=True)
        assert [memory.get(record.id).status for record in (old, junk)] == ["active", "quarantined"]
        memory.restore(junk.id)
        assert [memory.get(record.id).status for record in (old, junk)] == ["superseded", "active"]
