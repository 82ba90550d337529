"""A graph that keeps notes for each user, and finds them by meaning.

In a clone, it needs `pip install '.[langgraph]' langgraph`.
"""

import uuid
from typing import TypedDict

from langgraph.graph import StateGraph
from langgraph.store.base import BaseStore

from engrain import Memory
from engrain.integrations.langgraph import EngrainStore


class State(TypedDict):
    user: str
    said: str
    nearest: list[str]


def take_note(state: State, *, store: BaseStore) -> dict:
    notes = (state["user"], "notes")
    nearest = store.search(notes, query=state["said"], limit=1)
    store.put(notes, uuid.uuid4().hex, {"text": state["said"]})
    return {"nearest": [item.value["text"] for item in nearest]}


with Memory(":memory:") as memory:
    graph = StateGraph(State).add_node(take_note).set_entry_point("take_note").compile(store=EngrainStore(memory))
    graph.invoke({"user": "ana", "said": "I love pizza and pasta"})
    graph.invoke({"user": "ana", "said": "The car needs new tyres"})
    print(graph.invoke({"user": "ana", "said": "What food do I like to eat?"})["nearest"])
