"""How the export folder names its files: SCOPE/TAG.jsonl."""

import re
from hashlib import blake2b
from pathlib import PurePath
from urllib.parse import quote

from engrain.store.protocol import Store

FILE = re.compile(r"[0-9a-f]{8}\.jsonl")

_LONGEST_STEM = 100


def tag_of(store: Store) -> str:
    return f"{store.key('export file') % 2**32:08x}"


def stem_of(scope: str) -> str:
    # Percent-encoding keeps a name from leading elsewhere. A hash tells apart names that a file system would not.
    stem = quote(scope, safe="").replace(".", "%2E")
    if stem == stem.lower() and len(stem) <= _LONGEST_STEM:
        return stem
    return f"{stem[:_LONGEST_STEM]}+{blake2b(scope.encode(), digest_size=4).hexdigest()}"


def is_kept_for(scope: str, place: PurePath) -> bool:
    """Returns whether the path ends as those of the scope's files in an export folder do."""
    return bool(FILE.fullmatch(place.name)) and place.parent.name == stem_of(scope)
