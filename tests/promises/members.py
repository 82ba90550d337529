"""Lists what a class or a function promises. It imports no framework, so ADK's own environment can use it."""

import enum
import inspect
from dataclasses import fields, is_dataclass

from pydantic import BaseModel

import engrain

MADE_BY_CALLERS = (
    "Memory",
    "EngrainStore",
    "EngrainSession",
    "EngrainMemoryTool",
    "EngrainMemoryService",
    "EngrainPlugin",
)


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
