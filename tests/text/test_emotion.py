import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain import Emotion, InvalidInput
from engrain.index.vectors import quantise
from engrain.records import EMOTION_LABELS
from engrain.text.emotion import estimate_emotion
from engrain.text.emotion.words import words_of

LABELLED = {
    "I'm thrilled, we got the house!": "joy",
    "I have been so lonely since the funeral.": "sadness",
    "I am furious with the landlord.": "anger",
    "I'm terrified of the operation.": "fear",
    "The milk smelled disgusting.": "disgust",
    "A calm, peaceful evening by the lake.": "calm",
    "The meeting is in room 4.": "neutral",
}


@pytest.mark.parametrize(("text", "label"), LABELLED.items())
def test_labels_with_and_without_a_vector(real_memory, text, label):
    assert (estimate_emotion(text).label, real_memory.remember(text).emotion.label) == (label, label)


@pytest.mark.parametrize(
    ("text", "sign"),
    [("I got fired today", -1), ("Grandma died on Sunday", -1), ("I got promoted to team lead", 1)],
)
def test_an_event_has_a_valence_without_a_word_for_the_feeling(real_memory, text, sign):
    assert sign * estimate_emotion(text).valence > 0.15
    assert sign * real_memory.remember(text).emotion.valence > 0.15


def test_negation_and_exclamation_count():
    assert estimate_emotion("I am not happy").valence < 0 < estimate_emotion("I am happy").valence
    assert estimate_emotion("I am not happy").label != "joy"
    assert estimate_emotion("It is here!").arousal > estimate_emotion("It is here.").arousal


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["hate ", "love ", "not ", "!"]) | st.text(max_size=5), max_size=60).map("".join))
def test_an_estimate_stays_in_range(text):
    emotion = estimate_emotion(text)
    assert -1 <= emotion.valence <= 1
    assert 0 <= min(emotion.arousal, emotion.dominance) <= max(emotion.arousal, emotion.dominance) <= 1
    assert emotion.label in EMOTION_LABELS
    assert words_of(text[:100]) == words_of(text[:100] + " §")


def test_vectors_refine_the_estimate_whenever_they_come(real_memory, default_embedder):
    text = "The vet could do nothing more for him."
    refined = estimate_emotion(text, quantise(default_embedder.embed([text])))
    (pending,) = real_memory.retain([text], embed=False).messages
    assert pending.emotion == estimate_emotion(text) != refined
    real_memory.tend()
    assert real_memory.get(pending.id).emotion == refined
    other = real_memory.scoped("other")
    for record in (other.retain([text]).messages[0], other.remember(text)):
        assert record.emotion == other.get(record.id).emotion == refined


def test_another_embedder_gets_the_estimate_by_words(memory):
    record = memory.remember("I love this wonderful town")
    assert memory.get(record.id).emotion == record.emotion == estimate_emotion(record.text)
    assert memory.update(record.id, "I hate this awful town").emotion.valence < 0


@pytest.mark.parametrize(
    ("given_as", "expected"),
    [
        (
            Emotion(valence=-0.1234, arousal=0.2, label="wistful"),
            Emotion(valence=-0.1234, arousal=0.2, label="wistful"),
        ),
        ({"valence": -0.9, "arousal": 0.2}, Emotion(valence=-0.9, arousal=0.2, label="sadness")),
        ("fear", Emotion(valence=-0.7, arousal=0.8, dominance=0.25, label="fear")),
    ],
)
def test_a_given_emotion_is_kept(memory, given_as, expected):
    record = memory.remember("Sold the boat", emotion=given_as)
    assert memory.get(record.id).emotion == expected
    assert not memory.get(record.id).emotion.estimated
    reworded = memory.update(record.id, "Sold the old boat")
    assert reworded.emotion == expected
    assert memory.update(reworded.id, emotion="calm").emotion.label == "calm"


def test_vectors_leave_a_given_emotion_alone(real_memory):
    record = real_memory.remember("I'm thrilled!", emotion="sadness")
    assert record.emotion.label == real_memory.get(record.id).emotion.label == "sadness"


@pytest.mark.parametrize("bad", ["purple", "", 3, {}, {"valence": 2}, {"arousal": -1}, {"valence": "x"}, {"mood": 1}])
def test_a_bad_emotion_is_refused(real_memory, bad):
    with pytest.raises(InvalidInput):
        real_memory.remember("Sold the boat", emotion=bad)
    assert real_memory.stats().records == 0
