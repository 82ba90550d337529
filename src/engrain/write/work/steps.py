"""Stores tool calls as steps, each once. A step stands on its request, and on the reply that came just before it."""

import posixpath
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from hashlib import blake2b
from typing import Any

from engrain.core import keys
from engrain.records import Kind, Level, record_of
from engrain.store.protocol import Row, Support, Turn
from engrain.text.paths import beneath, located
from engrain.write import lifecycle
from engrain.write.messages.sessions import Placed, Session
from engrain.write.parses import Parses
from engrain.write.transaction import Change, new_id
from engrain.write.work.calls import Call, Ending, Result

# An id this long is unique everywhere. Shorter ones, such as "call_0", come back in every session and turn.
_UNIQUE_ID = 16
_LOOK_UP, _USUAL = 0.0, 0.3
_OWN_NAMES = ("command", "programs", "files", "plan", "failed", "error", "commit")


class Log:
    """One caller's tool calls in one session, which may come in several batches."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._after: Placed | None = None
        """The caller's latest message."""
        self._counts = Counter[str]()
        self._calls: dict[str, str] = {}
        """For each id that a call had, the identity of the latest such call's step."""

    def add(self, change: Change, items: Sequence[Placed | Call | Result]) -> int:
        """Stores the steps that are new, and returns how many. The messages must have their turns by now."""
        turns = _Turns(change, self._session)
        following = next((item for item in items if isinstance(item, Placed)), None)
        new: dict[str, Row] = {}
        for item in items:
            if isinstance(item, Placed):
                self._after = item
            elif isinstance(item, Result):
                self._end(change, item, new)
            elif (sources := turns.sources(item, self._after, following)) is not None:
                identity = self._calls[item.id] = self._identity(item, [turns.name_of(row) for row in sources[-1:]])
                if item.is_work and identity not in new and not stored_turn(change, identity):
                    new[identity] = _row(change, self._session, item, identity, sources, turns.folder)
        change.add(list(new.values()))
        record_turns(change, new.values())
        for row in new.values():
            lifecycle.follow_sources(change, row)
        return len(new)

    def _identity(self, call: Call, after: object) -> str:
        """Returns what tells the call from all others, in a replay and in a fork too. `after` names its message."""
        if len(call.id) >= _UNIQUE_ID:
            return _digest(call.id)
        when = call.at and call.at.timestamp()
        what = _digest(after or self._session.name, when, call.id, call.command, call.files, call.plan)
        self._counts[what] += 1
        return _digest(what, self._counts[what])

    def _end(self, change: Change, result: Result, new: dict[str, Row]) -> None:
        """Notes how a call ended. Its step may be one of `new`, or have been stored by an earlier call."""
        identity = self._calls.get(result.id) or _digest(result.id)
        turn = None if identity in new else stored_turn(change, identity)
        row = new.get(identity) or next(iter(change.rows([turn.seq] if turn and turn.seq else [])), None)
        if row is None or "failed" in row.record.metadata or result.ending is Ending.UNKNOWN:
            return
        is_command = "command" in row.record.metadata
        if result.ending is Ending.REFUSED or (result.ending is Ending.FAILED and not is_command):
            if not new.pop(identity, None):
                change.delete([row])
        elif is_command:
            metadata = {**row.record.metadata, **_outcome(row.record.metadata, row.detail.get("shown_by", ""), result)}
            change.save(row, metadata=metadata, text=wording(metadata))


def prepare_steps(parses: Parses, items: Iterable[Placed | Call | Result], now: datetime) -> None:
    """Parses the texts that one session's calls are expected to get, before the write lock is taken."""
    root, calls = "", dict[str, Call]()
    for item in items:
        if not isinstance(item, Result):
            root = root or _folder_in(item.message.metadata if isinstance(item, Placed) else item.metadata)
        if isinstance(item, Call) and item.is_work:
            calls[item.id] = item
            parses.prepare_redacted(wording(_described(item, root)), now)
        elif isinstance(item, Result) and (item.error or item.commit) and (call := calls.get(item.id)):
            metadata = _described(call, root)
            parses.prepare_redacted(wording(metadata | _outcome(metadata, call.shown_by, item)), now)


def stored_turn(change: Change, identity: str) -> Turn | None:
    """Returns the turn of the step with that identity. It outlives the step, so that a replay adds nothing."""
    return next(iter(change.writer.session_turns(keys.call(change.store, identity))), None)


def record_turns(change: Change, steps: Iterable[Row]) -> None:
    marks = [(keys.call(change.store, row.detail.get("call", row.record.id)), row.seq) for row in steps]
    change.writer.put_turns([Turn(key, 0, key, None, seq) for key, seq in marks])


def wording(metadata: Mapping[str, Any]) -> str:
    """Returns a step's text."""
    if "plan" in metadata:
        return f"Left to do: {'; '.join(metadata['plan']) or 'nothing'}"
    if "command" not in metadata:
        return f"Edited {', '.join(metadata['files'])}"
    ending = f", which failed: {metadata.get('error', '')}".removesuffix(": ") if metadata.get("failed") else ""
    commit = f", and committed {metadata['commit']}" if "commit" in metadata else ""
    return f"Ran `{metadata['command']}`{ending}{commit}"


class _Turns:
    """Finds the messages that a call stands on."""

    def __init__(self, change: Change, session: Session) -> None:
        self._change, self._session = change, session

    @cached_property
    def _turns(self) -> list[Turn]:
        return self._change.writer.session_turns(self._session.key)

    @cached_property
    def _places(self) -> dict[object, int]:
        """Each turn's place, by its seq and by its mark."""
        return {name: place for place, turn in enumerate(self._turns) for name in (turn.seq, (turn.key, turn.detail))}

    @cached_property
    def folder(self) -> str:
        """The folder in which the session began, if its messages tell."""
        first = self._change.rows([turn.seq for turn in self._turns if turn.seq][:1])
        return _folder_in(first[0].record.metadata) if first else ""

    def sources(self, call: Call, after: Placed | None, before: Placed | None) -> list[Row] | None:
        """Returns the call's request and the last reply and tool message, or `None` if one may have been erased.

        It came `after` that message, or else `before` that one, or else after all that were stored by its time.
        """
        known = after or before
        place = self._place(known) if known else len(self._turns)
        if place is None:
            return None
        found: list[Row] = []
        for position in reversed(range(place + bool(after))):
            if not (rows := self._change.rows([self._turns[position].seq or 0])):
                return None
            record = rows[0].record
            if not after and call.at and record.at > call.at and record.at != record.recorded_at:
                continue
            if record.role == "user":
                return rows + found
            if not found or (record.role == "assistant" and found[0].record.role == "tool"):
                found = rows + found
        return found

    def name_of(self, message: Row) -> object:
        """Returns what names the message in any store: its time, or its place if it was given none."""
        record = message.record
        timeless = record.at == record.recorded_at
        return record.session, record.ref, self._places[message.seq] if timeless else record.at.timestamp()

    def _place(self, placed: Placed) -> int | None:
        seq = placed.repeats.seq if placed.repeats else placed.seq
        return self._places.get(seq or tuple(placed.mark))


def _row(change: Change, session: Session, call: Call, identity: str, sources: Sequence[Row], folder: str) -> Row:
    at = call.at or change.now
    metadata = _described(call, folder or _folder_in(call.metadata))
    record = record_of(
        id=new_id(),
        scope=change.scope,
        text=wording(metadata),
        level=Level.STEP,
        kind=Kind.OBSERVATION,
        at=at,
        recorded_at=change.now,
        valid_from=at,
        session=session.name,
        metadata=metadata,
        importance=_USUAL if call.programs or call.files else _LOOK_UP,
    )
    supports = [Support(row.seq, row.record.id) for row in sources if row.record.role != "tool"]
    row = Row(record=record, lineage=record.id, session_key=session.key, supports=supports, derived=True)
    row.detail["call"] = identity
    if call.shown_by:
        row.detail["shown_by"] = call.shown_by
    return row


def _described(call: Call, root: str) -> dict[str, Any]:
    """Returns a step's metadata. Its paths and its command are as seen from the `root` folder."""
    metadata = {name: value for name, value in call.metadata.items() if name not in _OWN_NAMES}
    metadata |= {"cwd": root} if root else {}
    workdir = located(call.workdir, _folder_in(call.metadata) or root)
    if call.files:
        metadata["files"] = list(dict.fromkeys(beneath(located(path, workdir), root) for path in call.files))
    if call.command:
        metadata |= {"command": _from_root(call.command, workdir, root), "programs": list(call.programs)}
    return metadata if call.plan is None else metadata | {"plan": list(call.plan)}


def _from_root(command: str, workdir: str, root: str) -> str:
    """Returns the command as it would be run from the root folder."""
    first, joined, rest = command.partition(" && ")
    target = first.removeprefix("cd ").strip("'\" ")
    if joined and first.startswith("cd ") and posixpath.isabs(target) and not set(target) & set("$`;|&"):
        workdir, command = target, rest
    place = beneath(workdir, root)
    return command if place in ("", ".") else f"cd {shlex.quote(place)} && {command}"


def _outcome(metadata: Mapping[str, Any], shown_by: str, result: Result) -> dict[str, Any]:
    programs = metadata.get("programs", ())
    if shown_by:
        if shown_by == "nothing" and not result.error:
            return {}
        failed = bool(result.error)
    else:
        # A search that finds nothing exits with an error, and says nothing.
        failed = result.ending is Ending.FAILED and bool(programs or result.error)
    commit = result.commit if any(program.startswith("git ") for program in programs) else ""
    found = {"error": result.error if failed else "", "commit": commit}
    return {"failed": failed} | {name: value for name, value in found.items() if value}


def _folder_in(metadata: Mapping[str, Any]) -> str:
    return located(cwd, "") if isinstance(cwd := metadata.get("cwd"), str) else ""


def _digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()
