import pytest
from support.shorthand import facts, messages, texts

from engrain import InvalidInput, Memory


def test_the_buffer_is_bounded_in_size_and_time_and_shared(location, clock):
    with Memory(location, embedder="none", clock=clock) as one, Memory(location, embedder="none", clock=clock) as two:
        for number in range(22):
            one.working.add(f"step {number}")
            clock.advance(minutes=1)
        assert texts(two.working.recent()) == [f"step {number}" for number in range(2, 22)]
        assert texts(two.working.recent(2)) == ["step 20", "step 21"]
        assert two.working.recent(0) == two.scoped("other").working.recent() == []
        clock.advance(minutes=28)
        assert texts(two.working.recent()) == texts(two.recall("step")) == ["step 21"]
        clock.advance(minutes=1)
        two.tend()
        assert (messages(one, status=None), one.check()) == ([], [])


def test_important_items_are_promoted_in_order(memory, clock):
    for text in ("I work at Norvik", "hm, let me see", "I work at Halden"):
        memory.working.add(text)
        clock.advance(minutes=1)
    memory.working.add("remember this bit", importance=0.9)
    assert facts(memory) == []
    clock.advance(hours=1)
    assert memory.working.recent() == []
    expected = ["I work at Norvik", "I work at Halden", "remember this bit"]
    assert texts(memory.tend(dry_run=True).promoted) == texts(memory.tend().promoted) == messages(memory) == expected
    assert (facts(memory), "working" in memory.stats().functions) == (["I work at Halden"], False)


def test_search_and_recall_see_it(memory):
    memory.remember("The heron nests by the weir")
    memory.working.add("The heron flew off")
    assert (
        texts(memory.working.search("heron"))
        == texts(memory.recall("heron", functions=["working"]))
        == ["The heron flew off"]
    )
    assert len(memory.recall("heron")) == 2


def test_it_has_its_own_part_of_the_context(memory):
    memory.remember("Risotto needs warm stock")
    for number in range(20):
        memory.working.add(f"now trying the approach with number {number}")
    context = memory.context("Risotto needs warm stock", max_tokens=400)
    assert "warm stock" in context.text and "[working memory]: now trying the approach with number 19" in context.text
    assert context.tokens <= 400 and context.text.count("<recalled_memory>") == 1
    assert "approach" not in memory.context("Risotto needs warm stock, an approach", working=False).text


def test_clear_promotes_what_is_important(memory):
    memory.working.add("keep", importance=1)
    memory.working.add("drop", importance=0)
    assert texts(memory.working.clear()) == messages(memory) == ["keep"]


@pytest.mark.parametrize(
    "options", [{"text": " "}, {"text": "x", "role": "system"}, {"text": "x", "importance": 3}], ids=str
)
def test_bad_items_are_refused(memory, options):
    with pytest.raises(InvalidInput):
        memory.working.add(**options)
