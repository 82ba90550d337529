"""Shows stored pages as Markdown, linked to each other, with an index."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import yaml

from engrain.wiki import markup
from engrain.wiki.phrases import Phrases, is_common_word
from engrain.wiki.results import Citation, Page
from engrain.wiki.schema import INDEX
from engrain.wiki.storage import StoredPage

_ROLES = ("synthesis", "concept", "entity", "summary")
_MOST_RELATED = 15
_PREVIEW_SIZE = 140


class Site:
    """The pages that exist together. Links are made to these alone, so none can be broken."""

    def __init__(self, pages: Sequence[StoredPage]) -> None:
        self.stored = pages
        self._summaries = {page.subject[1]: page for page in pages if page.note["role"] == "summary"}
        topics = [page for page in pages if page.note["role"] in ("concept", "entity")]
        self._topics = Phrases((page.title, page) for page in topics)
        self._citing: defaultdict[str, list[StoredPage]] = defaultdict(list)
        for page in pages:
            for source in page.sources if page.note["role"] != "summary" else ():
                self._citing[source].append(page)

    def pages(self) -> list[Page]:
        return [*map(self.page, self.stored), self.index()] if self.stored else []

    def related(self, page: StoredPage) -> list[StoredPage]:
        """Returns the pages that it may link to without naming them: its sources' summaries, and those that cite it."""
        summaries = [self._summaries[source] for source in page.sources if source in self._summaries]
        return summaries + self._citing_pages(page)

    def page(self, page: StoredPage) -> Page:
        linked = {page.name: None}
        citations = tuple(
            Citation(number=number, passage=id, source=source, heading=heading)
            for number, (id, source, heading) in enumerate(page.note["cited"], 1)
        )
        blocks = [f"# {markup.inline(page.title)}", *self._body(page, citations, linked)]
        if related := [each for each in self._citing_pages(page) if each.name not in linked][:_MOST_RELATED]:
            blocks += ["## See also", " · ".join(_link(each, each.title, linked) for each in related)]
        blocks.append("\n".join(self._footnote(page, citation, linked) for citation in citations))
        return Page(
            name=page.name,
            title=page.title,
            type=page.note["type"],
            text="\n\n".join(blocks) + "\n",
            updated=page.row.record.recorded_at,
            citations=citations,
            links=tuple(linked)[1:],
            by_model=page.note["author"] == "model",
        )

    def index(self) -> Page:
        linked: dict[str, None] = {}
        blocks = ["# Index"]
        ordered = sorted(self.stored, key=_rank)
        for folder, pages in groupby(ordered, _folder):
            blocks.append(f"## {markup.inline(folder[0].upper() + folder[1:])}")
            blocks.append("\n".join(f"- {_link(page, page.title, linked)}: {self._preview(page)}" for page in pages))
        updated = max(page.row.record.recorded_at for page in self.stored)
        text = "\n\n".join(blocks) + "\n"
        return Page(name=INDEX, title="Index", type=INDEX, text=text, updated=updated, links=tuple(linked))

    def _citing_pages(self, page: StoredPage) -> list[StoredPage]:
        return self._citing[page.subject[1]] if page.note["role"] == "summary" else []

    def _preview(self, page: StoredPage) -> str:
        lines = page.note["lines"]
        if lines[0][1] == "by source":
            titles = (self._summaries[name].title if name in self._summaries else name for name in page.sources)
            text = f"in {'; '.join(titles)}"
        else:
            text = lines[0][2] if lines[0][1] == "prose" else "; ".join(line[2] for line in lines[:3])
        return markup.inline(shortened(text))

    def _body(self, page: StoredPage, citations: Sequence[Citation], linked: dict[str, None]) -> Iterator[str]:
        for (heading, style), lines in groupby(page.note["lines"], lambda line: line[:2]):
            if heading:
                yield f"## {markup.inline(heading)}"
            shown = [
                (
                    citations[numbers[0] - 1].source,
                    self._linked(text, citations[numbers[0] - 1].source, linked) + "".join(f"[^{n}]" for n in numbers),
                )
                for *_, text, numbers in lines
            ]
            if style != "by source":
                yield (
                    " ".join(text for _, text in shown)
                    if style == "prose"
                    else "\n".join(f"- {text}" for _, text in shown)
                )
                continue
            items = []
            for source, group in groupby(shown, lambda line: line[0]):
                head, texts = f"- **{self._source(source, page, linked)}**:", [text for _, text in group]
                items.append(f"{head} {texts[0]}" if len(texts) == 1 else "\n    - ".join([head, *texts]))
            yield "\n".join(items)

    def _linked(self, text: str, source: str, linked: dict[str, None]) -> str:
        """Returns the text as Markdown, with a link at the page's first mention of each topic."""

        def prose(part: str) -> str:
            pieces, position = [], 0
            for start, end, topic in self._topics.find(part):
                if topic.name not in linked and _can_link(part, start, end) and _refers_to(topic, part[start], source):
                    pieces += [markup.escaped(part[position:start]), _link(topic, part[start:end], linked)]
                    position = end
            return "".join(pieces) + markup.escaped(part[position:])

        return markup.inline(text, prose)

    def _source(self, source: str, page: StoredPage, linked: dict[str, None]) -> str:
        summary = self._summaries.get(source)
        return _link(summary, summary.title, linked) if summary and summary.name != page.name else markup.inline(source)

    def _footnote(self, page: StoredPage, citation: Citation, linked: dict[str, None]) -> str:
        summary = self._summaries.get(citation.source)
        place = [each for each in citation.heading.split(" › ") if each and not (summary and each == summary.title)]
        path = " › ".join([self._source(citation.source, page, linked), *map(markup.inline, place)])
        return f"[^{citation.number}]: {path}"


def foremost(pages: Iterable[StoredPage]) -> StoredPage | None:
    """Returns the page that a title stands for, of those that have it. A topic wins over a summary."""
    return min(pages, key=lambda page: (_rank(page), page.name.casefold()), default=None)


def as_file(page: Page) -> str:
    """Returns the page's file, with flat front matter as Obsidian's properties require."""
    values: dict[str, object] = {"title": _without_links(page.title), "type": page.type}
    if page.type != INDEX:
        values["sources"] = [_without_links(source) for source in dict.fromkeys(c.source for c in page.citations)]
        values |= {"written_by": "model" if page.by_model else "quotes", "updated": page.updated.date()}
    return f"---\n{yaml.safe_dump(values, allow_unicode=True, sort_keys=False, width=10_000)}---\n{page.text}"


def shortened(text: str) -> str:
    return text if len(text) <= _PREVIEW_SIZE else f"{text[:_PREVIEW_SIZE].rsplit(' ', 1)[0]} …"


def _without_links(text: str) -> str:
    """Replaces square brackets: Obsidian follows a link in a property, and nothing escapes one there."""
    return " ".join(text.replace("[", "(").replace("]", ")").split())


def _link(page: StoredPage, label: str, linked: dict[str, None]) -> str:
    linked[page.name] = None
    return markup.link(page.name, label)


def _can_link(text: str, start: int, end: int) -> bool:
    """Returns whether a link fits there: not after "!", within an address or a compound, or as a property's name."""
    before, after = text[start - 1 : start], text[end : end + 1]
    return (before in ' ("' or not before.isascii()) and after != "-" and (start, after) != (0, ":")


def _refers_to(topic: StoredPage, initial: str, source: str) -> bool:
    if topic.note["role"] == "entity":
        return not (initial.islower() and topic.title[0].isupper())
    return not is_common_word(topic.title) or source in topic.sources


def _rank(page: StoredPage) -> tuple[int, str]:
    return _ROLES.index(page.note["role"]), _folder(page)


def _folder(page: StoredPage) -> str:
    return page.name.rpartition("/")[0]
