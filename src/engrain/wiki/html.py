"""Converts the main content of an HTML page to Markdown.

Trafilatura says which text is the main content. Its own output loses the headings and some paragraphs of many manuals,
so the element that holds that text is converted whole.
"""

import warnings
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from engrain.errors import InvalidInput
from engrain.extras import missing_extra
from engrain.wiki.markup import escaped

if TYPE_CHECKING:
    from bs4 import Tag

_FURNITURE = """script, style, noscript, template, nav, footer, aside, button, svg, iframe, [hidden], [role=navigation],
    [role=banner], [role=contentinfo], [role=search]"""
_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_CONTAINERS = ("div", "section", "article", "main", "td")
_PERMALINKS = ("¶", "#", "§", "🔗")
# Text is recognised by runs of so many words.
_RUN = 5
# The main content has at least this share of a page's prose. With less, it is one section among several.
_LEAST_SHARE = 0.5


def read_html(text: str) -> str:
    try:
        from bs4 import BeautifulSoup
        from markdownify import MarkdownConverter

        # It imports a downloader, which is not used and warns of a missing package.
        with warnings.catch_warnings(action="ignore"):
            from trafilatura import extract
    except ImportError as error:
        raise missing_extra("Reading HTML and PDF", "wiki") from error
    try:
        # The tag keeps Beautiful Soup from warning that a short text looks like an address, or that XHTML is XML.
        soup = BeautifulSoup(f"<html>{text}", "lxml")
        title = soup.title.extract().get_text(" ", strip=True) if soup.title else ""
        _tidy(soup)
        main = _holder(soup, extract(str(soup), favor_recall=True, include_comments=False) or "")
        title = _take_title(soup, main, title)
        converter = MarkdownConverter(heading_style="ATX", escape_misc=True, strip=["a", "img"], bullets="-")
        converted = str(converter.convert_soup(main)).strip()
    except (RecursionError, AssertionError, ValueError) as error:
        raise InvalidInput("Its HTML is too tangled to read. Save it as Markdown or text.") from error
    return f"# {escaped(title)}\n\n{converted}" if title and converted else converted or title


def _tidy(page: "Tag") -> None:
    """Removes what is never content, and the marks that would be taken for Markdown's."""
    for tag in page.select(_FURNITURE):
        tag.extract()
    for link in page.find_all("a"):
        if link.get_text(strip=True) in _PERMALINKS:
            link.extract()
    for text in list(page.strings):
        if "\n" in text and not text.find_parent("pre"):
            text.replace_with(text.replace("\n", " "))
    # A term and its definition read as one statement.
    for term in page.find_all("dt"):
        if (meaning := term.find_next_sibling()) and meaning.name == "dd" and (words := term.get_text().strip()):
            opening = meaning.find(True)
            first = opening if opening and opening.name == "p" else meaning
            first.insert(0, f"{words.rstrip(':')}: ")
            term.extract()
    for meaning in page.find_all("dd"):
        meaning.name = "div"


def _holder(page: "Tag", content: str) -> "Tag":
    """Returns the smallest part of the page that holds all of that content."""
    wanted = set(_runs(content))
    prose, found = Counter[int](), Counter[int]()
    deepest: list[Tag] = []
    for text in page.strings:
        above = list(text.parents)
        if (runs := list(_runs(text))) and all(tag.name != "a" for tag in above):
            prose.update(dict.fromkeys(map(id, above), len(runs)))
            if 2 * len(wanted.intersection(runs)) > len(runs):
                found.update(map(id, above))
                deepest = above
    for tag in deepest:
        if (
            tag.name in _CONTAINERS
            and found[id(tag)] == found[id(page)]
            and prose[id(tag)] >= _LEAST_SHARE * prose[id(page)]
        ):
            return tag
    return page


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    words = text.split()
    return zip(*(words[start:] for start in range(_RUN)), strict=False)


def _take_title(page: "Tag", main: "Tag", declared: str) -> str:
    """Returns the title, and leaves the content's headings beneath it. A declared title often adds the site's name."""
    first = main.find(_HEADINGS)
    above = main.find_previous("h1") if main is not page else None
    for heading in filter(None, (first, above)):
        words = " ".join(heading.get_text().split())
        alone = heading.name == "h1" and len(page.find_all("h1")) == 1
        if words and (alone or words in " ".join(declared.split())):
            declared = words
            heading.extract()
            break
    if declared and main.find("h1"):
        for heading in main.find_all(_HEADINGS[:-1]):
            heading.name = f"h{int(heading.name[1]) + 1}"
    return declared
