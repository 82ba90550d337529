"""Groups points that are alike, in time that grows little faster than their number."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engrain.index.columns import Floats, Ints

# Linkage compares every pair, so it gets no more points than this at once.
_BLOCK = 1500
_SAMPLE = 600
_ROUNDS = 5


class Merge(NamedTuple):
    """Two groups become one. Each is named by its last point, and the result by `kept`."""

    kept: int
    absorbed: int
    similarity: float
    """The mean over all pairs of a point from each."""
    size: int


def coherence(points: Floats) -> float:
    """Returns the mean similarity of two different points."""
    if len(points) < 2:
        return 1.0
    total = points.sum(axis=0)
    return float(total @ total - (points * points).sum()) / (len(points) * (len(points) - 1))


def clusters(points: Floats, *, most: int, least: float) -> list[Ints]:
    """Returns groups of at most `most` points, with a coherence of at least `least`. A point may be alone."""
    blocks = _blocks(points, np.arange(len(points)))
    return [block[group] for block in blocks for group in _linked(points[block], most, least)]


def _linked(points: Floats, most: int, least: float) -> Iterator[Ints]:
    """Yields the largest groups of the average-linkage tree that are small and coherent enough."""
    groups = {place: [place] for place in range(len(points))}
    for kept, absorbed, similarity, size in average_linkage(points):
        # A merge that is refused is followed only by larger and looser ones, which are refused too.
        if similarity >= least and size <= most:
            groups[kept] = groups.pop(absorbed) + groups.pop(kept)
    if groups:
        yield from _packed(points, sorted(groups.values(), key=len, reverse=True), most, least)


def average_linkage(points: Floats) -> list[Merge]:
    """Returns the merges of average-linkage clustering by dot product, the most similar first.

    It follows a chain of nearest neighbours until two are each other's nearest (Müllner, 2011), in quadratic time.
    """
    similarity = np.minimum(points @ points.T, 1).astype(np.float64)
    np.fill_diagonal(similarity, -np.inf)
    sizes = np.ones(len(points), np.int64)
    # Rounding must not rank a merge ahead of those that made its parts.
    ceilings = np.ones(len(points))
    merges: list[Merge] = []
    chain: list[int] = []
    while len(merges) < len(points) - 1:
        chain = chain or [int(sizes.astype(bool).argmax())]
        row = similarity[chain[-1]]
        nearest = int(row.argmax())
        if len(chain) < 2 or row[nearest] > row[chain[-2]]:
            chain.append(nearest)
            continue
        absorbed, kept = sorted((chain.pop(), chain.pop()))
        size = int(sizes[absorbed] + sizes[kept])
        ceilings[kept] = min(similarity[absorbed, kept], ceilings[absorbed], ceilings[kept])
        merges.append(Merge(kept, absorbed, float(ceilings[kept]), size))
        mean = (sizes[absorbed] * similarity[absorbed] + sizes[kept] * similarity[kept]) / size
        similarity[kept] = similarity[:, kept] = mean
        similarity[absorbed] = similarity[:, absorbed] = -np.inf
        sizes[kept], sizes[absorbed] = size, 0
    return sorted(merges, key=lambda merge: -merge.similarity)


def _packed(points: Floats, groups: list[list[int]], most: int, least: float) -> Iterator[Ints]:
    """Joins small groups that are alike. Linkage strands all that would have joined a group that was full."""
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
    sides = _sides(points, _two_means(points[chosen[:: len(chosen) // _SAMPLE]]))[chosen]
    order = chosen[sides.argsort(kind="stable")]
    middle = int(np.clip((sides < 0).sum(), len(chosen) // 5, len(chosen) - len(chosen) // 5))
    yield from _blocks(points, np.sort(order[:middle]))
    yield from _blocks(points, np.sort(order[middle:]))


def _two_means(points: Floats) -> Floats:
    """Returns two centres for the points, by a few rounds of Lloyd's algorithm."""
    centres = np.array([points[::2].mean(axis=0), points[1::2].mean(axis=0)])
    for _ in range(_ROUNDS):
        first = _sides(points, centres) >= 0
        if first.any() and not first.all():
            centres = np.array([points[first].mean(axis=0), points[~first].mean(axis=0)])
    return centres


def _sides(points: Floats, centres: Floats) -> Floats:
    """Returns for each point a number that is positive if it is nearer the first of two centres."""
    sides: Floats = points @ (centres[0] - centres[1]) - ((centres[0] ** 2).sum() - (centres[1] ** 2).sum()) / 2
    return sides
