"""Finds API keys, tokens, private keys, passwords and card numbers in text, and puts a marker in their place.

Every search is linear in the text, and ordinary text is dismissed by a few substring tests.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from engrain.text.secret_prefixes import PREFIXED

MARKER = r"\[redacted: ([a-z ]{1,40})\]"
"""The pattern of what stands in the place of a secret, with its kind."""
_LONGEST_MARKER = 60


class Secret(NamedTuple):
    start: int
    end: int
    kind: str

    @property
    def marker(self) -> str:
        return f"[redacted: {self.kind}]"


# The last word of a name, and what a value given to it is.
_TELLING = {
    "password": "password", "passwd": "password", "passphrase": "password", "pwd": "password", "pass": "password",
    "secret": "secret", "credential": "secret", "token": "token", "auth": "token", "key": "api key",
}  # fmt: skip
_STEMS = ("pass", "pwd", "secret", "credential", "token", "auth", "key")

# What may follow that word, to tell one of several secrets from the others.
_VARIANTS = "base|prod|production|dev|development|staging|test|live|local|old|new|backup|primary|secondary|value|[a-z]"
_NAME = rf"(?P<name>{'|'.join(_TELLING)})(?:[_-]?\d{{1,4}}|[_-](?:{_VARIANTS})){{0,2}}"
# Without quotes, a value ends at a space, at the next setting, or where another script begins.
_BARE = r"""(?:(?![&;,?]\w{1,40}=)[^\s"'`\\\u0250-\u2021\u2027-\U0010ffff])++"""
_VALUE = rf"""(?:"(?P<double>[^"\n]{{1,4096}}+)"|'(?P<single>[^'\n]{{1,4096}}+)'|["'`]?(?P<bare>{_BARE}))"""
# A shell variable's value may hold any of those marks.
_VARIABLES_VALUE = r"""(?P<bare>(?:(?![&;][A-Z_]{3,40}=)[!#-&(-\[\]-_a-~])++)"""
_SIGN = r"[ \t]{0,40}(?P<sign>=>|:=|[:=])(?:\*\*)?[ \t]{0,40}\\?"
_VERB = r"(?: (?:for|of|to)(?: [\w.-]{1,30}){1,3}?)? (?P<verb>is|was|to)(?: now)?:? "
_ASSIGNED = rf"""{_NAME}(?:\\?["'`]|\*\*)?(?:{_SIGN}|{_VERB}| (?=\S{{6}}))"""
_IN_URL = r"://[^\s:/@]{0,256}+:(?!\d+[?#])(?P<value>[^\s/]{1,256})@"
_IN_HEADER = r"(?:\bbearer|authorization[\"']?: ?[\"']?(?:basic|token|bot)) +(?P<value>[\w.~+/-]{8,}+=*)"
_COMMAND = r"(?:[^\n|;]|\\\r?\n){0,300}?\s"
_ARGUMENT = r"""(?P<value>(?<=')[^'\n]{1,256}|(?<=")[^"\n]{1,256}|[^\s'"`]{1,256})"""
_CREDENTIAL_NAME = r"[\w.-]{0,60}(?:password|passwd|secret|token|api_?key|secret_?key)"
# The places that commands and file formats have for a password, each after a word that must be in the text.
_IN_ITS_PLACE = (
    ("curl", rf"""\bcurl(?=\s){_COMMAND}(?:-[a-z]{{0,3}}u|--(?:proxy-)?user)[ =]?"""
     r"""(?P<quote>["'])?[\w.@+-]{0,100}:(?P<value>(?(quote)[^"'\n]|[^\s"'`]){1,256})"""),
    ("mysql", rf"""\bmysql(?:dump|admin)?(?=\s){_COMMAND}(?-i:-p)["']?{_ARGUMENT}"""),
    ("sshpass", rf"""\bsshpass -p ?["']?{_ARGUMENT}"""),
    ("docker login", rf"""\bdocker login{_COMMAND}(?:-p|--password) ["']?{_ARGUMENT}"""),
    ("redis-cli", rf"""\bredis-cli{_COMMAND}-a ["']?{_ARGUMENT}"""),
    ("identified by", r"identified by '(?P<value>[^'\n]{1,256})'"),
    ("password>", r"<\w{0,40}password>(?P<value>[^<\s]{4,256})</"),
    ("value", rf"""\b(?:key|name)="{_CREDENTIAL_NAME}"\s{{1,40}}value="(?P<value>[^"\n]{{4,256}})"""),
    ("value:", rf"""\bname: {_CREDENTIAL_NAME}\s{{1,80}}value: ["']?{_ARGUMENT}"""),
)  # fmt: skip
# A key that was cut short has no last line, so the body is told by its own looks.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\[nr]|[>\"',])*+"
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+|[A-Za-z0-9+/=]{16,}+))++"
    r"(?:[^-]{0,120}+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----|(?:\r?\n|\\n)[A-Za-z0-9+/=]++(?![^\r\n]))?"
)
_STAND_IN = (
    r"^[<\[{(%]|^\$(?:[{(]|[A-Za-z_]+$)|\.\.\.|…|\*\*\*|•|xxxx|redacted|placeholder|changeme"
    r"|(?<![a-z])(?:your|insert|replace)[_ -]|[_-]here$"
    r"|^(?:(?:my|your|the|db|new|user)[_-]?)?(?:pass(?:word)?|secret|pwd)$"
)
_NO_SECRET = (
    r"^(?:~|\.\.?|[A-Za-z]:)?/(?:[a-z.][\w.-]*|[A-Z][a-z]+)/|^https?://"
    r"|^(?i:none|null|nil|true|false|undefined|string|required|optional)$"
)
# Code that fetches a secret is not one: a call, a subscript, or an attribute of one of the usual objects.
_LOOKUP = (
    r"^[A-Za-z_][\w.]*+(?:\(|\[)"
    r"|^(?:self|this|args|opts|options|config|cfg|settings|env|process|os|req|request|user|data|var|secrets)\.[\w.]+!?$"
)
# A name of a variable or an attribute, which could as well be a password.
_IDENTIFIER = r"^[A-Za-z_]+(?:\.[A-Za-z_]+\d?)+!?$|^[A-Za-z]+(?:_[A-Za-z]+)+$|^[a-z]+(?:[A-Z][a-z]+)+$"
# What a form or an error says about a password, where its value could stand.
_LABEL = r"(?i)pass|kennwort|contrase|senha|\b(?:must|required|invalid|incorrect|enter|characters|too|not)\b|[.:?]$"
# What a sentence says of a password that is not its value: where it goes, when, or how it is kept.
_DESCRIPTION = (
    r"(?i)[\w.+-]+@[\w-]+(?:\.[a-z]{2,})+|\d{1,4}(?:[-/:.]\d{1,4}){1,2}(?:[ap]m)?|[\w+]+-[a-z]+(?:ed|ive)"
    r"|(?:sha|md|aes|rsa|utf|base|argon|pbkdf|hmac-sha)-?\d{1,4}(?:id?|d|-\w{1,6})?"
)
_CHANGING = r"(?i)\b(?:(?:re)?set|chang|updat|switch|rotat)"
_WORDS = r"\w{2,10}[_-](?:[a-z]{1,15}[_-])+[a-z]{1,15}|\w{2,10}[_-](?:[A-Z]{1,15}[_-])+[A-Z]{1,15}"
_HASH = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]+"
_CREDENTIAL_KEY = r"(?i)(?:api|access|secret|private|auth|account|app|master|signing|encryption|subscription)[ _-]?\Z"
_PUBLIC_KEY = r"(?i)(?:public|publishable|pub|site|cache|idempotency|page|next|continuation)[ _-]?\Z"

_KEY_CHARACTERS = bytes(120 if re.fullmatch(rb"[\w~-]", bytes([byte])) else 32 for byte in range(256))
_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_SHORTEST_KEY = b"x" * 16


def marker_around(text: str, at: int) -> tuple[int, int] | None:
    """Returns the span of the marker that a cut at that offset would split."""
    nearby = _compiled(MARKER).finditer(text, max(0, at - _LONGEST_MARKER), at + _LONGEST_MARKER)
    return next((marker.span() for marker in nearby if marker.start() < at < marker.end()), None)


def find_secrets(text: str, patterns: Sequence[str] = ()) -> list[Secret]:
    """Returns the text's secrets in order, and never overlapping.

    Whatever matches one of the user's own `patterns` is a secret too.
    """
    # One byte for each character, so that places in it are places in the text.
    plain = text.encode("ascii", "replace")
    lowered = plain.lower().decode()
    found: list[Secret] = []
    if _SHORTEST_KEY in (runs := plain.translate(_KEY_CHARACTERS)):
        found += _prefixed(text, runs)
    if b"0000" in plain.translate(_DIGITS):
        from engrain.text.card_numbers import card_numbers

        found += (Secret(*span, "card number") for span in card_numbers(text))
    if "private key" in lowered:
        found += (Secret(*match.span(), "private key") for match in _compiled(_PRIVATE_KEY).finditer(text))
    if "://" in text and "@" in text:
        found += _passwords(_compiled(_IN_URL), text)
    if "bearer " in lowered or "authorization" in lowered:
        found += _in_headers(text)
    for stem in _STEMS:
        if stem in lowered:
            found += _assigned(text, lowered)
            break
    for word, pattern in _IN_ITS_PLACE:
        if word in lowered:
            found += _passwords(_compiled(pattern, re.IGNORECASE), text)
    if patterns:
        found += _matching(patterns, text)
    return _apart(found) if found else found


def redact(text: str, patterns: Sequence[str] = ()) -> str:
    return with_markers(text, find_secrets(text, patterns))


def with_markers(text: str, secrets: Sequence[Secret]) -> str:
    """Returns the text with these secrets, which are in order, replaced by their markers."""
    if not secrets:
        return text
    pieces: list[str] = []
    done = 0
    for secret in secrets:
        pieces += (text[done : secret.start], secret.marker)
        done = secret.end
    return "".join(pieces) + text[done:]


def redact_all(value: Any, name: str = "", patterns: Sequence[str] = ()) -> Any:
    """Redacts every text in a JSON value. Under a telling key, such as "password", the whole value may be one."""
    if type(value) is str:
        kind = _kind_under(name, value) if name else None
        return Secret(0, len(value), kind).marker if kind else redact(value, patterns)
    if isinstance(value, Mapping):
        return {redact(key, patterns): redact_all(item, key, patterns) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(redact_all(item, name, patterns) for item in value)
    return value


@cache
def _compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(pattern, flags | re.ASCII)


@cache
def _prefixes() -> re.Pattern[str]:
    groups = "|".join(f"({'|'.join(patterns)})" for patterns in PREFIXED.values())
    # In escaped text, a key may follow a spelled-out line break or a %20 directly.
    # No two starts share a run of letters, which keeps the search linear.
    return _compiled(rf"(?:(?<![\w-])|(?<=\\[nt])|(?<=%[23][0AD])|(?<=/bot)|(?<=[^\w-][_-])|(?<=^[_-]))(?:{groups})")


def _prefixed(text: str, runs: bytes) -> Iterator[Secret]:
    """Searches only between the spaces around each long run of letters and digits."""
    kinds, end = list(PREFIXED), 0
    while (place := runs.find(_SHORTEST_KEY, end)) >= 0:
        start, end = text.rfind(" ", 0, place) + 1, text.find(" ", place)
        end = len(text) if end < 0 else end
        for match in _prefixes().finditer(text, start, end):
            if not _is_stand_in_key(match[0]):
                yield Secret(*match.span(), kinds[(match.lastindex or 1) - 1])


def _is_stand_in_key(key: str) -> bool:
    """Returns whether the key is a placeholder, such as sk-xxxxxxxx or sk-your-own-key-goes-here."""
    return key[-12:].lower() == "x" * 12 or bool(_compiled(_WORDS).fullmatch(key))


def _passwords(pattern: re.Pattern[str], text: str) -> Iterator[Secret]:
    for match in pattern.finditer(text):
        if not _is_stand_in(match["value"]):
            yield Secret(*match.span("value"), "password")


def _matching(patterns: Sequence[str], text: str) -> Iterator[Secret]:
    """Searches between markers, so that a text that is redacted twice stays the same."""
    markers = [place for marker in _compiled(MARKER).finditer(text) for place in marker.span()]
    edges = [0, *markers, len(text)]
    for pattern in map(re.compile, patterns):
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            yield from (Secret(*match.span(), "secret") for match in pattern.finditer(text, start, end) if match[0])


def _is_stand_in(value: str) -> bool:
    """Returns whether the value is a placeholder. A generated key may begin with a bracket too."""
    return bool(_compiled(_STAND_IN, re.IGNORECASE).search(value)) and not (len(value) >= 40 and _is_random(value))


def _in_headers(text: str) -> Iterator[Secret]:
    for match in _compiled(_IN_HEADER, re.IGNORECASE).finditer(text):
        value = match["value"].rstrip(".")
        if _changes(value) >= 3 or _is_random(value):
            start = match.start("value")
            if not _is_stand_in(value) and not _compiled(f"{_NO_SECRET}|{_IDENTIFIER}").search(value):
                yield Secret(start, start + len(value), "token")


def _assigned(text: str, lowered: str) -> Iterator[Secret]:
    done = 0
    places = sorted(place for stem in _STEMS for place in _places(lowered, stem))
    for match in filter(None, (_compiled(_ASSIGNED).match(lowered, place) for place in places)):
        # No stretch is read as a value twice, or "key=key=key=…" would take quadratic time.
        if match.end() < done:
            continue
        before = text[max(0, match.start() - 30) : match.start()]
        capitals = text[match.start() : match.end("name")].isupper()
        is_variable = capitals and bool(match["sign"]) and bool(_compiled(r"(?<![?&;\w])[A-Z0-9_]*\Z").search(before))
        given = is_variable and _compiled(_VARIABLES_VALUE).match(text, match.end())
        if not (given := given or _compiled(_VALUE).match(text, match.end())):
            continue
        form = given.lastgroup or "bare"
        start, value, quoted = given.start(form), given[form], form != "bare"
        if not quoted and not value.endswith("..."):
            value = value.rstrip(".,;:)]}")
        done = given.end() if len(given[0]) > 64 else 0
        stated = bool(match["sign"] or match["verb"]) or before.endswith("--")
        literal = quoted or text[start - 1] == "=" or (is_variable and match["sign"] == ":" and before.endswith("_"))
        # An argument of a call is followed by a comma or a bracket.
        is_setting = literal and (is_variable or given[0][-1] not in ",)" or len(value) > 40)
        if not quoted and _is_code(value, is_setting=is_setting):
            continue
        if match["verb"] and not _gives_a_value(match["verb"], before, value):
            continue
        if kind := _kind_of(match["name"], before, value, literal=literal and stated, stated=stated):
            done = given.end()
            yield Secret(start, start + len(value), kind)


def _is_code(value: str, *, is_setting: bool) -> bool:
    if _compiled(_LOOKUP).search(value):
        return not (is_setting and len(value) >= 40 and _is_random(value))
    return not is_setting and bool(_compiled(_IDENTIFIER).search(value))


def _gives_a_value(verb: str, before: str, value: str) -> bool:
    """Returns whether a value follows, as after "change the password to" and not "send the password to"."""
    return (verb != "to" or bool(_compiled(_CHANGING).search(before))) and not (
        len(value) < 100 and _compiled(_DESCRIPTION).fullmatch(value)
    )


def _places(text: str, stem: str) -> Iterator[int]:
    place = text.find(stem)
    while place >= 0:
        yield place
        place = text.find(stem, place + 1)


def _kind_under(name: str, value: str) -> str | None:
    match = _compiled(rf"{_NAME}s?\Z", re.IGNORECASE).search(name)
    return match and _kind_of(match["name"].lower(), name[: match.start()], value, literal=True, stated=True)


def _kind_of(name: str, before: str, value: str, *, literal: bool, stated: bool) -> str | None:
    """Returns what the value of that name is, if it is secret. A `literal` one was quoted, or followed "=" directly."""
    if len(value) < 4 or _is_stand_in(value) or _compiled(_NO_SECRET).search(value):
        return None
    # The shell's working directory.
    if name == "pwd" and value[0] in "/~":
        return None
    # Alone, "pass" is an ordinary word.
    if name == "pass" and not before.endswith("_"):
        return None
    kind = _TELLING[name]
    if kind == "password" and stated:
        is_secret = (literal and (" " not in value or not _compiled(_LABEL).search(value))) or _is_no_word(value)
    elif kind == "password":
        is_secret = _is_no_word(value) and _changes(value) >= 3
    elif stated and (name == "secret" or (name == "key" and before.lower().endswith("secret_"))):
        # After a name such as JWT_SECRET, plain letters are a secret too.
        changes = 0 if literal and before.endswith("_") else 2 - literal
        is_secret = " " not in value and len(value) >= 8 and (_is_random(value) or _changes(value) >= changes)
    elif _compiled(_PUBLIC_KEY).search(before):
        is_secret = False
    elif _compiled(_HASH).fullmatch(value) and (name == "key" or not stated):
        is_secret = _is_random(value) and bool(_compiled(_CREDENTIAL_KEY).search(before) or before[-1:] == "_")
    else:
        is_secret = _is_random(value)
    return kind if is_secret else None


def _is_no_word(value: str) -> bool:
    if len(value) < 6 or " " in value or _compiled(r"\d+-[a-z]+").fullmatch(value):
        return False
    return bool(_compiled(r"[\d@#$%^&+=]|[!*?].").search(value.strip("*"))) or _changes(value) >= 4


def _is_random(value: str) -> bool:
    """Returns whether the value is long and varied, and mixes letters, capitals and digits as words do not."""
    if len(value) < 16 or not _compiled(r"[\w+/=.~:!@#$%^&*|()-]+").fullmatch(value):
        return False
    sample = value[:64]
    return len(set(sample)) >= 8 and (_changes(sample) >= len(sample) // 6 + 1 or _has_long_mixed_run(sample))


def _has_long_mixed_run(value: str) -> bool:
    return any(_changes(run) >= 2 for run in _compiled(r"[A-Za-z0-9]{20,}").findall(value) if not run.isalpha())


def _changes(value: str) -> int:
    """Returns how often a digit meets a letter, or a capital follows a small letter."""
    pairs = ((one, other) for one, other in pairwise(value[:64]) if one.isalnum() and other.isalnum())
    return sum(one.isdigit() != other.isdigit() or (one.islower() and other.isupper()) for one, other in pairs)


def _apart(found: list[Secret]) -> list[Secret]:
    """Joins those that overlap. Of two that begin together, the one found first names the kind."""
    joined: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if joined and secret.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(secret.end, joined[-1].end))
        else:
            joined.append(secret)
    return joined
