"""Examines the settings, the store and the models, and goes on past whatever is broken."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any, Literal

import click
import numpy as np

from engrain.api.memory import Memory, scope_of
from engrain.claims.reader import ClaimReader
from engrain.cli import terminal, views
from engrain.cli.group import FAILED
from engrain.cli.verb import Run, verb
from engrain.errors import EmbedderMismatch, EngrainError, StoreError
from engrain.integrations.hooks import health
from engrain.integrations.hooks.hosts import HOSTS
from engrain.locations import config_path
from engrain.models.resolve import resolve_embedder, resolve_llm, resolve_reranker
from engrain.reports import Stats
from engrain.settings import Settings
from engrain.store.sqlite import library_warning

State = Literal["ok", "pending", "failed"]

_COLOURS = {"ok": "green", "pending": "yellow", "failed": "red"}
_PROBE = "Does the model work?"
# Whatever in an address may hold a password: the user's part, and the query.
_SECRET = re.compile(r"\A((?>.*?://))(?:[^/?]*|[^=]*)(?=@)|(?<=\?).+")


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    state: State
    detail: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Diagnosis:
    ok: bool
    checks: tuple[Check, ...]
    warnings: tuple[str, ...]
    pending_vectors: dict[str, int]
    """By scope."""
    config_file: str
    config_file_exists: bool
    settings: dict[str, Any]


@verb
def doctor(run: Run) -> None:
    """Check the settings, the store, the models, pending work and the hooks."""
    examination = _Examination(run)
    checks = examination.checks()
    diagnosis = Diagnosis(
        ok=all(check.state != "failed" for check in checks),
        checks=checks,
        warnings=tuple(examination.warnings),
        pending_vectors=examination.pending,
        config_file=str(config_path()),
        config_file_exists=config_path().is_file(),
        settings=examination.in_force,
    )
    run.show(diagnosis, _lines)
    if not diagnosis.ok:
        failed = ", ".join(check.name for check in checks if check.state == "failed")
        terminal.error(f"These checks failed: {failed}.")
        raise click.exceptions.Exit(FAILED)


class _Examination:
    """Each check returns what it found, or raises what is wrong."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._stats: Stats | None = None
        self._behind: list[str] = []
        self.in_force: dict[str, Any] = {}
        self.pending: dict[str, int] = {}
        self.unread: dict[str, int] = {}
        self.warnings: list[str] = []

    def checks(self) -> tuple[Check, ...]:
        checks = [_attempt("settings", self._settings)]
        if not self.in_force:
            return tuple(checks)
        checks.append(_attempt("store", self._store))
        if self._stats:
            checks += [_attempt("integrity", self._integrity), self._upkeep(), *self._snapshots()]
        if "://" not in self._run.options["db"] and (warning := library_warning()):
            self.warnings.append(warning)
        checks += [_attempt("embedder", self._embedder), _attempt("reader", self._reader)]
        optional = {"reranker": self._reranker, "llm": self._llm}
        checks += [_attempt(name, check) for name, check in optional.items() if self._run.options[name]]
        return (*checks, *filter(None, map(_hooks_of, HOSTS)))

    def _settings(self) -> str:
        settings = Settings.load()
        values = {field.name: getattr(settings, field.name) for field in fields(settings)}
        shown = self._run.options | {name: value for name, value in values.items() if value is not None}
        self.in_force = {name: _without_secrets(value) for name, value in shown.items()}
        return "Valid."

    def _store(self) -> str:
        if self._run.store_is_missing():
            return "There is none yet; the first write creates it."
        self._memory: Memory = self._run.open()
        scopes = [self._memory.scoped(name).stats() for name in self._memory.scopes()]
        self.pending = {scope.scope: scope.pending_vectors for scope in scopes if scope.pending_vectors}
        self.unread = {scope.scope: scope.unread_messages for scope in scopes if scope.unread_messages}
        snapshots = scope_of(self._memory).snapshots
        self._behind = [scope.scope for scope in scopes if snapshots.is_far_behind(scope.scope)]
        self._stats = self._memory.stats()
        records = sum(scope.records for scope in scopes)
        return f"{views.counted(records, 'record')} in {views.counted(len(scopes), 'scope')}."

    def _integrity(self) -> str:
        if faults := self._memory.check():
            raise StoreError("; ".join(faults))
        return "No faults."

    def _upkeep(self) -> Check:
        pending = {} if self._run.options["embedder"] == "none" else self.pending
        if not (pending or self.unread):
            return Check("upkeep", "ok", "Nothing is pending.")
        kinds = ((pending, "record", "without vectors"), (self.unread, "message", "not yet read for facts"))
        waiting = " and ".join(f"{views.counted(sum(each.values()), noun)} {how}" for each, noun, how in kinds if each)
        where = _named(*pending | self.unread)
        return Check("upkeep", "pending", f"{waiting}, in {where}. Run `engrain tend --scope NAME`.")

    def _snapshots(self) -> Iterator[Check]:
        if self._behind:
            detail = f"The saved search index is behind in {_named(*self._behind)}, so the next search there is slow."
            yield Check("index", "pending", f"{detail} Run `engrain tend --scope NAME`.")

    def _embedder(self) -> str:
        model = resolve_embedder(self._run.options["embedder"], timeout=self.in_force["model_timeout"])
        if model is None:
            return "None: searching by words alone."
        ours = (model.name, np.shape(model.embed([_PROBE]))[1])
        described = "{} ({} dimensions)".format
        if not self._stats or self._stats.embedder is None:
            return f"{described(*ours)} works."
        if ours != (recorded := (self._stats.embedder, self._stats.dimensions)):
            raise EmbedderMismatch(
                f"The store's vectors were made by {described(*recorded)}, but this embedder is {described(*ours)}. "
                "Name the first with --embedder, or move to the second with `engrain reembed`."
            )
        return f"{described(*ours)} works and matches the store."

    def _reader(self) -> str:
        reader = ClaimReader(self.in_force["reader"])
        reader.read_note(_PROBE)
        return f"Version {reader.version()} works."

    def _reranker(self) -> str:
        model = resolve_reranker(self._run.options["reranker"], timeout=self.in_force["model_timeout"])
        if model is None:
            return "None."
        model.score(_PROBE, [_PROBE])
        return "Works."

    def _llm(self) -> str:
        model = resolve_llm(self._run.options["llm"], timeout=self.in_force["model_timeout"])
        return "None." if model is None else "The provider is known. It was not called, as that may cost money."


def _hooks_of(host: str) -> Check | None:
    """Returns when the host last captured and what last failed, or `None` if it was never connected."""
    connected, captured, failed, failure = health.health_of(host)
    if not (connected or captured or failed):
        return None
    detail = f"Last captured {_when(captured)}." if captured else "Nothing captured yet."
    if failed:
        detail += f" Last failure, {_when(failed)}: {failure.rstrip('.')}. The log is {health.log_file()}."
    elif not captured:
        detail += " Trust its hooks with /hooks there." if host == "codex" else " Restart it, and send a prompt."
    # A failure is over once a later capture has worked, or the host was connected afresh.
    is_failing = (failed or 0) > max(captured or 0, connected or 0)
    return Check(host, "failed" if is_failing else "ok" if captured else "pending", detail)


def _named(first: str, *others: str) -> str:
    return repr(first) + (f" and {views.counted(len(others), 'other scope')}" if others else "")


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _attempt(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", check())
    except (EngrainError, OSError) as error:
        return Check(name, "failed", str(error))


def _without_secrets(value: object) -> object:
    return _SECRET.sub(r"\1***", value) if isinstance(value, str) and "://" in value else value


def _lines(diagnosis: Diagnosis) -> Iterator[str]:
    width = max(9, *(len(check.name) for check in diagnosis.checks))
    for check in diagnosis.checks:
        state = click.style(check.state.ljust(7), fg=_COLOURS[check.state], bold=True)
        yield f"{state}  {check.name.ljust(width)}  {terminal.one_line(check.detail)}"
    for warning in diagnosis.warnings:
        yield f"{click.style('warning', fg='yellow', bold=True)}  {warning}"
    yield ""
    file = diagnosis.config_file + ("" if diagnosis.config_file_exists else " (not there)")
    yield f"Settings in force. Their file is {terminal.one_line(file)}."
    for name, value in diagnosis.settings.items():
        if value is not None:
            yield f"    {name} = {terminal.as_json(value)}"
