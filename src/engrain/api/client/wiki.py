"""`Client.wiki`."""

import os
from io import BytesIO
from pathlib import Path
from typing import Any

from engrain.api.client.remote import Remote, given_to, over_rest
from engrain.api.client.transfers import to_upload, upload
from engrain.api.wiki import Wiki
from engrain.inputs import Progress
from engrain.serialise import from_json
from engrain.wiki.results import Compiled, Page
from engrain.wiki.schema import INDEX


@over_rest("wiki_")
class RemoteWiki(Remote, Wiki):
    def add(self, name: str, content: str | bytes, **options: Any) -> Compiled:
        given = given_to(Wiki.add, self, name, content, **options)
        if isinstance(content, bytes):
            return from_json(Compiled, upload(self, BytesIO(given.pop("content")), None, into="wiki", **given))
        return from_json(Compiled, self._call("wiki_add", **given))

    def ingest(self, path: str | os.PathLike[str], *, progress: Progress | None = None, **options: Any) -> Compiled:
        with to_upload(path) as file:
            return from_json(Compiled, upload(self, file, progress, into="wiki", name=Path(path).name, **options))

    def pages(self, *, type: str | None = None) -> list[Page]:
        names, cursor = list[str](), ""
        while cursor is not None:
            listed = self._call("wiki_pages", type=type, cursor=cursor)
            names, cursor = [*names, *(entry["name"] for entry in listed["items"])], listed["next"]
        return [
            page
            for name in sorted(names, key=lambda name: (name == INDEX, name.casefold()))
            if (page := self.page(name))
        ]
