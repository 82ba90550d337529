import pytest
from support.fakes import HashEmbedder
from support.indexing import index_of, row, seqs

from engrain import Memory
from engrain.api.memory import scope_of
from engrain.text import analysis
from engrain.text.languages import language_of
from engrain.text.terms import tokens

INFLECTED = [
    ("Мой брат живёт в Казани", "Казань"),
    ("Мы купили новый диван", "диваны"),
    ("ذهبت إلى المدرسة أمس", "مدرسة"),
    ("قرأت كتاب التاريخ", "الكتاب"),
    ("Αγόρασα δύο ποδήλατα", "ποδήλατο"),
    ("मेरे पास दो किताबें हैं", "किताब"),
    ("Wir haben die alten Häuser verkauft und sind jetzt froh", "Haus"),
    ("Das ist mein Garten", "Gärten"),
    ("Me gustan las canciones de mi abuela", "canción"),
    ("Nous avons vendu les chevaux", "cheval"),
    ("Mieszkam teraz w Warszawie", "Warszawa"),
    ("Minun siskoni asuu nyt Helsingin talossa", "talo"),
]


@pytest.mark.parametrize("place", range(len(INFLECTED)))
def test_a_word_is_found_in_another_form(place):
    index = index_of([row(seq, text) for seq, (text, _) in enumerate(INFLECTED, 1)])
    assert seqs(index, INFLECTED[place][1]) == [place + 1]


@pytest.mark.parametrize(
    "text", ["We flew to La Paz via Rio de Janeiro", "van insurance", "Café au lait, and a croissant for me", "x = y"]
)
def test_english_is_not_taken_for_another_language(text):
    assert language_of(tokens(text), accented=not text.isascii()) in ("english", None)
    assert not analysis.has_native_stems(text)


def test_text_stored_without_stems_is_found_as_before_and_gets_them_from_tend(location, monkeypatch):
    with Memory(location, embedder=(embedder := HashEmbedder())) as memory:
        with monkeypatch.context() as earlier_release:
            earlier_release.setattr(analysis, "_native_terms", lambda *_: [])
            memory.retain([{"role": "user", "content": text} for text in (INFLECTED[0][0], "The kayak is red")])

        def found(query):
            return [hit.record.text for hit in memory.recall(query, weights={"vector": 0})]

        def stored():
            with scope_of(memory).read() as reader:
                return reader.vectors([1, 2])

        assert (found("Казани"), found("Казань")) == ([INFLECTED[0][0]], [])
        vectors = stored()
        embedder.embedded.clear()
        memory.tend()
        assert found("Казани") == found("Казань") == [INFLECTED[0][0]]
        assert stored() == vectors
        assert INFLECTED[0][0] not in embedder.embedded
        assert memory.check() == []
