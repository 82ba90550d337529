"""Gathers episodes and facts into themes, themes into domains, and all into the overview."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from engrain.core.keys import Rank, rank_key
from engrain.index.columns import Floats
from engrain.index.features import Features
from engrain.index.vectors import unit
from engrain.manage.hierarchy.clusters import clusters, coherence
from engrain.manage.hierarchy.drafts import size_of
from engrain.manage.hierarchy.run import IMAGINED, Run, members_of
from engrain.records import CURRENT, Level
from engrain.store.protocol import Row

# Shares of the least coherence: domains are looser, and terms alone make any two texts look less alike.
_DOMAINS, _BY_WORDS = 0.6, 0.45
# Two themes merge once their members are this much more alike than those of one need be.
_TO_MERGE = 1.1
# A row that fitted nowhere is offered to newcomers while it is among so many of the latest.
_RECENT_ROWS, _MOST_LONERS = 20_000, 1000
_AT_ONCE = 2000


def gather(run: Run) -> None:
    """Updates the themes, then the domains, then the overview."""
    overviews = list(run.rows(_of_rank(run, Rank.OVERVIEW)).values())
    ignoring = overviews[0].seq if overviews else 0
    _Tier(run, Rank.THEME, ignoring).settle()
    _Tier(run, Rank.DOMAIN, ignoring).settle()
    _update_overview(run, ignoring)


class _Tier:
    """The summaries of one rank, and the rows that wait for a place in one."""

    def __init__(self, run: Run, rank: Rank, overview: int) -> None:
        self._run, self._rank, self._overview = run, rank, overview
        self._most = max(2, run.scope.settings.theme_size)
        # A group that is made with room to spare need not be split at its first newcomer.
        self._roomy = max(2, self._most * 4 // 5)
        self._least = run.scope.settings.theme_coherence * (_DOMAINS if rank is Rank.DOMAIN else 1)
        self._levels = (Level.EPISODE, Level.FACT) if rank is Rank.THEME else (Level.THEME,)
        self._common = np.zeros(run.dimensions, np.float32)
        self._summaries: list[int] = []
        self._centres: Floats = np.zeros((0, 0), np.float32)

    def settle(self) -> None:
        """Places the waiting rows in existing summaries or in new ones."""
        run = self._run
        touched = {summary.seq: members for summary, members in run.stale(self._rank)}
        waiting = self._unplaced(since=run.since)
        if not touched and not waiting:
            return
        self._summaries = _of_rank(run, self._rank)
        after = max(0, max((seq for seq in waiting if seq < IMAGINED), default=0) - _RECENT_ROWS)
        loners = sorted(set(self._unplaced(after=after)).difference(waiting))[-_MOST_LONERS:] if waiting else []
        self._load_centres([*self._summaries, *loners, *waiting])
        # Orphans belonged together. Scattering them would rewrite a summary for each.
        joining, rest = self._assign_nearest(*self._points([seq for seq in waiting if seq not in run.orphans]))
        rest += run.orphans.intersection(waiting)
        rest += self._regroup({seq: touched.get(seq) for seq in sorted({*touched, *joining})}, joining)
        if rest:
            self._make_new(rest, loners)
        run.flush()

    def _unplaced(self, *, since: int = 0, after: int = 0) -> list[int]:
        run = self._run
        with run.read() as reader:
            found = {
                seq
                for level in self._levels
                for _, seq in reader.unplaced(level, since=since, after=after, ignoring=self._overview)
            }
        found.update(row.seq for row in run.indexed(run.freed - found).values() if row.level in self._levels)
        found -= run.placed | run.gone
        return sorted(found.intersection(_of_rank(run, Rank.THEME)) if self._rank is Rank.DOMAIN else found)

    def _load_centres(self, seqs: Sequence[int]) -> None:
        """Works out the rows' common direction from a sample, and each summary's centre."""
        sample = self._run.indexed(seqs[:: len(seqs) // _AT_ONCE + 1])
        features = Features.of(list(sample.values()), self._run.dimensions)
        self._common = features.common_direction()
        if not features.vectors.any():
            self._least *= _BY_WORDS
        self._summaries, self._centres = self._points(self._summaries)

    def _points(self, seqs: Sequence[int]) -> tuple[list[int], Floats]:
        """Returns the seqs that are current, and their points."""
        kept: list[int] = []
        parts = []
        for start in range(0, max(len(seqs), 1), _AT_ONCE):
            rows = [row for row in self._run.indexed(seqs[start : start + _AT_ONCE]).values() if row.status in CURRENT]
            kept += [row.seq for row in rows]
            parts.append(Features.of(rows, self._run.dimensions).points(self._common))
        return kept, np.concatenate(parts)

    def _assign_nearest(self, seqs: Sequence[int], points: Floats) -> tuple[dict[int, list[int]], list[int]]:
        """Returns the rows by the summary that each is nearest to, and those that are near none."""
        joining: defaultdict[int, list[int]] = defaultdict(list)
        if not self._summaries:
            return joining, list(seqs)
        rest: list[int] = []
        for start in range(0, len(seqs), _AT_ONCE):
            likeness = points[start : start + _AT_ONCE] @ self._centres.T
            for seq, place, near in zip(seqs[start:], likeness.argmax(axis=1), likeness.max(axis=1), strict=False):
                (joining[self._summaries[place]] if near >= self._least else rest).append(seq)
        return joining, rest

    def _regroup(self, touched: dict[int, list[int] | None], joining: dict[int, list[int]]) -> list[int]:
        """Grows, splits and merges those summaries. Returns the rows that are left without one."""
        rest: list[int] = []
        taken = set(touched)
        for done, (seq, holding) in enumerate(touched.items(), 1):
            offered = joining.get(seq, [])
            if not (old := list(self._run.rows([seq]).values())):
                rest += offered
                continue
            members, points = self._points(sorted(members_of(old[0])) if holding is None else holding)
            offered, newcomers = self._points(offered)
            fits = newcomers @ points.sum(axis=0) >= self._least * max(len(points), 1)
            rest += np.array(offered, np.int64)[~fits].tolist()
            if holding is None and not fits.any():
                continue
            members += np.array(offered, np.int64)[fits].tolist()
            points = np.concatenate([points, newcomers[fits]])
            if twin := self._merge_partner(points, taken):
                taken.add(twin[0].seq)
                old, members, points = [*old, twin[0]], members + twin[1], np.concatenate([points, twin[2]])
            groups = self._split(members, points)
            rest += [group[0] for group in groups if len(group) == 1]
            self._run.revise(self._rank, old, [group for group in groups if len(group) > 1])
            self._run.tell("Themes", done, len(touched))
        return rest

    def _merge_partner(self, points: Floats, taken: Collection[int]) -> tuple[Row, list[int], Floats] | None:
        """Returns the summary that these points have grown too like, with its members and their points."""
        if not len(points) or not self._summaries:
            return None
        likeness = np.where(np.isin(self._summaries, list(taken)), -1, self._centres @ unit(points.sum(axis=0)))
        nearest = self._summaries[int(likeness.argmax())]
        for twin in self._run.rows([nearest] if likeness.max() >= self._least else []).values():
            if len(points) + len(twin.supports) <= self._roomy:
                members, theirs = self._points(sorted(members_of(twin)))
                if members and points.mean(axis=0) @ theirs.mean(axis=0) >= _TO_MERGE * self._least:
                    return twin, members, theirs
        return None

    def _split(self, members: list[int], points: Floats) -> list[list[int]]:
        if len(members) <= self._most and coherence(points) >= self._least:
            return [members] if members else []
        return [[members[place] for place in group] for group in clusters(points, most=self._roomy, least=self._least)]

    def _make_new(self, rest: Sequence[int], loners: Sequence[int]) -> None:
        """Makes new summaries of the rows that joined none, with any earlier ones that are like them."""
        seqs, points = self._points(sorted(rest))
        earlier, theirs = self._points(loners)
        alike = (theirs @ points[-_AT_ONCE:].T).max(axis=1, initial=-1) >= self._least
        if alike.any():
            seqs, points = seqs + np.array(earlier)[alike].tolist(), np.concatenate([points, theirs[alike]])
        groups = [group for group in clusters(points, most=self._roomy, least=self._least) if len(group) > 1]
        for done, group in enumerate(groups, 1):
            self._run.revise(self._rank, [], [[seqs[place] for place in group]])
            self._run.tell("Themes", done, len(groups))


def _update_overview(run: Run, ignoring: int) -> None:
    """Makes the overview from the largest of the summaries that have nothing else above them."""
    old = list(run.rows(_of_rank(run, Rank.OVERVIEW)).values())
    if any(row.record.status not in CURRENT for row in old):
        return
    domains = run.rows(_of_rank(run, Rank.DOMAIN))
    lone = set(_of_rank(run, Rank.THEME)).difference(*map(members_of, domains.values()))
    tops = [row for row in (domains | run.rows(lone)).values() if row.record.status in CURRENT]
    if not tops:
        with run.read() as reader:
            found = [
                seq for level in (Level.EPISODE, Level.FACT) for _, seq in reader.unplaced(level, ignoring=ignoring)
            ]
        tops = list(run.rows({*found, *run.imagined(Rank.EPISODE)}).values())
    tops.sort(key=lambda row: (-size_of(row), row.seq))
    run.revise(Rank.OVERVIEW, old, [[row.seq for row in tops[: max(2, run.scope.settings.theme_size)]]])
    run.flush()


def _of_rank(run: Run, rank: Rank) -> list[int]:
    with run.read() as reader:
        return sorted({*reader.find(rank_key(run.scope.store, rank)), *run.imagined(rank)} - run.gone)
