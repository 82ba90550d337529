"""The verb that measures recall on gold sets."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice

import click

from engrain.cli import terminal, views
from engrain.cli.verb import Run, verb
from engrain.errors import InvalidInput
from engrain.evaluate.cache import CachedEmbedder
from engrain.evaluate.gold import History, read_gold
from engrain.evaluate.metrics import Scores
from engrain.evaluate.run import Summary, Trial, evaluate
from engrain.models.resolve import resolve_embedder
from engrain.settings import Settings

_PROBLEMS_SHOWN = 10


@dataclass(frozen=True, kw_only=True, slots=True)
class _Result:
    file: str
    histories: int
    problems: Sequence[str]
    systems: Mapping[str, Summary]


@dataclass(frozen=True, kw_only=True, slots=True)
class _Report:
    k: int
    max_tokens: int
    embedder: str | None
    sets: Sequence[_Result]


@verb
@click.argument("gold", nargs=-1, required=True)
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="How many hits count.")
@click.option("--max-tokens", type=click.IntRange(1), default=1000, show_default=True, help="The context's budget.")
@click.option("--histories", type=click.IntRange(1), metavar="N", help="Take only the first N of each file.")
@click.option("--cache", metavar="FILE", help="Keep vectors in this file, for the next run.")
@click.option("--no-baselines", is_flag=True, help="Measure Engrain alone.")
@click.option("--deep", is_flag=True, help="Recall with deep=True.")
@click.option("--tend", is_flag=True, help="Tend each history before asking its questions.")
def eval_command(
    run: Run, gold: Sequence[str], k: int, max_tokens: int, histories: int | None, cache: str | None,
    no_baselines: bool, deep: bool, tend: bool,
) -> None:  # fmt: skip
    """Measure recall on gold sets, beside plain baselines. Your own store is not opened.

    A GOLD file is JSON or JSON Lines, plain or compressed with xz or gzip. Each history in it is:

    \b
    {"name", "messages": [{"id", "role", "content", "session", "at"}],
     "questions": [{"query", "evidence": [message ids], "category"}]}
    """
    settings = Settings.load()
    # Every file is read first, so that a fault in the last is not found an hour in.
    sets = {path: _read(path, histories, settings) for path in gold}
    model = resolve_embedder(run.options["embedder"], timeout=settings.model_timeout)
    with CachedEmbedder(model, cache) if model else nullcontext() as embedder:
        trial = Trial(
            embedder=embedder,
            llm=run.options["llm"],
            reranker=run.options["reranker"],
            settings=settings,
            k=k,
            max_tokens=max_tokens,
            baselines=not no_baselines,
            deep=deep,
            tend=tend,
        )
        results = [_measured(path, read, trial) for path, read in sets.items()]
    run.show(_Report(k=k, max_tokens=max_tokens, embedder=model.name if model else None, sets=results), _lines)


eval_command.name = "eval"


def _read(path: str, limit: int | None, settings: Settings) -> list[History]:
    histories = list(islice(read_gold(path, settings.zone()), limit))
    problems = _problems(histories)
    for problem in problems[:_PROBLEMS_SHOWN]:
        terminal.warn(problem)
    if len(problems) > _PROBLEMS_SHOWN:
        terminal.warn(f"{path} has {len(problems) - _PROBLEMS_SHOWN} more like these; --json lists all.")
    if not any(history.questions for history in histories):
        raise InvalidInput(f'{path} has no question to ask. Give each a "query", and message ids as its "evidence".')
    return histories


def _problems(histories: Sequence[History]) -> list[str]:
    return [problem for history in histories for problem in history.problems]


def _measured(path: str, histories: Sequence[History], trial: Trial) -> _Result:
    with terminal.progress_bar() as progress:
        systems = evaluate(histories, trial, progress)
    return _Result(file=path, histories=len(histories), problems=_problems(histories), systems=systems)


def _lines(report: _Report) -> Iterator[str]:
    headings = {
        "recall": f"recall@{report.k}", "any": "any", "all": "all", "precision": f"P@{report.k}", "mrr": "MRR",
        "in_budget": f"in {report.max_tokens}", "in_line": "in line", "tokens": "tokens", "latency_ms": "ms",
    }  # fmt: skip
    widths = {name: max(len(heading), 5) + 2 for name, heading in headings.items()}
    for number, result in enumerate(report.sets):
        if number:
            yield ""
        yield click.style(terminal.one_line(result.file), bold=True)
        yield " " * 9 + "".join(heading.rjust(widths[name]) for name, heading in headings.items())
        for title, group in _groups(result.systems):
            yield f"{terminal.one_line(title)}, {views.counted(group['engrain'].questions, 'question')}"
            for system, scores in group.items():
                yield f"  {system:7}" + "".join(_figure(scores, name).rjust(width) for name, width in widths.items())


def _groups(systems: Mapping[str, Summary]) -> Iterator[tuple[str, dict[str, Scores]]]:
    yield "overall", {name: summary.overall for name, summary in systems.items()}
    if len(categories := systems["engrain"].categories) > 1:
        for category in categories:
            yield category, {name: summary.categories[category] for name, summary in systems.items()}


def _figure(scores: Scores, name: str) -> str:
    return format(getattr(scores, name), {"tokens": ".0f", "latency_ms": ".2f"}.get(name, ".3f"))
