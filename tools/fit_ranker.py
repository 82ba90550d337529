"""Fits the ranker and writes engrain/search/weights.json.

    python tools/fit_ranker.py GOLD_FOLDER VECTOR_CACHE

It reads realtalk, longmemeval and musique from the folder, and the examples in tools/data. Vectors that the
cache (a SQLite file) lacks are made and added to it.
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
from ranker.cases import FOLDS, fitting_cases
from ranker.corpus import VectorCache
from ranker.samples import Sample, collect

from engrain.search.ranker import WEIGHTS_PATH, Ranker


def fit(samples: Sequence[Sample], signals: Sequence[str]) -> dict[str, Any]:
    weights = softmax.fit(samples, signals).round(3)
    fitted = {"conditions": softmax.CONDITIONS, "signals": dict(zip(signals, weights.T.tolist(), strict=True))}
    fitted["gates"] = calibration.fit_gates(samples, Ranker.from_dict(fitted))
    fitted["relevance"] = calibration.fit_relevance(samples, Ranker.from_dict(fitted))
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
        ranker = Ranker.from_dict(fit([sample for sample in samples if sample.fold != fold], signals))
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
    parser.add_argument("gold", type=Path, help="the folder of gold sets")
    parser.add_argument("cache", type=Path, help="a SQLite file of vectors, made if it is missing")
    parser.add_argument("--cross-validate", action="store_true", help="also report on held-out histories")
    parser.add_argument(
        "--cached-only", action="store_true", help="use longmemeval histories that the cache lacks without vectors"
    )
    arguments = parser.parse_args()
    cache = VectorCache(arguments.cache)
    samples = collect(fitting_cases(arguments.gold, cache, cached_only=arguments.cached_only))
    signals = softmax.signal_names(samples)
    if arguments.cross_validate:
        cross_validate(samples, signals)
    write(fit(samples, signals))


if __name__ == "__main__":
    main()
