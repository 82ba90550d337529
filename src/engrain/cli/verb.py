"""What every verb shares: the options that name a store, opening it, and printing a result."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from engrain.cli import terminal
from engrain.errors import InvalidInput, StoreError
from engrain.locations import config_path, default_database, unless_empty
from engrain.settings import OPENING_OPTIONS, Settings, configured

if TYPE_CHECKING:
    from engrain.api.memory import Memory

_T = TypeVar("_T")

_IN_MEMORY = ":memory:"


def shared_options() -> list[click.Parameter]:
    return [
        click.Option(["--db"], metavar="PATH", help="The store: a file or a postgresql:// address."),
        click.Option(["--scope"], metavar="NAME", help="Whose memory, such as ana or ana/work."),
        click.Option(["--embedder"], metavar="MODEL", help="default, multilingual, none, a folder or PROVIDER:MODEL."),
        click.Option(["--llm"], metavar="MODEL", help="A language model, as PROVIDER:MODEL."),
        click.Option(["--reranker"], metavar="MODEL", help="default, none, a folder or onnx:MODEL."),
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document."),
    ]


class Run:
    """One run of a verb."""

    def __init__(self, given: Mapping[str, str | None], *, as_json: bool) -> None:
        self._given = {name: value for name, value in given.items() if value is not None}
        self._as_json = as_json

    @functools.cached_property
    def options(self) -> dict[str, Any]:
        """`Memory`'s opening options: the command line's, else the environment's, the file's or the defaults."""
        defaults = {"db": None, "scope": "default", "embedder": "default", "llm": None, "reranker": None}
        values = configured()
        for name in ("db", "scope"):
            if name not in self._given and not unless_empty(f"ENGRAIN_{name.upper()}") and values.get(name) == "":
                raise InvalidInput(f"{config_path()}: {name} is empty. Give it a value, or remove the line.")
        options = {name: self._given.get(name, values.get(name) or defaults[name]) for name in OPENING_OPTIONS}
        return options if options["db"] is not None else options | {"db": default_database()}

    def store_is_missing(self, *, expected: bool | None = None) -> bool:
        """Whether the store's file is absent. That is an error if it is `expected`, as one named by --db is."""
        db = self.options["db"]
        if db in ("", _IN_MEMORY) or "://" in db or Path(db).expanduser().exists():
            return False
        if "db" in self._given if expected is None else expected:
            raise StoreError(f"There is no store at {db}. Check the path; ingest, retain and remember create one.")
        return True

    def open(
        self,
        *,
        models: bool = False,
        create: bool = False,
        expected: bool | None = None,
        settings: Settings | None = None,
    ) -> "Memory":
        """Returns the memory, closed when the verb ends. Without `models` it opens whatever embedder made the store."""
        absent = not create and self.store_is_missing(expected=expected)
        chosen = {name: self.options[name] for name in ("embedder", "llm", "reranker")}
        if models and not absent:
            from engrain.models.preload import start_loading

            start_loading(chosen["embedder"])
        from engrain.api.memory import Memory

        memory = Memory(
            _IN_MEMORY if absent else self.options["db"],
            scope=self.options["scope"],
            settings=settings or Settings.load(),
            **(chosen if models and not absent else {"embedder": "none"}),
        )
        return click.get_current_context().with_resource(memory)

    def show(self, result: _T, lines: Callable[[_T], Iterable[str]], *, empty: str | None = None) -> None:
        """Prints the result as JSON or as its `lines`. `empty` goes to standard error if there are none."""
        for problem in getattr(result, "problems", ()):
            terminal.warn(problem)
        for guess in getattr(result, "guesses", ()):
            terminal.note(guess)
        if self._as_json:
            _print_json(result)
            return
        for line in lines(result):
            terminal.out(line)
            empty = None
        if empty:
            terminal.note(empty)


def note_limit(found: Sized, limit: int | None) -> None:
    """Says how to get the rest of a list that reached its --limit."""
    if limit and len(found) >= limit:
        terminal.note(f"The list stops at {limit:,}, so there may be more. Raise --limit for the rest.")


def verb(function: Callable[..., None]) -> click.Command:
    """Makes a command, with the shared options, of a function that takes a `Run` and its own options."""

    @functools.wraps(function)
    def call(*, as_json: bool, **options: Any) -> None:
        given = {name: options.pop(name) for name in OPENING_OPTIONS}
        function(Run(given, as_json=as_json), **options)

    command = click.command(function.__name__.replace("_", "-"))(call)
    command.params.extend(shared_options())
    return command


def verb_group(name: str, help: str, *verbs: click.Command) -> click.Group:
    """Returns a verb with verbs of its own."""

    @click.group(name, commands=verbs, help=help, params=shared_options(), subcommand_metavar="VERB [ARGS]...")
    @click.pass_context
    def group(ctx: click.Context, /, **shared: Any) -> None:
        hand_down(ctx, shared)

    return group


def hand_down(ctx: click.Context, shared: Mapping[str, Any]) -> None:
    """Options typed before a verb are the defaults of those typed after it."""
    given = {name: value for name, value in shared.items() if value not in (None, False)}
    ctx.default_map = {str(ctx.invoked_subcommand): given}


def _print_json(result: object) -> None:
    if not isinstance(result, Iterator):
        terminal.out(terminal.as_json(result))
        return
    # An iterator may hold more than fits in memory.
    terminal.out("[", newline=False)
    for number, item in enumerate(result):
        terminal.out((",\n" if number else "") + terminal.as_json(item), newline=False)
    terminal.out("]")
