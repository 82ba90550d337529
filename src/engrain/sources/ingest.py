"""Imports a file of messages."""

import json
import os
from pathlib import Path

from engrain.reports import Ingested, Progress
from engrain.runtime import Runtime
from engrain.write.messages import read_messages
from engrain.write.retain import Transcript
from engrain.write.vectors import fill_vectors


def ingest(
    runtime: Runtime,
    scope: str,
    path: str | os.PathLike[str],
    *,
    session: str | None,
    embed: bool,
    progress: Progress | None,
) -> Ingested:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    messages = read_messages([json.loads(line) for line in lines if line], session, runtime.settings.zone())
    stored = Transcript(runtime, scope).store(messages, embed=False)
    problems = fill_vectors(runtime, scope, progress=progress).problems if embed else ()
    return Ingested(added=stored.added, skipped=stored.skipped, problems=problems)
