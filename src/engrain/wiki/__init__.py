"""Documents compiled into linked pages. The names here are public; `Memory.wiki` is the way in."""

from engrain.wiki.results import Citation, Compiled, Lint, Page, Remark, Source, WikiAnswer, WikiHit, Written

__all__ = ["Citation", "Compiled", "Lint", "Page", "Remark", "Source", "WikiAnswer", "WikiHit", "Written"]
