"""Keeps text as text in a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")


def as_spreadsheet_text(text: str) -> str:
    """A spreadsheet would run what begins like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
