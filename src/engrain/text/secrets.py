"""Finds API keys, tokens, private keys and passwords in text, and puts a marker in their place.

Every search is linear in the text, and ordinary text is dismissed by a few substring tests.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple


class Secret(NamedTuple):
    start: int
    end: int
    kind: str

    @property
    def marker(self) -> str:
        return f"[redacted: {self.kind}]"


# The prefixes that vendors document, so that scanners can tell their credentials.
_PREFIXED = {
    "api key": (
        r"sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
        r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",  # Stripe
        r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
        r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}",  # Google
        r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
        r"(?:gsk_|xai-|pplx-|r8_|sk_|lin_api_|ntn_|secret_|sbp_)[A-Za-z0-9]{30,}",
        r"(?:nvapi-|tvly-|pcsk_|lsv2_|sb_secret_|PMAK-|xkeysib-|sq0csp-|sq0atp-|pa-)[\w-]{32,}",
    ),
    "token": (
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",  # GitHub
        r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w+\.\w+)?",  # GitLab
        r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{16,}",  # Slack
        r"(?:hf_|npm_|dapi|shp(?:at|ca|pa|ss)_|do[opr]_v1_)[A-Za-z0-9]{30,}",
        r"(?:pypi-|dckr_pat_|hv[sb]\.|ya29\.|glsa_|sntry[su]_|tskey-|figd_|ATATT)[\w=-]{24,}",
        r"eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?",  # JSON Web Tokens
        r"\d{8,10}:AA[\w-]{30,}",  # Telegram
        r"hooks\.slack\.com/services/[\w/]{24,}|discord(?:app)?\.com/api/webhooks/\d++/[\w-]{30,}",
    ),
    "private key": (r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",),
}
# The last word of a name, and what a value given to it is.
_TELLING = {
    "password": "password", "passwd": "password", "passphrase": "password", "pwd": "password", "pass": "password",
    "secret": "secret", "credential": "secret", "token": "token", "auth": "token", "key": "api key",
}  # fmt: skip
_STEMS = ("pass", "pwd", "secret", "credential", "token", "auth", "key")

_NAME = rf"(?P<name>{'|'.join(_TELLING)})(?:_base)?"
# Without quotes, a value ends at a space, at the next setting, or where another script begins.
_BARE = r"""(?:(?![&;,?]\w{1,40}=)[^\s"'`\\\u0250-\u2021\u2027-\U0010ffff])++"""
_VALUE = rf"""(?:"(?P<double>[^"\n]{{1,4096}}+)"|'(?P<single>[^'\n]{{1,4096}}+)'|["'`]?(?P<bare>{_BARE}))"""
_SIGN = r"[ \t]{0,40}(?P<sign>=>|:=|[:=])(?:\*\*)?[ \t]{0,40}\\?"
_VERB = r"(?: (?:for|of|to)(?: [\w.-]{1,30}){1,3}?)? (?:is|was|to)(?: now)?:? "
_ASSIGNED = rf"""{_NAME}(?:\\?["'`]|\*\*)?(?:{_SIGN}|{_VERB}| (?=\S{{6}}))"""
_IN_URL = r"://[^\s:/@]{0,256}+:(?P<value>[^\s/]{1,256})@"
_IN_HEADER = r"(?:\bbearer|authorization[\"']?: ?[\"']?(?:basic|token|bot)) +(?P<value>[\w.~+/-]{8,}+=*)"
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
# Code that fetches a secret is not one: a call, a subscript, an attribute, a variable, a path or a type.
_CODE = (
    r"^[A-Za-z_][\w.]*+(?:\(|\[)|^[A-Za-z_]+(?:\.[A-Za-z_]\w*)+!?$|^[A-Za-z]+(?:_[A-Za-z]+)+$|^[a-z]+(?:[A-Z][a-z]+)+$"
    r"|^(?:~|\.\.?)?/[a-z.][\w.-]*/|^https?://|^(?i:none|null|nil|true|false|undefined|string|required|optional)$"
)
_WORDS = r"\w{2,10}[_-](?:[a-z]{1,15}[_-])+[a-z]{1,15}|\w{2,10}[_-](?:[A-Z]{1,15}[_-])+[A-Z]{1,15}"
_HASH = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]+"
_CREDENTIAL_KEY = r"(?i)(?:api|access|secret|private|auth|account|app|master|signing|encryption|subscription)[ _-]?\Z"
_PUBLIC_KEY = r"(?i)(?:public|publishable|pub|site|cache|idempotency|page|next|continuation)[ _-]?\Z"

_KEY_CHARACTERS = bytes(120 if byte < 128 and (chr(byte).isalnum() or chr(byte) in "_-") else 32 for byte in range(256))
_SHORTEST_KEY = b"x" * 16


def find_secrets(text: str) -> list[Secret]:
    """In order, and never overlapping."""
    # One byte for each character, so that places in it are places in the text.
    plain = text.encode("ascii", "replace")
    lowered = plain.lower().decode()
    found: list[Secret] = []
    if _SHORTEST_KEY in (runs := plain.translate(_KEY_CHARACTERS)):
        found += _prefixed(text, runs)
    if "private key" in lowered:
        found += (Secret(*match.span(), "private key") for match in _compiled(_PRIVATE_KEY).finditer(text))
    if "://" in text and "@" in text:
        found += _in_addresses(text)
    if "bearer " in lowered or "authorization" in lowered:
        found += _in_headers(text)
    if any(map(lowered.__contains__, _STEMS)):
        found += _assigned(text, lowered)
    return _apart(found) if found else found


def redact(text: str) -> str:
    secrets = find_secrets(text)
    if not secrets:
        return text
    pieces: list[str] = []
    done = 0
    for secret in secrets:
        pieces += (text[done : secret.start], secret.marker)
        done = secret.end
    return "".join(pieces) + text[done:]


def redact_all(value: Any, name: str = "") -> Any:
    """Redacts every text in a JSON value. Under a telling key, such as "password", the whole value may be one."""
    if type(value) is str:
        kind = _kind_under(name, value) if name else None
        return Secret(0, len(value), kind).marker if kind else redact(value)
    if isinstance(value, Mapping):
        return {redact(key): redact_all(item, key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(redact_all(item, name) for item in value)
    return value


@cache
def _compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(pattern, flags | re.ASCII)


@cache
def _prefixes() -> re.Pattern[str]:
    groups = "|".join(f"({'|'.join(patterns)})" for patterns in _PREFIXED.values())
    # In escaped text, a key may follow a spelled-out line break or a %20 directly.
    # No two starts share a run of letters, which keeps the search linear.
    return _compiled(rf"(?:(?<![\w-])|(?<=\\[nt])|(?<=%[23][0AD])|(?<=/bot)|(?<=[^\w-][_-])|(?<=^[_-]))(?:{groups})")


def _prefixed(text: str, runs: bytes) -> Iterator[Secret]:
    """Searches only between the spaces around each long run of letters and digits."""
    kinds, end = list(_PREFIXED), 0
    while (place := runs.find(_SHORTEST_KEY, end)) >= 0:
        start, end = text.rfind(" ", 0, place) + 1, text.find(" ", place)
        end = len(text) if end < 0 else end
        for match in _prefixes().finditer(text, start, end):
            if not _is_stand_in_key(match[0]):
                yield Secret(*match.span(), kinds[(match.lastindex or 1) - 1])


def _is_stand_in_key(key: str) -> bool:
    """Such as sk-xxxxxxxx or sk-your-own-key-goes-here."""
    return key[-12:].lower() == "x" * 12 or bool(_compiled(_WORDS).fullmatch(key))


def _in_addresses(text: str) -> Iterator[Secret]:
    for match in _compiled(_IN_URL).finditer(text):
        if not _compiled(_STAND_IN, re.IGNORECASE).search(match["value"]):
            yield Secret(*match.span("value"), "password")


def _in_headers(text: str) -> Iterator[Secret]:
    for match in _compiled(_IN_HEADER, re.IGNORECASE).finditer(text):
        value = match["value"].rstrip(".")
        if _changes(value) >= 3 or _is_random(value):
            start = match.start("value")
            if not _compiled(_STAND_IN, re.IGNORECASE).search(value) and not _compiled(_CODE).search(value):
                yield Secret(start, start + len(value), "token")


def _assigned(text: str, lowered: str) -> Iterator[Secret]:
    done = 0
    places = sorted(place for stem in _STEMS for place in _places(lowered, stem))
    for match in filter(None, (_compiled(_ASSIGNED).match(lowered, place) for place in places)):
        # No stretch is read as a value twice, or "key=key=key=…" would take quadratic time.
        if match.end() < done or not (given := _compiled(_VALUE).match(text, match.end())):
            continue
        form = given.lastgroup or "bare"
        start, value = given.start(form), given[form]
        before = text[max(0, match.start() - 20) : match.start()]
        if form == "bare" and not value.endswith("..."):
            value = value.rstrip(".,;:)]}")
        done = given.end() if len(given[0]) > 64 else 0
        literal = form != "bare" or (match["sign"] == "=" and text[start - 1] == "=")
        stated = bool(match["sign"]) or match.end() - match.end("name") > 1 or before.endswith("--")
        if kind := _kind_of(match["name"], before, value, literal=literal and stated, stated=stated):
            done = given.end()
            yield Secret(start, start + len(value), kind)


def _places(text: str, stem: str) -> Iterator[int]:
    place = text.find(stem)
    while place >= 0:
        yield place
        place = text.find(stem, place + 1)


def _kind_under(name: str, value: str) -> str | None:
    match = _compiled(rf"{_NAME}s?\Z", re.IGNORECASE).search(name)
    return match and _kind_of(match["name"].lower(), name[: match.start()], value, literal=True, stated=True)


def _kind_of(name: str, before: str, value: str, *, literal: bool, stated: bool) -> str | None:
    """What the value of that name is, if it is secret. A `literal` one was quoted, or followed "=" directly."""
    if len(value) < 4 or _compiled(_STAND_IN, re.IGNORECASE).search(value):
        return None
    if _compiled(_CODE).search(value):
        return None
    # Alone, "pass" is an ordinary word.
    if name == "pass" and not before.endswith("_"):
        return None
    kind = _TELLING[name]
    if kind == "password" and stated:
        is_secret = (literal and (" " not in value or name == "passphrase")) or _is_no_word(value)
    elif kind == "password":
        is_secret = _is_no_word(value) and _changes(value) >= 3
    elif name == "secret" and stated:
        is_secret = " " not in value and len(value) >= 8 and (_is_random(value) or _changes(value) >= 2 - literal)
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
    """Long and varied, and moving between letters, capitals and digits as words and names do not."""
    if len(value) < 16 or not _compiled(r"[\w+/=.~:!@#$%^&*|-]+").fullmatch(value):
        return False
    sample = value[:64]
    return len(set(sample)) >= 8 and (_changes(sample) >= len(sample) // 6 + 1 or _has_long_mixed_run(sample))


def _has_long_mixed_run(value: str) -> bool:
    return any(_changes(run) >= 2 for run in _compiled(r"[A-Za-z0-9]{20,}").findall(value) if not run.isalpha())


def _changes(value: str) -> int:
    """How often a digit meets a letter, or a capital follows a small letter."""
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
