"""A scope that uses every feature."""

from support.shorthand import user


def live_a_little(memory, clock):
    chat = [
        user("Hello! I live in Berlin. I work at Norvik.", "2025-01-10T09:00+01:00", id="m1", metadata={"app": "x"}),
        {"role": "assistant", "content": "Noted.\nAnything else? \u2028 =1+1", "at": "2025-01-10T09:01+01:00"},
        user("yes"),
        user("I play chess. I live in Berlin.", "2025-02-01", name="Bo"),
        user("yes"),
        user("We moved to Lisbon last week!", "2025-06-12"),
    ]
    result = memory.retain(chat, session="chat")
    clock.advance(minutes=1)
    memory.update(result.messages[0].id, pinned=True)
    memory.forget(next(fact.id for fact in result.facts if "Norvik" in fact.text))
    memory.update(memory.remember("The door code is 1234", topic="door").id, "The door code is 9876")
    belief = memory.remember("Small teams ship faster", resistance=0.9, emotion="joy")
    memory.remember("The big team shipped first", contradicts=belief.id, expires="2030-01-01")
    memory.remember("Deliveries come at noon", contradicts=memory.remember("Mornings bring the van").id)
    memory.remember(vector=[1, 0.5, 0])
    memory.remember("Done! Everything works now. All fixed.")
    memory.graph.link("Ana", "uses", "Postgres")
    memory.graph.alias("Postgres", "PG")
    memory.graph.link(belief.id, "related_to", "Ana")
    memory.working.add("trying things out")
    memory.context("The door code is 9876")
    memory.tend()
    return chat


def contents(memory):
    graph = memory.graph
    return {record.id: record for record in memory.records(status=None)}, graph.entities(), memory.conflicts()
