"""Results as lines for people to read. Every stored text passes through `inert` or `one_line` here."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from datetime import date, datetime
from typing import TYPE_CHECKING

from click import style

from engrain.cli.terminal import inert, one_line, width
from engrain.read.citation import cited
from engrain.records import Answer, Context, Emotion, Hit, Level, Record, Status

if TYPE_CHECKING:
    from engrain.reports import Erasure, Import, Ingested, Reread, Retained, Stats, Tended

_INDENT = "    "
_PREVIEW_LINES = 4
_WIDEST = 110
_BAR = 24


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def hits(found: Iterable[Hit]) -> Iterator[str]:
    for number, hit in enumerate(found):
        if number:
            yield ""
        score = style(f"{hit.score:.2f}", fg="green", bold=True)
        yield f"{score}  {_heading(hit.record, outdated=hit.outdated)}"
        yield from _body(hit.explanation.passage if hit.explanation else hit.record.text, "      ")
        if hit.explanation:
            yield style(f"      {one_line(' '.join(hit.explanation.reasons))}", dim=True)
            yield from _signals(hit.why)


def records(found: Iterable[Record]) -> Iterator[str]:
    for record in found:
        yield _heading(record)
        yield from _body(record.text, _INDENT)


def changed(what: str, found: Iterable[Record]) -> Iterator[str]:
    for record in found:
        yield f"{what} {style(record.id, bold=True)}"
        yield from _body(record.text, _INDENT)


def erasure(preview: "Erasure") -> Iterator[str]:
    yield from changed("Would erase", preview.erased)
    for cut in preview.cut:
        yield f"Would cut from {style(cut.record.id, bold=True)}"
        for words in cut.words:
            yield from _body(words, _INDENT)
    yield from changed("Says the same, and would stay without --along", preview.others)
    if preview.more_others:
        yield "More records say the same. They are listed once these are gone."


def imports(found: Iterable["Import"]) -> Iterator[str]:
    for each in found:
        yield f"{style(each.id, bold=True)}  {each.at:%Y-%m-%d %H:%M}  {one_line(each.name)}"
        lines = stored(each.report) if each.report else ["Unfinished. Import it again to add the rest."]
        yield from (_INDENT + line for line in lines)


def record(shown: Record) -> Iterator[str]:
    """Every field that has a value, then the whole text."""
    yield from table({field.name: getattr(shown, field.name) for field in fields(shown) if field.name != "text"})
    yield ""
    yield textwrap.indent(inert(shown.text), _INDENT)


def context(packed: Context) -> list[str]:
    return [inert(packed.text)] if packed else []


def answer(given: Answer) -> Iterator[str]:
    yield inert(given.text)
    if given.sources:
        yield ""
    for number, hit in enumerate(given.sources, 1):
        yield f"[{number}] {_heading(hit.record, outdated=hit.outdated)}"


def stored(report: "Retained | Ingested", *, dry_run: bool = False) -> Iterator[str]:
    from engrain.reports import Ingested

    facts = report.facts if isinstance(report.facts, int) else len(report.facts)
    noun = "record" if isinstance(report, Ingested) and "Engrain export" in report.formats else "message"
    passages, memories = (report.passages, report.memories) if isinstance(report, Ingested) else (0, 0)
    counts = {noun: report.added - passages - memories, "passage": passages, "fact": facts}
    *others, last = [counted(count, what) for what, count in counts.items() if count] or [counted(0, noun)]
    parts = [f"{'Would add' if dry_run else 'Added'} {', '.join(others)}{' and ' if others else ''}{last}"]
    if report.steps:
        parts.append(f"logged {counted(report.steps, 'tool call')}")
    if isinstance(report, Ingested) and report.retired:
        parts.append(f"{'would retire' if dry_run else 'retired'} {counted(report.retired, 'passage')}")
    if isinstance(report, Ingested) and report.erased:
        parts.append(f"{'would erase' if dry_run else 'erased'} {counted(report.erased, 'record')}, as the export says")
    if report.skipped:
        parts.append(f"skipped {report.skipped:,}")
    if isinstance(report, Ingested) and report.unreadable:
        parts.append(f"could not read {report.unreadable:,}")
    if isinstance(report, Ingested) and report.other_files:
        parts.append(f"passed over {counted(report.other_files, 'file')} of no known format")
    yield f"{'; '.join(parts)}."
    if isinstance(report, Ingested) and report.formats:
        files, encodings = counted(sum(report.formats.values()), "file"), _shares(report.encodings)
        yield f"Read {files} as {_shares(report.formats)}{encodings and f', in {encodings}'}."
    if isinstance(report, Ingested) and report.skipped:
        yield f"Skipped: {', '.join(f'{count:,} {reason}' for reason, count in report.skip_reasons.items())}."


def _shares(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" if len(counts) > 1 else name for name, count in counts.items())


def tended(report: "Tended") -> Iterable[str]:
    counts = {field.name: getattr(report, field.name) for field in fields(report) if field.name != "problems"}
    del counts["dry_run"]
    done = {name: len(count) if isinstance(count, tuple) else count for name, count in counts.items() if count}
    yield from table(done) if done or report.problems else ["Nothing was due."]
    if report.dry_run:
        for verb, records in (("promote", report.promoted), ("merge", report.merged), ("archive", report.archived)):
            yield from table({f"would {verb} {record.id}": record.text[:80] for record in records})
        yield "Dry run: nothing was changed."


def reread(report: "Reread") -> Iterable[str]:
    if not (report.messages or report.problems):
        return ["Every message is read."]
    facts = {f"facts {name}": getattr(report, name) for name in ("added", "renewed", "removed", "reopened")}
    return table({"messages read": report.messages} | facts)


def stats(counts: "Stats") -> Iterator[str]:
    rows = {field.name: getattr(counts, field.name) for field in fields(counts)}
    for name in ("statuses", "levels", "kinds", "functions", "forms", "tiers"):
        rows[name] = ", ".join(f"{count:,} {label}" for label, count in rows[name].items())
    for name in [name for name in rows if name.startswith(("llm_", "pending_reviews", "unread")) and not rows[name]]:
        del rows[name]
    rows["store_size"] = f"{rows.pop('store_bytes') / 1e6:,.2f} MB"
    return table(rows)


def table(rows: Mapping[str, object]) -> Iterator[str]:
    """Names and values in two columns, leaving out what is empty."""
    shown = {name.replace("_", " "): cell for name, value in rows.items() if (cell := one_line(_cell(value)))}
    column = max(map(len, shown), default=0)
    for name, cell in shown.items():
        yield f"{style(name.ljust(column), dim=True)}  {cell}"


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case datetime():
            return value.isoformat(" ", "seconds")
        case (date() as first, date() as last):
            return str(first) if first == last else f"{first} to {last}"
        case tuple():
            return ", ".join(map(_cell, value))
        case Emotion(label=label, valence=valence, arousal=arousal, dominance=dominance):
            return f"{label} (valence {valence:+.2f}, arousal {arousal:.2f}, dominance {dominance:.2f})"
        case Mapping():
            return json.dumps(dict(value), ensure_ascii=False) if value else ""
    return str(value)


def _heading(record: Record, *, outdated: bool = False) -> str:
    what = (record.name or record.role) if record.level is Level.MESSAGE else record.kind
    parts = [f"{record.at:%Y-%m-%d %H:%M}", style(one_line(what or record.level), fg="cyan")]
    if place := cited(record):
        parts[1:] = [*([] if record.level is Level.PASSAGE else parts[1:]), style(one_line(place), fg="cyan")]
    if record.topic:
        parts.append(f"({one_line(record.topic)})")
    if record.status is not Status.ACTIVE or outdated:
        parts.append(style("outdated" if record.status is Status.ACTIVE else record.status, fg="yellow"))
    return "  ".join([*parts, style(record.id, dim=True)])


def _body(text: str, indent: str) -> list[str]:
    """On a terminal, the first few lines; elsewhere, all of it on one."""
    columns = width()
    if columns is None:
        return [indent + one_line(text)]
    columns = max(20, min(columns, _WIDEST))
    start = one_line(text)[: 2 * columns * _PREVIEW_LINES]
    return textwrap.wrap(start, columns, initial_indent=indent, subsequent_indent=indent, max_lines=_PREVIEW_LINES)


def _signals(why: Mapping[str, float]) -> Iterator[str]:
    column = max(map(len, why), default=0)
    total = sum(map(abs, why.values())) or 1
    for name, share in sorted(why.items(), key=lambda signal: -signal[1]):
        if round(share, 2):
            bar = ("+" if share > 0 else "-") * round(_BAR * abs(share) / total)
            yield style(f"        {name.ljust(column)}  {share:+.2f}  {bar}".rstrip(), dim=True)
