"""Lists everything that a program may rely on, one item a line. Run it to add what is new to surface.txt."""

import enum
import inspect
from dataclasses import fields, is_dataclass
from pathlib import Path

import click
from pydantic import BaseModel

import engrain
import engrain.integrations.anthropic
import engrain.integrations.langchain
import engrain.integrations.langgraph
import engrain.integrations.mem0
import engrain.integrations.openai_agents
import engrain.integrations.pydantic_ai
import engrain.wiki
from engrain import Memory
from engrain.cli import command
from engrain.read.recall.request import Options
from engrain.server.app import create_app

PINNED = Path(__file__).with_name("surface.txt")
MODULES = (
    engrain,
    engrain.wiki,
    engrain.integrations.langchain,
    engrain.integrations.langgraph,
    engrain.integrations.mem0,
    engrain.integrations.anthropic,
    engrain.integrations.openai_agents,
    engrain.integrations.pydantic_ai,
)
MADE_BY_CALLERS = ("Memory", "EngrainStore", "EngrainSession", "EngrainMemoryTool")


def surface():
    with Memory(":memory:", embedder="none") as memory:
        classes = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}
        classes["Memory.wiki"] = type(memory.wiki)
        return {
            *(item for name, kind in classes.items() for item in of_class(name, kind)),
            *(f"recall option {name}" for name in Options.__optional_keys__),
            *of_command("engrain", command),
            *of_routes(create_app(memory).openapi()),
            *of_tools(memory.tools()),
        }


def of_class(name, kind):
    yield name
    if inspect.isfunction(kind):
        yield from of_member(name, kind, bound=False)
    if not inspect.isclass(kind) or issubclass(kind, Exception):
        return
    if issubclass(kind, enum.Enum):
        yield from (f"{name} = {member.value}" for member in kind)
    elif is_dataclass(kind):
        ours = [base for base in kind.__mro__ if base.__module__.startswith("engrain")]
        own = {field for base in ours for field in inspect.get_annotations(base) if not field.startswith("_")}
        yield from (f"{name}.{field.name}" for field in fields(kind) if field.name in own)
    elif issubclass(kind, BaseModel):  # The rest of its members are LangChain's.
        yield from (f"{name}.{field}" for field in inspect.get_annotations(kind) if not field.startswith("_"))
    elif kind is engrain.Client:  # A test holds its calls to those of `Memory`.
        yield from of_member(f"{name}.__init__", kind.__init__)
    elif not kind.__name__.startswith("Async"):  # A test holds the async classes to the plain ones.
        for attribute, member in vars(kind).items():
            if not attribute.startswith("_") or (attribute == "__init__" and kind.__name__ in MADE_BY_CALLERS):
                yield from of_member(f"{name}.{attribute}", member)


def of_member(name, member, bound=True):
    yield name
    parameters = list(inspect.signature(member).parameters.values())[bound:] if inspect.isfunction(member) else []
    for place, parameter in enumerate(parameters):
        if parameter.kind is not parameter.VAR_KEYWORD:
            position = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
            yield f"{name}({parameter.name}{'' if parameter.default is parameter.empty else '?'}{position})"


def of_command(name, verb):
    yield name
    options = [option for option in verb.params if isinstance(option, click.Option)]
    shared = {flag for option in command.params for flag in option.opts} if verb is not command else set()
    yield from (f"{name} {flag}" for option in options for flag in {*option.opts, *option.secondary_opts} - shared)
    context = click.Context(verb)
    for child in verb.list_commands(context) if isinstance(verb, click.Group) else ():
        yield from of_command(f"{name} {child}", verb.get_command(context, child))


def of_routes(description):
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            yield from (f"{route} ?{each['name']}" for each in operation.get("parameters", ()) if each["in"] == "query")
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            body = description["components"]["schemas"].get(body.get("$ref", "").rpartition("/")[2], body)
            yield from (f"{route} {{{name}}}" for name in body.get("properties", ()))


def of_tools(tools):
    for tool in tools.anthropic():
        yield f"tool {tool['name']}"
        yield from (f"tool {tool['name']}({name})" for name in tool["input_schema"].get("properties", ()))


if __name__ == "__main__":
    PINNED.write_text("".join(f"{item}\n" for item in sorted(surface())), encoding="utf-8")
