"""Finds the few lines that matter in what a command printed: its error, its exit status and a commit."""

import re

_ENDS = 8_000
_LINE = 200
_MOST_LINES = 2
_BRIEF = 3
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_EXIT = re.compile(r"\(?(?:Error: )?(?:(?:Command|Process) exited with code|Exit code:?) (-?\d{1,10})\)?\.?", re.I)
_COMMIT = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] ([^\n]{1,200})", re.MULTILINE)
# How compilers and test runners report a fault, the most telling first. A line of these means failure by itself.
_REPORTS = [
    re.compile(pattern)
    for pattern in (
        r"[:)] (?:fatal )?error\b|^error(?:\[\w+\]| [A-Z]+\d+)?:|\berror [A-Z]{2}\d{3}|^fatal:|^panic:|\bpanicked at\b",
        r"^(?:E {1,8})?[\w.]{0,80}(?:Error|Exception)(?: \[\w+\])?:|^E {1,8}assert\b|^\S{1,200}\.go:\d+:\d+: ",
        r"^\*\* \([\w.]{1,80}\) ",
        r"^(?:--- )?FAIL(?:ED)?\b|^not ok \d|^ERROR:? \S|^[✖✗×●] \D|^\d+:\d+ {1,8}error\b|: command not found",
        r"(?<![\d.,])[1-9]\d{0,6} (?:failed|failing|failures?|errors?)\b|^[#ℹ] fail [1-9]",
        r"\bBUILD FAIL|^make\S{0,5} \*\*\*|^npm (?:error|ERR!) |\bELIFECYCLE\b",
    )
]
_COMPLAINT = re.compile(
    r"error|fail|cannot|can't|could not|couldn't|unable|not found|no such|no module|denied|refused|rejected|invalid"
    r"|missing|unknown|timed out|conflict",
    re.I,
)
_OF_A_TALLY = re.compile(
    r"(?:(?:doc)?test|example|spec|suite|failure|error|warning|problem)s?|(?:pass|fail)(?:ed|ing)?"
    r"|total|skipped|pending|ignored|found|in|of|ms"
)
_UNKNOWN_COMMAND = re.compile(
    r"command (?:\S{1,60} )?not found|: not found|not recognized|missing script|no rule to make|no module named"
    r"|(?:unknown|no such) (?:sub)?(?:command|task)|^usage:",
    re.I,
)
_FRAME = re.compile(r"(?:Chunk ID|Wall time|Original token count|Output|hint):|\(no output\)")
_GEMINI_FRAME = re.compile(r"</?untrusted_context>$|Process Group PGID: |Background PIDs: ")


def trimmed(output: str) -> str:
    """Returns the start and the end of an output, in whole lines and without colours."""
    if len(output) > 2 * _ENDS:
        output = output[:_ENDS].rpartition("\n")[0] + "\n" + output[-_ENDS:].partition("\n")[2]
    return _ESCAPES.sub("", output)


def exit_status(output: str) -> int | None:
    """Returns the status that a host has written above or below the output, if it has."""
    lines = _lines(output)
    return next((int(found[1]) for line in lines[:4] + lines[-1:] if (found := _EXIT.fullmatch(line))), None)


def gemini_result(told: str) -> tuple[str, int]:
    """Returns what a command printed and its status, from what Gemini CLI tells its model of it."""
    lines = [line for line in trimmed(told).split("\n") if not _GEMINI_FRAME.match(line)]
    printed = "\n".join(lines).strip()
    return printed.removeprefix("Output: "), exit_status(printed) or 0


def reported_error(output: str) -> str:
    """Returns the first lines in which a compiler or a test runner reports a fault, or nothing."""
    lines = [line[:_LINE] for line in _lines(output) if not _EXIT.fullmatch(line)]
    found = (line for report in _REPORTS for line in lines if report.search(line))
    return "\n".join(list(dict.fromkeys(found))[:_MOST_LINES])


def likely_error(output: str) -> str:
    """Returns the line that best says why a command failed: its last complaint, or else how it begins or ends."""
    lines = [line[:_LINE] for line in _lines(output) if not (_EXIT.fullmatch(line) or _FRAME.match(line))]
    # Many programs end on how to get help.
    lines = [line for line in lines if "--help" not in line or _COMPLAINT.search(line)] or lines
    complaints = [line for line in lines if _COMPLAINT.search(line) and line.count(" ") > 1]
    return "".join(complaints[-1:] or (lines[:1] if len(lines) <= _BRIEF else lines[-1:]))


def is_unknown_command(error: str) -> bool:
    """Returns whether the error says that there is no such program, script or target."""
    return bool(_UNKNOWN_COMMAND.search(error))


def is_tally(error: str) -> bool:
    """Returns whether the error only counts what failed, and so could be that of any run."""
    return bool(error) and all(map(_OF_A_TALLY.fullmatch, re.findall("[a-z]{2,}", error.lower())))


def commit_in(output: str) -> str:
    """Returns the hash and subject of the commit that git reports, or nothing."""
    found = _COMMIT.search(output)
    return f"{found[1]} {found[2].strip()}" if found else ""


def _lines(output: str) -> list[str]:
    return [words for line in output.splitlines() if (words := line.strip())]
