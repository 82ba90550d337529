import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.claims.extract import Claim, claim_of, claim_of_triple, extract
from engrain.claims.judge import filed_under, judge, looks_up


def only(text):
    (claim,) = extract(text, speaker="user")
    return claim


@pytest.mark.parametrize(
    ("earlier", "later", "verdict"),
    [
        ("I live in Berlin.", "We moved to Lisbon last week!", "replaces"),
        ("I work at Norvik", "I now work at Halden", "replaces"),
        ("I love olives", "I hate olives", "ends"),
        ("I own a kayak", "I sold the kayak", "ends"),
        ("I drink mate", "stopped drinking mate", "ends"),
        ("I live in Berlin", "I live in Berlin.", "same"),
        ("I use Vim", "I use Emacs", "disputes"),
        ("I am CFO at Norvik", "I administer Norvik's git organisation", "unrelated"),
        ("Gate 14 is shut", "Gate 15 is open", "unrelated"),
        ("I live in Perth", "Back in 2015 I lived in Osaka", "unrelated"),
        ("I live in Perth", "My sister moved to Osaka", "unrelated"),
        ("I live in Perth", "I might move to Osaka", "unrelated"),
    ],
)
def test_verdicts(earlier, later, verdict):
    old, new = only(earlier), only(later)
    assert judge(old, new, adjacent=False) == verdict
    if verdict != "unrelated":
        assert set(filed_under(old)) & set(looks_up(new))
        assert set(filed_under(new)) & set(looks_up(old))


def test_a_bare_correction_reaches_only_what_was_just_said():
    old, new = only("My flight is on Tuesday"), only("no wait, I meant Thursday")
    assert judge(old, new, adjacent=True) == "corrects"
    assert judge(old, new, adjacent=False) == "unrelated"


@pytest.mark.parametrize(
    "text",
    [
        "Do I live in Paris?",
        "If I lived in Paris I would walk more.",
        'She wrote "I live in Paris with my cat".',
        "He said I work at Norvik.",
        "```\nI live in Paris\n```",
        "That sounds fun! I see. I hope you're well.",
    ],
)
def test_what_is_not_asserted_is_no_claim(text):
    assert extract(text, speaker="user") == []


def test_a_statement_beside_a_question_is_kept():
    text = "I live in Leeds, where should I eat?"
    claim = only(text)
    assert (text[claim.start : claim.end], claim.topic) == ("I live in Leeds", "user/residence")
    assert claim.edges == (("user", "located_in", "Leeds"),)


def test_flags():
    assert only("upgrading the driver broke the build").failure
    assert only("I'm allergic to penicillin").lasting
    assert only("I probably work at Norvik").confidence < only("I work at Norvik").confidence
    assert [name for name, _ in only("Gate 14 is shut").entities] == ["Gate 14"]


def test_notes_and_triples():
    note = claim_of("Prefers short answers", speaker="ana")
    assert (note.kind, note.subject) == ("preference", "ana")
    assert claim_of("???", speaker="ana").topic is None
    for predicate, verdict in (("works_at", "replaces"), ("collects", "unrelated")):
        old, new = (claim_of_triple("", "Ana", predicate, value) for value in ("Norvik", "Halden"))
        assert judge(old, new, adjacent=False) == verdict


WORDS = """I we my the a it they he not no never and but , . ? ' " 's is was have to from in at for of moved sold
stopped use love new 3 9:15 May Monday Zed Berlin sister job favourite sorry now instead me called \n"""


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from(WORDS.split(" ")), max_size=14).map(" ".join))
def test_any_text_gives_ordered_spans_that_survive_json(text):
    reached = 0
    note = claim_of(text, speaker="user")
    for claim in extract(text, speaker="user"):
        assert reached <= claim.start < claim.end <= len(text)
        reached = claim.end
        assert Claim.from_json(json.loads(json.dumps(claim.to_json()))) == claim
        assert judge(claim, claim, adjacent=False) in ("same", "unrelated")
    assert (note.start, note.end) == (0, len(text))


def test_a_correcting_fragment_takes_the_place_of_what_it_corrects(memory):
    for day, text in ((1, "My flight is on Tuesday"), (1, "no wait, Thursday"), (9, "My flight is on Friday now")):
        memory.retain([{"role": "user", "content": text, "at": f"2025-03-0{day}"}])
    facts = list(memory.records(level="fact", status=None))
    assert len({fact.topic for fact in facts}) == 1
    assert [fact.text for fact in facts if fact.status == "active"] == ["My flight is on Friday now"]


def test_a_move_of_long_ago_retires_nothing(memory):
    for at, text in (("2024-03-01", "I live in Perth"), ("2025-03-01", "I moved to Osaka in 2009")):
        memory.retain([{"role": "user", "content": text, "at": at}])
    assert list(memory.records(level="fact", status="superseded")) == []


@pytest.mark.parametrize(
    "text",
    [
        "My sister (born 1990) lives in Oslo.",
        "My sister, born in 1990, moved to Oslo.",
        "Mary Jones, born 1950 in Leeds, is a painter.",
    ],
)
def test_an_aside_does_not_hand_a_statement_to_the_speaker(text):
    subjects = {claim.subject for claim in extract(text, speaker="user")}
    assert subjects in ({"user's sister"}, {"Mary Jones"})
