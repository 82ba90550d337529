"""Puts a gold set's questions to Engrain and to the baselines."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from engrain.api.memory import Memory
from engrain.errors import ModelError
from engrain.evaluate.baselines import Packer, Ranking, baselines
from engrain.evaluate.cache import CachedEmbedder
from engrain.evaluate.gold import History, Question
from engrain.evaluate.metrics import Scores, mean, score
from engrain.inputs import Progress
from engrain.settings import Settings
from engrain.text.token_count import estimate_tokens

_BASELINE_DEPTH = 200


@dataclass(frozen=True, kw_only=True, slots=True)
class Trial:
    """How a gold set is to be run."""

    embedder: CachedEmbedder | None
    llm: str | None = None
    reranker: str | None = None
    settings: Settings = field(default_factory=Settings)
    k: int = 10
    max_tokens: int = 1000
    baselines: bool = True
    deep: bool = False
    tend: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Summary:
    overall: Scores
    categories: Mapping[str, Scores]


class _System(NamedTuple):
    refs: Callable[[Question], list[str | None]]
    block: Callable[[Question], str]


def evaluate(histories: Sequence[History], trial: Trial, progress: Progress | None = None) -> dict[str, Summary]:
    """Returns each system's scores. Every history gets a store of its own, in memory."""
    asked = [history for history in histories if history.questions]
    scores: dict[str, dict[str, list[Scores]]] = defaultdict(lambda: defaultdict(list))
    done, total = 0, sum(len(history.questions) for history in asked)
    for history in asked:
        if progress:
            progress("questions", done, total)
        for system, question, result in _scored(history, trial):
            scores[system][question.category].append(result)
        done += len(history.questions)
    if progress:
        progress("questions", done, total)
    return {system: _summary(by_category) for system, by_category in scores.items()}


def _summary(by_category: Mapping[str, Sequence[Scores]]) -> Summary:
    return Summary(
        overall=mean([one for several in by_category.values() for one in several]),
        categories={category: mean(by_category[category]) for category in sorted(by_category)},
    )


def _scored(history: History, trial: Trial) -> Iterator[tuple[str, Question, Scores]]:
    texts: dict[str | None, list[str]] = defaultdict(list)
    for message in history.messages:
        texts[message.ref].append(message.text)
    count = trial.settings.count_tokens or estimate_tokens
    with Memory(
        ":memory:", embedder=trial.embedder or "none", llm=trial.llm, reranker=trial.reranker, settings=trial.settings
    ) as memory:
        _prepare(memory, history, trial.embedder, tend=trial.tend)
        systems = {"engrain": _engrain(memory, trial)} | (_baselines(history, trial) if trial.baselines else {})
        for name, system in systems.items():
            for question in history.questions:
                started = time.perf_counter()
                refs = system.refs(question)
                ms = 1000 * (time.perf_counter() - started)
                block = system.block(question)
                evidence = {ref: texts[ref] for ref in question.evidence}
                yield name, question, score(refs, block, evidence, k=trial.k, tokens=count(block), ms=ms)


def _prepare(memory: Memory, history: History, embedder: CachedEmbedder | None, *, tend: bool) -> None:
    """Leaves nothing but the search to be timed, for any system."""
    if problems := memory.retain(history.given).problems or (memory.tend().problems if tend else ()):
        raise ModelError(f"{history.name} was not stored in full, so its figures would mislead: {problems[0]}")
    if embedder:
        for question in history.questions:
            embedder.embed_query(question.query)
    memory.recall(history.questions[0].query)


def _engrain(memory: Memory, trial: Trial) -> _System:
    def refs(question: Question) -> list[str | None]:
        hits = memory.recall(question.query, limit=trial.k, now=question.at, deep=trial.deep)
        return [hit.refs[0] if hit.refs else None for hit in hits]

    def block(question: Question) -> str:
        return memory.context(question.query, max_tokens=trial.max_tokens, now=question.at, deep=trial.deep).text

    return _System(refs, block)


def _baselines(history: History, trial: Trial) -> dict[str, _System]:
    packer = Packer(history.messages, datetime.now(UTC), trial.settings.count_tokens or estimate_tokens)

    def system(rank: Ranking) -> _System:
        return _System(
            lambda question: [history.messages[position].ref for position in rank(question.query)[: trial.k]],
            lambda question: packer.pack(rank(question.query), trial.max_tokens),
        )

    depth = max(_BASELINE_DEPTH, trial.k, trial.max_tokens // 8)
    return {name: system(rank) for name, rank in baselines(history.messages, trial.embedder, depth).items()}
