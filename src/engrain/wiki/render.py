"""Shows stored pages as Markdown, linked to each other, with an index."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import yaml

from engrain.wiki import markup
from engrain.wiki.phrases import Phrases, is_everyday
from engrain.wiki.results import Citation, Page
from engrain.wiki.schema import INDEX
from engrain.wiki.storage import Shelved

_ROLES = ("synthesis", "concept", "entity", "summary")
_MOST_RELATED = 15
_GIST = 140


class Site:
    """The pages that exist together. Links are made to these alone, so none can be broken."""

    def __init__(self, pages: Sequence[Shelved]) -> None:
        self.shelved = pages
        self._summaries = {page.subject[1]: page for page in pages if page.note["role"] == "summary"}
        topics = [page for page in pages if page.note["role"] in ("concept", "entity")]
        self._topics = Phrases((page.title, page) for page in topics)
        self._citing: defaultdict[str, list[Shelved]] = defaultdict(list)
        for page in pages:
            for source in _sources(page) if page.note["role"] != "summary" else ():
                self._citing[source].append(page)

    def pages(self) -> list[Page]:
        return [*map(self.page, self.shelved), self.index()] if self.shelved else []

    def named(self, name: str) -> Page | None:
        """By its name, else by its title. Of a topic and a summary that share a title, the topic."""
        wanted = markup.caseless(name.removesuffix(".md"))
        if wanted == INDEX and self.shelved:
            return self.index()
        found = [page for page in self.shelved if wanted == markup.caseless(page.name)]
        found += [page for page in self.shelved if markup.caseless(name) == markup.caseless(page.title)]
        return self.page(min(found, key=_rank)) if found else None

    def page(self, page: Shelved) -> Page:
        linked = {page.name: None}
        citations = tuple(
            Citation(number=number, passage=id, source=source, heading=heading)
            for number, (id, source, heading) in enumerate(page.note["cited"], 1)
        )
        blocks = [f"# {markup.inline(page.title)}", *self._body(page, citations, linked)]
        related = self._citing[page.subject[1]] if page.note["role"] == "summary" else []
        if related := [each for each in related if each.name not in linked][:_MOST_RELATED]:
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
        ordered = sorted(self.shelved, key=_rank)
        for folder, pages in groupby(ordered, _folder):
            blocks.append(f"## {markup.inline(folder[0].upper() + folder[1:])}")
            blocks.append("\n".join(f"- {_link(page, page.title, linked)}: {self._gist(page)}" for page in pages))
        updated = max(page.row.record.recorded_at for page in self.shelved)
        text = "\n\n".join(blocks) + "\n"
        return Page(name=INDEX, title="Index", type=INDEX, text=text, updated=updated, links=tuple(linked))

    def _gist(self, page: Shelved) -> str:
        lines = page.note["lines"]
        if lines[0][1] == "by source":
            titles = (self._summaries[name].title if name in self._summaries else name for name in _sources(page))
            text = f"in {'; '.join(titles)}"
        else:
            text = lines[0][2] if lines[0][1] == "prose" else "; ".join(line[2] for line in lines[:3])
        return markup.inline(text if len(text) <= _GIST else f"{text[:_GIST].rsplit(' ', 1)[0]} …")

    def _body(self, page: Shelved, citations: Sequence[Citation], linked: dict[str, None]) -> Iterator[str]:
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
        """With a link at the page's first mention of each topic."""

        def prose(part: str) -> str:
            pieces, position = [], 0
            for start, end, topic in self._topics.find(part):
                if (
                    topic.name not in linked
                    and _stands_apart(part, start, end)
                    and _is_meant(topic, part[start], source)
                ):
                    pieces += [markup.escaped(part[position:start]), _link(topic, part[start:end], linked)]
                    position = end
            return "".join(pieces) + markup.escaped(part[position:])

        return markup.inline(text, prose)

    def _source(self, source: str, page: Shelved, linked: dict[str, None]) -> str:
        summary = self._summaries.get(source)
        return _link(summary, summary.title, linked) if summary and summary is not page else markup.inline(source)

    def _footnote(self, page: Shelved, citation: Citation, linked: dict[str, None]) -> str:
        summary = self._summaries.get(citation.source)
        place = [each for each in citation.heading.split(" › ") if each and not (summary and each == summary.title)]
        path = " › ".join([self._source(citation.source, page, linked), *map(markup.inline, place)])
        return f"[^{citation.number}]: {path}"


def as_file(page: Page) -> str:
    """With flat front matter, as Obsidian's properties want it."""
    values: dict[str, object] = {"title": _without_links(page.title), "type": page.type}
    if page.type != INDEX:
        values["sources"] = [_without_links(source) for source in dict.fromkeys(c.source for c in page.citations)]
        values |= {"written_by": "model" if page.by_model else "quotes", "updated": page.updated.date()}
    return f"---\n{yaml.safe_dump(values, allow_unicode=True, sort_keys=False, width=10_000)}---\n{page.text}"


def _without_links(text: str) -> str:
    """Obsidian follows a link in a property, and nothing escapes one there."""
    return " ".join(text.replace("[", "(").replace("]", ")").split())


def _link(page: Shelved, label: str, linked: dict[str, None]) -> str:
    linked[page.name] = None
    return markup.link(page.name, label)


def _sources(page: Shelved) -> list[str]:
    return list(dict.fromkeys(source for _, source, _ in page.note["cited"]))


def _stands_apart(text: str, start: int, end: int) -> bool:
    """After "!" a link would embed its page. Nor may it cut an address or a compound, or be a property's name."""
    before, after = text[start - 1 : start], text[end : end + 1]
    return (before in ' ("' or not before.isascii()) and after != "-" and (start, after) != (0, ":")


def _is_meant(topic: Shelved, initial: str, source: str) -> bool:
    if topic.note["role"] == "entity":
        return not (initial.islower() and topic.title[0].isupper())
    return not is_everyday(topic.title) or source in _sources(topic)


def _rank(page: Shelved) -> tuple[int, str]:
    return _ROLES.index(page.note["role"]), _folder(page)


def _folder(page: Shelved) -> str:
    return page.name.rpartition("/")[0]
