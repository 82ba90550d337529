"""The wiki's search against BM25 and vectors on MuSiQue's passages, and how its ingest grows with the documents."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from common import cached_embedder, gold, parser, report

from engrain import Memory
from engrain.evaluate.baselines import baselines
from engrain.evaluate.gold import History
from engrain.models.onnx import OnnxEmbedder
from engrain.models.protocols import Embedder
from engrain.write.messages.parse import Message

HITS = 10


def write_documents(messages: Sequence[Message], folder: Path) -> Path:
    """Each passage is "Title: text", and becomes a file named by its id."""
    folder.mkdir()
    for message in messages:
        title, _, text = message.text.partition(": ")
        (folder / f"{message.ref}.md").write_text(f"# {title}\n\n{text}\n", encoding="utf-8")
    return folder


def recall(history: History, found: Iterable[Iterable[str | None]]) -> float:
    return mean(len(q.evidence & set(ids)) / len(q.evidence) for q, ids in zip(history.questions, found, strict=True))


def ingest_seconds(folder: Path, embedder: Embedder | str) -> float:
    with TemporaryDirectory() as scratch, Memory(Path(scratch) / "memory.db", embedder=embedder) as memory:
        started = time.process_time()
        memory.wiki.ingest(folder)
        return time.process_time() - started


def main() -> None:
    options = parser(__doc__).parse_args()
    (history,) = gold(options.data, "musique")
    messages, queries = history.messages, [question.query for question in history.questions]
    with TemporaryDirectory() as scratch, cached_embedder(options.cache) as embedder:
        rankings = baselines(messages, embedder, HITS)
        rivals = {
            name: recall(history, ([messages[at].ref for at in rankings[name](query)] for query in queries))
            for name in ("bm25", "vectors")
        }
        whole = write_documents(messages, Path(scratch) / "whole")
        with Memory(":memory:", embedder=embedder) as memory:
            if problems := memory.wiki.ingest(whole).problems:
                raise SystemExit(problems[0])
            # A page takes up a place among the hits, and counts for nothing.
            hits = [memory.wiki.search(query, limit=HITS) for query in queries]
            found = recall(history, ([hit.source and Path(hit.source).stem for hit in each] for each in hits))
        note = ", ".join(f"{name} {figure:.3f}" for name, figure in rivals.items())
        report("MuSiQue: evidence among 10 hits", found, least=round(max(rivals.values()), 3), note=note)

        # Every tenth passage, so that both sets have passages of the same length.
        tenth = write_documents(messages[::10], Path(scratch) / "tenth")
        for label, model in (("no embedder", "none"), ("default embedder", OnnxEmbedder())):
            small = median(ingest_seconds(tenth, model) for _ in range(3))
            large = ingest_seconds(whole, model)
            note = f"{len(messages[::10])} documents in {small:.2f} s of CPU, {len(messages)} in {large:.2f} s"
            report(f"Ten times the documents, {label}: time", large / small, most=12, note=note)


if __name__ == "__main__":
    main()
