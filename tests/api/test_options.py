"""Recall's options are declared in `Options`, and remember's in its signature. Every door must offer the same."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import click
import pytest

from engrain import Form, Function, Kind, Level, Memory, Status
from engrain.api.tools.catalogue import catalogue
from engrain.cli import command
from engrain.cli.verb import shared_options
from engrain.read.recall.request import Options
from engrain.read.recall.weights import Weights
from engrain.server.routes import records, search

TYPESCRIPT = (Path(__file__).parents[2] / "js" / "src" / "types.ts").read_text("utf-8")

# Each call's REST body and TypeScript type.
CALLS = {
    "recall": (search.Recall, "RecallOptions"),
    "context": (search.Compose, "ContextOptions"),
    "ask": (search.Ask, "AskOptions"),
    "remember": (records.Remember, "RememberOptions"),
    "update": (records.Update, "Changes"),
}
POSITIONAL = {"id", "text", "query", "prompt", "question"}
# Nobody types a vector, and the other two are for programs that call `context` in a loop.
NOT_ON_THE_COMMAND_LINE = {"vector", "working", "preview"}


def declared(call):
    parameters = inspect.signature(getattr(Memory, call)).parameters
    named = {name for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}
    return named | (Options.__optional_keys__ if "options" in parameters else set())


def typescript_fields(name):
    parents, body = re.search(rf"^export interface {name}\b(.*?)\{{$(.*?)^\}}", TYPESCRIPT, re.M | re.S).groups()
    own = set(re.findall(r"^  (\w+)\??:", body, re.M))
    return own.union(*(typescript_fields(parent) for parent in re.findall(r"\b(?!Omit)[A-Z]\w+", parents)))


@pytest.mark.parametrize("call", CALLS)
def test_rest_takes_every_option(call):
    assert {field.alias or name for name, field in CALLS[call][0].model_fields.items()} - POSITIONAL == declared(call)


@pytest.mark.parametrize("call", CALLS)
def test_javascript_takes_every_option(call):
    assert typescript_fields(CALLS[call][1]) - POSITIONAL - {"signal"} == declared(call)


@pytest.mark.parametrize("call", CALLS)
def test_the_command_line_takes_every_option(call):
    verb = command.get_command(click.Context(command), call)
    flags = {each.name for each in verb.params} - {each.name for each in shared_options()}
    assert flags - POSITIONAL == declared(call) - NOT_ON_THE_COMMAND_LINE


@pytest.mark.parametrize("call", ["recall", "remember"])
def test_a_tool_offers_only_options_that_exist(call):
    (tool,) = (each for each in catalogue([]) if each.name == call)
    assert set() < tool.parameters["properties"].keys() - POSITIONAL <= declared(call)


@pytest.mark.parametrize(
    ("name", "values"),
    {"Level": Level, "Kind": Kind, "Status": Status, "MemoryFunction": Function, "Form": Form}.items(),
)
def test_javascript_knows_every_value(name, values):
    union = re.search(rf"export type {name} =(.*?);", TYPESCRIPT, re.S)[1]
    assert set(re.findall(r'"(\w+)"', union)) == set(values)


def test_javascript_knows_every_weight():
    assert typescript_fields("Weights") == {field.name for field in fields(Weights)}


@pytest.mark.parametrize("call", ["recall", "remember"])
def test_every_option_is_documented(call):
    documented = set(re.findall(r"^    (\w+): ", inspect.getdoc(getattr(Memory, call)), re.M))
    assert documented - POSITIONAL == declared(call)
