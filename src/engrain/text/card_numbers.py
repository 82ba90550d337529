"""Finds payment card numbers: an issuer's first digits and length, and a right check digit."""

import re
from collections.abc import Iterator

# Not a part of a longer number, a decimal, a name or a path.
_DIGITS = re.compile(
    r"[2-6](?<![\w/-].)(?<!\d[.,].)"
    r"(?:\d{13,15}|(?<!\d\d .)\d{3}([ \xa0-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})(?!\1\d{4}\1))"
    r"(?![\w/]|[.-]\d)",
    re.ASCII,
)
_ISSUED = re.compile(
    r"4\d{15}"  # Visa
    r"|(?:5[1-5]|2[2-7])\d{14}"  # Mastercard, Mir
    r"|3[47]\d{13}"  # American Express
    r"|3[0689]\d{12}"  # Diners Club
    r"|(?:35|6[0245])\d{14}"  # JCB, Discover, UnionPay
)
# One in ten of any such numbers has a right check digit.
_OTHER_NUMBER = re.compile(
    r"(?i)(?:order|invoice|tracking|ticket|serial|reference|seed|(?<![a-z])id|(?-i:[a-z]Id))"
    r"(?:[ _](?:number|no|is|was))*[^a-z0-9]{0,5}\Z"
)


def card_numbers(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each."""
    for match in _DIGITS.finditer(text):
        digits, start = "".join(filter(str.isdigit, match[0])), match.start()
        if _ISSUED.fullmatch(digits) and _passes_luhn(digits) and not _OTHER_NUMBER.search(text, start - 30, start):
            yield match.span()


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) << place % 2, 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0
