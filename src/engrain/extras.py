"""The error for an optional dependency that is not installed."""

import json
from pathlib import Path

from engrain.errors import MissingExtra


def missing_extra(feature: str, extra: str) -> MissingExtra:
    """Returns an error with the command that installs `extra`, from wherever Engrain itself was installed.

    The command never names Engrain alone: it is not on PyPI, so pip would fetch someone else's package.
    """
    if requirement := _requirement(extra):
        return MissingExtra(f"{feature} needs the {extra} extra: pip install {requirement}")
    return MissingExtra(f"{feature} needs the {extra} extra. In a clone of Engrain: pip install '.[{extra}]'")


def _requirement(extra: str) -> str | None:
    """Returns pip's arguments, from the origin that installers record (PEP 610), or None if it is unknown or gone."""
    # Every command imports this module, and only a failure needs these.
    import shlex
    from importlib.metadata import distributions
    from urllib.request import url2pathname

    recorded = (found.read_text("direct_url.json") for found in distributions(name="engrain"))
    origin = json.loads(next(recorded, None) or "{}")
    url = origin.get("url", "")
    if vcs := origin.get("vcs_info"):
        return shlex.quote(f"engrain[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}")
    if not url.startswith("file://"):
        return shlex.quote(f"engrain[{extra}] @ {url}") if url else None
    path = Path(url2pathname(url.removeprefix("file://")))
    editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
    return editable + shlex.quote(f"{path}[{extra}]") if path.exists() else None
