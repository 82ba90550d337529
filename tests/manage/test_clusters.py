import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from engrain.index.vectors import unit
from engrain.manage.hierarchy.clusters import average_linkage, clusters


def scattered(seed, count):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(6, 16))
    return unit(centres[random.integers(6, size=count)] + random.normal(size=(count, 16))).astype(np.float32)


@pytest.mark.parametrize(("seed", "count"), [(0, 2), (1, 3), (2, 17), (3, 200)])
def test_the_linkage_is_scipys(seed, count):
    points = scattered(seed, count)
    expected = linkage(points, "average", metric="cosine")
    merges = average_linkage(points)
    assert [merge.size for merge in merges] == expected[:, 3].tolist()
    assert [1 - merge.similarity for merge in merges] == pytest.approx(expected[:, 2], abs=1e-5)


@pytest.mark.parametrize("count", [0, 1, 2, 50, 1600])
@pytest.mark.parametrize("distinct", [1, 3])
def test_repeated_points_are_each_placed_once_with_their_like(count, distinct):
    points = np.eye(4, dtype=np.float32)[np.arange(count) % distinct]
    groups = clusters(points, most=12, least=0.5)
    assert sorted(place for group in groups for place in group) == list(range(count))
    assert all(len(group) <= 12 and len(set(group % distinct)) == 1 for group in groups)
