"""Tells a program's raw output from a person's words about it, line by line."""

import re
from functools import cache
from typing import NamedTuple

from engrain.text.english.vocabulary import word_set

TERMINAL = "terminal noise"
ERROR = "raw error dump"

_END = 1500
_LINE = 240
_MOST_LINES = 24

# How a line of each sort begins.
_STARTS = {
    ERROR: r"""
        Traceback\ \(most | File\ ".*",\ line\ \d
        | at\ [\w$.<>/\[\] ]+\(.*(?::\d+|Native\ Method|Unknown\ Source)\)
        | at\ \S+:\d+ | from\ \S+:\d+:in | \#\d+\ +(?:0x|/) | goroutine\ \d+ | thread\ '.*panicked | LINE\ \d+:
        | (?:Uncaught\ |Unhandled\ |Caused\ by:\ |E\ +)?(?:\(in\ promise\)\ )?[\w.$]+(?:Error|Exception|Warning)
          (?:\ ?\[\w+\])?(?::|$|\ at\ ) | Exception\ in\ thread | (?:Exception|Warning):\ .*[_'"`(\d] | Uncaught\ Error
        | (?i:(?:php\ )?(?:fatal\ error|parse\ error|error|fatal|panic|err)
          (?:\ ?\[\w+\]|\ code:?\ \d+|\ \d+(?:\ \(\w+\))?)?(?::(?!.*[;,{]$)|\ -\ \{))
        | (?i:permission\ denied|connection\ (?:refused|reset\ by\ peer|timed\ out))(?:\ \(\S+\))?\.?$
        | (?:<[^<>]{1,40}>)+[45]\d\d\ [A-Z] | \S+:\d+:in\ [`'] | Command\ failed[:\ ]
        | (?i:unhandled\ (?:exception|promise|rejection)|segmentation\ fault|bus\ error|kernel\ panic)
        | Error\ (?:\w+\ )?from\ \w+(?::|\ \() | npm\ (?:ERR!|error) | \[?(?:ERROR|FATAL|CRITICAL|FAILED|FAIL|SEVERE)\b
        | E:\ | E\d{4}\ | [A-Z]{2,4}-\d{4,5}:\ (?=.*(?:not|invalid|violated|denied)) | SQLSTATE | make(?:\[\d+\])?:\ \*
        | HTTP/[\d.]+\ [45]\d\d | [45]\d\d:?\ (?:Bad|Internal|Not|Forbidden|Unauthorized|Service|Gateway|Too)
        | \{\s*"(?:errors?|errno|errorMessage|exception)"\s*:\s*(?!null|false|\[\]) | Killed$ | Aborted\ \(
        | \S+[:(]\d+[:,\d)]*:?\ (?:-\ )?(?:fatal\ )?(?:error|warning|undefined)
        | [a-z/.-][\w./-]*:\ .*(?i:not\ found|no\ such\ file|denied|refused|timed\ out|cannot\ |failed\ to|could\ not)
        | curl:\ \(\d | .{0,40}(?:exited|failed|finished)\ with\ (?:exit\ )?(?:code|status)\ [1-9]
        """,
    TERMINAL: r"""
        (?:\(\w+\)\ )?\[?[\w.-]+@[\w.-]+[: ]\S*\ ?[$\#%] | PS\ [A-Z]:\\ | [A-Z]:\\\S*> | [➜❯]\ | \$\ ?$
        | [-dl][-r][-w][-xs][-r][-w][-xs][-r][-w][-xt] | total\ \d+$ | Last\ login:
        | \[?\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d:\d\d\S*\ +\[?(?:[A-Z]{4,}|\w+\[)
        | \[\d\d:\d\d:\d\d\S*\]\ (?!\w+:)
        | \[(?:INFO|DEBUG|WARN|WARNING|TRACE|notice|info|debug)\] | (?:INFO|DEBUG|WARN|TRACE)[:\ ]
        | \[\ *\d+\.\d{4,}\] | \$\ (?:cd|ls|pwd|clear|exit|whoami)(?:\ \S+)?$
        | npm\ (?:WARN|warn|notice) | (?:added|removed|audited)\ \d+\ packages | found\ \d+\ vulnerabilit
        | Requirement\ already\ satisfied | Collecting\ [a-z][\w.<>=-]*(?:$|\ \()
        | (?:Downloading|Installing|Compiling|Unpacking|Fetching|Building|Setting\ up|Using\ cached)
          \ \S+\ \(?v?\d+[.:]\d
        | Downloading\ \S+\.(?:whl|gz) | Installing\ collected | Successfully\ (?:installed\ \S+-\d|built\ [0-9a-f]{8})
        | (?:Get|Hit|Ign):\d+\ | (?:Reading|Building)\ [a-z ]+\.\.\.
        | remote:\ | (?:Enumerating|Counting|Compressing|Receiving|Writing|Resolving)\ (?:objects|deltas):
        | On\ branch\ \S+$ | nothing\ to\ commit | Your\ branch\ is | Already\ up.to.date | Cloning\ into\ '
        | Step\ \d+/\d+\ : | ---?>\ | \#\d+\ (?:\[|DONE|CACHED) | =>\ | [0-9a-f]{12}:\ [A-Z] | \[\d+/\d+\]\ [A-Z]\w+ing
        | \d+\ bytes\ from\ | PING\ \S+\ \(
        | (?=.*\ \ )(?:[A-Z%][A-Z%/+()-]+\ +){3}[A-Z%]{2} | (?:\S+\ +){1,3}(?:[\d.]+[KMG%]i?\ +){3}
        | ={3,}\ .*(?:passed|failed|session) | collected\ \d+\ items | (?:\S+\ )?[.FEs]+\ +\[\ *\d+%\]
        | Epoch\ \d+/\d+ | [A-Z][a-z]{2}\ +\d+\ \d\d:\d\d:\d\d\ \S+\ \S+: | >>>$ | [─-╿\ ]{6,}$
        | (?:GET|POST|PUT|DELETE)\ /\S*\ (?:HTTP\S+\ )?\d{3}\b | \d+\ files?\ changed, | (?:[MADR]|\?\?)\ +\S+[./]\w*$
        | (?:PASS|ok)\ +\S+[./]\S
        | .{0,40}(?i:compiled|built|audited|finished|ready|done)\ (?:[\w()]+\ ){0,2}in\ [\d.]+\ ?m?s\.?$
        | Progress:?\ +\d+[/%] | (?i:time|level|ts)=\S+\ \w+=
        | [\d.]{7,15}\ -\ \S+\ \[ | [0-9a-f]{7,8}:?(?:\ +[0-9a-f]{2,4}){6} | >\ \S+@\d+\.\d
        | [A-Z][a-z]+ing(?:\ \w+){0,2}\.{3,}\ ?(?:$|\d+%|done|ok|OK|[A-Z][a-z]+ing\.\.)
        """,
}
# What may stand anywhere in such a line.
_MARKS = {
    ERROR: r"""\bE(?:CONN[A-Z]+|NOENT|ACCES|ADDRINUSE|TIMEDOUT|PERM|PIPE|NOSPC|NOTFOUND)\b[:\ ]\S*[\d,:]
        | \[Errno\ -?\d+\]
        | \(core\ dumped\) | \ (?:ERROR|FATAL)[\]:\ ] | "(?:status|code|statusCode)":\ ?[45]\d\d | net::ERR_""",
    TERMINAL: r"""[\x07\x08\x1b\u2801-\u28ff] | (?:\\x1b|\\033|\\e|\\u001b|\^\[|␛)\[ | \[[01];\d\dm | \[0m | \^C
        | [█▓▒░━■]{3} | \[[=\#]{2,}>?[ .-]*\] | \d%\ ?\| | \d\ ?(?:it|[kKM]i?B)/s[\]\ ]*(?:$|eta|ETA)
        | ETA:?\ \d+:\d\d""",
}
# Any other line that tells of a failure in a program's manner: with codes, addresses, brackets or identifiers.
_FAILURE = r"""error|fail(?:ed|ure)|exception|denied|refused|rejected|timed\ out|i/o\ timeout|not\ found|killed
    |invalid|unknown\ |undefined|unable\ to|cannot|fatal|unexpected|unauthori[sz]ed|aborted|out\ of\ memory|no\ such"""
_MANNER = r"""(?:code|status|errno|port|signal)(?:\ of|\ =|:)?\ -?\d | \d:\d{2,5}\b:? | \w_\w | [a-z]\(\)
    | \w\ ?=\ ?["A-Z] | [(\[][A-Z][a-z]+\ ?[A-Z][a-z]+[)\]] | ^[a-z][\w.-]*(?:\ error)?:\ [a-z\[]
    | 0x[0-9a-f]{4}"""
_CODE = r"[;{(,:]$|^(?:#|//|\$ |-)| --\w|^\w+ = |\b(?:raise|throw|return|except|catch|def|if|const|import|log\w*)[ (.]"
# Words with which people explain. Programs seldom use them.
_EXPLAINING = r"""(?ix)\b(?:
    (?-i:I)(?:'m|'ve|\ [a-z]) | (?:my|our|we)\ | because\ (?!")| happens | means | meant | caused\ by(?!:) | causes
    | fix(?:e[sd])?\b(?!`) | solved? | solution | resolved\ by | workaround | turn(?:s|ed)\ out | whenever | usually
    | that's | it's | here's | due\ to | comes\ from | goes\ away | went\ away | always | never | instead | prefers?
    | harmless | ignored? | (?:shows\ up|appears|occurs)\ (?:when|if|after|on) | unless | remember | so\ (?:that|the|it)
    | ,\ so\ | can\ be\ | avoid | \.\ +(?:use|run|set|add|pass|open|install|restart|pin|delete)\ (?!with\ )
    | (?:if|when)\ (?:the|you|a|it) | needs | you\ (?:need|can|should)
    )"""
_LITTLE_WORDS = word_set("the a an is are was to of and it this that with when if you for your so but then on use")
# Something of this is in nearly all output, and in little of what people write on one line.
_UNUSUAL = re.compile(r"[^a-zA-Z ,.'!?’-]|\.\.\.")
_PLAIN_OUTPUT = re.compile(r"[a-zA-Z.]*(?:Error|Exception)|[A-Z]{4}|npm |Segmentation|Permission|Connection|Killed")
_PROMPT = re.compile(r"(?:\(\w+\) )?\$ [a-z.]")
_PRINTED = re.compile(r"^[^#].*(?:\d.*\d|  )")
_CUES = ("\x1b", "[", "%", "\\", "^", "/s", "ERR", "FATAL", "(core", '":', ": E", " E", "\x07", "\x08")


class _Patterns(NamedTuple):
    starts: dict[str, re.Pattern[str]]
    marks: dict[str, re.Pattern[str]]
    explaining: re.Pattern[str]
    failure: re.Pattern[str]
    manner: re.Pattern[str]
    code: re.Pattern[str]


def signs(text: str) -> dict[str, float]:
    opening, more, _ = text[:_LINE].partition("\n")
    if not more and len(text) <= _LINE and not (_UNUSUAL.search(text) or _PLAIN_OUTPUT.match(text)):
        return {}
    # Whoever begins with a sentence is telling of what follows.
    if is_prose(opening) and not _sort_of(opening.strip()):
        return {}
    if len(text) > 2 * _END:
        text = f"{text[:_END]}\n{text[-_END:]}"
    lines = [stripped[:_LINE] for line in text.splitlines() if (stripped := line.strip())]
    if len(lines) > _MOST_LINES:
        lines = lines[: _MOST_LINES // 2] + lines[-_MOST_LINES // 2 :]
    found: list[str] = []
    prose = other = 0
    for line in lines:
        if sort := _sort_of(line):
            if len(lines) < 4 and _patterns().explaining.search(line):
                return {}
            found.append(sort)
        elif len(lines) == 1 or (line.count(" ") > 1 and _patterns().explaining.search(line)):
            return {}
        elif is_prose(line):
            prose += 1
            if prose > 2:
                return {}
        else:
            other += 1
    # Commands alone are a recipe. With what they printed, and no word about it, they are a transcript.
    prompts = sum(bool(_PROMPT.match(line)) for line in lines)
    if prompts and not prose and any(_PRINTED.search(line) and not _PROMPT.match(line) for line in lines):
        found, other = found + [TERMINAL] * prompts, max(0, other - prompts)
    return _weighed(found, prose, other, fenced="```" in text) if found else {}


def _weighed(found: list[str], prose: int, other: int, *, fenced: bool) -> dict[str, float]:
    """Returns the reason and score for the lines of machine output, weighed against the prose and other lines.

    Programs print a sentence now and then; but one stray line does not make junk of code or a listing.
    """
    share = len(found) / (len(found) + other)
    reason = ERROR if ERROR in found else TERMINAL
    if (prose and (fenced or len(found) <= 2 * prose)) or share < (0.5 if fenced else 0.2):
        return {reason: 0.2}
    return {reason: min(0.95, 0.55 + 0.25 * share + 0.05 * len(found))}


def _sort_of(line: str) -> str | None:
    patterns = _patterns()
    for sort, start in patterns.starts.items():
        if start.match(line):
            return sort
    if not line.isascii() or any(map(line.count, _CUES)):
        for sort, mark in patterns.marks.items():
            if (found := mark.search(line)) and not is_prose(line[: found.start()], least=2):
                return None if is_prose(line, least=4) else sort
    if patterns.failure.search(line.lower()) and patterns.manner.search(line) and not patterns.code.search(line):
        return None if is_prose(line, least=3) else ERROR
    return None


def is_prose(line: str, least: int = 3) -> bool:
    words = line.lower().split()
    if len(_LITTLE_WORDS.intersection(words)) >= least:
        return True
    # In any language: a good many words, nearly all of letters alone; or a script without spaces.
    if len(words) >= 7 and sum(map(str.isalpha, words)) >= len(words) - 2:
        return True
    return not line.isascii() and sum(letter > "\u0370" and letter.isalpha() for letter in line[:60]) >= 8


@cache
def _patterns() -> _Patterns:
    return _Patterns(
        {sort: re.compile(pattern, re.VERBOSE) for sort, pattern in _STARTS.items()},
        {sort: re.compile(pattern, re.VERBOSE) for sort, pattern in _MARKS.items()},
        re.compile(_EXPLAINING),
        re.compile(_FAILURE, re.VERBOSE),
        re.compile(_MANNER, re.VERBOSE),
        re.compile(_CODE),
    )
