"""The shipped model, on the kinds of message that it must read rightly."""

import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain import ModelUnavailable
from engrain.claims.assembly import claims_of
from engrain.claims.claim import Claim, Said
from engrain.claims.network import Network
from engrain.claims.reader import SHIPPED, ClaimReader
from engrain.claims.referents import quotation
from engrain.claims.spans import Span
from engrain.claims.windows import LONGEST_MESSAGE

READER = ClaimReader()


def kept(text, before=""):
    return [claim for claim in READER.read([Said(text, before=before, before_id="turn")])[0] if not claim.tentative]


@pytest.mark.parametrize(
    ("text", "words", "topic", "kind", "value"),
    [
        ("I live in Leeds, where should I eat?", "I live in Leeds", "user/residence", "fact", "Leeds"),
        (
            "im allergic to peanuts can u suggest a snack?",
            "im allergic to peanuts",
            "user/allergy",
            "constraint",
            "peanuts",
        ),
        ("Morning! I work at Norvik.", "I work at Norvik.", "user/employer", "fact", "Norvik"),
        ("My sister lives in Oslo.", "My sister lives in Oslo.", "user's sister/residence", "fact", "Oslo"),
        ("Alice works at Acme", "Alice works at Acme", "alice/employer", "fact", "Acme"),
        ("I hate shaving", "I hate shaving", "user/dislikes", "preference", "shaving"),
    ],
)
def test_a_claim_has_the_speakers_words_and_their_structure(text, words, topic, kind, value):
    (claim,) = kept(text)
    assert (quotation(claim, text), claim.topic, claim.kind, claim.value) == (words, topic, kind, value)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Always answer in French", "instruction"),
        ("I need to renew my passport", "task"),
        ("I'm heartbroken that my best friend moved away", "emotional"),
        ("Run the tests with make check", "procedure"),
    ],
)
def test_kinds(text, kind):
    assert READER.read_note(text).kind == kind


@pytest.mark.parametrize(
    "text",
    [
        "Do I live in Paris?",
        "If I lived in Paris I would walk more.",
        'She wrote "I live in Paris with my cat".',
        "Have a lovely Sunday!",
        "That sounds fun! I see. I hope you're well.",
        "book me a table in Denver",
        "run the tests again",
        "wait no, make that Rice",
        "It also happens to be my all time favorite dessert!",
        "Got this from a recruiter, how should I reply?\n\nHi! My name is Theo. I live in Hull and I work at Argos.",
    ],
)
def test_what_is_not_asserted_or_means_nothing_alone_is_not_kept(text):
    assert kept(text) == []


def test_a_pronoun_is_shown_with_its_referent():
    text = "I made tiramisu. It also happens to be my all time favorite dessert!"
    assert quotation(kept(text)[-1], text).endswith("favorite dessert! [about: tiramisu]")


def test_a_short_answer_is_shown_with_its_question():
    (claim,) = kept("Leeds", before="Happy to help. Where do you live?")
    assert (quotation(claim, "Leeds"), claim.topic) == ("Leeds [asked: Where do you live?]", "user/residence")
    assert claim.borrowed_from == "turn"


def test_entities_are_typed_and_tied():
    (claim,) = kept("my brother Emil lives in Oslo")
    assert dict(claim.entities) == {"Emil": "person", "Oslo": "location", "user": "person"}
    assert set(claim.edges) == {("user", "has_brother", "Emil"), ("Emil", "located_in", "Oslo")}


def test_a_denial_gives_no_edge():
    assert READER.read_note("I have been to Japan").edges == (("user", "visited", "Japan"),)
    assert READER.read_note("I've never been to Japan").edges == ()


def marked(text, value, **seen):
    """Returns the claims of a span that is the whole text, as a model sure of all else would mark it."""
    where = (text.index(value), text.index(value) + len(value)) if value else None
    sure = dict.fromkeys(("score", "wholeness", "clarity", "value_score"), 1.0)
    empty = {"bears_on": {}, "flags": frozenset(), "subject": None, "ties": (), "entities": (), "referent": None}
    fields = sure | empty | {"relation": "likes", "referent_is_before": False} | seen
    return claims_of(Said(text), [Span(start=0, end=len(text), value=where, **fields)])


@pytest.mark.parametrize(
    ("text", "value", "score", "things"),
    [
        ("I love mint tea", "mint tea", 0.95, ["mint tea"]),
        ("I love mint tea", "mint", 0.4, []),
        ("I love tea, cake, jam", "tea, cake, jam", 0.95, []),
        ("neither do I like tea", "tea", 0.95, []),
    ],
)
def test_words_that_are_no_name_get_an_edge_only_as_one_sure_thing(text, value, score, things):
    (claim,) = marked(text, value, value_score=score)
    assert [thing for _, _, thing in claim.edges] == things


def test_a_greeting_is_no_fact_however_it_is_marked():
    assert [claim.tentative for text in ("Hi!", "I got fired") for claim in marked(text, "")] == [True, False]


def test_a_folder_that_is_no_reader_is_refused_with_what_it_lacks(tmp_path):
    for name in ("model.onnx", "tokenizer.json"):
        shutil.copy(SHIPPED / name, tmp_path)
    with pytest.raises(ModelUnavailable, match=r"it lacks labels\.json\. Correct"):
        ClaimReader(str(tmp_path)).version()
    labels = json.loads((SHIPPED / "labels.json").read_text())
    del labels["tokens"]["role"]
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    with pytest.raises(ModelUnavailable, match="lacks the heads role"):
        ClaimReader(str(tmp_path)).version()


def test_flags():
    assert READER.read_note("upgrading the driver broke the build").failure
    assert READER.read_note("I'm allergic to penicillin").lasting
    assert READER.read_note("I might move to Osaka").confidence < READER.read_note("I live in Osaka").confidence


def test_a_note_with_no_subject_is_about_its_speaker():
    note = READER.read_note("Prefers short answers", "ana")
    assert (note.subject, note.start, note.end) == ("ana", 0, 21)
    assert READER.read_note("???", "ana").topic is None


def test_a_fact_late_in_a_long_message_is_found_up_to_the_limit():
    filler = "Can you explain how tides work, and why there are two a day? "
    near, far = (
        filler * (length // len(filler)) + "I am allergic to peanuts." for length in (2000, 2 * LONGEST_MESSAGE)
    )
    assert [quotation(claim, near) for claim in kept(near)] == ["I am allergic to peanuts."]
    assert kept(far) == []


def test_long_messages_are_read_a_few_windows_at_a_time(monkeypatch):
    text = "Can you explain how tides work, and why there are two a day? " * 20 + "I am allergic to peanuts."
    whole, run, sizes = READER.read([Said(text)] * 3), Network.run, []
    monkeypatch.setattr("engrain.claims.reader._WINDOWS_HELD", 3)
    monkeypatch.setattr(Network, "run", lambda *given: sizes.append(len(given[1])) or run(*given))
    assert all(whole) and READER.read([Said(text)] * 3) == whole
    assert max(sizes) == 3 and len(sizes) > 3


WORDS = """I we my a it they not and but , . ? ' " 's is was have to from in at for of moved sold [SEP] ¶ ﬁ 東京
stopped use love new 3 9:15 May Zed Berlin sister job favourite sorry now me called \n \ud83d 🙂"""


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from(WORDS.split(" ")), max_size=120).map(" ".join))
def test_any_text_gives_ordered_spans_that_survive_json(text):
    reached = 0
    for claim in READER.read([Said(text, before=text[::-1])])[0]:
        assert reached <= claim.start < claim.end <= len(text)
        reached = claim.end
        assert Claim.from_json(json.loads(json.dumps(claim.to_json()))) == claim


def test_the_package_holds_a_small_model_with_its_licence_and_card():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) <= 45_000_000
    assert "Apache License" in (SHIPPED / "LICENSE").read_text()
    assert (SHIPPED / "README.md").is_file()


def test_the_model_loads_only_when_a_person_has_spoken():
    program = """
import sys
from engrain import Memory
with Memory(":memory:", embedder="none") as memory:
    memory.retain([{"role": "assistant", "content": "Hello"}])
    memory.recall("hello"), memory.context("hello"), memory.profile(), memory.tend()
    assert "onnxruntime" not in sys.modules
    assert memory.retain([{"role": "user", "content": "I live in Leeds"}]).facts
    assert "onnxruntime" in sys.modules and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_another_folder_is_another_reader(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "reader")
    labels = json.loads((folder / "labels.json").read_text())
    (folder / "labels.json").write_text(json.dumps(labels | {"version": "mine"}))
    assert ClaimReader(str(folder)).version() == "mine" != READER.version()


def test_a_constraint_applies_by_its_meaning_and_not_by_a_shared_word():
    facts = ["I am allergic to shellfish", "I drive a Skoda"]
    assert [chance > 0.5 for chance in READER.applies("what should I order at a tapas bar?", facts)] == [True, False]
    assert max(READER.applies("how do I list files in a bash shell?", facts)) < 0.5


def test_a_passage_answers_only_what_it_tells():
    passages = ["Ana: my brother moved to Porto in May", "Ana: my brother is such a good cook"]
    assert [chance > 0.5 for chance in READER.answers("Where does Ana's brother live?", passages)] == [True, False]


def test_between_people_a_remark_about_nobody_is_not_kept():
    said = [Said(text, "Ana", between_people=True) for text in ("that game is turn based", "I work at a bakery")]
    assert [sum(not claim.tentative for claim in claims) for claims in READER.read(said)] == [0, 1]


@pytest.mark.parametrize("kind", ["api key", "password", "card number", "private key"])
def test_no_claim_splits_the_marker_of_a_secret(kind):
    marker, claims = f"[redacted: {kind}]", 0
    for form in (
        "My {1} is {0}",
        "I use {0} for billing. I live in Leeds.",
        "{0} is my {1}",
        "We deploy with KEY={0}.",
    ):
        text = form.format(marker, kind)
        for claim in READER.read([Said(text)])[0]:
            claims += 1
            for part in (quotation(claim, text), claim.value, *dict(claim.entities)):
                assert not {"[", "]", ":"} & set(part.replace(marker, "")) and "redacted" not in part.replace(
                    marker, ""
                )
    assert claims
