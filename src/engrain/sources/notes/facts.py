"""Reads what an agent's workspace files state: facts, tasks and procedures, and the triples in them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import PurePath
from typing import Any, NamedTuple

from engrain.claims.claim import Claim
from engrain.records import Kind
from engrain.sources.formats.items import sequence, string
from engrain.text.loose_json import mapping
from engrain.text.markdown import Block

Edge = tuple[str, str, str]

AGENT = "agent"
"""The entity that uses a workspace's tools and does its tasks."""

_LONGEST_NAME, _MOST_EDGES, _LONGEST_LINE = 120, 20, 2_000
_SHELLS = frozenset({"sh", "bash", "zsh", "fish", "shell", "console", "powershell", "pwsh", "cmd", "bat"})
_VERBS = {
    "uses": "uses",
    "depends_on": "depends on|requires|relies on|blocked by|dependencies:|prerequisites:",
    "created": "created|built",
    "fixed": "fixed|repaired",
    "installed": "installed",
}
# In a task that is ticked, an order has been carried out.
_ORDERS = {"create": "created", "build": "created", "fix": "fixed", "repair": "fixed", "install": "installed"}
_DEEDS = frozenset(_ORDERS.values())
_VERB = re.compile(rf"\b(?:{'|'.join(f'(?P<{name}>{verbs})' for name, verbs in _VERBS.items())}):?\s+", re.IGNORECASE)
_NOT_SO = re.compile(r"\b(?:not|never|no|if|when|unless|once|be|until|whether)\b|n['’]t\b", re.IGNORECASE)
_SELF = re.compile(r"(?:[\W\d]|\b(?:I|we|it|this|the|skill|tool|also|just|have|finally|today)\b)*", re.IGNORECASE)
_PHRASE_END = re.compile(
    r"[.!?](?:\s|$)|[;:()—–]|\s-\s|\s(?:for|to|in|on|at|by|with|via|from|so|that|which|because|when|after|as|is|using)\b"
)
_ARTICLE = re.compile(r"^(?:an?|the|our|my)\s+", re.IGNORECASE)
_MARKS = re.compile(r"\*\*|__|`|\[\[|\]\]")
_BOX = re.compile(r"\[(.)\]\s+")
_LABEL = re.compile(r"\*\*([^*\n]{1,60})\*\*|([^:\n]{1,60}?)(?::|\s[-–—]|\s→)\s")
_CODE = re.compile(r"`([^`\n]{2,120})`")
_COMMAND = re.compile(r"(?:\$ +)?((?:\./)?[a-z][\w./-]*(?: .*)?)")
_SHELL_WORDS = frozenset({"if", "then", "else", "elif", "fi", "for", "while", "do", "done", "case", "esac"})
_DONE = re.compile(r"\b(?:done|completed?|finished)\b", re.IGNORECASE)
_TOOLS = re.compile(r"\W*tools\b", re.IGNORECASE)


class Role(StrEnum):
    MEMORY = "memory"
    USER = "user"
    TOOLS = "tools"
    AGENTS = "agents"
    TASKS = "tasks"
    SKILL = "skill"
    DAILY = "daily"


class Statement(NamedTuple):
    """Whole lines of a note, less the bullet of the first."""

    line: int
    end_line: int
    claim: Claim
    label: str = ""
    """What stays when it is edited: the "Editor" of "Editor: Vim", or a task's words."""
    done: bool | None = None
    """For a task."""
    unread: str = ""
    """The plain text whose claim the reader has yet to give."""


def role_of(path: PurePath) -> Role | None:
    named = path.suffix.lower() == ".md" and path.stem.lower() in set(Role) - {Role.DAILY}
    return Role(path.stem.lower()) if named else None


def statements(role: Role, path: PurePath, front: Mapping[str, Any], parsed: Sequence[Block]) -> Iterator[Statement]:
    owner = (string(front.get("name")).strip() or path.parent.name)[:_LONGEST_NAME] if role is Role.SKILL else AGENT
    for block in _with_steps_joined(parsed) if role in (Role.TOOLS, Role.AGENTS, Role.SKILL) else parsed:
        tools = role is Role.TOOLS or (role is Role.AGENTS and any(map(_TOOLS.match, block.heading)))
        tool = _tool_of(block, role) if tools else None
        if block.kind == "front_matter" and role is Role.SKILL:
            needs = [(owner, "depends_on", name) for name in _requirements(front)]
            yield _statement(block, Kind.PROCEDURE, [(AGENT, "uses", owner), *needs])
        elif block.kind == "fence" and (tools or role in (Role.AGENTS, Role.SKILL)):
            if (block.markup.lower() in _SHELLS or (tools and not block.markup)) and (run := _commands(block.content)):
                yield _statement(block, Kind.PROCEDURE, _tool_edges(tool, run, owner))
        elif block.kind == "paragraph" and (found := _paragraph(block, role, owner, tool, tools=tools)):
            yield found
        elif block.kind == "table" and tools:
            yield from _rows(block)


def _paragraph(block: Block, role: Role, owner: str, tool: str | None, *, tools: bool) -> Statement | None:
    box = _BOX.match(block.content) if block.markup else None
    written = block.content[box.end() if box else 0 :][:_LONGEST_LINE]
    text = _plain(written)
    if not re.search(r"\w", text) or text.endswith(":"):
        return None
    if box or (role is Role.TASKS and block.markup):
        done = box[1] in "xX" if box else any(map(_DONE.search, block.heading[-1:]))
        return _statement(block, Kind.TASK, _task_edges(text, done=done))._replace(label=text.casefold(), done=done)
    labelled = _LABEL.match(written) if block.markup else None
    label = _plain(labelled[1] or labelled[2]).rstrip(": ") if labelled else ""
    if role in (Role.MEMORY, Role.USER):
        if not block.markup:
            return None
        return Statement(block.line, block.end_line, Claim(start=0, end=0), label.casefold(), unread=text)
    if role is Role.DAILY:
        deeds = [edge for edge in _edges(text, owner) if edge[1] in _DEEDS]
        return _statement(block, Kind.EVENT, deeds) if deeds else None
    edges = []
    if tools:
        tool = tool or _name(label)
        quoted = [code for code in _CODE.findall(written) if " " in code]
        edges = _tool_edges(tool, _commands("\n".join(quoted)), owner)
    edges += _edges(text, tool or owner)
    if not block.markup and all(kind == "uses" and subject == AGENT for subject, kind, _ in edges):
        return None
    return _statement(block, Kind.PROCEDURE, edges)._replace(label=label.casefold())


def _statement(block: Block, kind: Kind, edges: Sequence[Edge]) -> Statement:
    edges = [edge for edge in dict.fromkeys(edges) if edge[0].casefold() != edge[2].casefold()][:_MOST_EDGES]
    types = {subject: "concept" for subject, _, _ in edges}
    types |= {target: "tool" if name in ("uses", "installed") else "concept" for _, name, target in edges}
    claim = Claim(start=0, end=0, kind=kind, entities=tuple(types.items()), edges=tuple(edges))
    return Statement(block.line, block.end_line, replace(claim, confidence=1.0))


def _with_steps_joined(parsed: Sequence[Block]) -> list[Block]:
    """Returns the blocks with each numbered list as one, since that is one procedure."""
    joined: list[Block] = []
    for block in parsed:
        last = joined[-1] if joined else block
        is_step = block.kind == "paragraph" and (block.markup in (".", ")") or block.depth > last.depth)
        if joined and last.markup in (".", ")") and is_step and not _BOX.match(block.content):
            joined[-1] = last._replace(end_line=block.end_line, content=f"{last.content}\n{block.content}")
        else:
            joined.append(block)
    return joined


def _tool_of(block: Block, role: Role) -> str | None:
    """Returns the heading that the block is under, unless that is the title of the whole list."""
    titles = [index for index, heading in enumerate(block.heading) if _TOOLS.match(heading)]
    below = block.heading[titles[0] + 1 :] if titles else block.heading if role is Role.TOOLS else ()
    return _name(re.sub(r"\(.*", "", below[-1])) if below else None


def _tool_edges(tool: str | None, commands: Sequence[str], owner: str) -> list[Edge]:
    edges = [(owner, "uses", tool)] if tool else []
    for command in commands:
        edges += [(tool or owner, "has_command", command), (tool or owner, "uses", command.split()[0])]
    return edges


def _rows(table: Block) -> Iterator[Statement]:
    for line, row in enumerate(table.content.split("\n")[2:], table.line + 2):
        first, _, rest = row.strip().strip("|").partition("|")
        if tool := _name(first):
            edges = _tool_edges(tool, _commands("\n".join(_CODE.findall(rest))), AGENT)
            yield _statement(table._replace(line=line, end_line=line), Kind.PROCEDURE, edges)


def _commands(script: str) -> list[str]:
    lines = (re.sub(r"\s#.*", "", line).rstrip() for line in re.sub(r"\\\n\s*", "", script).split("\n"))
    found = (command[1] for line in lines if (command := _COMMAND.fullmatch(line)))
    return [" ".join(one.split())[:_LONGEST_NAME] for one in found if one.split()[0] not in _SHELL_WORDS]


def _task_edges(text: str, *, done: bool) -> list[Edge]:
    order, _, rest = text.partition(" ")
    edges = [edge for edge in _edges(text, AGENT, named=True) if done or edge[1] not in _DEEDS]
    if done and order.lower() in _ORDERS:
        edges += [(AGENT, _ORDERS[order.lower()], name) for name in _objects(rest)]
    return edges


def _edges(text: str, owner: str, *, named: bool = False) -> Iterator[Edge]:
    """Yields the edges that the text states.

    A verb's subject is what stands before it in its sentence: the owner if that is nothing, or "I".
    """
    for sentence in re.split(r"(?<=[.!?;])\s+|\n", text):
        for verb in _VERB.finditer(sentence):
            before, kind = sentence[: verb.start()], str(verb.lastgroup)
            if _NOT_SO.search(before):
                break
            own = _SELF.fullmatch(before) or (not named and before.rstrip().endswith((":", "—", "–", " and")))
            if subject := owner if own else _name(before, most_words=8 if named else 3):
                yield from ((subject, kind, name) for name in _objects(sentence[verb.end() :]))


def _objects(text: str) -> list[str]:
    phrase = _PHRASE_END.split(text, maxsplit=1)[0]
    names = (_name(part) for part in re.split(r",\s*(?:and\s+)?|(?<!\s)\s+and\s+", phrase))
    return [name for name in names if name and not _VERB.match(f"{name} ") and not _NOT_SO.match(name)]


def _name(text: str, *, most_words: int = 6) -> str | None:
    name = _ARTICLE.sub("", _plain(text).strip(" .,:;(—–-\"'"))
    return name if re.search(r"\w", name) and len(name.split()) <= most_words and len(name) <= _LONGEST_NAME else None


def _plain(text: str) -> str:
    return _MARKS.sub("", text).strip()


def _requirements(front: Mapping[str, Any]) -> Iterator[str]:
    """Yields what a skill's front matter requires.

    They stand at the top, or under a host's name in `metadata`, as OpenClaw has them.
    """
    for holder in (front, *map(mapping, mapping(front.get("metadata")).values())):
        for given in (holder.get(key) for key in ("requires", "dependencies", "depends_on")):
            listed = sequence(given) or sequence(mapping(given).get("bins")) or string(given).split(",")
            yield from filter(None, (_name(string(one)) for one in listed))
