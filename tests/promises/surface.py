"""Lists everything that a program may rely on, one item a line. Run it to add what is new to surface.txt."""

from pathlib import Path

import click
from promises.members import of_class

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
