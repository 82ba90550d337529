"""The verbs that change nothing."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from engrain.cli import arguments, terminal, views
from engrain.cli.terminal import inert, one_line
from engrain.cli.verb import Run, note_limit, verb
from engrain.errors import InvalidInput, NotFound
from engrain.records import Form, Function, Kind, Level, Role, Status

if TYPE_CHECKING:
    from engrain.reports import Pattern, Reflection

_LEVEL = click.Choice([level.value for level in Level])
_KIND = click.Choice([kind.value for kind in Kind])
_FUNCTION = click.Choice([function.value for function in Function])
_ROLE = click.Choice([role.value for role in Role])
_FORM = click.Choice([form.value for form in Form])

_filters = arguments.together(
    click.option("--now", metavar="TIME", help='The present, from which "last week" is counted.'),
    click.option("--as-of", metavar="TIME", help="What was valid then."),
    click.option("--since", metavar="TIME", help="Only what was said from then on."),
    click.option("--until", metavar="TIME", help="Only what was said by then."),
    click.option("--level", "levels", type=_LEVEL, multiple=True, help="Only this level. Repeatable."),
    click.option("--kind", "kinds", type=_KIND, multiple=True, help="Only this kind. Repeatable."),
    arguments.where_option("Only records whose metadata matches. Repeatable."),
    click.option("--session", metavar="NAME", multiple=True, help="Only this session. Repeatable."),
    click.option("--role", type=_ROLE, multiple=True, help="Only what this side said. Repeatable."),
    click.option("--min-score", type=float, metavar="0..1", help="Leave out weaker hits."),
    click.option("--min-importance", type=float, metavar="0..1", help="Leave out less important records."),
    click.option(
        "--also", metavar="SCOPE", multiple=True, help="Search this scope too, or ana/* for a tree. Repeatable."
    ),
    click.option("--deep", is_flag=True, help="Follow names from hit to hit, and use the reranker. Slower."),
    click.option("--related", type=int, metavar="DEPTH", help="Add what the graph reaches in that many steps."),
    click.option("--function", "functions", type=_FUNCTION, multiple=True, help="Only this function. Repeatable."),
    click.option("--form", "forms", type=_FORM, multiple=True, help="Only this form. Repeatable."),
    arguments.pairs_option("--weights", "How much a signal counts, such as recency=1. Repeatable."),
    click.option("--mood", metavar="LABEL", help="The mood to match, with --weights mood=1."),
)

_recent = click.option(
    "--recent",
    metavar="TEXT|JSON",
    multiple=True,
    help="A message said just before, or a conversation as JSON, to tell what a follow-up means. Repeatable.",
)


@verb
@click.argument("query", nargs=-1)
@click.option("-n", "--limit", type=int, default=10, show_default=True, help="The most hits to print.")
@click.option("--explain", is_flag=True, help="Show the passage that matched, and why it ranked.")
@_filters
def recall(run: Run, query: tuple[str, ...], limit: int, explain: bool, **filters: Any) -> None:
    """Find the records that best answer a query."""
    asked = arguments.text(query)
    hits = run.open(models=True).recall(asked, limit=limit, explain=explain, **_given(filters))
    run.show(hits, views.hits, empty="Nothing found.")
    note_limit(hits, limit)


@verb
@click.argument("prompt", nargs=-1)
@click.option("--max-tokens", type=int, default=1000, show_default=True, help="The most that the block may take.")
@_recent
@click.option("--given", metavar="ID", multiple=True, help="A record that the model has already. Repeatable.")
@click.option(
    "--wiki", type=click.Choice(["auto", "always", "never"]), default="auto", help="When to add its passages."
)
@_filters
def context(run: Run, prompt: tuple[str, ...], max_tokens: int, recent: tuple[str, ...], **filters: Any) -> None:
    """Print a block of what is relevant to a prompt, or nothing."""
    asked = arguments.text(prompt)
    memory = run.open(models=True)
    run.show(memory.context(asked, max_tokens=max_tokens, recent=_messages(recent), **_given(filters)), views.context)


@verb
@click.argument("question", nargs=-1)
@_recent
@_filters
def ask(run: Run, question: tuple[str, ...], recent: tuple[str, ...], **filters: Any) -> None:
    """Answer a question from memory, with sources."""
    asked = arguments.text(question)
    run.show(run.open(models=True).ask(asked, recent=_messages(recent), **_given(filters)), views.answer)


@verb
@click.argument("id")
def get(run: Run, id: str) -> None:
    """Show one record in full."""
    memory = run.open()
    record = memory.get(id)
    if record is None:
        raise NotFound(f"The scope {memory.scope!r} has no record {id!r}. Check the id and --scope.")
    run.show(record, views.record)


@verb
@click.option("--level", type=_LEVEL, help="Only this level.")
@click.option(
    "--status", type=click.Choice([*(status.value for status in Status), "all"]), default="active", show_default=True
)
def records(run: Run, level: str | None, status: str) -> None:
    """List the records, in order of arrival."""
    found = run.open().records(level=level, status=None if status == "all" else status)
    run.show(found, views.records, empty="No records.")


@verb
@click.argument("id")
def history(run: Run, id: str) -> None:
    """List a record's versions, oldest first."""
    run.show(run.open().history(id), views.records)


@verb
@click.argument("prefix", default="")
def scopes(run: Run, prefix: str) -> None:
    """List the scopes, or those under a prefix."""
    run.show(run.open().scopes(prefix), lambda names: map(terminal.one_line, names), empty="No scopes.")


@verb
def stats(run: Run) -> None:
    """Count the scope's records."""
    run.show(run.open().stats(), views.stats)


def _messages(recent: tuple[str, ...]) -> list[Any] | None:
    """Returns the messages of each --recent, which is plain text unless it is JSON."""
    found: list[Any] = []
    for text in recent:
        try:
            listed = arguments.messages(text)
        except InvalidInput:
            listed = None
        found += [text] if listed is None else listed
    return found or None


def _given(filters: dict[str, Any]) -> dict[str, Any]:
    # Click gives () for a repeatable option left out, which to `Memory` would mean "none of them".
    return {name: value for name, value in filters.items() if value != ()}


@verb
@click.option("--max-tokens", type=int, default=500, show_default=True, help="The budget of the block.")
def profile(run: Run, max_tokens: int) -> None:
    """Print a block of standing instructions and the strongest facts, or nothing."""
    run.show(run.open().profile(max_tokens=max_tokens), lambda found: [inert(found.text)] if found else [])


@verb
def reflect(run: Run) -> None:
    """Show recurring patterns, suggested skills and rules, open goals and conflicts."""
    from engrain.manage.reflect import MOST_GOALS, MOST_PATTERNS

    found = run.open().reflect()
    run.show(found, _lines, empty="Nothing recurs, and nothing is open.")
    if any(skill.steps for skill in found.skills):
        terminal.note("`engrain work skill NAME --to FOLDER` writes a skill that has steps as a SKILL.md.")
    if len(found.goals) >= MOST_GOALS:
        terminal.note(f"The goals stop at the {MOST_GOALS} strongest. `engrain records --level fact` lists them all.")
    if max(len(found.patterns), len(found.skills)) >= MOST_PATTERNS:
        terminal.note(f"The patterns stop at the {MOST_PATTERNS} commonest. `engrain records` lists all that was said.")


def _lines(reflection: "Reflection") -> Iterator[str]:
    sections = {
        "Patterns": list(_patterns(reflection.patterns)),
        "Done often enough to become a skill or a procedure": list(_patterns(reflection.skills)),
        "Corrected often enough to become a rule (engrain remember --kind instruction TEXT)": list(
            _patterns(reflection.rules)
        ),
        "Open goals and tasks": list(views.records(reflection.goals)),
        "Conflicts": list(views.records(record for conflict in reflection.conflicts for record in conflict.records)),
    }
    for number, title in enumerate(title for title, lines in sections.items() if lines):
        if number:
            yield ""
        yield click.style(title, bold=True)
        yield from sections[title]


def _patterns(patterns: Sequence["Pattern"]) -> Iterator[str]:
    for pattern in patterns:
        yield f"{one_line(pattern.name)}: {pattern.count} times, {pattern.first} to {pattern.last}"
        yield f"    {one_line(pattern.text)}"
        yield from (f"    {number}. {one_line(step)}" for number, step in enumerate(pattern.steps, 1))
