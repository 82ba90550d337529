"""Fits the ranker and writes engrain/search/weights.json.

    python tools/fit_ranker.py DATA VECTOR_CACHE

It reads realtalk, longmemeval, musique and pi from the benchmarks' data, and the examples in tools/data. Vectors that
the cache (a SQLite file) lacks are made and added to it.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ranker import calibration, softmax
from ranker.assistants import assistants_cases
from ranker.cases import FOLDS, peoples_cases
from ranker.corpus import read_lines
from ranker.long_chats import long_chats_cases
from ranker.samples import Sample, collect

from engrain.evaluate.cache import CachedEmbedder
from engrain.models.onnx import OnnxEmbedder
from engrain.search.ranker import WEIGHTS_PATH, Ranker, shipped_ranker


def fit(samples: Sequence[Sample], signals: Sequence[str], *, whole: bool) -> dict[str, Any]:
    weights = softmax.fit(samples, signals, shipped_ranker(), whole=whole).round(3)
    fitted = {"conditions": softmax.CONDITIONS, "signals": dict(zip(signals, weights.T.tolist(), strict=True))}
    fitted["gates"] = calibration.fit_gates(samples, Ranker.from_dict(fitted))
    fitted["relevance"] = calibration.fit_relevance(samples, Ranker.from_dict(fitted))
    fitted["cosine"] = calibration.fit_cosine(samples)
    fitted["versions"] = calibration.fit_versions(samples, Ranker.from_dict(fitted))
    fitted["instructions"] = calibration.fit_instructions(samples)
    return fitted


def judge(sample: Sample, ranker: Ranker) -> tuple[float, bool]:
    """Recall@10, and whether the gate lets the query through."""
    scores = ranker.contributions(sample.evidence).sum(axis=0)
    found = sample.relevant[calibration.best_of_each_record(sample, scores)[:10]].sum()
    passed = not sample.evidence.intent.small_talk and ranker.answerable(sample.evidence, scores) > 0
    return found / max(sample.answers, 1), passed


def cross_validate(samples: Sequence[Sample], signals: Sequence[str]) -> None:
    results = defaultdict(list)
    for fold in range(FOLDS):
        ranker = Ranker.from_dict(fit([sample for sample in samples if sample.fold != fold], signals, whole=True))
        for sample in samples:
            if sample.fold == fold:
                results[sample.source, sample.with_vectors].append(judge(sample, ranker))
    print("Of the queries that match anything:")
    for (source, with_vectors), judged in sorted(results.items()):
        recall, passed = np.mean(judged, axis=0)
        mode = "vectors" if with_vectors else "words"
        print(f"{source:16} {mode:8} {len(judged):4} queries  recall@10 {recall:.3f}  pass the gate {passed:.3f}")


def write(fitted: dict[str, Any]) -> None:
    text = json.dumps(fitted, indent=1)
    one_line_lists = re.sub(r"\[[^][]*\]", lambda found: json.dumps(json.loads(found[0])), text)
    WEIGHTS_PATH.write_text(one_line_lists + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that benchmarks/make_data.py wrote")
    parser.add_argument("cache", type=Path, help="a SQLite file of vectors, made if it is missing")
    parser.add_argument("--cross-validate", action="store_true", help="also report on held-out histories")
    parser.add_argument("--whole", action="store_true", help="also fit anew the weights that rank people's turns")
    arguments = parser.parse_args()
    with CachedEmbedder(OnnxEmbedder(), arguments.cache) as embedder:
        samples = collect(assistants_cases(arguments.data, embedder))
        samples += collect(long_chats_cases(read_lines(arguments.data / "gold" / "longmemeval.jsonl.xz"), embedder))
        samples += collect(peoples_cases(arguments.data / "gold", embedder))
    signals = softmax.signal_names(samples)
    if arguments.cross_validate:
        cross_validate(samples, signals)
    write(fit(samples, signals, whole=arguments.whole))


if __name__ == "__main__":
    main()
