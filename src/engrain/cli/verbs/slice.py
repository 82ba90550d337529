"""The verb that opens the place that a hit cites."""

import os
import re
from pathlib import Path

import click

from engrain.cli import terminal
from engrain.cli.verb import Run, verb
from engrain.decoding import text_of
from engrain.errors import InvalidInput
from engrain.sources.files.open import located, unpacked
from engrain.text import slices

MAX_BYTES = 64 * 2**20

_CITED = re.compile(r"(.+):(\d+(?:-\d*)?)", re.DOTALL)


@verb
@click.argument("file")
@click.option("--lines", metavar="FIRST-LAST", help="Such as 12-30. FILE:12-30 says the same.")
@click.option("--heading", metavar="TITLE", help='A Markdown section, such as Linux or "Setup > Linux".')
@click.option("--symbol", metavar="NAME", help="A Python function, class or variable, such as Cart.total.")
def slice(run: Run, file: str, lines: str | None, heading: str | None, symbol: str | None) -> None:
    """Print a line range, a heading's section or a Python symbol of a file."""
    if lines is None and not os.path.lexists(file) and (cited := _CITED.fullmatch(file)):
        file, lines = cited.groups()
    if sum(given is not None for given in (lines, heading, symbol)) > 1:
        click.get_current_context().fail("Give only one of a range of lines, --heading and --symbol.")
    text = _text_of(file)
    every = text.removesuffix("\n").split("\n")
    if heading is not None:
        first, last = slices.heading_section(text, heading)
    elif symbol is not None:
        first, last = slices.python_symbol(text, symbol)
    else:
        first, last = slices.line_range("1-" if lines is None else lines, len(every))
    found = "\n".join(every[first - 1 : last])
    run.show({"path": file, "line": first, "end_line": last, "text": found}, lambda _: [terminal.inert(found)])


def _text_of(file: str) -> str:
    path = Path(os.path.expanduser(file))  # noqa: PTH111 (`Path` raises on "~notes")
    archive = next(filter(os.path.isfile, path.parents), None)
    data = _member_of(archive, path) if archive else _bytes_of(path, file)
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{file} is over {MAX_BYTES // 2**20} MB, the limit for a slice. Use another tool.")
    try:
        return text_of(data, lambda guess: terminal.note(f"{file}: {guess}"))
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {error}") from None


def _bytes_of(path: Path, file: str) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}. Check the path.") from error


def _member_of(archive: Path, path: Path) -> bytes:
    """Returns the bytes of a file that is cited by a path through an archive, up to just past the limit."""
    with located(archive.absolute()) as (packed,):
        for member in unpacked(packed):
            name, data = Path(member.name), bytearray()
            for chunk in member.chunks() if name == path.absolute() else ():
                data += chunk
                if len(data) > MAX_BYTES:
                    break
            if member.fault and path.absolute().is_relative_to(name):
                raise InvalidInput(f"{member.name}: {member.fault}")
            if name == path.absolute():
                return bytes(data)
    raise InvalidInput(f"Cannot read {path}: {archive} holds no such file. Check the path.")
