import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.text import analysis
from engrain.text.analysis import Trait, analyse, term_hash
from engrain.text.lexicon import look_up
from engrain.text.passages import passages
from engrain.text.terms import terms, words


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("She was running", "runs"),
        ("We bought it", "buy"),
        ("Kate’s dog", "kate"),
        ("Café Zürich in Łódź", "cafe zurich lodz"),
        ("STRASSE", "straße"),
        ("ＡＢＣ１２３", "abc123"),
        ("下周讨论预算方案", "预算"),
        ("我的猫很可爱", "猫"),
        ("新しいiPhone手机です", "iphone 手机"),
        ("ฉันชอบกินข้าวผัด", "ข้าวผัด"),
        ("서울에서 만나요", "서울"),
        ("मुझे हिन्दी पसंद है।", "हिन्दी है"),
        ("كَتَبَ", "كتب"),
        ("call getUserName()", "user name"),
        ("set max_retry_count", "max_retry_count retry"),
        ("It cost 1,200.", "1200"),
        ("Python 3.11, C++17", "3.11 c++"),
    ],
)
def test_a_query_finds_all_its_terms(stored, asked):
    assert terms(asked)
    assert set(terms(asked)) <= set(terms(stored))


@pytest.mark.parametrize(
    ("one", "other"), [("C++", "C#"), ("C", "C#"), ("14", "15"), ("3.11", "3.12"), ("काम", "कम"), ("が", "か")]
)
def test_what_differs_stays_apart(one, other):
    assert terms(one)
    assert not set(terms(one)) & set(terms(other))


def test_stop_words_are_words_but_not_terms():
    assert words("Why WON'T it be there?") == ["why", "won't", "it", "be", "there"]
    assert terms("Why WON'T it be there?") == []


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(max_size=80), st.integers(1, 20), st.none() | st.text(max_size=30))
def test_any_text_is_analysed_passage_by_passage(piece, repeats, speaker):
    text = piece * repeats
    numbers = np.frombuffer(analysis.body(analyse(text, speaker)), "<u4")
    expected = [term_hash(term) for start, end in passages(text) for term in terms(text[start:end])]
    found = numbers[numbers >= analysis.FIRST_TERM].tolist()
    # Other languages' stems come between the terms.
    remaining = iter(found)
    assert all(number in remaining for number in expected)
    assert found == expected or analysis.has_native_stems(text)
    assert (numbers < analysis.FIRST_TERM).sum() == len(passages(text))


def test_traits():
    def traits(text):
        return Trait(int.from_bytes(analysis.body(analyse(text, None))[:4], "little"))

    assert traits("Do you swim?") == Trait.QUESTION | Trait.ENDS_IN_QUESTION | Trait.SECOND_PERSON
    assert Trait.FIRST_PERSON | Trait.PAST | Trait.NAME | Trait.NUMBER in traits("I met Ana 3 times")


def test_stored_analyses_keep_their_meaning():
    """If this fails, stores hold numbers that queries no longer give: see `analysis.VERSION`."""
    assert analyse("I adopted 2 cats 猫", "Ana").hex() == "01010000e26f9f77640400007a89e8ed0dbed51aa8435e9e10b2de85"


def test_the_lexicon_relates_terms_and_knows_their_rarity():
    def entry(word):
        return look_up(term_hash(terms(word)[0]))

    assert term_hash(terms("puppy")[0]) in entry("dog").related
    assert term_hash(terms("invoice")[0]) not in entry("dog").related
    assert entry("time").rarity < entry("kayak").rarity < entry("zxqv").rarity == 1
