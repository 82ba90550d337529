"""The verbs that look at a scope as a whole."""

from collections.abc import Iterator, Sequence

import click

from engrain.cli import views
from engrain.cli.terminal import inert, one_line
from engrain.cli.verb import Run, verb
from engrain.reports import Pattern, Reflection


@verb
@click.option("--max-tokens", type=int, default=500, show_default=True, help="The budget of the block.")
def profile(run: Run, max_tokens: int) -> None:
    """Print a block of standing instructions and the strongest facts, or nothing."""
    run.show(run.open().profile(max_tokens=max_tokens), lambda found: [inert(found.text)] if found else [])


@verb
def reflect(run: Run) -> None:
    """Show recurring patterns, suggested skills, open goals and conflicts."""
    run.show(run.open().reflect(), _lines, empty="Nothing recurs, and nothing is open.")


def _lines(reflection: Reflection) -> Iterator[str]:
    sections = {
        "Patterns": list(_patterns(reflection.patterns)),
        "Done often enough to become a skill or a procedure": list(_patterns(reflection.skills)),
        "Open goals and tasks": list(views.records(reflection.goals)),
        "Conflicts": list(views.records(record for conflict in reflection.conflicts for record in conflict.records)),
    }
    for number, title in enumerate(title for title, lines in sections.items() if lines):
        if number:
            yield ""
        yield click.style(title, bold=True)
        yield from sections[title]


def _patterns(patterns: Sequence[Pattern]) -> Iterator[str]:
    for pattern in patterns:
        yield f"{one_line(pattern.name)}: {pattern.count} times, {pattern.first} to {pattern.last}"
        yield f"    {one_line(pattern.text)}"
