"""Recall and the time of a search on a gold set, beside LanceDB's hybrid search, mem0 and MemPalace.

Each holds all the histories, a scope each, and reads one embedder's vectors from a dictionary.
Run it in an environment that has peers.txt installed, and spaCy's en_core_web_sm.
"""

import os
import statistics
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from common import Times, cached_embedder, clocked, compare, gold, medians, parser, retain
from numpy.typing import NDArray

from engrain import Embedder, Memory
from engrain.evaluate.baselines import with_speaker
from engrain.evaluate.gold import History

Search = Callable[[str, str], list[str | None]]
"""From a history's name and a query to the ids of the best messages."""

K = 10
SPEEDUPS = {"lancedb": 7, "mem0": 15}
TURN = 20


class Vectors:
    """An embedder that answers from memory the second time."""

    def __init__(self, model: Embedder) -> None:
        self.name = model.name
        self._model = model
        self._known: dict[str, NDArray[np.float32]] = {}
        self._frozen = False

    def freeze(self) -> None:
        """Ends the run if the model is needed from now on, as its time would be counted as a search's."""
        self._frozen = True

    def embed(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        if missing := [text for text in texts if text not in self._known]:
            if self._frozen:
                raise SystemExit(f"A timed search asked for a new vector, of {missing[0]!r}.")
            self._known.update(zip(missing, np.asarray(self._model.embed(missing)), strict=True))
        return [self._known[text] for text in texts]


def with_engrain(histories: Sequence[History], vectors: Vectors, folder: Path, stack: ExitStack) -> Search:
    memory = stack.enter_context(Memory(folder / "memory.db", embedder=vectors))
    scopes = {history.name: memory.scoped(str(number)) for number, history in enumerate(histories)}
    for history in histories:
        retain(scopes[history.name], history.given)
    return lambda name, query: [hit.refs[0] if hit.refs else None for hit in scopes[name].recall(query, limit=K)]


def with_lancedb(histories: Sequence[History], vectors: Vectors, folder: Path, _: ExitStack) -> Search:
    import lancedb
    from lancedb.index import FTS

    database, tables = lancedb.connect(folder), {}
    for history in histories:
        texts = [with_speaker(message) for message in history.messages]
        columns = zip(history.messages, texts, vectors.embed(texts), strict=True)
        rows = [{"id": message.ref, "text": text, "vector": vector} for message, text, vector in columns]
        tables[history.name] = database.create_table(history.name, rows)
        tables[history.name].create_index("text", config=FTS())

    def search(name: str, query: str) -> list[str | None]:
        found = tables[name].search(query_type="hybrid").vector(vectors.embed([query])[0]).text(query).limit(K)
        return found.to_arrow()["id"].to_pylist()

    return search


class Mem0Embedder:
    """What mem0's factory makes in place of a provider's client."""

    def __init__(self, config: Any) -> None:
        self.config = config

    def embed(self, text: str, _action: str | None = None) -> list[float]:
        return self.config.model.embed([text])[0].tolist()

    def embed_batch(self, texts: Sequence[str], _action: str | None = None) -> list[list[float]]:
        return [self.embed(text) for text in texts]


def with_mem0(histories: Sequence[History], vectors: Vectors, folder: Path, stack: ExitStack) -> Search:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
    import mem0
    from fastembed import SparseTextEmbedding
    from mem0.utils.factory import EmbedderFactory
    from mem0.utils.spacy_models import get_nlp_full

    # Without its language model, mem0 would go on in silence, with no lemmas and no entities.
    if (language := get_nlp_full()) is None:
        raise SystemExit("mem0 needs spaCy's model: python -m spacy download en_core_web_sm")

    # mem0 takes only the names of its own providers, and wants a key for a model that is never called here.
    EmbedderFactory.provider_to_class["langchain"] = f"{__name__}.Mem0Embedder"
    store = {"path": str(folder / "qdrant"), "embedding_model_dims": len(vectors.embed(["width"])[0])}
    memory = mem0.Memory.from_config(
        {
            "embedder": {"provider": "langchain", "config": {"model": vectors}},
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": str(folder / "history.db"),
        }
    )
    stack.callback(memory.vector_store.client.close)
    # All that this model downloads is a list of stop words. It is given spaCy's, which mem0 takes out anyway.
    memory.vector_store._bm25_encoder = SparseTextEmbedding(
        "Qdrant/bm25", specific_model_path=str(folder), stopwords=language.Defaults.stop_words
    )
    for history in histories:
        for message in history.messages:
            memory.add(with_speaker(message), user_id=history.name, metadata={"ref": message.ref}, infer=False)
    return lambda name, query: [
        found["metadata"]["ref"] for found in memory.search(query, top_k=K, filters={"user_id": name})["results"]
    ]


def with_mempalace(histories: Sequence[History], vectors: Vectors, folder: Path, stack: ExitStack) -> Search:
    os.environ.update(ANONYMIZED_TELEMETRY="False", MEMPALACE_PALACE_PATH=str(folder))
    from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
    from mempalace.palace import get_collection
    from mempalace.searcher import search_memories

    # MemPalace takes no embedder of the caller's, so its default one is made to answer with these vectors.
    stack.enter_context(patch.object(ONNXMiniLM_L6_V2, "__call__", lambda self, input: vectors.embed(input)))
    drawers = get_collection(str(folder))
    for history in histories:
        refs = [message.ref for message in history.messages]
        drawers.upsert(
            ids=[f"{history.name}/{ref}" for ref in refs],
            documents=[with_speaker(message) for message in history.messages],
            metadatas=[{"wing": history.name, "room": "general", "source_file": ref, "chunk_index": 0} for ref in refs],
        )

    def search(name: str, query: str) -> list[str | None]:
        found = search_memories(query, str(folder), wing=name, n_results=K, candidate_strategy="union")
        return [drawer["source_file"] for drawer in found["results"]]

    return search


PEERS = {"lancedb": with_lancedb, "mem0": with_mem0, "mempalace": with_mempalace}


def recall_of(search: Search, histories: Sequence[History]) -> float:
    return statistics.fmean(
        len(question.evidence.intersection(search(history.name, question.query))) / len(question.evidence)
        for history in histories
        for question in history.questions
    )


def timed(searches: Mapping[str, Callable[..., object]], asked: Sequence[tuple[str, ...]]) -> dict[str, Times]:
    """Returns each system's times. They take turns, so that a busy moment of the machine falls on all."""
    times: dict[str, list[Times]] = {system: [] for system in searches}
    for start in range(0, len(asked), TURN):
        for system, search in searches.items():
            times[system] += [clocked(search, *arguments) for arguments in asked[start : start + TURN]]
    return {system: medians(each) for system, each in times.items()}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", default="locomo", help="the gold set (%(default)s)")
    arguments.add_argument("--histories", type=int, help="take only its first histories")
    arguments.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    arguments.add_argument("--keep", type=Path, help="a folder that keeps Engrain's store of this set between runs")
    arguments.add_argument("--timed", type=int, default=300, help="about how many queries to time (%(default)s)")
    options = arguments.parse_args()
    histories = list(islice(gold(options.data, options.set), options.histories))
    with ExitStack() as stack:
        vectors = Vectors(stack.enter_context(cached_embedder(options.cache)))
        top, searches = Path(stack.enter_context(TemporaryDirectory())), {}
        for system in ("engrain", *options.peers):
            folder = options.keep if system == "engrain" and options.keep else top / system
            folder.mkdir(exist_ok=True)
            searches[system] = PEERS.get(system, with_engrain)(histories, vectors, folder, stack)
            # This also makes every vector that a timed search needs, which may be of other texts than its query.
            print(f"{system:10} recall@{K} {recall_of(searches[system], histories):.3f}", flush=True)
        vectors.freeze()
        asked = [(history.name, question.query) for history in histories for question in history.questions]
        times = timed(searches, asked[:: max(len(asked) // options.timed, 1)])
    for peer in options.peers:
        compare(f"{peer} / Engrain", times[peer], times["engrain"], least=SPEEDUPS.get(peer, 1))


if __name__ == "__main__":
    main()
