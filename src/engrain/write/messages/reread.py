"""Brings the messages of a scope up to the present reader."""

from engrain.core.scope import Scope
from engrain.inputs import Progress
from engrain.records import Level
from engrain.reports import Reread
from engrain.write.messages.reading import read_messages
from engrain.write.vectors import fill_vectors


def reread(scope: Scope, *, progress: Progress | None = None) -> Reread:
    """Reads every person's message that this reader has not. Each batch is committed, so a later call resumes."""
    with scope.read() as reader:
        seqs = reader.seqs(level=Level.MESSAGE)
    read = read_messages(scope, seqs, progress=progress)
    vectors = fill_vectors(scope, progress=progress)
    return Reread(
        messages=read.messages,
        added=read.added,
        renewed=read.renewed,
        removed=read.removed,
        reopened=read.reopened,
        problems=read.problems + vectors.problems,
    )
