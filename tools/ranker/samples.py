"""Runs the product's own signals over the cases, with vectors and without."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from engrain.index.scope import ScopeIndex
from engrain.search.query import Filters
from engrain.search.signals import Evidence, examine
from ranker.corpus import Case


@dataclass
class Sample:
    source: str
    fold: int
    with_vectors: bool
    evidence: Evidence
    relevant: np.ndarray
    """For each candidate, whether its record is an answer."""
    answers: int
    """How many records are, among the candidates or not."""
    stale: np.ndarray
    """For each candidate, whether a later answer changes it."""
    index: ScopeIndex


def collect(cases: Iterable[Case]) -> list[Sample]:
    samples = []
    for case in cases:
        queries = [case.query] if case.query.vector is None else [case.query, replace(case.query, vector=None)]
        for query in queries:
            evidence = examine(case.index, query, Filters(present=query.now), 10)
            if evidence is not None:
                seqs = case.index.records.seq[evidence.candidates.records]
                relevant = np.isin(seqs, list(case.evidence))
                stale, with_vectors = np.isin(seqs, list(case.stale)), query.vector is not None
                answers = len(case.evidence)
                samples.append(
                    Sample(case.source, case.fold, with_vectors, evidence, relevant, answers, stale, case.index)
                )
    return samples
