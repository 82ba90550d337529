"""The process that a host starts for each event. Whatever happens, it ends soon, with status 0 and only its JSON."""

import json
import os
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from engrain.errors import EngrainError
from engrain.integrations.hooks import channel, health, hosts
from engrain.integrations.hooks.hosts import Event
from engrain.locations import config_in_use, default_database, read_config, unless_empty

DEFAULT_HOST = "claude-code"

_OPTIONS = ("--host", "--db", "--scope", "--embedder", "--llm", "--reranker")
_SECONDS = 8.0
_SECONDS_FOR_SERVER = 5.0
_SECONDS_FOR_SERVER_AT_END = 2.0


def plain_options(arguments: Sequence[str]) -> dict[str, str] | None:
    """Returns the options of a command line that is `hook` and nothing but `--name value`; otherwise `None`."""
    if "hook" not in arguments[::2]:
        return None
    place = 2 * arguments[::2].index("hook")
    rest = [*arguments[:place], *arguments[place + 1 :]]
    if len(rest) % 2 or not set(rest[::2]) <= set(_OPTIONS):
        return None
    options = {name.removeprefix("--"): value for name, value in zip(rest[::2], rest[1::2], strict=True)}
    return options if options.get("host", DEFAULT_HOST) in hosts.HOSTS else None


def run(options: Mapping[str, str]) -> NoReturn:
    """Answers the event on standard input, and ends the process."""
    host, name, started = options.get("host", DEFAULT_HOST), "A hook", time.time()

    def leave_when_late() -> None:
        # A transaction that this cuts short is rolled back, and the next capture sends its messages again.
        time.sleep(_SECONDS)
        hook = hosts.HOSTS[host].hooks.get(name)
        if hook and hook.kind == "stop" and (health.health_of(host).captured or 0) > started:
            _leave()  # The text is stored, and upkeep adds its facts and vectors.
        fail(host, f"{name}: Gave up after {_SECONDS:g} s.")

    health.divert_errors()
    threading.Thread(target=leave_when_late, daemon=True).start()
    try:
        given = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"), strict=False)
        if event := hosts.read_event(host, given):
            name = event.name
            _answer(event, options)
    except Exception as error:  # noqa: BLE001 (the host goes on whatever it is, and `doctor` tells)
        detail = str(error) if isinstance(error, EngrainError | OSError) else str(error)[:200]
        fail(host, f"{name}: {type(error).__name__}: {detail}")
    _leave()


def fail(host: str, message: str) -> NoReturn:
    """Notes a failure for `doctor`, and ends the process as if there were none."""
    health.note_failure(host, message)
    _leave()


def _answer(event: Event, options: Mapping[str, str]) -> None:
    def send(recalled: str) -> None:
        sys.stdout.buffer.write(hosts.output(event, recalled).encode(errors="replace"))
        sys.stdout.buffer.flush()

    config, scope = config_in_use(), _given(options, "scope")
    db = _given(options, "db") or str(read_config(config).get("db", "")) or default_database()
    seconds = _SECONDS_FOR_SERVER_AT_END if event.kind == "end" else _SECONDS_FOR_SERVER
    request = {"scope": scope, "floor": _given(options, "context_floor"), "event": event._asdict()}
    # The server reads the file, since loading chardet would take longer than all else here.
    request["config"] = str(config.absolute()) if config else ""
    try:
        recalled = channel.ask(db, event.folder, request, seconds)
    except TimeoutError:
        if event.kind in ("stop", "end"):
            return  # The server goes on storing, and the host need not wait for it.
        raise TimeoutError(f"The server gave no answer in {seconds:g} s.") from None
    if recalled is not None:
        send(recalled)
        return
    from engrain.integrations.hooks.alone import respond_alone

    respond_alone(event, {**options, "db": db}, send)


def _given(options: Mapping[str, str], name: str) -> str:
    """Returns an option as it was typed, else as the environment has it."""
    return options.get(name) or unless_empty(f"ENGRAIN_{name.upper()}") or ""


def _leave() -> NoReturn:
    # Not an orderly exit, which would wait for any thread that a driver or a model's client has left.
    with suppress(OSError, ValueError, AttributeError):
        sys.stderr.flush()
    os._exit(0)
