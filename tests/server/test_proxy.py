import gzip
import json
import logging
import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.scripted_server import Response, ScriptedServer, closed_port, openai_reply

from engrain import InvalidInput, Memory, StoreError
from engrain.server.exchanges import Chat
from engrain.server.keys import Keys
from engrain.server.proxy import create_proxy
from engrain.text.block import without_blocks

FACT = "My sister Ines lives in Porto."
QUESTION = "Where does my sister Ines live?"
EVENTS = {"content-type": "text/event-stream"}


def user(text):
    return {"role": "user", "content": text}


def delta(text, finish=None):
    chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]}
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


def stored(memory):
    return [record.text for record in memory.records(level="message")]


@pytest.fixture
def proxied(local, listening):
    """Gives a client of a proxy, and the scripted upstream behind it. Leaving waits for what is being retained."""

    @contextmanager
    def running(*script):
        with (
            ScriptedServer(*script) as upstream,
            listening(create_proxy(local, f"{upstream.url}/v1")) as url,
            httpx2.Client(base_url=f"{url}/v1", timeout=60) as client,
        ):
            yield client, upstream

    return running


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_fact_told_in_one_conversation_reaches_the_model_in_the_next(real_memory, listening, llama_url, api, stream):
    def relay(request):
        answer = httpx2.post(llama_url + request.path, json=request.body, timeout=300)
        return Response(answer.content, answer.status_code, {"content-type": answer.headers["content-type"]})

    def say(text):
        if api == "chat":
            reply = client.chat.completions.create(model="any", messages=[user(text)], max_tokens=4, stream=stream)
            parts = (
                [choice.delta for chunk in reply for choice in chunk.choices] if stream else [reply.choices[0].message]
            )
            return "".join(part.content or "" for part in parts).strip()
        reply = client.responses.create(model="any", input=text, max_output_tokens=4, stream=stream)
        return (list(reply)[-1].response if stream else reply).output_text.strip()

    with (
        ScriptedServer(relay) as tap,
        listening(create_proxy(real_memory, f"{tap.url}/v1")) as url,
        openai.OpenAI(base_url=f"{url}/v1", api_key="unused") as client,
    ):
        first, second = say(FACT), say(QUESTION)
    assert "recalled_memory" not in json.dumps(tap.requests[0].body)
    assert FACT in json.dumps(tap.requests[1].body)
    assert stored(real_memory) == [FACT, first, QUESTION, second]


def test_only_the_latest_user_message_changes(proxied, local):
    local.remember(FACT)
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    parts = [{"type": "text", "text": QUESTION}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    messages = [{"role": "system", "content": "Be brief."}, user("Hello"), {"role": "assistant", "content": "Hi."}]
    messages += [user(parts), {"role": "assistant", "content": None, "tool_calls": [call]}]
    messages += [{"role": "tool", "tool_call_id": "1", "content": "Nothing there"}]
    sent = {"model": "m", "messages": messages, "tools": [call], "unheard_of": {"n": 2**70}}
    reply = Response(openai_reply(None, tool_calls=[call]) | {"novel": 1}, headers={"x-request-id": "7"})
    with proxied(reply) as (client, upstream):
        answer = client.post("/chat/completions?v=1", json=sent, headers={"Authorization": "Bearer theirs"})
    (got,) = upstream.requests
    assert FACT in got.body["messages"][3]["content"].pop(0)["text"]
    assert (got.body, got.path, got.headers["authorization"]) == (sent, "/v1/chat/completions?v=1", "Bearer theirs")
    assert (answer.json(), answer.headers["x-request-id"]) == (reply.body, "7")
    assert stored(local) == ["Hello", "Hi.", QUESTION]


@pytest.mark.parametrize("window", [100, 5])
def test_histories_sent_on_every_turn_are_stored_once(proxied, local, window):
    def answer(request):
        heard = without_blocks(request.body["messages"][-1]["content"])
        return openai_reply("Good." if heard == "yes" else f"<think>Hm.</think>Heard: {heard}")

    histories = {"bees": [], "boats": []}
    with proxied(answer) as (client, _):
        for turn in range(50):
            for name, history in list(histories.items())[: 2 if turn < 5 else 1]:
                history.append(user("yes" if turn % 7 == 6 else f"Point {turn} on {name}"))
                reply = client.post("/chat/completions", json={"messages": history[-window:]}).json()
                history.append(reply["choices"][0]["message"])
    expected = [
        message["content"].removeprefix("<think>Hm.</think>") for each in histories.values() for message in each
    ]
    assert sorted(stored(local)) == sorted(expected)


def test_other_routes_and_errors_pass_unchanged_and_leave_nothing(proxied, local):
    packed = Response(gzip.compress(b'{"data": []}'), headers={"content-encoding": "gzip", "set-cookie": "a=b"})
    refusal = Response({"error": {"message": "Slow down"}}, 429, {"retry-after": "3"})
    with proxied(packed, refusal) as (client, upstream):
        assert client.get("/models/a%2Fb").json() == {"data": []}
        client.cookies.clear()
        answer = client.post("/chat/completions", json={"messages": [user(FACT)]})
        for odd in ([], {"messages": 3}, {"messages": [3, user(None), user([4])], "user": "x" * 2000}):
            assert client.post("/chat/completions", json=odd).status_code == 429
            assert upstream.requests[-1].body == odd
    assert upstream.requests[0].path == "/v1/models/a%2Fb"
    assert "cookie" not in upstream.requests[1].headers
    assert (answer.status_code, answer.json(), answer.headers["retry-after"]) == (429, refusal.body, "3")
    assert stored(local) == []


def test_the_scope_is_the_headers_or_the_users_and_the_key_must_be_for_it(proxied, local):
    local.scoped("bo").remember(FACT)
    writer, reader = (Keys(local).create(["ana/*"], write=write).secret for write in (True, False))
    with proxied(openai_reply("Good.")) as (client, upstream):

        def ask(key, scope=None, **fields):
            headers = {"X-Engrain-Key": key, "X-Engrain-Scope": scope or "", "Authorization": f"Bearer {writer[:3]}"}
            return client.post("/chat/completions", json={"messages": [user(QUESTION)], **fields}, headers=headers)

        assert [ask("").status_code, ask(writer, "bo").status_code, ask(writer, user="bo").status_code] == [
            401,
            403,
            403,
        ]
        assert upstream.requests == []
        for response in (ask(writer, "ana/caf%C3%A9", user="bo"), ask(writer, user="ana/b"), ask(reader, "ana/c")):
            assert response.is_success
    assert local.scopes("ana") == ["ana/b", "ana/café"]
    assert not any(word in str(upstream.requests) for word in ("x-engrain", writer, "Porto"))


@pytest.mark.parametrize("broken", ["engrain.Memory.context", "engrain.Memory.retain", "engrain.server.keys.Keys.find"])
def test_the_request_goes_through_when_memory_fails(proxied, monkeypatch, caplog, broken):
    def fail(*_, **__):
        raise StoreError("The disk is gone.")

    monkeypatch.setattr(broken, fail)
    with proxied(openai_reply("Good.")) as (client, _):
        assert client.post("/chat/completions", json={"messages": [user(FACT)]}).json() == openai_reply("Good.")
    assert "The disk is gone." in caplog.text


def test_and_when_memory_hangs(proxied, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(Memory, "context", lambda *_, **__: released.wait(60) and None)
    monkeypatch.setattr("engrain.server.companion._SECONDS_FOR_CONTEXT", 0.05)
    with proxied(openai_reply("Good.")) as (client, _):
        assert client.post("/chat/completions", json={"messages": [user(FACT)]}, timeout=30).is_success
        released.set()


def test_a_reply_that_breaks_off_is_seen_to_and_is_not_kept(proxied, local):
    cut = Response(delta("Half a") + delta(" thought" * 20, "stop"), headers=EVENTS, cut=True)
    with proxied(cut) as (client, _), pytest.raises(httpx2.RemoteProtocolError):
        client.post("/chat/completions", json={"messages": [user(FACT)], "stream": True})
    assert stored(local) == [FACT]


def test_nor_is_one_that_ends_in_an_error(proxied, local):
    failed = Response(delta("Half a") + b'data: {"error": {"message": "Oh"}}\n\ndata: [DONE]\n\n', headers=EVENTS)
    with proxied(failed) as (client, _):
        assert client.post("/chat/completions", json={"messages": [user(FACT)]}).content == failed.body
    assert stored(local) == [FACT]


def test_a_stream_arrives_as_it_is_made_and_stops_when_the_client_leaves(local, listening):
    with ExitStack() as stack:
        upstream = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        upstream.settimeout(30)
        url = stack.enter_context(listening(create_proxy(local, f"http://127.0.0.1:{upstream.getsockname()[1]}")))
        left = threading.Event()

        def speak_once():
            with upstream.accept()[0] as connection:
                connection.recv(65536)
                connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + delta("First"))
                while connection.recv(65536):
                    pass
                left.set()

        threading.Thread(target=speak_once, daemon=True).start()
        with httpx2.stream("POST", f"{url}/v1/chat/completions", json={"messages": [user(FACT)]}, timeout=30) as reply:
            assert next(reply.iter_bytes()) == delta("First")
        assert left.wait(30)
    assert stored(local) == [FACT]


def test_an_upstream_that_is_down_is_named(local, listening):
    with closed_port() as upstream, listening(create_proxy(local, upstream)) as url:
        answer = httpx2.post(f"{url}/v1/chat/completions", json={"messages": [user(FACT)]}, timeout=60)
    assert answer.status_code == 502
    assert upstream in answer.json()["error"]["message"]


@pytest.mark.parametrize("upstream", ["localhost:11434", "", "ftp://localhost", "http://ana:secret@localhost"])
def test_a_bad_upstream_is_refused(local, upstream):
    with pytest.raises(InvalidInput, match="base URL"):
        create_proxy(local, upstream)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text(), max_size=4), st.sampled_from([b"\n", b"\r\n"]), st.integers(1, 40))
def test_a_stream_reads_the_same_wherever_it_is_cut(pieces, line_end, size):
    data = b": ping\n\n" + b"".join(map(delta, pieces)) + b'data: {"choices": []}\n\ndata: [DONE]\n\n'
    data, exchange = data.replace(b"\n", line_end), Chat({})
    for start in range(0, len(data), size):
        exchange.read_events(data[start : start + size])
    assert exchange.ended
    assert "".join(said["content"] for said in exchange.transcript()) == "".join(pieces).strip()


def test_a_follow_up_is_understood_and_the_conversation_is_not_recalled(local, proxied):
    history = [user("I am visiting Ines soon."), {"role": "assistant", "content": "Give Ines my regards."}]
    local.remember(FACT)
    local.retain(history)
    with proxied(openai_reply("Porto.")) as (client, upstream):
        client.post("/chat/completions", json={"messages": [*history, user("Where does she live?")]})
    sent = upstream.requests[0].body["messages"][-1]["content"]
    assert (FACT in sent, "visiting" in sent, "regards" in sent) == (True, False, False)


def test_a_repeated_question_is_not_its_own_memory(local, proxied):
    local.retain([user(FACT), user(QUESTION)])
    with proxied(openai_reply("Porto.")) as (client, upstream):
        client.post("/chat/completions", json={"messages": [user(QUESTION)]})
    sent = upstream.requests[0].body["messages"][0]["content"]
    assert (FACT in sent, sent.count(QUESTION)) == (True, 1)


@pytest.mark.parametrize(
    "naming",
    [
        lambda name: {"json": {"user": name}},
        lambda name: {"json": {"user": "", "safety_identifier": name, "prompt_cache_key": "shared"}},
        lambda name: {"json": {"prompt_cache_key": name}},
        lambda name: {"json": {"metadata": {"user_id": name}}},
        lambda name: {"json": {"litellm_metadata": {"user": name}}},
        lambda name: {"headers": {"X-OpenWebUI-User-Id": name}},
        lambda name: {"headers": {"x-litellm-end-user-id": name}},
    ],
)
@pytest.mark.parametrize(("path", "field"), [("/chat/completions", "messages"), ("/responses", "input")])
def test_users_are_kept_apart_however_they_are_named(proxied, local, naming, path, field):
    with proxied(openai_reply("Good.")) as (client, upstream):
        for name, text in (("ana", FACT), ("ben", QUESTION), ("ana", QUESTION)):
            named = naming(name)
            client.post(path, json={field: [user(text)], **named.get("json", {})}, headers=named.get("headers"))
    assert "Porto" not in json.dumps(upstream.requests[1].body)
    assert (stored(local), FACT in stored(local.scoped("ana"))) == ([], True)
    assert stored(local.scoped("ben"))[0] == QUESTION


def test_a_cache_key_that_names_a_conversation_or_lies_outside_the_key_is_no_user(proxied, local):
    with proxied({}) as (client, _):
        client.post("/responses", json={"input": FACT, "prompt_cache_key": "t1"}, headers={"session-id": "t1"})
        headers = {"X-Engrain-Key": Keys(local).create(["ana"], write=True).secret}
        assert client.post("/responses", json={"input": FACT, "prompt_cache_key": "v2"}, headers=headers).is_success
    assert stored(local) == stored(local.scoped("ana")) == [FACT]


def test_what_a_client_writes_in_the_users_name_is_not_kept(proxied, local):
    notes = "# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>\nI prefer tabs.\n</INSTRUCTIONS>"
    context = "<environment_context>\n  <cwd>/app</cwd>\n</environment_context>"
    asked = "Why is <environment_context> in my log?"
    messages = [
        user([{"type": "input_text", "text": text} for text in (notes, context)]),
        user(f"{notes}\n{context}\n{FACT}"),
        user("Another language model started to solve this problem and produced a summary. I live in Oslo."),
        user(f"{asked}\n<system-reminder>\nPlan mode is on.\n</system-reminder>"),
    ]
    title = f"### Task:\nGenerate a title.\n### Chat History:\n<chat_history>\nUSER: {FACT}\n</chat_history>"
    with proxied({}, openai_reply("Sisters")) as (client, upstream):
        client.post("/responses", json={"input": messages})
        client.post("/chat/completions", json={"messages": [user(title)]})
    assert stored(local) == [FACT, asked]
    assert [upstream.requests[0].body["input"], upstream.requests[1].body["messages"]] == [messages, [user(title)]]


def response_of(text, status, **fields):
    output = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
    return {"status": status, "output": output, **fields}


INCOMPLETE = response_of("Take 1", "incomplete", incomplete_details={"reason": "max_output_tokens"})
INCOMPLETE_EVENT = f"data: {json.dumps({'type': 'response.incomplete', 'response': INCOMPLETE})}\n\n".encode()


@pytest.mark.parametrize(
    ("path", "reply", "reason"),
    [
        ("/chat/completions", openai_reply("Take 1", "length"), "length"),
        ("/chat/completions", Response(delta("Take 1", "content_filter"), headers=EVENTS), "content_filter"),
        ("/responses", INCOMPLETE, "max_output_tokens"),
        ("/responses", Response(INCOMPLETE_EVENT, headers=EVENTS), "max_output_tokens"),
    ],
)
def test_a_reply_that_was_cut_short_is_marked_and_stays_so_when_it_is_sent_back(proxied, local, path, reply, reason):
    history = [user(FACT), {"role": "assistant", "content": "Take 1"}, user("Go on")]
    with proxied(reply, {}) as (client, _):
        for messages in (history[:1], history):
            client.post(path, json={"messages": messages, "input": messages})
    kept = [(record.text, record.metadata) for record in local.records(level="message")]
    assert kept == [(FACT, {}), ("Take 1", {"cut_off": reason}), ("Go on", {})]
    assert "assistant [cut off]: Take 1" in local.context("Take 1").text


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("/chat/completions", openai_reply("<think>She may live in", "length")),
        ("/chat/completions", openai_reply("Half a", "error")),
        ("/responses", response_of("Half a", "failed")),
    ],
)
def test_unfinished_thinking_and_failed_replies_are_not_kept(proxied, local, path, reply):
    with proxied(reply) as (client, _):
        client.post(path, json={"messages": [user(FACT)], "input": FACT})
    assert stored(local) == [FACT]


def test_a_message_too_large_to_store_is_shortened_and_the_conversation_goes_on(proxied, local):
    log = "Why does this fail?\n" + "worker restarted after timeout\n" * 35_000 + "Out of memory"
    history = [user(log), {"role": "assistant", "content": "Good."}, user(FACT) | {"name": "n" * 2000}]
    with proxied(openai_reply("Good.")) as (client, upstream):
        for messages in (history[:1], history):
            client.post("/chat/completions", json={"messages": messages})
    assert upstream.requests[1].body["messages"][0] == user(log)
    first, *rest = stored(local)
    assert rest == ["Good.", FACT, "Good."]
    assert (first[:19], first[-13:], first.count("characters left out")) == (log[:19], log[-13:], 1)


def test_an_operator_sees_each_request_but_none_of_its_words(proxied, local, caplog):
    with caplog.at_level(logging.INFO, "engrain.access"), proxied(openai_reply("Noted.")) as (client, upstream):
        sent = {"user": "Ines", "messages": [user(FACT)]}
        answer = client.post("/chat/completions", json=sent, headers={"X-Request-Id": "r1"})
        client.get("/models/Ines")
        address = client.base_url.join("/engrain/metrics")
        counts = client.get(address).text
        key = Keys(local).create(["ana"], write=True).secret
        assert client.get(address, headers={"X-Engrain-Key": key}).status_code == 403
    lines = [record.getMessage() for record in caplog.records if record.name == "engrain.access"]
    assert answer.headers["x-engrain-request-id"] == json.loads(lines[0])["request_id"] == "r1"
    assert ([json.loads(line)["status"] for line in lines], len(upstream.requests)) == ([200, 200, 200, 403], 2)
    for operation in ("exchange", "relay"):
        assert f'engrain_requests_total{{operation="{operation}",status="200"}} 1.0' in counts
    assert "Ines" not in counts + "".join(lines)


def test_a_named_project_is_not_told_of_the_others(proxied, local):
    local.retain([user(FACT) | {"metadata": {"source": "codex", "cwd": "/code/shop"}}], session="past")
    with proxied(openai_reply("Yes.")) as (client, upstream):
        for folder in ("/code/api", "/code/shop"):
            client.post("/chat/completions", json={"messages": [user(QUESTION)]}, headers={"X-Engrain-Project": folder})
    assert ["Porto" in json.dumps(request.body) for request in upstream.requests] == [False, True]
