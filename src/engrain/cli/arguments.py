"""Reads text, messages and metadata from arguments and standard input."""

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from engrain.cli import terminal
from engrain.errors import InvalidInput

_F = TypeVar("_F", bound=Callable[..., Any])

_SURROGATE = re.compile("[\udc80-\udcff]")
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
_STARTS_AS_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*(?:[{"]|\]\s*$))')


def together(*options: Callable[[Any], Any]) -> Callable[[_F], _F]:
    """Returns several of Click's decorators as one."""

    def decorate(function: _F) -> _F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def pairs_option(name: str, help: str) -> Callable[[_F], _F]:
    """Returns a repeatable KEY=VALUE option that arrives as a mapping, or as `None`."""
    return click.option(name, metavar="KEY=VALUE", multiple=True, callback=_pairs, help=help)


def where_option(help: str) -> Callable[[_F], _F]:
    """Returns the repeatable `--where`, which arrives as one filter, or as `None`."""
    return click.option("--where", metavar="KEY=VALUE|JSON", multiple=True, callback=_where, help=help)


def text(words: Sequence[str]) -> str:
    """Returns the words as one text; or standard input, for "-" or no words at all."""
    if words and tuple(words) != ("-",):
        joined = " ".join(words)
        # Python keeps the bytes that the locale cannot read as surrogates.
        return _decoded(os.fsencode(joined), "The text") if _SURROGATE.search(joined) else joined
    require_input(asked=bool(words))
    return _decoded(sys.stdin.buffer.read(), "Standard input")


def require_input(*, asked: bool) -> None:
    """Refuses to wait on a keyboard unless "-" asked for it."""
    if sys.stdin is None or (sys.stdin.isatty() and not asked):
        click.get_current_context().fail("Nothing to read: give an argument, or pipe to standard input.")


def messages(given: str) -> list[Any] | None:
    """Returns the messages of a JSON or JSON Lines text; `None` if it is plain text."""
    if not _STARTS_AS_JSON.match(given):
        return None
    decoder = json.JSONDecoder()
    found: list[Any] = []
    position = 0
    while start := _NEXT_VALUE.search(given, position):
        try:
            value, position = decoder.raw_decode(given, start.start())
        except (ValueError, RecursionError) as error:
            raise InvalidInput(
                f"This begins like JSON but is not: {error}. Nothing was stored. Add --plain to keep it as text."
            ) from None
        value = value.get("messages", value) if isinstance(value, dict) else value
        found.extend(value if isinstance(value, list) else [value])
    return found


def _decoded(data: bytes, what: str) -> str:
    from engrain.decoding import text_of

    try:
        return text_of(data, lambda guess: terminal.note(f"{what}: {guess}"))
    except InvalidInput as error:
        raise InvalidInput(f"{what}: {error}") from None


def _where(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, Any] | None:
    filters = []
    for each in given:
        try:
            filters.append(json.loads(each) if each.lstrip().startswith("{") else _pairs(context, option, [each]))
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"{each!r} is not KEY=VALUE, nor JSON: {error}.") from None
    return {"$and": filters} if filters[1:] else next(iter(filters), None)


def _pairs(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> dict[str, Any] | None:
    pairs = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        if not key or not equals or key.startswith("{"):
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE.")
        try:
            pairs[key] = json.loads(value, parse_constant=str)
        except (ValueError, RecursionError):
            pairs[key] = value
    return pairs or None
