"""Keeps text as text in a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")


def as_spreadsheet_text(text: str) -> str:
    """Returns the text so that a spreadsheet does not run it, as it would what begins like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
