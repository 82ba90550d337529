import asyncio
import random
from itertools import pairwise
from pathlib import Path

import pytest

from engrain import AsyncMemory, InvalidInput, Memory, NotFound, Subgraph
from engrain.graph import walks


def triples(found):
    return {(edge.subject, edge.type, edge.object) for edge in found.edges}


def names(entities):
    return [entity.name for entity in entities]


def say(memory, text, at="2025-01-10"):
    memory.retain([{"role": "user", "content": text, "at": at}], session=at)
    return next(record for record in memory.records(level="message") if record.text == text)


@pytest.fixture
def graph(memory):
    return memory.graph


@pytest.fixture
def chain(graph):
    return [
        graph.link("Ana", "works_at", "Halden", at="2025-01-01"),
        graph.link("Halden", "uses", "Postgres", weight=0.7, at="2025-02-01"),
        graph.link("Billing", "depends_on", "Postgres", at="2025-03-01"),
    ]


def test_an_edge_has_its_facts_weight_dates_and_words(graph, chain):
    (edge,) = graph.neighbours("postgres", types=["uses"]).edges
    assert edge == chain[1]
    assert (edge.weight, edge.status, edge.valid_from.month, edge.valid_to) == (0.7, "active", 2, None)
    assert [record.text for record in edge.evidence] == ["Halden uses Postgres"]


def test_what_is_said_makes_edges_that_name_their_message(memory, graph):
    message = say(memory, "I live in Berlin.")
    (edge,) = graph.neighbours("Berlin").edges
    assert (edge.subject, edge.type, edge.evidence[0].sources) == ("user", "located_in", (message.id,))


def test_restating_an_edge_strengthens_it(graph):
    first, second = graph.link("Ana", "mentors", "Bo", weight=0.5), graph.link("ana", "Mentors", "BO")
    assert second.weight > first.weight
    assert graph.neighbours("Bo").edges == (second,)


def test_a_type_of_the_callers_own_holds_many_values(graph):
    for name in ("Bo", "Cy"):
        graph.link("Ana", "plays chess with", name)
    assert triples(graph.neighbours("Ana")) == {("Ana", "plays_chess_with", name) for name in ("Bo", "Cy")}
    graph.link("Di", "reports_to", "Ed")
    assert triples(graph.neighbours("Ed")) == {("Di", "reports_to", "Ed")}


def test_neighbours_reach_as_deep_as_asked(graph, chain):
    reached = [names(graph.neighbours("Ana", depth=depth).entities) for depth in range(4)]
    assert reached == [["Ana", "Halden", "Postgres", "Billing"][:size] for size in (1, 2, 3, 4)]
    assert not graph.neighbours("Ana", depth=3).truncated


def test_a_path_is_in_order_whichever_way_edges_point(graph, chain):
    assert graph.path("Ana", "Billing").edges == tuple(chain)
    assert names(graph.path("Billing", "Ana").entities) == ["Billing", "Postgres", "Halden", "Ana"]
    assert graph.path("Ana", "Billing", depth=2) == graph.path("Ana", "Billing", types=["uses"]) == Subgraph()
    assert names(graph.path("Ana", "ana").entities) == ["Ana"]


def test_of_equally_short_paths_the_strongest_wins(graph):
    for middle, weight in (("Weak", 0.2), ("Strong", 0.9), ("Fair", 0.5)):
        graph.link("A1", "feeds", middle, weight=0.8)
        graph.link(middle, "feeds", "Z1", weight=weight)
    assert names(graph.path("A1", "Z1").entities) == ["A1", "Strong", "Z1"]


@pytest.mark.parametrize("seed", range(4))
def test_paths_are_as_short_as_a_plain_search_finds(seed):
    rng = random.Random(seed)
    pairs = {tuple(rng.sample([f"N{number}" for number in range(16)], 2)) for _ in range(18)}
    with Memory(":memory:", embedder="none") as memory:
        for one, other in sorted(pairs):
            memory.graph.link(one, "feeds", other)
        pairs |= {pair[::-1] for pair in pairs}
        start = min(pairs)[0]
        steps = {start: 0}
        for step in range(10):
            steps = {other: step + 1 for one, other in pairs if steps.get(one) == step} | steps
        for end in {one for one, _ in pairs}:
            route = names(memory.graph.path(start, end, depth=10).entities)
            assert len(route) - 1 == steps.get(end, -1)
            assert set(pairwise(route)) <= pairs


def test_a_superseded_edge_shows_only_as_of_its_time(graph):
    graph.link("Ana", "works_at", "Norvik", at="2025-01-01")
    graph.link("Ana", "works_at", "Halden", at="2025-04-01")
    assert triples(graph.neighbours("Ana")) == {("Ana", "works_at", "Halden")}
    assert graph.entity("Norvik") is None
    (edge,) = graph.neighbours("Ana", as_of="2025-02-01").edges
    assert (edge.object, edge.status, edge.valid_to.month) == ("Norvik", "superseded", 4)
    assert graph.entity("Ana", as_of="2024-01-01") is None


@pytest.mark.parametrize("text", ["I don't work at Norvik any more.", "I used to work at Norvik."])
def test_a_denial_or_a_thing_of_the_past_is_no_edge(memory, graph, text):
    say(memory, text)
    assert list(memory.records(level="fact"))
    assert "works_at" not in graph.export()


def test_an_expired_fact_leaves_the_graph(memory, graph, clock):
    memory.remember("Ana uses Figma", triple=("Ana", "uses", "Figma"), expires="2025-09-02")
    assert len(graph.entities()) == 2
    clock.advance(days=3)
    assert graph.entities() == []


def test_names_that_are_merely_alike_stay_apart(memory, graph):
    graph.link("Gate 14", "has_property", "shut")
    graph.link("Gate 15", "has_property", "open")
    assert names(graph.entities("gate")) == ["Gate 14", "Gate 15"]
    assert triples(graph.neighbours("  gate   14")) == {("Gate 14", "has_property", "shut")}
    assert graph.entity("Gate") is None


def test_the_listing_follows_every_change(memory, graph, chain, location):
    assert names(graph.entities(limit=2)) == ["Halden", "Postgres"]
    with Memory(location, embedder="none") as other:
        other.remember("Bo keeps bees", entities={"Bo": "beekeeper"})
        other.erase(chain[0].evidence[0].id)
        other.forget(chain[2].evidence[0].id)
    assert names(graph.entities()) == ["Bo", "Halden", "Postgres"]
    assert names(graph.entities(type="beekeeper")) == ["Bo"]
    assert memory.scoped("other").graph.entities() == []
    memory.erase_scope()
    assert graph.neighbours() == Subgraph()
    graph.link("Cy", "uses", "Vim")
    assert triples(graph.neighbours()) == {("Cy", "uses", "Vim")}


def test_a_merge_joins_edges_and_a_split_parts_them(memory, graph):
    graph.link("Robert", "uses", "Vim")
    graph.link("Bob", "uses", "Vim")
    graph.link("Bob", "uses", "Git")
    graph.alias("Bob", "Bobby")
    merged = graph.merge("Bobby", into="Robert")
    assert (merged.name, merged.aliases) == ("Robert", ("Bob", "Bobby"))
    assert graph.merge("Robert", into="Bob") == merged == graph.entity("bobby")
    assert {edge.object: len(edge.evidence) for edge in graph.neighbours("Bob").edges} == {"Vim": 2, "Git": 1}
    assert names(graph.entities("bobby")) == ["Robert"]
    assert len(list(memory.records())) == len(memory.recall("Bobby Robert Vim Git")) == 3

    assert graph.split("Bob").aliases == ("Bobby",)
    assert triples(graph.neighbours("Robert")) == {("Robert", "uses", "Vim")}
    assert graph.split("Bobby") is None


def test_a_restored_merge_cannot_close_a_loop(memory, graph):
    graph.link("Bob", "knows", "Robert")
    graph.merge("Bob", into="Robert")
    (row,) = memory.records(level="link")
    memory.forget(row.id)
    graph.merge("Robert", into="Bob")
    memory.restore(row.id)
    assert graph.entity("Bob") == graph.entity("Robert")


def test_erasing_the_only_fact_leaves_no_edge_entity_or_name(memory, graph, location):
    edge = graph.link("Quillon", "works_at", "Zarvex")
    graph.link("Ana", "uses", "Vim")
    graph.alias("Quillon", "Xebbet")
    graph.merge("Zarvex", into="Ana")
    memory.erase(edge.evidence[0].id)
    assert [(entity.name, entity.aliases) for entity in graph.entities()] == [("Ana", ()), ("Vim", ())]
    assert list(memory.records(level="link", status=None)) == []
    if "://" not in location:
        stored = b"".join(path.read_bytes() for path in Path(location).parent.iterdir()).lower()
        assert [word for word in (b"quillon", b"zarvex", b"xebbet", b"vim") if word in stored] == [b"vim"]


def test_an_alias_lasts_while_any_record_names_its_entity(memory, graph):
    first, second = graph.link("Robert", "uses", "Vim"), graph.link("Robert", "uses", "Git")
    graph.alias("Robert", "Bob")
    memory.erase(first.evidence[0].id)
    memory.forget(second.evidence[0].id)
    assert graph.entity("Bob") is None
    memory.restore(second.evidence[0].id)
    assert graph.entity("Bob").name == "Robert"


def test_a_link_between_records_hides_and_falls_with_either(memory, graph):
    cause, effect = say(memory, "The disk filled up."), say(memory, "The backup stopped.", "2025-01-11")
    graph.link(effect, "caused_by", cause.id, weight=0.5)
    edge = graph.link(effect, "caused_by", cause, weight=0.6)
    assert graph.neighbours(cause, types=["caused_by"]).edges == (edge,)
    assert (edge.subject, edge.object, edge.weight) == (effect.id, cause.id, 0.6)
    memory.forget(cause.id)
    assert graph.neighbours(effect, types=["caused_by"]).edges == ()
    memory.restore(cause.id)
    copy = memory.update(cause.id, importance=0.9)
    assert triples(graph.neighbours(effect, types=["caused_by"])) == {(effect.id, "caused_by", copy.id)}
    memory.erase(copy.id)
    assert list(memory.records(level="link", status=None)) == []


def test_an_entity_linked_to_a_record_exists_while_that_shows(memory, graph):
    note = memory.remember("the quarterly numbers look fine")
    graph.link("Project Heron", "mentioned_in", note)
    assert graph.neighbours("project heron").records == (note,)
    assert names(graph.entities("heron")) == ["Project Heron"]
    memory.forget(note.id)
    assert graph.entities("heron") == []
    assert "Heron" not in graph.export(records=True)


def test_records_are_tied_by_their_sources_versions_and_evidence(memory, graph):
    message = say(memory, "I live in Berlin.")
    say(memory, "I moved to Lisbon.", "2025-06-01")
    old, new = memory.records(level="fact", status=None)
    backing = memory.remember("the post comes from abroad", supports=new.id)
    doubt = memory.remember("the lease was never signed", contradicts=new.id)
    assert triples(graph.neighbours(old)) == {(old.id, "derived_from", message.id), (old.id, "precedes", new.id)}
    assert triples(graph.neighbours(new)) >= {
        (old.id, "precedes", new.id),
        ("Lisbon", "mentioned_in", new.id),
        (backing.id, "reinforces", new.id),
        (doubt.id, "contradicts", new.id),
    }
    assert [edge.type for edge in graph.path(message, "Lisbon").edges] == ["derived_from", "precedes", "mentioned_in"]


def test_a_hub_is_cut_short_says_so_and_can_be_crossed(graph, monkeypatch):
    monkeypatch.setattr(walks, "ROWS_AT_A_NODE", 5)
    for number in range(30):
        graph.link(f"Leaf {number}", "feeds", "Hub", weight=1.0 if number == 26 else 0.5)
    graph.link("Twig", "feeds", "Leaf 1")
    near = graph.neighbours(limit=3)
    assert (names(near.entities), near.truncated) == (["Hub", "Leaf 26", "Leaf 29"], True)
    assert len(near.edges) == 2
    assert names(graph.path("Leaf 0", "Twig").entities) == ["Leaf 0", "Hub", "Leaf 1", "Twig"]
    assert names(graph.path("Hub", "Twig").entities) == ["Hub", "Leaf 1", "Twig"]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda graph: graph.link("Ana", "knows", " ana"), InvalidInput, "same"),
        (lambda graph: graph.link("Ana", "", "Bo"), InvalidInput, "type is empty"),
        (lambda graph: graph.link("Ana", "knows", 7), InvalidInput, "must be text"),
        (lambda graph: graph.link("Ana", "knows", "Bo", weight=2), InvalidInput, "weight"),
        (lambda graph: graph.link("Ana", "knows", "0" * 22), NotFound, "no record"),
        (lambda graph: graph.alias("Ana", "Halden"), InvalidInput, "merge them"),
        (lambda graph: graph.merge("Nobody", into="Ana"), NotFound, "Nobody"),
        (lambda graph: graph.split("Ana"), NotFound, "no alias"),
        (lambda graph: graph.neighbours("Nobody"), NotFound, "Nobody"),
        (lambda graph: graph.neighbours("Ana", depth=99), InvalidInput, "0 to 10"),
        (lambda graph: graph.export(format="dot"), InvalidInput, "graphml"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(call, error, words):
    with Memory(":memory:", embedder="none") as memory:
        memory.graph.link("Ana", "works_at", "Halden")
        with pytest.raises(error, match=words):
            call(memory.graph)
        assert len(list(memory.records(status=None))) == 1


def test_the_async_graph_is_the_same_graph():
    async def run():
        async with AsyncMemory(":memory:", embedder="none") as memory:
            edge = await memory.graph.link("Ana", "uses", "Vim")
            assert (await memory.graph.neighbours("Vim")).edges == (edge,)
            assert {name for name in dir(memory.sync.graph) if name[0] != "_"} <= set(dir(memory.graph))

    asyncio.run(run())


def test_no_secret_is_stored_as_a_name(memory, graph):
    secret = "ghp_" + "a1B2c3" * 6
    edge = graph.link("Deploy", "uses", secret)
    graph.link(edge.evidence[0], "related_to", secret)
    graph.alias("Deploy", f"bot {secret}")
    assert secret not in repr([edge, *memory.records(), *memory.records(level="link")])


def test_a_thing_that_is_said_to_depend_on_another_is_linked_to_it(memory):
    memory.retain("The billing service depends on Redis.")
    assert [edge.type for edge in memory.graph.neighbours("Redis").edges] in (["depends_on"], ["uses"])
