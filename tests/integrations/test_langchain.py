import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests import integration_tests, unit_tests
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from engrain import AsyncMemory, Memory
from engrain.integrations.langchain import EngrainRetriever, EngrainTool, memory_tools

DRINKS = ["Green tea is in the tin", "Mint tea grows by the door", "Black tea comes from Assam", "Iced tea is sweet"]


class WithMemory:
    @pytest.fixture(autouse=True)
    def filled(self):
        with Memory(":memory:", embedder="none") as self.memory:
            self.memory.retain(DRINKS)
            yield


class TestRetriever(integration_tests.RetrieversIntegrationTests):
    filled = WithMemory.filled
    retriever_constructor = EngrainRetriever
    retriever_query_example = "tea"

    @property
    def retriever_constructor_params(self):
        return {"memory": self.memory, "k": 2}


class TestToolInUnits(unit_tests.ToolsUnitTests):
    filled = WithMemory.filled
    tool_constructor = EngrainTool
    tool_invoke_params_example = property(lambda self: {"text": "Likes tea", "kind": "preference"})
    tool_constructor_params = property(lambda self: {"tools": self.memory.tools(), "name": "remember"})


class TestToolInUse(integration_tests.ToolsIntegrationTests):
    filled = WithMemory.filled
    tool_constructor = EngrainTool
    tool_invoke_params_example = property(lambda self: {"query": "tea"})
    tool_constructor_params = property(lambda self: {"tools": self.memory.tools(), "name": "recall"})


async def test_the_retriever_takes_recalls_options():
    async with AsyncMemory(":memory:", embedder="none") as memory:
        await memory.remember("The tea is in the tin", metadata={"room": "hall"})
        kept = await memory.remember("Likes tea", kind="preference", metadata={"room": "den"})
        retriever = EngrainRetriever(memory=memory, search_kwargs={"where": {"room": "den"}})
        (document,) = await retriever.ainvoke("tea")
        assert (document.id, document.page_content, document.metadata["room"]) == (kept.id, "Likes tea", "den")
        assert await retriever.ainvoke("tea", kinds=["goal"]) == []


def test_its_messages_are_retained_as_they_are(stored):
    kept = stored.retain([SystemMessage("Be kind."), HumanMessage("I keep bees."), AIMessage("How many hives?")])
    assert [message.role for message in kept.messages] == ["user", "assistant"]


def test_the_tools_run_in_a_graph(stored):
    tools = memory_tools(stored)
    assert [convert_to_openai_tool(tool) for tool in tools] == stored.tools().openai()
    graph = StateGraph(MessagesState).add_node("tools", ToolNode(tools)).set_entry_point("tools").compile()

    def answer(name, /, **arguments):
        call = AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "1"}])
        return graph.invoke({"messages": [call]})["messages"][-1]

    assert answer("remember", text="Likes tea").status == answer("status").status == "success"
    assert "Likes tea" in answer("recall", query="tea").content
    refused = answer("recall", question="tea")
    assert refused.status == "error" and "recall takes: query" in refused.content


def test_the_retriever_follows_the_conversation():
    with Memory(":memory:", embedder="none") as memory:
        memory.retain(["Odile keeps bees.", "Priya keeps goats.", "I rang Odile."])
        recent = [SystemMessage("Be brief."), HumanMessage("I rang Odile."), AIMessage("How is she?")]
        found = EngrainRetriever(memory=memory).invoke("What does she keep?", recent=recent)
    texts = [document.page_content for document in found]
    assert texts[0] == "Odile keeps bees."
    assert "I rang Odile." not in texts
