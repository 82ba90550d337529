"""Escapes users' text for a page's Markdown, a link's label and a file's name."""

import re
import unicodedata
from collections.abc import Callable, Container

from engrain.text import block

# Well under the usual 255, as Windows also limits the whole path.
_NAME_BYTES = 100
_NOT_IN_NAMES = re.compile(r'[#|^:\[\]*"\\/<>?%`$]')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(?=\.|$)", re.IGNORECASE)
# Obsidian's Dataview runs a code span that begins with "=" or "$=", and Templater one that holds "<%".
_CODE = re.compile(r"(`(?! *\$?=)(?:(?!<%)[^`])+`)(?!`)")
_ACTIVE = re.compile(r"[\\`*\[\]|~^$]|(?<![^\W_])_|_(?![^\W_])|#|%(?=%)|(?<=%)%|=(?==)|(?<==)=|&(?=#?\w+;)")
_BLOCK_START = re.compile(r"^(\d*)([-+>=]|(?<=\d)[.)](?!\S))")
_NOT_IN_LABELS = re.compile(r"[\[\]|<>`*\\#^$~]|%%|==")


def escaped(text: str) -> str:
    """Returns the text with all Markdown and HTML escaped."""
    return _ACTIVE.sub(r"\\\g<0>", text).replace("<", "&lt;")


def inline(text: str, prose: Callable[[str], str] = escaped) -> str:
    """One line of Markdown that shows the text. Its code spans stay code, and the rest goes through `prose`."""
    parts = _CODE.split(block.inert(text))
    line = "".join(part if place % 2 else prose(part) for place, part in enumerate(parts))
    return _BLOCK_START.sub(r"\1\\\2", line)


def link(name: str, label: str) -> str:
    """Returns a wikilink. Markup is dropped from the label, as nothing can be escaped inside a link."""
    shown = " ".join(_NOT_IN_LABELS.sub(" ", block.inert(label)).split())
    return f"[[{name}|{shown}]]" if shown else f"[[{name}]]"


def safe_name(title: str) -> str:
    """Returns a file name, without its suffix, that every system and every link can hold."""
    shown = "".join(sign if sign.isprintable() else " " for sign in unicodedata.normalize("NFC", title))
    name = " ".join(_NOT_IN_NAMES.sub(" ", shown).split())
    name = name.encode()[:_NAME_BYTES].decode(errors="ignore").strip(". ")
    name = re.sub(r"(?i)\.(md)$", r" \1", name)
    if device := _DEVICE.match(name):
        return f"{device[0].rstrip()}_{name[device.end() :]}"
    return name or "Untitled"


def unused_name(folder: str, title: str, taken: Container[str]) -> str:
    """Returns a page name that is not in `taken`, which holds names as `caseless` gives them."""
    name = first = f"{folder}/{safe_name(title)}"
    number = 1
    while caseless(name) in taken:
        number += 1
        name = f"{first} ({number})"
    return name


def caseless(name: str) -> str:
    """Returns a key that is equal for names that some file system, or Obsidian, treats as one."""
    return unicodedata.normalize("NFC", name.upper().casefold())
