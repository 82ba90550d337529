"""Finds the links that the wiki's own pages could have, checking only the pages that a change bears on."""

from collections import defaultdict
from collections.abc import Sequence, Set

from engrain.store.protocol import Store
from engrain.wiki import lint
from engrain.wiki.phrases import Key, Phrases, key_of
from engrain.wiki.render import Site
from engrain.wiki.schema import INDEX

Suggestion = tuple[int, int]
"""The seqs of a page and of one that it mentions without a link."""

INDEX_SEQ = 0
"""Stands for the index, which has no row."""


def fingerprints(store: Store, site: Site) -> dict[int, int]:
    """Returns, by seq, a number for each page that changes with any page that it may link to or mention."""
    named = [(title, page.row.seq) for page in site.stored for title in (page.title, lint.stem_of(page.path))]
    alike = defaultdict[Key, set[int]](set)
    for title, seq in named:
        alike[key_of(title)].add(seq)
    titles = Phrases((title, alike[key_of(title)]) for title, _ in named)
    prints = {}
    for page in site.stored:
        texts = [*(line[2] for line in page.note["lines"]), *(" ".join(place) for _, *place in page.note["cited"])]
        mentioned = (seqs for text in texts for seqs in titles.find_all(text))
        near = {each.row.seq for each in site.related(page)}.union(*mentioned)
        prints[page.row.seq] = store.key("wiki page", str([page.row.seq, *sorted(near)]))
    return prints


def suggestions(site: Site, unchanged: Set[int], earlier: Sequence[Suggestion]) -> list[Suggestion]:
    """Returns what `lint` would suggest, in its order. Pages that are `unchanged` keep their `earlier` suggestions."""
    seqs = {page.path: page.row.seq for page in site.stored} | {f"{INDEX}.md": INDEX_SEQ}
    existing = set(seqs.values())
    kept = unchanged - {seq for seq, target in earlier if target not in existing}
    texts = {page.path: site.page(page).text for page in site.stored if page.row.seq not in kept}
    found = [(seqs[path], seqs[target]) for path, target in lint.unlinked_mentions(texts, seqs)]
    found += [(seq, target) for seq, target in earlier if seq in kept]
    places = {seqs[path]: place for place, path in enumerate(sorted(seqs))}
    return sorted(found, key=lambda each: places[each[0]])
