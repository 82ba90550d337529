import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.shorthand import messages, turns

from engrain import Memory
from engrain.api.memory import scope_of
from engrain.write.messages.parse import Message
from engrain.write.messages.retain import Transcript


@pytest.mark.parametrize(
    ("calls", "added"),
    [
        pytest.param(["a b c", "a b c"], [3, 0], id="repeated whole"),
        pytest.param(["a b", "a b c d"], [2, 2], id="grown"),
        pytest.param(["a b c", "b c d", "d e"], [3, 1, 1], id="sliding window"),
        pytest.param(["a yes b yes", "a yes b yes c yes"], [4, 2], id="yes again"),
        pytest.param(["yes yes", "yes yes yes"], [2, 1], id="nothing but yes"),
        pytest.param(["a yes b", "yes c"], [3, 2], id="another yes, then more"),
        pytest.param(["a b c d", "c d a b"], [4, 2], id="an old exchange said again"),
        pytest.param(["a b c d", "a b c x", "a b c x y"], [4, 1, 1], id="a regenerated reply"),
        pytest.param(["a b", "a x", "a x y"], [2, 1, 1], id="a regenerated first reply"),
        pytest.param(["c d", "a b c d e", "a b c d e", "a b c d e f"], [2, 3, 0, 1], id="the start arrives late"),
        pytest.param(["a", "b", "c", "a", "b", "c"], [1, 1, 1, 0, 0, 0], id="replayed a message a call"),
    ],
)
def test_only_what_is_new_is_added(memory, calls, added):
    assert [memory.retain(turns(*call.split()), session="s").added for call in calls] == added


transcripts = st.lists(st.sampled_from(["yes", "no", "ok", "why"]), min_size=1, max_size=14)
quick = settings(derandomize=True, deadline=None, max_examples=120)


@quick
@given(transcripts, st.data(), st.sampled_from(["s", None]))
def test_a_growing_transcript_is_stored_exactly_once(words, data, session):
    lengths = sorted(data.draw(st.lists(st.integers(1, len(words)), max_size=5)))
    with Memory(":memory:", embedder="none") as memory:
        for length in [*lengths, len(words), *lengths]:
            memory.retain(turns(*words[:length]), session=session)
        assert messages(memory) == words


@quick
@given(st.lists(transcripts, min_size=1, max_size=4))
def test_any_call_repeated_adds_nothing(calls):
    with Memory(":memory:", embedder="none") as memory:
        for words in calls:
            memory.retain(turns(*words), session="s")
            assert memory.retain(turns(*words), session="s").added == 0


@quick
@given(transcripts, st.integers(1, 5), st.integers(0, 14))
def test_batches_align_as_the_whole_would(words, size, known):
    with Memory(":memory:", embedder="none") as memory:
        memory.retain(turns(*words[:known]), session="s")
        for _ in range(2):
            transcript = Transcript(scope_of(memory))
            for start in range(0, len(words), size):
                batch = [Message(role="user", text=word, session="s") for word in words[start : start + size]]
                transcript.store(batch, embed=False)
            assert messages(memory) == words


@pytest.mark.parametrize("session", ["s", None])
def test_dated_messages_in_another_order_are_the_same_messages(memory, session):
    dated = [{"content": word, "at": f"2025-01-0{day}"} for day, word in enumerate(["a", "yes", "b", "yes", "c"], 1)]
    memory.erase(memory.retain(dated, session=session).messages[2].id)
    assert memory.retain(dated[::-1], session=session).added == 0
    assert memory.retain([dated[4], dated[4], dated[0]], session=session).added == 1
