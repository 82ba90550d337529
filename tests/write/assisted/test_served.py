"""Through `Memory` and the real SDKs: faults from a scripted server, and both protocols from a real one."""

import json

import pytest
from support.reviewer import fact, facts_in, said
from support.scripted_server import Response, ScriptedServer, anthropic_reply, openai_reply

from engrain import Memory
from engrain.write.assisted import reading

REPLIES = {"openai": (openai_reply, "length"), "anthropic": (anthropic_reply, "max_tokens")}
GOOD = json.dumps({"facts": [fact("Crio carpas", "carpas")]})
RATE_LIMIT = Response({"error": {"message": "Slow down"}}, 429, {"retry-after": "0"})
FAULTS = {
    "rate limit": lambda reply, cut: RATE_LIMIT,
    "time-out": lambda reply, cut: Response(hang=True),
    "truncated": lambda reply, cut: reply(GOOD[:-2], cut),
    "malformed": lambda reply, cut: reply(GOOD.replace('"value"', "value")),
    "off the schema": lambda reply, cut: reply('{"facts": ["Crio carpas"]}'),
    "not JSON at all": lambda reply, cut: Response(b"<html>"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("provider", REPLIES)
def test_a_fault_loses_nothing(location, provider, fault):
    reply, cut = REPLIES[provider]
    settings = {"model_timeout": 1 if fault == "time-out" else 30}
    with (
        ScriptedServer(FAULTS[fault](reply, cut)) as server,
        Memory(location, embedder="none", llm=f"{provider}:m@{server.url}/v1", settings=settings) as memory,
    ):
        retained = memory.retain([said("Crio carpas")])
        assert (retained.added, retained.facts, len(retained.problems)) == (1, (), 1)
        assert memory.recall("carpas")[0].record.text == "Crio carpas"
        failed = memory.stats()
        assert (failed.pending_reviews, failed.llm_calls, failed.llm_failures) == (1, 1, 1)

        server.script = [reply(GOOD), reply('{"name": "Carpas", "summary": "Crio carpas"}')]
        assert (memory.tend().problems, facts_in(memory)) == ((), ["Crio carpas"])
        stats = memory.stats()
        calls = stats.llm_calls - failed.llm_calls
        assert (stats.pending_reviews, stats.llm_failures, calls > 1) == (0, 1, True)
        assert stats.llm_input_tokens - failed.llm_input_tokens == 11 * calls
        assert stats.llm_output_tokens - failed.llm_output_tokens == 7 * calls


@pytest.mark.parametrize("provider", REPLIES)
def test_a_real_model_of_little_sense_does_no_harm(llama_url, provider, monkeypatch):
    # Left to itself, so small a model rambles to the limit.
    monkeypatch.setattr(reading, "_MAX_TOKENS", 120)
    monkeypatch.setattr("engrain.read.ask._MAX_TOKENS", 40)
    text, llm = "I live in Berlin.", f"{provider}:any@{llama_url}/v1"
    with Memory(":memory:", embedder="none", llm=llm, settings={"model_timeout": 180}) as memory:
        retained = memory.retain([said(text)])
        assert [record.value for record in retained.facts] == ["Berlin"]
        assert bool(retained.problems) == bool(memory.stats().pending_reviews)

        answer = memory.ask("Do I live in Berlin?")
        assert [hit.record.text for hit in answer.sources] == [text] * answer.known
        assert ("[1]" in answer.text) == answer.known
        stats = memory.stats()
        assert stats.llm_calls == 2
        assert stats.llm_input_tokens > 300
        assert stats.llm_output_tokens > 0
