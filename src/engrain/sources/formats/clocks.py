"""Rewrites a date and time in figures, as the phones of many countries write them, with a 24-hour clock."""

import re
import unicodedata

DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
CLOCK = r"(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
DIRECTION_MARKS = dict.fromkeys(map(ord, "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"))
"""For `str.translate`. They are invisible, and phones put them round names and between figures."""

# Parts of the day as the Unicode CLDR names them, under the first of the twelve hours that each may mean.
_PERIODS = {
    0: "am|vm|pd|ص|上午|凌晨|早上|清晨|午前|오전|dop|ap|fm|de|rn|πμ|öö|дп|to|sa|sf|pg|pagi|सुबह|قظ|"
    "утра|vorm|morgens|vormittags|'s ochtends|in the morning|matin|du matin|du mat|di mattina|da manhã|da madrugada|"
    "priekšp|priešpiet|претпл|de la mañana|de la madrugada|ກ່ອນທ່ຽງ|ጥዋት",
    6: "中午|mittags|noon|siang|del mediodía|meio-dia|दोपहर",
    12: "pm|nm|md|م|下午|傍晚|午後|오후|odp|pop|ip|em|du|in|μμ|ös|пп|tk|ch|ym|ptg|sore|शाम|بظ|pēcp|popiet|попл|"
    "дня|вечера|nachm|nachmittags|abends|'s middags|'s avonds|in the afternoon|in the evening|après-midi|soir|du soir|"
    "di pomeriggio|di sera|da tarde|de la tarde|ຫຼັງທ່ຽງ|ከሰዓት",
    18: "晚上|半夜|午夜|ночи|nachts|'s nachts|at night|midnight|di notte|da noite|de la noche|malam|रात",
}
# Words that only join a date to a time, or follow either.
_FILLERS = ("", "at", "à", "às", "alas", "um", "uhr", "om", "kl", "klo", "h", "ч", "в", "о", "น")
_YEAR_SIGN = re.compile(r"\A ?[гр]\.")
_STAMP = re.compile(rf"(?P<date>{DATE})(?P<before>\D{{1,20}}){CLOCK}(?P<after>\D{{0,24}})")
_CLOCK_FIRST = re.compile(rf"(?P<clock>\D{{0,12}}{CLOCK}\D{{0,24}}[ ,])(?P<date>{DATE})\.?")


def standard(text: str) -> str:
    """Returns the time in one form, such as "14/3/2024 19:05:00" for "14/3/2024 7:05 p. m.".

    Text of any other kind comes back as it is.
    """
    plain = " ".join(text.translate(DIRECTION_MARKS).split())
    if turned := _CLOCK_FIRST.fullmatch(plain):
        plain = f"{turned['date']} {turned['clock']}"
    if not (found := _STAMP.fullmatch(plain)):
        return text
    words = [word for word in map(_key, (_YEAR_SIGN.sub("", found["before"]), found["after"])) if word not in _FILLERS]
    hour = int(found["hour"])
    if words:
        if len(words) > 1 or (start := _STARTS.get(words[0])) is None:
            return text
        hour = (start + (hour - start) % 12) % 24 if hour <= 12 else hour
    date = "".join(str(int(sign)) if sign.isdecimal() else sign.strip() for sign in found["date"])
    return f"{date} {hour:02}:{int(found['minute']):02}:{int(found['second'] or 0):02}"


def _key(words: str) -> str:
    return "".join(sign for sign in words.casefold() if unicodedata.category(sign)[0] in "LM")


_STARTS = {_key(word): start for start, words in _PERIODS.items() for word in words.split("|")}
