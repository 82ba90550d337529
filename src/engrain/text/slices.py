"""Finds the lines of a range, a heading's section or a Python symbol. They count from one, and include the last."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from engrain.errors import InvalidInput, NotFound
from engrain.text.markdown import blocks

Lines = tuple[int, int]

_RANGE = re.compile(r"L?(\d{1,12})(?:([-:–])L?(\d{1,12})?)?")


def line_range(given: str, length: int) -> Lines:
    if not (found := _RANGE.fullmatch(given.strip())):
        raise InvalidInput(f"{given[:60]!r} is no range of lines. Write it like 12-30, 12- or 12.")
    first = int(found[1])
    last = int(found[3]) if found[3] else max(first, length) if found[2] else first
    if not 1 <= first <= last:
        raise InvalidInput(f"The lines {given} are out of order. They count from 1, the first before the last.")
    if first > length:
        raise NotFound(f"There is no line {first:,}: the file has {length:,}. It may have changed since it was cited.")
    return first, min(last, length)


def heading_section(text: str, wanted: str) -> Lines:
    """Returns the lines under a heading, with its subsections. "Setup > Linux" tells one "Linux" from another."""
    headings = [block for block in blocks(text) if block.kind == "heading"]
    path = _folded(wanted.lstrip("# "))
    names = [" > ".join(block.heading) for block in headings]
    found = [index for index, name in enumerate(names) if f" > {_folded(name)}".endswith(f" > {path}")]
    found = [index for index in found if _folded(names[index]) == path] or found
    _require_one("heading", wanted, [(names[index], headings[index].line) for index in found], names)
    heading, lines = headings[found[0]], text.split("\n")
    end = next((one.line - 1 for one in headings[found[0] + 1 :] if one.depth <= heading.depth), len(lines))
    while not lines[end - 1].strip():
        end -= 1
    return heading.line, end


def python_symbol(text: str, wanted: str) -> Lines:
    """Returns the lines of a function, class or variable, with its decorators.

    "Cart.total" tells one "total" from another.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            symbols = list(_symbols(ast.parse(text), ""))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InvalidInput(f"It cannot be read as Python ({error}). Give a range of lines.") from error
    found = [one for one in symbols if one[0] == wanted] or [one for one in symbols if one[0].endswith(f".{wanted}")]
    # Overloads, and a property's setter, are one symbol.
    firsts = {name: lines[0] for name, lines in reversed(found)}
    _require_one("symbol", wanted, list(firsts.items())[::-1], [name for name, _ in symbols])
    return found[0][1][0], found[-1][1][1]


def _symbols(scope: ast.AST, prefix: str) -> Iterator[tuple[str, Lines]]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            yield prefix + node.name, (first, node.end_lineno or first)
            yield from _symbols(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(scope, ast.Module | ast.ClassDef):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    yield prefix + target.id, (node.lineno, node.end_lineno or node.lineno)
        elif not isinstance(node, ast.expr):
            yield from _symbols(node, prefix)


def _require_one(what: str, wanted: str, found: Sequence[tuple[str, int]], names: Sequence[str]) -> None:
    if not found:
        close = get_close_matches(wanted, names, cutoff=0.3)
        hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else "Give a range of lines."
        raise NotFound(f"The file has no {what} {wanted!r}. {hint}")
    if len(found) > 1:
        places = ", ".join(f"{name!r} at line {line}" for name, line in found[:10])
        raise InvalidInput(f"The file has more than one {what} {wanted!r}: {places}. Name it in full, or give lines.")


def _folded(heading: str) -> str:
    return " ".join(re.sub(r"[*`]", "", heading).replace(">", " > ").casefold().split())
