"""Groups points that are alike, in time that grows little faster than their number."""

import warnings
from collections.abc import Iterator

import numpy as np

from engrain.index.columns import Floats, Ints

# Linkage compares every pair, so it gets no more points than this at once.
_BLOCK = 1500
_SAMPLE = 600
_ROUNDS = 5


def coherence(points: Floats) -> float:
    """The mean likeness of two different points."""
    if len(points) < 2:
        return 1.0
    total = points.sum(axis=0)
    return float(total @ total - (points * points).sum()) / (len(points) * (len(points) - 1))


def clusters(points: Floats, *, most: int, least: float) -> list[Ints]:
    """Groups of at most `most` points, with a coherence of at least `least`. A point that fits nowhere is alone."""
    blocks = _blocks(points, np.arange(len(points)))
    return [block[group] for block in blocks for group in _linked(points[block], most, least)]


def _linked(points: Floats, most: int, least: float) -> Iterator[Ints]:
    if len(points) < 2:
        yield from np.arange(len(points))[:, None]
        return
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    distances = squareform(np.maximum(1 - points @ points.T, 0), checks=False)
    groups = {number: [number] for number in range(len(points))}
    for number, (left, right, distance, size) in enumerate(linkage(distances, "average").tolist(), len(points)):
        if 1 - distance >= least and size <= most:
            groups[number] = groups.pop(int(left)) + groups.pop(int(right))
    yield from _packed(points, sorted(groups.values(), key=len, reverse=True), most, least)


def _packed(points: Floats, groups: list[list[int]], most: int, least: float) -> Iterator[Ints]:
    """Linkage strands all that would have joined a full group. Those are joined to each other here."""
    kept: list[list[int]] = []
    means = np.zeros((len(groups), points.shape[1]), np.float32)
    sizes = np.zeros(len(groups), np.int64)
    crowded = len(points) > most
    for group in groups:
        mean = points[group].mean(axis=0)
        place = len(kept)
        if crowded and kept:
            likeness = np.where(sizes[:place] + len(group) <= most, means[:place] @ mean, -1)
            place = int(likeness.argmax()) if likeness.max() >= least else place
        if place == len(kept):
            kept.append([])
        means[place] += (mean - means[place]) * len(group) / (sizes[place] + len(group))
        sizes[place] += len(group)
        kept[place] += group
    return (np.array(sorted(group)) for group in kept)


def _blocks(points: Floats, chosen: Ints) -> Iterator[Ints]:
    """Halves the points by k-means until each part is small."""
    if len(chosen) <= _BLOCK:
        yield chosen
        return
    from scipy.cluster.vq import kmeans2

    sample = points[chosen[:: len(chosen) // _SAMPLE]]
    with warnings.catch_warnings():
        # It warns when all points are equal; the split below does not mind.
        warnings.simplefilter("ignore")
        centres, _ = kmeans2(sample, np.array([half.mean(axis=0) for half in (sample[::2], sample[1::2])]), _ROUNDS)
    sides = (points @ (centres[0] - centres[1]))[chosen] - ((centres[0] ** 2).sum() - (centres[1] ** 2).sum()) / 2
    order = chosen[sides.argsort(kind="stable")]
    middle = int(np.clip((sides < 0).sum(), len(chosen) // 5, len(chosen) - len(chosen) // 5))
    yield from _blocks(points, np.sort(order[:middle]))
    yield from _blocks(points, np.sort(order[middle:]))
