"""Sorts a long backlog of rows by when they were said, without holding the rows."""

from collections.abc import Collection

import numpy as np

from engrain.core.scope import Scope

_BATCH = 1_000


def by_time(scope: Scope, seqs: Collection[int], *, newest_first: bool = False) -> list[int]:
    """Returns the seqs by their rows' times. Those of one time stay in order of arrival, a message before its facts."""
    listed = sorted(seqs)
    times = np.zeros(len(listed), np.int64)
    for start in range(0, len(listed), _BATCH):
        batch = listed[start : start + _BATCH]
        with scope.read() as reader:
            found = {row.seq: row.at for row in reader.indexed(batch)}
        times[start : start + _BATCH] = [found.get(seq, 0) for seq in batch]
    return [listed[place] for place in np.argsort(-times if newest_first else times, kind="stable")]
