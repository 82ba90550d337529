"""A scan of the vectors must not wear down the interpreter, however long the process runs."""

import sys

import numpy as np
import pytest

from engrain.index import vectors


@pytest.mark.parametrize("most_scanned", [1, 1000])
def test_a_scan_drops_no_reference_to_none(monkeypatch, most_scanned):
    monkeypatch.setattr(vectors, "_MOST_SCANNED", most_scanned)
    matrix = np.random.default_rng(0).integers(-100, 100, (40, 64)).astype(np.int8)
    held = vectors.Vectors(64)
    held.grow(40)
    held.put(np.arange(40), matrix)
    before = sys.getrefcount(None)
    for _ in range(500):
        cosines = held.cosines(matrix[7])
    assert sys.getrefcount(None) > before - 250
    assert (cosines.dtype, cosines.argmax()) == (np.float32, 7)
